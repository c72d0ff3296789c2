"""Curated memory for a Deep Agent that you run yourself. This is memcurator's only public module."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, Self

from deepagents.backends.protocol import BackendProtocol
from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import MessageLikeRepresentation, convert_to_messages

from memcurator.agents.runner.backend import MemoryBackend, mounted
from memcurator.agents.runner.prompt import Audience, MemoryPrompt
from memcurator.storage.agents import agent_named
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import storable
from memcurator.storage.conversations import intake
from memcurator.storage.history.snapshot import snapshot
from memcurator.storage.inbox import writes
from memcurator.storage.memory.layout import Memory
from memcurator.storage.queue import jobs
from memcurator.storage.runs import agent_runs
from memcurator.storage.settings import StorageSettings
from memcurator.storage.transcripts.readers import langchain
from memcurator.storage.users import preferences

__all__ = ["AgentMemory", "CuratorError"]

_BY = "the Python API"
_User = str | Callable[[], str | None] | None
_Metadata = Mapping[str, Any] | Callable[[], Mapping[str, Any]] | None


class AgentMemory:
    """The memory of an agent that `memcurator agents add` has registered. Threads may share one object.

    The database is found as the command line finds it, unless `database_url` is given. Whatever a person can fix is
    raised as `CuratorError`.
    """

    def __init__(self, agent: str, *, database_url: str | None = None) -> None:
        self._settings = StorageSettings.load(database_url=database_url)
        self._db = self._settings.database().__enter__()
        try:
            self._agent = agent_named(self._db, agent)
        except CuratorError:
            self.close()
            raise

    def backend(self, *, user: _User = None) -> BackendProtocol:
        """Return a file system for `create_deep_agent(backend=...)`.

        The memory is under `/memory/`, where a write becomes a proposal. Other paths are the thread's scratch files.
        With `user`, as for `middleware`, that proposal is exported and erased with the user.
        """
        return mounted(MemoryBackend(lambda: snapshot(self._db, self._agent).core(), partial(self._propose, user)))

    def middleware(self, *, user: _User = None, metadata: _Metadata = None) -> AgentMiddleware[Any, Any]:
        """Return a middleware for `create_deep_agent(middleware=[...])`.

        It puts the memory, as it is at that moment, in the system prompt of every model call. With `user` it adds that
        user's own memory. Where one agent serves many users, give `user` and `metadata` as functions, which are called
        for each model call.
        """
        return MemoryPrompt(
            lambda: snapshot(self._db, self._agent, nested=False).core(), partial(self._audience, user, metadata)
        )

    def record(self, thread: str, messages: Iterable[MessageLikeRepresentation], *, user: str | None = None) -> None:
        """Store a thread for the next curation. Pass all its messages each time; only the new ones are added.

        Where a new human message says `/remember`, a curation is queued.
        """
        agent = agent_named(self._db, self._agent.name)
        conversation = langchain.conversation_of(thread, (m.model_dump() for m in convert_to_messages(messages)))
        conversation.user = _name(user)
        conversation.redact(set(self._settings.secrets))
        conversation = conversation.taught_by(agent.teachers)
        if not conversation.last_human():
            return
        with self._db.transaction() as session:
            intake.store_conversations(session, agent, [conversation], phrases=self._settings.remember_phrases, by=_BY)

    def request_curation(self) -> str:
        """Queue a curation for the daemon, and return the id of its job."""
        with self._db.transaction() as session:
            return str(jobs.request_curation(session, self._agent, "request", _BY).id)

    def close(self) -> None:
        """Close the connections to the database. A `with` block does so too."""
        self._db.__exit__()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _audience(self, user: _User, metadata: _Metadata) -> Audience:
        name = _name(user)
        given = dict((metadata() if callable(metadata) else metadata) or {})
        agent_runs.check_metadata(given, self._settings.secrets)
        if name is None:
            return Audience(metadata=given)
        agent = agent_named(self._db, self._agent.name)
        with self._db.transaction() as session:
            return Audience(name, given, preferences.loaded(session, agent, name))

    def _propose(self, user: _User, seen: Memory, changes: Mapping[str, str | None]) -> int:
        return writes.propose(
            self._db, self._agent, seen, changes, writer="The agent", user=_name(user), secrets=self._settings.secrets
        )


def _name(user: _User) -> str | None:
    name = user() if callable(user) else user
    return None if name is None else storable(str(name)) or None
