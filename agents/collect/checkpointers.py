"""Reads the threads of somebody else's LangGraph checkpointer, in SQLite or PostgreSQL. It never writes there."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.redaction import redact
from memcurator.storage.transcripts.fields import moment, string
from memcurator.storage.transcripts.readers import langchain
from memcurator.storage.transcripts.reading import TranscriptError
from memcurator.storage.transcripts.turns import Conversation

_SCHEMES = ("postgresql://", "postgres://")
_SQLITE_MAGIC = b"SQLite format 3\0"
_LATEST = "SELECT thread_id, max(checkpoint_id) FROM checkpoints WHERE checkpoint_ns = '' GROUP BY thread_id"
_FOLDERS = """
SELECT thread_id, json_extract(CAST(metadata AS TEXT), '$.cwd'), max(checkpoint_id)
FROM checkpoints WHERE checkpoint_ns = '' GROUP BY thread_id
"""


def is_url(source: str) -> bool:
    return source.startswith(_SCHEMES)


def is_checkpointer(source: str) -> bool:
    if is_url(source):
        return True
    try:
        with Path(source).open("rb") as file:
            return file.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC
    except OSError:
        return False


def check_storable(url: str) -> None:
    """Refuse a URL that holds a password, since everybody who sees the agent sees its sources."""
    parts = urlsplit(url.replace("[", "").replace("]", ""))
    is_in_query = "password=" in parts.query.replace("password=${", "")
    if is_in_query or (parts.password and not parts.password.startswith("${")):
        raise CuratorError("The URL holds a password. Name a variable in its place, like '${NAME}' in single quotes.")


class Checkpointer:
    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def threads(self) -> dict[str, str]:
        """Return the id of each thread's latest checkpoint. Listing them through the saver would load them all."""
        with self._reading():
            return {str(thread): str(latest) for thread, latest in self._connection.execute(_LATEST)}

    def folders(self) -> dict[str, str | None]:
        """Return the folder in which the Deep Agents CLI had each thread. This works only on SQLite, which it uses."""
        return {str(thread): string(folder) for thread, folder, _ in self._connection.execute(_FOLDERS)}

    def read(self, thread: str, secrets: frozenset[str]) -> Conversation:
        try:
            graph = self._graph
            with self._reading():
                state = graph.get_state({"configurable": {"thread_id": thread}})
            messages = [m if isinstance(m, dict) else m.model_dump() for m in state.values.get("messages", ())]
        except Exception as error:  # Another program's serializer or reducer can fail in any way.
            raise TranscriptError(
                f"Cannot read the thread {thread[:60]!r} ({type(error).__name__}). "
                "It may be encrypted, or of another kind of graph."
            ) from error
        conversation = langchain.conversation_of(thread, messages)
        about = state.metadata or {}
        conversation.ended_at = moment(state.created_at)
        conversation.cwd = string(about.get("cwd"))
        conversation.user = str(about["user_id"]) if about.get("user_id") is not None else None
        conversation.redact(set(secrets))
        return conversation

    def _reading(self) -> AbstractContextManager[object]:
        """Return a read-only transaction. On SQLite the whole connection is read-only."""
        return nullcontext() if isinstance(self._connection, sqlite3.Connection) else self._connection.transaction()

    @cached_property
    def _graph(self) -> Any:
        """A graph that adds up a thread's messages. A deep agent's checkpoint holds only the changes to them."""
        from deepagents.graph import DeepAgentState
        from langgraph.checkpoint.postgres import PostgresSaver
        from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
        from langgraph.checkpoint.sqlite import SqliteSaver
        from langgraph.graph import START, StateGraph

        logging.getLogger("langgraph").addFilter(_is_not_about_other_nodes)
        saver: Any = SqliteSaver if isinstance(self._connection, sqlite3.Connection) else PostgresSaver
        graph: Any = StateGraph(DeepAgentState)
        graph.add_node("read", lambda _: None).add_edge(START, "read")
        return graph.compile(saver(self._connection, serde=JsonPlusSerializer(allowed_msgpack_modules=None)))


def _is_not_about_other_nodes(record: logging.LogRecord) -> bool:
    """Filter out LangGraph's warning that a thread, in the middle of a step, names nodes that our graph lacks."""
    return not record.getMessage().startswith("Ignoring unknown node name")


@contextmanager
def opened(source: str) -> Iterator[Checkpointer]:
    import psycopg

    try:
        with closing(_connect(source)) as connection:
            yield Checkpointer(connection)
    except (sqlite3.Error, psycopg.Error) as error:
        cause = redact(str(error).strip().partition("\n")[0]).rstrip(".")
        raise TranscriptError(
            f"Cannot read {source} as a LangGraph checkpointer: {cause}. Check it, or leave it out."
        ) from None


def _connect(source: str) -> Any:
    if not is_url(source):
        return sqlite3.connect(f"{Path(source).resolve().as_uri()}?mode=ro", uri=True, check_same_thread=False)
    import psycopg

    connection = psycopg.connect(
        os.path.expandvars(source), autocommit=True, connect_timeout=10, prepare_threshold=None
    )
    # This marks each transaction. A setting of the session would stay in a pooler, for its other clients.
    connection.read_only = True
    return connection
