"""What joins a controller to a host process: the wire, the instance's folder and journal, and starting hosts."""
