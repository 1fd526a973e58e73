"""What music code sees. It runs in the confined process, so nothing here is trusted by the rest."""
