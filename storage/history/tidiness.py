"""Which version of each memory file an engine has tidied, so that it does not look through that one again."""

from collections.abc import Collection

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from memcurator.storage.database.tables import Agent, TidiedFile
from memcurator.storage.history.revisions import digests_of
from memcurator.storage.memory.diff import changed_paths
from memcurator.storage.memory.edits import Files


def untidy(session: Session, agent: Agent, engines: Collection[str], files: Files) -> list[str]:
    """Return the paths of the files whose present text none of these engines has tidied."""
    rows = select(TidiedFile).where(TidiedFile.agent_id == agent.id, TidiedFile.engine.in_(engines))
    tidied = {(row.path, row.digest) for row in session.scalars(rows)}
    return [path for path, key in digests_of(files).items() if (path, key) not in tidied]


def mark_tidy(session: Session, agent: Agent, engine: str, files: Files) -> None:
    """Record that an engine has tidied this version of each file, so that it need not look again."""
    for path, key in digests_of(files).items():
        session.merge(TidiedFile(agent_id=agent.id, engine=engine, path=path, digest=key))


def carry_over(session: Session, agent: Agent, engine: str, before: Files, after: Files) -> None:
    """Keep tidied files marked as tidy: the curator's own change is no reason to look through them again."""
    old, new = digests_of(before), digests_of(after)
    for path in changed_paths(before, after):
        if path in old and path in new:
            same = (TidiedFile.agent_id == agent.id, TidiedFile.path == path, TidiedFile.digest == old[path])
            session.execute(update(TidiedFile).where(*same).values(digest=new[path]))
        elif path in new:
            session.merge(TidiedFile(agent_id=agent.id, engine=engine, path=path, digest=new[path]))
