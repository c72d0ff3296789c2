"""What 0.2.0 adds to the schema, with a function for each feature."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    # Whether a pending proposal is open, held or deferred is worked out when it is read.
    op.execute("UPDATE proposals SET status = 'pending' WHERE status IN ('open', 'held', 'deferred')")
    op.execute("UPDATE lessons SET status = 'proposed', why = '' WHERE status = 'deferred'")
    _extend_conversations()
    _add_providers()
    _allow_reopening()
    _track_tool_calls()
    op.add_column("proposals", sa.Column("scope", sa.Text(), nullable=False, server_default="project"))
    _mark_unconfirmed_quotes()
    _create_themes()
    _add_guards()
    _add_feedback()
    _create_trials()
    _create_scenarios()
    _create_records()
    _add_repository_checks()
    _add_user_memory()
    _extend_runs()
    # A chat model reads the stored conversations once more, since the first reading kept no sightings.
    op.execute("UPDATE conversations SET chat_cursor = kept_from WHERE chat_cursor > kept_from")


def _extend_conversations() -> None:
    op.add_column("turns", sa.Column("call", sa.JSON(), nullable=True))
    op.add_column("conversations", sa.Column("reader", sa.Text(), nullable=True))
    op.add_column("conversations", sa.Column("author", sa.Text(), nullable=True))
    op.add_column("conversations", sa.Column("started_at", sa.DateTime(), nullable=True))
    op.add_column("conversations", sa.Column("opens_plainly", sa.Boolean(), nullable=True))
    op.add_column("conversations", sa.Column("bookmark", sa.JSON(), nullable=True))
    op.create_index(op.f("ix_conversations_started_at"), "conversations", ["started_at"])


def _add_providers() -> None:
    op.add_column("agents", sa.Column("provider", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("cost", sa.Double(), nullable=True))
    op.add_column("steps", sa.Column("cost", sa.Double(), nullable=True))
    op.add_column("agents", sa.Column("provider_from", sa.Text(), nullable=True))
    op.add_column("agents", sa.Column("unattended", sa.Text(), nullable=True))
    op.add_column("hosts", sa.Column("harness", sa.Text(), nullable=True))


def _extend_runs() -> None:
    op.add_column("agents", sa.Column("pii", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("model_calls", sa.Column("run_id", sa.Integer(), nullable=True))
    op.add_column("runs", sa.Column("draft", sa.Text(), nullable=True))
    op.create_table(
        "tool_results",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column(
            "conversation_id",
            sa.Integer(),
            sa.ForeignKey("conversations.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
    )


def _track_tool_calls() -> None:
    op.add_column("runs", sa.Column("open_calls", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("pauses", sa.Column("is_spent", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute(
        """
        UPDATE pauses SET is_spent = TRUE
        WHERE decision IN ('approve', 'edit') AND answered_at < (SELECT started_at FROM jobs WHERE id = pauses.job_id)
        """
    )


def _add_user_memory() -> None:
    op.add_column("agents", sa.Column("user_memory", sa.Text(), nullable=False, server_default="review"))
    op.add_column("proposals", sa.Column("written_for", sa.Text(), nullable=True))
    for table in ("runs", "scheduled_jobs"):
        op.add_column(table, sa.Column("metadata", sa.JSON(), nullable=False, server_default="{}"))
    for table in ("turns", "sightings", "lessons"):
        op.add_column(table, sa.Column("teacher", sa.Text(), nullable=True))
    # Where an agent has teachers, 0.1.0 stored only their turns as human, and without their names.
    taught = """
        conversation_id IN (
            SELECT conversations.id FROM conversations JOIN agents ON agents.id = conversations.agent_id
            WHERE conversations."user" IS NOT NULL AND CAST(agents.teachers AS TEXT) <> '[]')
    """
    op.execute(f"UPDATE turns SET teacher = 'a teacher' WHERE role = 'human' AND {taught}")
    op.execute(f"UPDATE lessons SET teacher = 'a teacher' WHERE {taught}")
    op.create_table(
        "preferences",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("agent_id", sa.Integer(), sa.ForeignKey("agents.id", ondelete="CASCADE"), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("quote", sa.Text(), nullable=False),
        sa.Column(
            "conversation_id",
            sa.Integer(),
            sa.ForeignKey("conversations.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("taught_at", sa.DateTime(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("decided_by", sa.Text(), nullable=True),
    )
    op.create_index(op.f("ix_preferences_agent_id_user"), "preferences", ["agent_id", "user"])


def _add_guards() -> None:
    op.add_column("proposals", sa.Column("backtest", sa.JSON(), nullable=True))
    op.create_table(
        "guard_evidence",
        sa.Column("proposal_id", sa.Integer(), sa.ForeignKey("proposals.id", ondelete="CASCADE"), primary_key=True),
        sa.Column(
            "sighting_id", sa.Integer(), sa.ForeignKey("sightings.id", ondelete="CASCADE"), primary_key=True, index=True
        ),
    )


def _allow_reopening() -> None:
    """Let a proposal be approved and reverted more than once."""
    op.add_column("proposals", sa.Column("fits_revision", sa.Integer(), nullable=True))
    op.add_column("proposals", sa.Column("arrived_on", sa.Text(), nullable=True))
    with op.batch_alter_table("revisions") as revisions:
        revisions.drop_constraint("uq_revisions_proposal_id_cause", type_="unique")


def _mark_unconfirmed_quotes() -> None:
    """Mark the quotes that were not found in the person's words. Promoting a lesson erased the reason that says so."""
    op.add_column("lessons", sa.Column("is_quoted", sa.Boolean(), nullable=False, server_default=sa.true()))
    find = "instr" if op.get_bind().dialect.name == "sqlite" else "strpos"
    op.execute(
        f"""
        UPDATE lessons SET is_quoted = FALSE
        WHERE why IN ('its quote is not in a human turn', 'its quote is in pasted text')
           OR (engine = 'chat' AND basis = 'promoted' AND NOT EXISTS (
                SELECT 1 FROM turns
                WHERE turns.conversation_id = lessons.conversation_id AND turns.position = lessons.position
                  AND {find}(turns.text, lessons.quote) > 0))
        """
    )


