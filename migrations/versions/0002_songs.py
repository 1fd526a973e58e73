"""The composer's songs and patterns."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    required = {"key": sa.Text, "kind": sa.Text, "version": sa.Integer, "name": sa.Text, "saved_at": sa.Text}
    op.create_table(
        "songs",
        sa.Column("id", sa.Integer, primary_key=True),
        *(sa.Column(name, kind, nullable=False) for name, kind in (required | {"code": sa.Text}).items()),
        sa.UniqueConstraint("key", "kind", "version"),
    )
