"""The table of agents and their settings."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy.orm import Mapped, mapped_column

from memcurator.storage.database.tables.base import Base, TypedJson, now

NIGHTLY = "0 3 * * *"
PERSON = "@me"
"""The agent whose memory is the person's own files. No other agent can have this name, and no list shows it."""


@dataclass(frozen=True)
class Limits:
    """The limits of one run of an agent, its subagents included, and of each of its users. None is no limit."""

    steps: int = 200
    """How many model calls and tool calls it may make, together."""
    tokens: int = 1_000_000
    seconds: int = 1800
    """How long it may work, not counting the time that it is paused."""
    tool_seconds: int = 120
    user_workers: int | None = None
    """How many of one user's jobs may run at once."""
    user_jobs: int | None = None
    """How many of one user's jobs may be queued or running."""
    user_tokens: int | None = None
    """What one user's jobs may spend in a UTC day."""


class Agent(Base):
    """An agent whose memory is curated, with its settings."""

    __tablename__ = "agents"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    folder: Mapped[str | None] = mapped_column(unique=True)
    """A hosted agent has none. Its memory is its latest revision."""
    budget: Mapped[int | None]
    inbox_limit: Mapped[int] = mapped_column(default=10)
    auto_approve: Mapped[list[str]] = mapped_column(default=list)
    """The kinds of proposal that are approved without a person."""
    sources: Mapped[list[str]] = mapped_column(default=list)
    """Transcripts, folders of them and checkpointers, beside those that are found for the agent's folder."""
    teachers: Mapped[list[str]] = mapped_column(default=list)
    """Where given, only these speakers teach for all, in the sources and in posted conversations."""
    user_memory: Mapped[Literal["review", "auto", "off"]] = mapped_column(default="review", server_default="review")
    """Whether an end user's preferences wait for a reviewer, are approved at once, or are not kept."""
    provider: Mapped[str | None]
    """What answers its model requests, in place of the provider in the settings."""
    provider_from: Mapped[Literal["question", "command"] | None]
    """How the person chose `provider`, or chose to have none. `curate` asks only while this is None."""
    unattended: Mapped[str | None]
    """The harness that may be its model while nobody is there."""
    models: Mapped[dict[str, str]] = mapped_column(default=dict)
    """Model names by role, in place of those in the settings."""
    read_repository: Mapped[bool | None]
    """Whether a chat model may read its repository. None until the person has been asked."""
    limits: Mapped[Limits] = mapped_column(TypedJson(Limits), default=Limits())
    pii: Mapped[dict[str, str]] = mapped_column(default=dict, server_default="{}")
    """For each kind of personal data, what happens to it in the texts and replies of jobs."""
    approved_tools: Mapped[str | None]
    """The digest of the `tools.json` that an admin let it run."""
    schedule: Mapped[str | None] = mapped_column(default=NIGHTLY)
    timezone: Mapped[str | None]
    scheduled_until: Mapped[datetime] = mapped_column(default=now)
    """The schedule has been handled up to this time."""
    curated_at: Mapped[datetime | None]
    failure: Mapped[str | None]
    """Why the last curation failed, if it did."""

    @property
    def is_person(self) -> bool:
        return self.name == PERSON
