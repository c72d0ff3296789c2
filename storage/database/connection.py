"""The connection to SQLite or PostgreSQL: transactions, locks and migration."""

import copy
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Self

import filelock
from sqlalchemy import URL, Connection, create_engine, event, func, inspect, make_url, select, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, OperationalError
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import Busy, CuratorError, TransientError
from memcurator.storage.base.text import digest
from memcurator.storage.database.tables import Base

SCHEMA = "0002"
"""The newest migration. Comparing it spares most commands the import of Alembic."""
_PATIENCE_S = 60
_BUSY = "Another memcurator process is working on this agent. Try again when it has finished."
_NO_TIMEOUTS = """
SELECT set_config(name, '0', true)
FROM unnest(ARRAY['idle_in_transaction_session_timeout', 'transaction_timeout']) AS name
WHERE current_setting(name, true) IS NOT NULL
"""
_SERIALIZE = text("SELECT pg_advisory_xact_lock(:key)")
_LOCK_SESSIONS: ContextVar[tuple[Any, ...]] = ContextVar("lock_sessions", default=())


class Database:
    def __init__(self, url: str | URL, client: str = "memcurator") -> None:
        """Prepare to connect. PostgreSQL knows this process's sessions by the name `client`."""
        self._guard: Callable[[Session], None] = lambda _: None
        try:
            self.url = make_url(url)
        except (ArgumentError, ValueError):
            raise CuratorError(
                "MEMCURATOR_DATABASE_URL is not a URL. Write postgresql://user@host/name or sqlite:///path."
            ) from None
        backend = self.url.get_backend_name()
        self.file = Path(self.url.database) if backend == "sqlite" and self.url.database else None
        # Workers bound the number of connections. A bounded pool would let those who hold locks starve each other.
        shared: dict[str, Any] = {"hide_parameters": True, "max_overflow": -1}
        if self.file:
            self.engine = create_engine(self.url, connect_args={"timeout": _PATIENCE_S}, **shared)
            event.listen(self.engine, "connect", _prepare_sqlite)
            # A transaction that starts as a reader cannot wait for the write lock later; it fails at once.
            event.listen(self.engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN IMMEDIATE"))
        elif backend in ("postgresql", "postgres"):
            options = {"connect_timeout": "10", "client_encoding": "utf8", "application_name": client}
            self.url = self.url.set(drivername="postgresql+psycopg").update_query_dict(options)
            # Behind a pooler, each transaction may get another session. So nothing may outlast a transaction.
            unprepared = {"prepare_threshold": None}
            self.engine = create_engine(self.url, pool_pre_ping=True, connect_args=unprepared, **shared)
        else:
            raise CuratorError(f"MEMCURATOR_DATABASE_URL names {self}. Use PostgreSQL or a SQLite file.")

    @classmethod
    def in_file(cls, path: Path) -> Self:
        return cls(URL.create("sqlite", database=str(path)))

    def __str__(self) -> str:
        return (
            str(self.file)
            if self.file
            else self.url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)
        )

    def __enter__(self) -> Self:
        with self._explained():
            if self._schema() != SCHEMA:
                with self.lock("schema"):
                    self._migrate()
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        with self._explained(), Session(self.engine, expire_on_commit=False) as session, session.begin():
            yield session
            self._guard(session)
            _check_locks()

    def guarded(self, guard: Callable[[Session], None]) -> Self:
        """Return the same database, in which a transaction commits only if `guard` does not raise."""
        twin = copy.copy(self)
        twin._guard = guard
        return twin

    def scrub(self) -> None:
        """Empty SQLite's write-ahead log, where deleted text would stay."""
        if self.file:
            self._pragma("wal_checkpoint(TRUNCATE)")

    def lock(self, name: str, *, wait: float = _PATIENCE_S) -> AbstractContextManager[None]:
        """Hold a lock that excludes every process on this database. The system releases a dead holder's lock."""
        return self._file_lock(name, wait) if self.file else self._advisory_lock(name, wait)

    @contextmanager
    def _file_lock(self, name: str, wait: float) -> Iterator[None]:
        try:
            held = filelock.FileLock(f"{self.file}.{name}.lock").acquire(timeout=wait)
        except filelock.Timeout:
            raise Busy(_BUSY) from None
        except OSError as error:
            raise self._unusable(error.strerror, TransientError) from error
        with held:
            yield

    @contextmanager
    def _advisory_lock(self, name: str, wait: float) -> Iterator[None]:
        """Hold a lock in a transaction of its own, which stays open."""
        key, deadline = _lock_key(name), time.monotonic() + wait
        with self._explained(), self.engine.connect() as connection:
            before = _LOCK_SESSIONS.get()
            try:
                while not connection.scalar(select(func.pg_try_advisory_xact_lock(key))):
                    connection.rollback()
                    if time.monotonic() >= deadline:
                        raise Busy(_BUSY)
                    time.sleep(0.05)
                connection.exec_driver_sql(_NO_TIMEOUTS)
                _LOCK_SESSIONS.set((*before, connection.connection.driver_connection))
                yield
            finally:
                _LOCK_SESSIONS.set(before)
                with suppress(DBAPIError):  # A broken connection has lost its lock already.
                    connection.rollback()

    def _schema(self) -> str | None:
        with self.engine.connect() as connection:
            if not inspect(connection).has_table("memcurator_version"):
                return None
            return connection.scalar(text("SELECT version_num FROM memcurator_version"))  # type: ignore[no-any-return]

    def _migrate(self) -> None:
        if (self._schema() or "") > SCHEMA:
            raise CuratorError(f"The database {self} was written by a newer memcurator. Upgrade this one.")
        if self.file:
            self.file.chmod(0o600)
            self._pragma("journal_mode = WAL")
        with self.engine.begin() as connection:
            upgrade(connection)

    def _pragma(self, pragma: str) -> None:
        """Run a PRAGMA outside any transaction, as some of them need."""
        try:
            with closing(self.engine.raw_connection()) as connection:
                connection.cursor().execute(f"PRAGMA {pragma}")
        except sqlite3.Error as error:
            raise self._unusable(error, TransientError) from error

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise
        except DBAPIError as error:
            kind = TransientError if isinstance(error, OperationalError) else CuratorError
            raise self._unusable(error.orig, kind) from error

    def _unusable(self, cause: object, kind: type[CuratorError]) -> CuratorError:
        first_line = str(cause).strip().partition("\n")[0]
        if self.file:
            advice = "Check that its disk has room and can be written, and MEMCURATOR_DATABASE_URL and MEMCURATOR_HOME."
        else:
            advice = "Check MEMCURATOR_DATABASE_URL, and that the server runs."
        return kind(f"Cannot use the database {self}: {first_line}. {advice}")


def serialize(session: Session, name: str) -> None:
    """Make transactions that give the same name run one after another. On SQLite all of them do."""
    held = session.info.setdefault("serialized", set())  # A session lasts for one transaction.
    if name not in held and session.get_bind().dialect.name == "postgresql":
        session.connection().execute(_SERIALIZE, {"key": _lock_key(name)})
        held.add(name)


def insert_missing(session: Session, table: type[Base], rows: Sequence[Mapping[str, object]]) -> None:
    """Insert those rows whose keys are free."""
    dialect = sqlite if session.get_bind().dialect.name == "sqlite" else postgresql
    session.execute(dialect.insert(table).on_conflict_do_nothing(), rows)


def upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")


def _lock_key(name: str) -> int:
    return int(digest(name)[:15], 16)


def _check_locks() -> None:
    """Raise if a lock was lost with its session, as in a restart of the server. Its holder must commit nothing."""
    for session in _LOCK_SESSIONS.get():
        try:
            session.execute("SELECT 1")
        except session.Error as error:
            raise TransientError("The connection to the database broke while a lock was held. Try again.") from error


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None
    for pragma in ("foreign_keys = ON", "secure_delete = ON", "synchronous = FULL"):
        connection.execute(f"PRAGMA {pragma}")
