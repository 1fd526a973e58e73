"""The composer's table, at the newest format. A change here needs a migration in `migrations/versions`."""

from sqlalchemy import Column, Integer, Table, Text, UniqueConstraint

from sidechain.store.tables import metadata

songs = Table(
    "songs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, nullable=False),  # the name, composed and in lower case
    Column("kind", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("name", Text, nullable=False),
    Column("saved_at", Text, nullable=False),  # ISO 8601, UTC
    Column("code", Text, nullable=False),
    UniqueConstraint("key", "kind", "version"),
)
