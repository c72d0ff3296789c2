"""Keeps the results of the tools that `tools.json` marks as cacheable, for one user at a time."""

import json
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self

from langchain.agents.middleware import ToolCallRequest
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from sqlalchemy import delete, select

from memcurator.agents.runner.ledger import Ledger
from memcurator.storage.base.text import digest
from memcurator.storage.database.connection import insert_missing, serialize
from memcurator.storage.database.tables import CachedResult, now

_MARK = "memcurator/cache"
_MOST_CHARACTERS = 1_000_000


def mark(tool: BaseTool, seconds: int, server: str) -> None:
    """Mark a tool as cacheable. `server` is a text that differs whenever the server's entry does."""
    tool.metadata = {**(tool.metadata or {}), _MARK: (seconds, digest(server))}


@dataclass(frozen=True)
class CacheEntry:
    """The place of one tool call's result in the cache."""

    ledger: Ledger
    key: str
    seconds: int

    @classmethod
    def of(cls, ledger: Ledger, request: ToolCallRequest) -> Self | None:
        """Return the place for a call, or None if its tool is not cacheable."""
        if not request.tool or _MARK not in (request.tool.metadata or {}):
            return None
        assert request.tool.metadata
        seconds, server = request.tool.metadata[_MARK]
        run = ledger.run
        # The server is told the user and the metadata, so its answer may depend on both.
        asked = [ledger.job.agent_id, run.thread.user, run.job_metadata, request.tool.name, request.tool_call["args"]]
        return cls(ledger, digest(server, json.dumps(asked, sort_keys=True)), seconds)

    def read(self) -> Any:
        """Return the content of the result, or None if there is none that is fresh."""
        fresh = select(CachedResult.content).where(CachedResult.digest == self.key, CachedResult.expires_at > now())
        with self.ledger.db.transaction() as session:
            return session.scalar(fresh)

    def write(self, result: ToolMessage) -> None:
        """Keep a result, unless it is an error or very long. Its secrets must have been removed."""
        if result.status == "error" or len(str(result.content)) > _MOST_CHARACTERS:
            return
        row = {
            "digest": self.key,
            "conversation_id": self.ledger.run.conversation_id,
            "content": result.content,
            "expires_at": now() + timedelta(seconds=self.seconds),
        }
        with self.ledger.db.transaction() as session:
            serialize(session, f"conversations-{self.ledger.job.agent_id}")
            session.execute(delete(CachedResult).where(CachedResult.digest == self.key))
            insert_missing(session, CachedResult, [row])
