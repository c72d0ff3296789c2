"""Lessons and proposals."""

from datetime import datetime
from typing import Literal, get_args

from sqlalchemy import (
    CheckConstraint,
    ColumnElement,
    ForeignKey,
    UniqueConstraint,
    true,
)
from sqlalchemy.orm import Mapped, mapped_column, relationship

from memcurator.storage.database.tables.agents import Agent
from memcurator.storage.database.tables.base import Base, TypedJson, now, owner
from memcurator.storage.database.tables.conversations import StoredConversation
from memcurator.storage.database.tables.guards import GUARD_EVIDENCE, Backtest
from memcurator.storage.database.tables.repository import RepositoryPlace
from memcurator.storage.database.tables.themes import Sighting
from memcurator.storage.database.tables.trials import Trial
from memcurator.storage.memory import guards
from memcurator.storage.memory.edits import Edit, named_entries, wording
from memcurator.storage.memory.harnesses import SHARED_FILE
from memcurator.storage.memory.layout import role
from memcurator.storage.memory.probes import Replayed
from memcurator.storage.memory.scopes import PERSONAL, Scope

ProposalKind = Literal["add", "replace", "retire", "merge", "generalize", "move", "condense", "write", "guard", "align"]
ProposalState = Literal["pending", "approved", "rejected", "withdrawn", "reverted"]
"""What is stored. People see a `ProposalStatus`, which tells three kinds of pending proposal apart."""
ProposalStatus = Literal["open", "held", "deferred", "approved", "rejected", "withdrawn", "reverted"]
LessonKind = Literal["rule", "fact", "procedure", "retraction"]
LessonBasis = Literal["stated", "inferred", "suspected", "observed", "promoted"]
"""An `observed` lesson rests on failed commands alone, and on no words of a person."""
LessonState = Literal["waiting", "proposed", "learned", "dropped"]
"""What is stored. People see a `LessonStatus`, which is `deferred` while the lesson's proposal is."""
LessonStatus = Literal["waiting", "deferred", "proposed", "learned", "dropped"]

_TITLES: dict[ProposalKind, str] = {
    "add": "Add a rule to",
    "replace": "Change a rule in",
    "retire": "Retire a rule from",
    "merge": "Merge repeats in",
    "generalize": "Make one rule of several in",
    "move": "Move text to",
    "condense": "Shorten a rule in",
    "write": "Take the agent's own change to",
    "guard": "Add a guard to",
    "align": "Give all harnesses the same rules, through",
}
BUILTIN = "builtin"
CHAT = "chat"
STATUSES: tuple[ProposalStatus, ...] = get_args(ProposalStatus)
TAUGHT: tuple[ProposalKind, ...] = ("add", "replace", "retire")
"""The kinds that change what the agent does, and so need a lesson. The others only compact."""
VERBATIM: tuple[ProposalKind, ...] = ("move", "align")
"""The kinds that carry text from one file to another. They cannot be reworded."""
INBOX: tuple[ProposalStatus, ...] = ("open", "held")
PENDING: tuple[ProposalStatus, ...] = (*INBOX, "deferred")
"""A deferred proposal waits for room in the inbox."""


