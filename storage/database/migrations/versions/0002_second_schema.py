"""The second schema."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    # Whether a pending proposal is open, held or deferred is worked out when it is read.
    op.execute("UPDATE proposals SET status = 'pending' WHERE status IN ('open', 'held', 'deferred')")
    op.execute("UPDATE lessons SET status = 'proposed', why = '' WHERE status = 'deferred'")
