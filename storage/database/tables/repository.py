"""What is stored of the checks of entries against their repository."""

from dataclasses import dataclass

from sqlalchemy.orm import Mapped, mapped_column

from memcurator.storage.database.tables.base import Base, TypedJson, owner


@dataclass(frozen=True)
class RepositoryPlace:
    """Evidence from the repository, which code has confirmed."""

    file: str
    line: int | None
    """None where the evidence is that something is gone. `file` is then the memory file, and `text` says what."""
    text: str


@dataclass(frozen=True)
class Anchor:
    """A line of code that an entry depends on. It holds as long as the file has that line, wherever in it."""

    file: str
    blob: str
    line_digest: str


class EntryCheck(Base):
    """The last check of an entry against the repository. It stands until the entry's text or its subject changes."""

    __tablename__ = "entry_checks"

    agent_id: Mapped[int] = mapped_column(owner("agents"), primary_key=True)
    entry_digest: Mapped[str] = mapped_column(primary_key=True)
    commit: Mapped[str]
    """The latest commit at which the subject was seen to be unchanged."""
    anchors: Mapped[list[Anchor]] = mapped_column(TypedJson(list[Anchor]))
    missing: Mapped[list[str]]
    """The entry's names that the repository lacked."""
    by_model: Mapped[bool]
    has_proposal: Mapped[bool]
    """Whether a correction was pending when the check ended."""
