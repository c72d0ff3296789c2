"""Reads the sessions in opencode's SQLite database, which holds those of every folder. It never writes there."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from memcurator.storage.base.redaction import environment_secrets
from memcurator.storage.transcripts.fields import Record, mapping, string
from memcurator.storage.transcripts.readers import opencode
from memcurator.storage.transcripts.reading import TranscriptError, reader_version
from memcurator.storage.transcripts.turns import Conversation

_TABLES = {"session", "message", "part"}
_SESSIONS = """
SELECT id, time_updated, revert, (SELECT count(*) FROM part WHERE session_id = session.id)
FROM session WHERE parent_id IS NULL
"""
_SESSION = "SELECT directory, permission, revert FROM session WHERE id = ?"
_MESSAGES = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
_PARTS = "SELECT data FROM part WHERE message_id = ? ORDER BY id"


class Sessions:
    """The sessions that are not a subagent's. It has the methods of a checkpointer, where they are called threads."""

    def __init__(self, connection: sqlite3.Connection, *, programs_teach: bool) -> None:
        self._connection = connection
        self._programs_teach = programs_teach

    def threads(self) -> dict[str, str]:
        """Return a text for each session that changes when the session does."""
        return {str(session): str(state) for session, *state in self._connection.execute(_SESSIONS)}

    def folders(self) -> dict[str, str | None]:
        rows = self._connection.execute("SELECT id, directory FROM session")
        return {str(session): string(folder) for session, folder in rows}

    def read(self, thread: str, secrets: frozenset[str]) -> Conversation:
        if not (row := self._connection.execute(_SESSION, [thread]).fetchone()):
            raise TranscriptError(f"The session {thread[:60]!r} was deleted while it was read.")
        folder, permission, revert = row
        try:
            about = {"directory": folder, "permission": _parsed(permission), "revert": _parsed(revert)}
            conversation = opencode.conversation_of(about, self._messages(thread), thread)
        except (ValueError, TypeError, RecursionError) as error:
            raise TranscriptError(f"Cannot read the session {thread[:60]!r}: a message is not valid JSON.") from error
        conversation.redact({*secrets, *environment_secrets()})
        conversation.reader = reader_version(programs_teach=self._programs_teach)
        conversation.settle_programs(teach=self._programs_teach)
        return conversation

    def _messages(self, session: str) -> Iterator[Record]:
        for key, about in self._connection.execute(_MESSAGES, [session]):
            parts = [_parsed(part) for (part,) in self._connection.execute(_PARTS, [key])]
            yield {"info": mapping(_parsed(about)) | {"id": key}, "parts": parts}


def is_database(source: str) -> bool:
    """Say whether a source is a database with opencode's tables."""
    with suppress(sqlite3.Error), closing(_connect(source)) as connection:
        return {name for (name,) in connection.execute("SELECT name FROM sqlite_master")} >= _TABLES
    return False


@contextmanager
def opened(source: str, *, programs_teach: bool = False) -> Iterator[Sessions]:
    try:
        with closing(_connect(source)) as connection:
            yield Sessions(connection, programs_teach=programs_teach)
    except sqlite3.Error as error:
        raise TranscriptError(f"Cannot read {source} as opencode's database: {error}. Check it.") from None


def _connect(source: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{Path(source).resolve().as_uri()}?mode=ro", uri=True)


def _parsed(text: str | None) -> object:
    return json.loads(text) if text else None
