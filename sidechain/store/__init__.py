"""What lasts, in SQLite: the tables, and opening them at the current format."""