def _add_feedback() -> None:
    op.add_column("runs", sa.Column("score", sa.Double(), nullable=True))
    op.create_table(
        "feedback",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("job_id", sa.Integer(), sa.ForeignKey("runs.job_id", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("by", sa.Text(), nullable=False),
        sa.Column("score", sa.Double(), nullable=True),
        sa.Column("comment", sa.Text(), nullable=False),
        sa.Column("corrected_reply", sa.Text(), nullable=False),
        sa.Column("conversation_id", sa.Integer(), sa.ForeignKey("conversations.id", ondelete="SET NULL"), index=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )


def _create_trials() -> None:
    op.create_table(
        "trials",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("agent_id", sa.Integer(), sa.ForeignKey("agents.id", ondelete="CASCADE"), nullable=False),
        sa.Column(
            "proposal_id", sa.Integer(), sa.ForeignKey("proposals.id", ondelete="CASCADE"), nullable=False, index=True
        ),
        sa.Column("share", sa.Integer(), nullable=False),
        sa.Column("by", sa.Text(), nullable=False),
        sa.Column("with_it", sa.JSON(), nullable=False),
        sa.Column("without_it", sa.JSON(), nullable=False),
        sa.Column("was_better", sa.Boolean(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=False),
        sa.Column("ended_at", sa.DateTime(), nullable=True),
        sa.Column("ending", sa.Text(), nullable=True),
    )
    running = sa.text("ended_at IS NULL")
    op.create_index(
        "uq_trials_running", "trials", ["agent_id"], unique=True, sqlite_where=running, postgresql_where=running
    )
    op.create_table(
        "trial_runs",
        sa.Column("job_id", sa.Integer(), sa.ForeignKey("runs.job_id", ondelete="CASCADE"), primary_key=True),
        sa.Column("trial_id", sa.Integer(), sa.ForeignKey("trials.id", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("has_proposal", sa.Boolean(), nullable=False),
    )


def _create_scenarios() -> None:
    op.create_table(
        "scenarios",
        sa.Column("job_id", sa.Integer(), sa.ForeignKey("runs.job_id", ondelete="CASCADE"), primary_key=True),
        sa.Column("expected", sa.JSON(), nullable=False),
        sa.Column("by", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )


def _create_records() -> None:
    op.add_column("lessons", sa.Column("known_entry", sa.Text(), nullable=True))
    op.add_column("conversations", sa.Column("read_at", sa.DateTime(), nullable=True))
    op.create_table(
        "touches",
        sa.Column(
            "conversation_id", sa.Integer(), sa.ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("entries", sa.JSON(), nullable=False),
    )


def _add_repository_checks() -> None:
    op.add_column("agents", sa.Column("read_repository", sa.Boolean(), nullable=True))
    op.add_column("proposals", sa.Column("places", sa.JSON(), nullable=False, server_default="[]"))
    op.create_table(
        "entry_checks",
        sa.Column("agent_id", sa.Integer(), sa.ForeignKey("agents.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("entry_digest", sa.Text(), primary_key=True),
        sa.Column("commit", sa.Text(), nullable=False),
        sa.Column("anchors", sa.JSON(), nullable=False),
        sa.Column("missing", sa.JSON(), nullable=False),
        sa.Column("by_model", sa.Boolean(), nullable=False),
        sa.Column("has_proposal", sa.Boolean(), nullable=False),
    )


def _create_themes() -> None:
    op.create_table(
        "themes",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("agent_id", sa.Integer(), sa.ForeignKey("agents.id", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("statement", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("overrules_lesson", sa.Boolean(), nullable=False),
        sa.Column("disputes_id", sa.Integer(), sa.ForeignKey("themes.id", ondelete="SET NULL")),
        sa.Column("is_weighed", sa.Boolean(), nullable=False),
        sa.Column("guard_cursor", sa.Integer(), nullable=False),
    )
    op.create_table(
        "sightings",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("agent_id", sa.Integer(), sa.ForeignKey("agents.id", ondelete="CASCADE"), nullable=False),
        sa.Column(
            "conversation_id",
            sa.Integer(),
            sa.ForeignKey("conversations.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("moment", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("point", sa.Text(), nullable=False),
        sa.Column("quote", sa.Text(), nullable=False),
        sa.Column("failure", sa.JSON(), nullable=True),
        sa.Column("is_asked_for", sa.Boolean(), nullable=False),
        sa.Column("seen_at", sa.DateTime(), nullable=False),
        sa.Column("theme_id", sa.Integer(), sa.ForeignKey("themes.id", ondelete="SET NULL"), index=True),
        sa.Column("lesson_id", sa.Integer(), sa.ForeignKey("lessons.id", ondelete="SET NULL"), index=True),
        sa.UniqueConstraint("agent_id", "fingerprint"),
    )
