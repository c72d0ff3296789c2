"""Stores and reads the revisions of a memory. A revision is never changed once it is added."""

from collections.abc import Mapping
from functools import lru_cache

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session, lazyload

from memcurator.storage.base.text import digest
from memcurator.storage.database.connection import Database, insert_missing
from memcurator.storage.database.tables import Agent, Content, Revision, RevisionCause
from memcurator.storage.memory.edits import Files
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.sizes import loaded_tokens

# Every read of a memory runs this, and building it takes longer than running it.
_LATEST = (
    select(Revision)
    .where(Revision.agent_id == bindparam("agent_id"))
    .order_by(Revision.number.desc())
    .limit(1)
    .options(lazyload(Revision.proposal))
)


def digests_of(files: Files) -> dict[str, str]:
    """Return the digest of each file's text, by path."""
    return {path: digest(text) for path, text in files.items()}


def store_contents(session: Session, files: Files) -> dict[str, str]:
    """Store each file's text unless it is stored already. Return the digests, by path."""
    digests = digests_of(files)
    known = set(session.scalars(select(Content.digest).where(Content.digest.in_(digests.values()))))
    if rows := [{"digest": key, "text": files[path]} for path, key in digests.items() if key not in known]:
        # Another agent may be storing the same file at this moment.
        insert_missing(session, Content, rows)
    return digests


def files_of(session: Session, digests: Mapping[str, str]) -> dict[str, str]:
    """Return the stored text for each path, given its digest."""
    texts = {
        row.digest: row.text for row in session.scalars(select(Content).where(Content.digest.in_(digests.values())))
    }
    return {path: texts[key] for path, key in digests.items()}


@lru_cache(maxsize=4096)
def loaded_size(db: Database, digests: tuple[tuple[str, str], ...]) -> int:
    """Return how many tokens are always loaded in the memory with these pairs of path and digest."""
    with db.transaction() as session:
        return loaded_tokens(Memory(files_of(session, dict(digests))))


def latest(session: Session, agent: Agent) -> Revision | None:
    """Return the agent's newest revision, if it has one. Its proposal is not loaded with it."""
    return session.scalar(_LATEST, {"agent_id": agent.id})


def numbered(session: Session, agent: Agent, number: int) -> Revision | None:
    """Return the agent's revision with this number, if there is one."""
    return session.scalar(select(Revision).filter_by(agent_id=agent.id, number=number))


def history(session: Session, agent: Agent) -> list[Revision]:
    """Return all the agent's revisions, oldest first."""
    return list(session.scalars(select(Revision).where(Revision.agent_id == agent.id).order_by(Revision.number)))


def around_approval(session: Session, agent: Agent, proposal_id: int) -> tuple[dict[str, str], dict[str, str]]:
    """Return the files before and after the latest approval of a proposal."""
    query = select(Revision).filter_by(agent_id=agent.id, proposal_id=proposal_id, cause="approval")
    approval = session.scalars(query.order_by(Revision.number.desc()).limit(1)).one()
    earlier = numbered(session, agent, approval.number - 1)
    assert earlier
    return files_of(session, earlier.digests), files_of(session, approval.digests)


def append(
    session: Session,
    agent: Agent,
    files: Files,
    cause: RevisionCause,
    proposal_id: int | None = None,
    by: str | None = None,
) -> Revision:
    """Store these files as the agent's next revision."""
    previous = latest(session, agent)
    number = previous.number + 1 if previous else 1
    digests = store_contents(session, files)
    revision = Revision(agent_id=agent.id, number=number, cause=cause, proposal_id=proposal_id, digests=digests, by=by)
    session.add(revision)
    return revision


def describe(revision: Revision) -> str:
    """Return what caused a revision, in words for a person."""
    match revision.cause:
        case "first":
            return "the memory as first seen"
        case "outside":
            return "an outside edit"
        case "approval":
            return f"proposal {revision.proposal_id}"
        case "revert":
            return f"the revert of proposal {revision.proposal_id}"
