"""Records which daemons (hosts) work on this database, and when each last sent a heartbeat."""

from datetime import datetime, timedelta

from sqlalchemy import delete, select, text
from sqlalchemy.orm import Session

from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Host, now

LONGEST_BEAT_S = 5
"""The default time between two heartbeats, and the longest that may be set."""
MISSED_BEATS = 6
"""A host that misses this many heartbeats in a row is dead."""
MOST_SKEW = timedelta(hours=1)
"""A stored time that is further ahead than this was written by a wrong clock."""
_CLIENT = "memcurator:"


def client_name(host: str) -> str:
    """Return the name that a host gives its PostgreSQL sessions, so that another host can end them."""
    return _CLIENT + host


def running(session: Session) -> list[Host]:
    """Return the hosts that sent a heartbeat lately."""
    since = now() - timedelta(seconds=LONGEST_BEAT_S * MISSED_BEATS)
    lately = Host.seen_at.between(since, now() + MOST_SKEW)
    return list(session.scalars(select(Host).where(lately).order_by(Host.id)))


def beat(db: Database, host: str, address: str, *, has_model: bool, harness: str | None = None) -> None:
    """Record that `host` is alive now."""
    with db.transaction() as session:
        _limit_lock_wait(db, session)
        session.merge(Host(id=host, address=address, has_model=has_model, harness=harness, seen_at=now()))


def last_seen(db: Database) -> dict[str, datetime | None]:
    """Return the time of each host's last heartbeat.

    The time is None for a host that was removed as dead, and has opened sessions since but sent no heartbeat.
    """
    with db.transaction() as session:
        seen: dict[str, datetime | None] = {host.id: host.seen_at for host in session.scalars(select(Host))}
        if db.file:
            return seen
        sessions = text("SELECT DISTINCT application_name FROM pg_stat_activity WHERE datname = current_database()")
        names = [name for name in session.scalars(sessions) if name.startswith(_CLIENT)]
    return dict.fromkeys(name.removeprefix(_CLIENT) for name in names) | seen


def remove_dead(db: Database, host: str) -> None:
    """Remove a dead host and end its PostgreSQL sessions. A frozen host would otherwise keep its locks."""
    if not db.file:
        ending = text(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE datname = current_database() AND usename = current_user AND application_name = :name"
        )
        with db.transaction() as session:
            session.execute(ending, {"name": client_name(host)})
    leave(db, host)


def leave(db: Database, host: str) -> None:
    """Remove `host` from the table of hosts."""
    with db.transaction() as session:
        _limit_lock_wait(db, session)
        session.execute(delete(Host).where(Host.id == host))


def _limit_lock_wait(db: Database, session: Session) -> None:
    """Make this transaction wait at most two seconds for a lock.

    A heartbeat that waited for a frozen host's lock could never find that host dead.
    """
    if not db.file:
        session.execute(text("SET LOCAL lock_timeout = '2s'"))
