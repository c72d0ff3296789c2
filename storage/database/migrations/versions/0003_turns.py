"""A turn keeps its tool call as data."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("turns", sa.Column("call", sa.JSON(), nullable=True))
