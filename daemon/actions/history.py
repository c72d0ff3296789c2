"""The memory's revisions, and why each entry of a file is there."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import NotFound
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Proposal, Revision
from memcurator.storage.history import revisions
from memcurator.storage.history.lineage import Lineage, Origin
from memcurator.storage.memory.diff import changed_paths, diff
from memcurator.storage.memory.edits import named_entries
from memcurator.storage.memory.entries import Entry, parse
from memcurator.storage.memory.layout import Memory

PathFilter = Callable[[str], bool]
"""Says whether the person who asks may see a file."""


@dataclass(frozen=True)
class ListedRevision:
    revision: Revision
    changed_paths: list[str]


@dataclass(frozen=True)
class BlamedEntry:
    entry: Entry
    lines: str
    """The entry as the file has it, with its list marker."""
    origin: Origin


def listed(db: Database, agent: Agent, *, before: int | None = None, limit: int | None = None) -> list[ListedRevision]:
    """Return the revisions, newest first, each with the files that it changed. `before` and `limit` give one page."""
    query = select(Revision).where(Revision.agent_id == agent.id).order_by(Revision.number.desc())
    if before:
        query = query.where(Revision.number < before)
    if limit:
        query = query.limit(limit + 1)  # The page's last revision is compared with the one before it.
    with db.transaction() as session:
        found = session.scalars(query).all()
    earlier = [*(revision.digests for revision in found[1:]), {}]
    return [
        ListedRevision(revision, changed_paths(old, revision.digests))
        for revision, old in zip(found[:limit], earlier, strict=False)
    ]


def latest_number(db: Database, agent: Agent) -> int:
    """Return the number of the latest revision, or 0 if there is none."""
    with db.transaction() as session:
        latest = revisions.latest(session, agent)
    return latest.number if latest else 0


def loaded_tokens(db: Database, revision: Revision) -> int:
    """Return how many tokens were always loaded at this revision."""
    return revisions.loaded_size(db, tuple(sorted(revision.digests.items())))


def with_diff(db: Database, agent: Agent, number: int, may_see: PathFilter) -> tuple[Revision, str]:
    """Return one revision, and the diff that it made."""
    with db.transaction() as session:
        revision = revisions.numbered(session, agent, number)
        if revision is None:
            raise NotFound(f"There is no revision {number}.")
        return revision, _diff(session, revisions.numbered(session, agent, number - 1), revision, may_see)


def diff_since(db: Database, agent: Agent, number: int, may_see: PathFilter) -> str:
    """Return the diff from a revision to the latest one. It is empty if there is no such revision."""
    with db.transaction() as session:
        then, latest = revisions.numbered(session, agent, number), revisions.latest(session, agent)
        return _diff(session, then, latest, may_see) if then and latest else ""


def move_sources(db: Database, proposals: Iterable[Proposal]) -> dict[int, str]:
    """Return the text of the file that each pending move leaves, by proposal id."""
    sources = {}
    for move in (one for one in proposals if one.kind == "move" and one.state == "pending"):
        path = named_entries(move.edits)[0].path
        with db.transaction() as session:
            latest = revisions.latest(session, session.get_one(Agent, move.agent_id))
            if latest and path in latest.digests:
                sources[move.id] = revisions.files_of(session, {path: latest.digests[path]})[path]
    return sources


def blame(db: Database, agent: Agent, memory: Memory, path: str) -> list[BlamedEntry]:
    """Return each entry of a file with its origin. Revisions that came after `memory` was read are ignored."""
    document = parse(path, memory.files[path])
    blamed = []
    with db.transaction() as session:
        lineage = Lineage(session, agent, upto=memory.revision)
        for entry in document.entries:
            lines = "".join(document.lines[entry.start : entry.end]).rstrip()
            blamed.append(BlamedEntry(entry, lines, lineage.origin(path, entry.text)))
    return blamed


def _diff(session: Session, old: Revision | None, new: Revision, may_see: PathFilter) -> str:
    sides = [old.digests if old else {}, new.digests]
    paths = list(filter(may_see, changed_paths(*sides)))
    return diff(*(revisions.files_of(session, {path: side[path] for path in paths if path in side}) for side in sides))