class Lesson(Base):
    """Something that is worth a line in the memory.

    Its conversation, position and quote are those of its latest evidence.
    """

    __tablename__ = "lessons"
    __table_args__ = (
        UniqueConstraint("agent_id", "engine", "fingerprint"),
        CheckConstraint("status <> 'proposed' OR proposal_id IS NOT NULL", name="proposed"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    agent_id: Mapped[int] = mapped_column(owner("agents"))
    conversation_id: Mapped[int] = mapped_column(owner("conversations"), index=True)
    position: Mapped[int]
    engine: Mapped[str]
    fingerprint: Mapped[str]
    moment: Mapped[str]
    """Identifies the turn, as `Sighting.moment` does."""
    kind: Mapped[LessonKind]
    basis: Mapped[LessonBasis]
    statement: Mapped[str]
    quote: Mapped[str]
    is_quoted: Mapped[bool] = mapped_column(default=True, server_default=true())
    """Whether code found `quote` in the person's own words. If not, it is never shown as theirs."""
    taught_at: Mapped[datetime]
    state: Mapped[LessonState] = mapped_column("status", default="waiting")
    """Only `inbox.lessons` changes it."""
    why: Mapped[str] = mapped_column(default="")
    considered: Mapped[bool] = mapped_column(default=False)
    proposal_id: Mapped[int | None] = mapped_column(ForeignKey("proposals.id"), index=True)
    known_entry: Mapped[str | None]
    """The `lineage.entry_key` of the entry that already said it, where an engine found one."""
    teacher: Mapped[str | None]
    """That of its turn."""

    conversation: Mapped[StoredConversation] = relationship(lazy="selectin")
    sightings: Mapped[list[Sighting]] = relationship(
        lazy="selectin", order_by=(Sighting.seen_at, Sighting.position, Sighting.id)
    )
    """Its evidence, oldest first. A lesson of the built-in engine has none, and rests on its own quote."""

    is_deferred = False
    """Not stored. `inbox.ranking` sets it."""

    @property
    def status(self) -> LessonStatus:
        return "deferred" if self.state == "proposed" and self.is_deferred else self.state


class Proposal(Base):
    """The unit of approval: edits with one purpose, and their reason, evidence and check results."""

    __tablename__ = "proposals"

    id: Mapped[int] = mapped_column(primary_key=True)
    agent_id: Mapped[int] = mapped_column(owner("agents"), index=True)
    engine: Mapped[str]
    kind: Mapped[ProposalKind]
    state: Mapped[ProposalState] = mapped_column("status", default="pending")
    """Only `inbox.proposals` changes it."""
    scope: Mapped[Scope] = mapped_column(default="project", server_default="project")
    """Worked out from its edits. With a personal one, it changes the person's memory and not its agent's."""
    reason: Mapped[str]
    edits: Mapped[list[Edit]] = mapped_column(TypedJson(list[Edit]))
    diff: Mapped[str]
    growth: Mapped[int]
    """The change in size, in tokens; for a move, of the file that it leaves."""
    faults: Mapped[list[str]]
    """Why it is held."""
    notes: Mapped[list[str]]
    replay: Mapped[list[Replayed]] = mapped_column(TypedJson(list[Replayed]))
    places: Mapped[list[RepositoryPlace]] = mapped_column(
        TypedJson(list[RepositoryPlace]), default=list, server_default="[]"
    )
    """Its evidence from the repository. Only the correction of a stale entry has any."""
    backtest: Mapped[Backtest | None] = mapped_column(TypedJson(Backtest | None))
    """Only a guard has one."""
    written_for: Mapped[str | None]
    """The end user for whom an agent worked when it made this write."""
    first_wording: Mapped[str | None]
    """What was proposed, where the person reworded it."""
    why_closed: Mapped[str] = mapped_column(default="")
    created_at: Mapped[datetime] = mapped_column(default=now)
    decided_at: Mapped[datetime | None]
    decided_by: Mapped[str | None]
    fits_revision: Mapped[int | None]
    """The revision that its edits fit, where a later change of the memory withdrew it. It returns if it fits again."""
    arrived_on: Mapped[str | None]
    """The git branch on which its change turned up, where `inbox.arrivals` may yet take the approval back."""

    lessons: Mapped[list[Lesson]] = relationship(lazy="selectin", order_by=(Lesson.taught_at, Lesson.id))
    sightings: Mapped[list[Sighting]] = relationship(
        secondary=GUARD_EVIDENCE, lazy="selectin", order_by=(Sighting.seen_at, Sighting.position, Sighting.id)
    )
    """The evidence of a guard, or of a question between two people. Neither has lessons."""
    trials: Mapped[list[Trial]] = relationship(lazy="selectin", order_by=Trial.id, passive_deletes="all")

    is_deferred = False
    """Not stored. `inbox.ranking` sets it."""

    @property
    def running_trial(self) -> Trial | None:
        return next((trial for trial in self.trials if trial.ended_at is None), None)

    @property
    def status(self) -> ProposalStatus:
        if self.state != "pending":
            return self.state
        if self.is_deferred:
            return "deferred"
        return "held" if self.faults else "open"

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(edit.path for edit in self.edits))

    @property
    def is_personal(self) -> bool:
        return self.scope in PERSONAL

    @classmethod
    def is_listed_by(cls, agent: Agent) -> ColumnElement[bool]:
        """The SQL condition for an agent's proposals. The person's are the personal ones of all agents."""
        return cls.scope.in_(PERSONAL) if agent.is_person else cls.agent_id == agent.id

    @classmethod
    def changes_memory_of(cls, agent: Agent) -> ColumnElement[bool]:
        """The SQL condition for the proposals that change an agent's own files."""
        return cls.is_listed_by(agent) if agent.is_person else cls.is_listed_by(agent) & cls.scope.not_in(PERSONAL)

    @property
    def changes_guard(self) -> bool:
        """Whether it adds or removes a guard."""
        return any(role(path) == "guard" for path in self.paths)

    @property
    def title(self) -> str:
        """A title that holds no word of any conversation, so that it is safe to send out."""
        if not self.edits:
            return "An erased proposal"
        paths = [edit.path for edit in self.edits if edit.op != "import"]
        path = SHARED_FILE if self.kind == "align" else (paths or self.paths)[0]
        # A model has named a guard's file after its rule.
        return f"{_TITLES[self.kind]} {guards.FOLDER if self.changes_guard else path}"

    @property
    def gist(self) -> str:
        """The text that the proposal is about: what it adds, or else what it removes."""
        if self.kind in (*VERBATIM, "guard"):
            return self.reason
        return wording(self.edits) or next((ref.text for ref in named_entries(self.edits)), self.reason)


class Claim(Base):
    """An entry that a pending proposal changes. The key keeps two of them from changing the same one."""

    __tablename__ = "claims"

    agent_id: Mapped[int] = mapped_column(owner("agents"), primary_key=True)
    entry_digest: Mapped[str] = mapped_column(primary_key=True)
    proposal_id: Mapped[int] = mapped_column(owner("proposals"), index=True)
