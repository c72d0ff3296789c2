"""One curation: what it was asked, what it works with, and what it has to report."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from memcurator.agents.curator.plan import Plan
from memcurator.agents.curator.view import View
from memcurator.agents.models.endpoint import Usage
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, now
from memcurator.storage.transcripts.remembering import REMEMBER_PHRASES
from memcurator.storage.transcripts.turns import Conversation

if TYPE_CHECKING:
    from memcurator.agents.curator.verify.prober import Prober

Progress = Callable[[str, int, int], None]
"""Told what is being done, how much of it is done, and of how much."""


@dataclass(frozen=True)
class Request:
    """What one curation is asked to do."""

    sources: tuple[Path, ...] | None = None
    """Transcripts, taken as finished. None reads the agent's own sources, and finds those of its folder."""
    teachers: tuple[str, ...] = ()
    """Where given, only turns by these speakers teach."""
    idle: timedelta = timedelta(minutes=30)
    secrets: frozenset[str] = frozenset()
    budget: int | None = None
    """In place of the agent's own."""
    replay: bool = True
    approves_as: str | None = None
    """The person in whose name all is approved that may be in bulk, as for `--yes`."""
    latest_is_finished: bool = False
    skips_backlog: bool = False
    """A request to remember should neither wait nor pay for a year of transcripts."""
    learn_from_programs: bool = False
    """Whether the prompts of `claude -p`, `codex exec` and the SDKs teach."""
    remember_phrases: tuple[str, ...] = REMEMBER_PHRASES
    patience: float = 0
    """How many seconds to wait for another curation of the same agent."""
    clock: Callable[[], datetime] = now
    announce: Callable[[str], None] | None = None
    """Told what a long reading will cost, before it begins."""
    preview: Callable[[Conversation], None] | None = None
    """For a dry run: gets each conversation that is collected, and nothing is stored."""
    read_repository: bool | None = None
    """The setting, which overrules what was answered for the agent."""

    def may_read_repository(self, agent: Agent) -> bool:
        """Say whether the person lets a chat model read this agent's repository."""
        return bool(agent.read_repository if self.read_repository is None else self.read_repository)


@dataclass(frozen=True)
class RecurringFailure:
    """A command that has failed in several conversations."""

    command: str
    error: str
    fix: str | None
    conversations: int


@dataclass
class Report:
    """What a curation read, proposed and spent."""

    engine: str
    transcripts: int = 0
    active: int = 0
    from_programs: int = 0
    conversations: int = 0
    human_turns: int = 0
    lessons: Counter[str] = field(default_factory=Counter)
    """Of those that this run found or looked at again, how many had each outcome."""
    proposal_ids: list[int] = field(default_factory=list)
    approved_ids: list[int] = field(default_factory=list)
    supported_ids: set[int] = field(default_factory=set)
    """The pending proposals that gained evidence."""
    recurring_failures: list[RecurringFailure] = field(default_factory=list)
    preferences: int = 0
    over_budget: int = 0
    warnings: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)


class Engine(Protocol):
    """What plans the changes to a memory: the built-in rules, or a chat model."""

    name: str
    usage: Usage

    @property
    def prober(self) -> "Prober | None":
        """What replays its proposals. Only a chat model has one."""

    @property
    def room(self) -> int:
        """How many tokens a view may hold."""

    def consolidate(self, view: View) -> Plan:
        """Plan the operations that carry the view's lessons and tidy its entries."""

    def repair(self, view: View, plan: Plan, faults: dict[int, list[str]]) -> Plan:
        """Return the plan with its failed operations fixed or left out. `faults` is by index in `plan.operations`."""


@dataclass(frozen=True)
class CollectContext:
    """All that collecting needs."""

    db: Database
    agent: Agent
    request: Request
    report: Report
    progress: Progress


@dataclass(frozen=True)
class Curation(CollectContext):
    """All that the stages of one curation work with."""

    engine: Engine

    @property
    def budget(self) -> int | None:
        return self.request.budget or self.agent.budget

    @property
    def prober(self) -> "Prober | None":
        return self.engine.prober if self.request.replay else None
