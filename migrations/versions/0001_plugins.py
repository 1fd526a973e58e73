"""The plugin index, semantics and patches."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _key(name: str) -> sa.Column[str]:
    return sa.Column(name, sa.Text, primary_key=True)


def _required(**types: type) -> list[sa.Column[object]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def upgrade() -> None:
    op.create_table(
        "bundles", _key("path"), *_required(stamp=sa.Text, plugins=sa.LargeBinary), sa.Column("error", sa.Text)
    )
    op.create_table("plugins", _key("uid"), *_required(stamp=sa.Text, fingerprint=sa.Text, controls=sa.LargeBinary))
    op.create_table("meanings", _key("uid"), _key("param_id"), *_required(meaning=sa.LargeBinary))
    op.create_table(
        "annotations",
        _key("uid"),
        _key("param_id"),
        _key("label"),
        *_required(role=sa.Text, aliases=sa.JSON, polarity=sa.Text, notes=sa.Text),
    )
    op.create_table("influences", _key("uid"), _key("param_id"), _key("measure"), *_required(change=sa.Float))
    op.create_table(
        "patches",
        sa.Column("id", sa.Integer, primary_key=True),
        *_required(name=sa.Text, version=sa.Integer, saved_at=sa.Text, plugins=sa.JSON, patch=sa.LargeBinary),
        sa.UniqueConstraint("name", "version"),
    )
