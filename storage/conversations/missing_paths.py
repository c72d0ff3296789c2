"""Finds the stored conversations in which an agent looked for a path that was not there."""

from sqlalchemy import Text, cast, select

from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, StoredConversation, StoredTurn

_NOT_FOUND = ("no such file", "does not exist", "cannot find the")


def conversations_missing(db: Database, agent: Agent, path: str) -> int:
    """Count the conversations in which a tool told the agent that this path does not exist."""
    query = select(StoredTurn).join(StoredConversation).where(StoredConversation.agent_id == agent.id)
    with db.transaction() as session:
        turns = session.scalars(query.where(cast(StoredTurn.call, Text).contains(path, autoescape=True))).all()
    found = set()
    for turn in turns:
        if not turn.call:
            continue
        # A shell command may name many paths, so there the error's own line must name this one.
        subject = "" if turn.call.is_shell else turn.call.command
        for line in turn.call.output.split("\n"):
            if path in f"{subject} {line}" and any(words in line.lower() for words in _NOT_FOUND):
                found.add(turn.conversation_id)
    return len(found)
