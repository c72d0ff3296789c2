"""The daemons that work on this database."""

from datetime import datetime, timedelta

from sqlalchemy import delete, select, text
from sqlalchemy.orm import Session

from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Host, now

SILENCE = timedelta(seconds=30)
"""A host that has not been heard for so long is dead."""
_CLIENT = "memcurator:"


def client_name(host: str) -> str:
    """What a host calls its PostgreSQL sessions, so that another can end them."""
    return _CLIENT + host


def running(session: Session) -> list[Host]:
    return list(session.scalars(select(Host).where(Host.seen_at > now() - SILENCE).order_by(Host.id)))


def beat(db: Database, host: str, address: str, *, has_model: bool) -> None:
    with db.transaction() as session:
        _never_wait_long(db, session)
        session.merge(Host(id=host, address=address, has_model=has_model, seen_at=now()))


def last_seen(db: Database) -> dict[str, datetime | None]:
    """None for a host that was taken for dead, and has opened sessions since without being heard."""
    with db.transaction() as session:
        seen: dict[str, datetime | None] = {host.id: host.seen_at for host in session.scalars(select(Host))}
        sessions = text("SELECT DISTINCT application_name FROM pg_stat_activity WHERE datname = current_database()")
        names = [] if db.file else [name for name in session.scalars(sessions) if name.startswith(_CLIENT)]
    return dict.fromkeys(name.removeprefix(_CLIENT) for name in names) | seen


def bury(db: Database, host: str) -> None:
    """A frozen host keeps its locks until its sessions end."""
    if not db.file:
        ending = text(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE datname = current_database() AND usename = current_user AND application_name = :name"
        )
        with db.transaction() as session:
            session.execute(ending, {"name": client_name(host)})
    leave(db, host)


def leave(db: Database, host: str) -> None:
    with db.transaction() as session:
        _never_wait_long(db, session)
        session.execute(delete(Host).where(Host.id == host))


def _never_wait_long(db: Database, session: Session) -> None:
    """A heartbeat that waited for a frozen host's lock could never find that host dead."""
    if not db.file:
        session.execute(text("SET LOCAL lock_timeout = '2s'"))
