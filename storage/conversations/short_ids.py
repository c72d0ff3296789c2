"""The start of a conversation's UUID, which stands for it on a terminal."""

import re

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.database.tables import Agent, StoredConversation

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LENGTH = 8


def shortened(name: str) -> str:
    """Return the start of a UUID, and any other name as it is."""
    return name[:_LENGTH] if _UUID.fullmatch(name) else name


def expanded(session: Session, agent: Agent, given: str) -> str:
    """Return the conversation's UUID that starts with `given`, or else `given`. Raise if several do.

    Forgotten conversations count, so that a command which is run twice does not reach a second conversation.
    """
    names = session.scalars(select(StoredConversation.name).filter_by(agent_id=agent.id)).all()
    if given in names or len(given) < _LENGTH:
        return given
    found = sorted(name for name in names if name.startswith(given) and _UUID.match(name))
    if len(found) > 1:
        raise CuratorError(f"Several conversations start with {given!r}: {', '.join(found)}. Give the whole id.")
    return found[0] if found else given
