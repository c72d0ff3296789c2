"""Opens a database of conversations: opencode's, or else a LangGraph checkpointer."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from memcurator.agents.collect import checkpointers
from memcurator.storage.transcripts import opencode_database
from memcurator.storage.transcripts.turns import Conversation


class Threads(Protocol):
    def threads(self) -> dict[str, str]:
        """Return a text for each thread that changes when the thread does."""

    def folders(self) -> dict[str, str | None]:
        """Return the folder in which a harness had each thread."""

    def read(self, thread: str, secrets: frozenset[str]) -> Conversation:
        """Return a thread's conversation, redacted."""


def opened(source: str, *, programs_teach: bool = False) -> AbstractContextManager[Threads]:
    # By its name too, so that an error calls a damaged one what it is.
    is_opencode = not checkpointers.is_url(source) and (
        Path(source).name == "opencode.db" or opencode_database.is_database(source)
    )
    if is_opencode:
        return opencode_database.opened(source, programs_teach=programs_teach)
    return checkpointers.opened(source)
