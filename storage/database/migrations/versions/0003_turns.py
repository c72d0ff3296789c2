"""A turn keeps its tool call as data, and a conversation the version of its reader."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("turns", sa.Column("call", sa.JSON(), nullable=True))
    op.add_column("conversations", sa.Column("reader", sa.Text(), nullable=True))
