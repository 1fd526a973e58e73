"""What to run in a confined process."""

from msgspec import Struct

from sidechain.composer.sandbox.confine import Rules


class Task(Struct):
    folder: str
    """Its working folder."""
    log: str
    """The file that gets what it prints."""
    rules: Rules
    command: list[str]
    """A program and its arguments. With none, it runs the music code whose brief is in the folder."""
    environment: dict[str, str]
