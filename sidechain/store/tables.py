"""The tables at the newest format. Every change here needs a migration in `migrations/versions`."""

from sqlalchemy import JSON, Column, Float, Integer, LargeBinary, MetaData, Table, Text, UniqueConstraint

metadata = MetaData()

bundles = Table(
    "bundles",
    metadata,
    Column("path", Text, primary_key=True),
    Column("stamp", Text, nullable=False),
    Column("plugins", LargeBinary, nullable=False),  # JSON
    Column("error", Text),
)

plugins = Table(
    "plugins",
    metadata,
    Column("uid", Text, primary_key=True),
    Column("stamp", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("controls", LargeBinary, nullable=False),  # JSON
)

meanings = Table(
    "meanings",
    metadata,
    Column("uid", Text, primary_key=True),
    Column("param_id", Text, primary_key=True),
    Column("meaning", LargeBinary, nullable=False),  # JSON
)

annotations = Table(
    "annotations",
    metadata,
    Column("uid", Text, primary_key=True),
    Column("param_id", Text, primary_key=True),
    Column("label", Text, primary_key=True),  # an update may give an id to another parameter
    Column("role", Text, nullable=False),
    Column("aliases", JSON, nullable=False),
    Column("polarity", Text, nullable=False),
    Column("notes", Text, nullable=False),
)

influences = Table(
    "influences",
    metadata,
    Column("uid", Text, primary_key=True),
    Column("param_id", Text, primary_key=True),
    Column("measure", Text, primary_key=True),
    Column("change", Float, nullable=False),
)

patches = Table(
    "patches",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("saved_at", Text, nullable=False),  # ISO 8601, UTC
    Column("plugins", JSON, nullable=False),  # each one's uid and name
    Column("patch", LargeBinary, nullable=False),  # MessagePack
    UniqueConstraint("name", "version"),
)
