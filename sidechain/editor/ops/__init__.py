"""The operations of `edit`, one module a subject. `catalog` names them and builds them from plain data."""
