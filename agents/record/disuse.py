"""Works out when each entry's subject last came up, and which entries have not mattered for months."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.storage.database.tables import Agent, StoredConversation, Touches
from memcurator.storage.history.lineage import Origin, entry_key
from memcurator.storage.memory.entries import Entry

State = Literal["in use", "unused", "too few to tell"]

LONG_AGO = timedelta(days=60)
FEWEST_CONVERSATIONS = 20
"""An entry is unused when this many conversations in a row, over a long time, did not touch on it."""


@dataclass(frozen=True)
class Use:
    """The conversations that touched on an entry."""

    touched: Mapping[int, datetime]
    """When each ended, by its id."""
    state: State


def uses(
    session: Session, agent: Agent, origins: Mapping[Entry, Origin], spoken_of: Mapping[Entry, Mapping[int, datetime]]
) -> dict[Entry, Use]:
    """Return the use of each of these entries, under all the texts that it has had.

    `spoken_of` has the conversations with a sighting of an entry. They touched on it, in whatever words.
    """
    c = StoredConversation
    query = select(c.id, c.ended_at, Touches.revision, Touches.entries).join(Touches)
    rows = session.execute(query.where(c.agent_id == agent.id).order_by(c.ended_at)).all()
    by_key: dict[str, dict[int, datetime]] = defaultdict(dict)
    for conversation_id, ended_at, _, keys in rows:
        for key in keys:
            by_key[key][conversation_id] = ended_at

    @cache
    def searched_from(number: int) -> list[datetime]:
        return [ended_at for _, ended_at, revision, _ in rows if revision >= number]

    found = {}
    for entry, origin in origins.items():
        forms = list(origin.forms())
        touched = dict(spoken_of.get(entry, {}))
        for form in forms:
            touched |= by_key.get(entry_key(form.text), {})
        searched = searched_from(min(form.revision.number for form in forms))
        found[entry] = Use(touched, _state(max(touched.values(), default=None), searched))
    return found


def _state(last: datetime | None, searched: list[datetime]) -> State:
    """Judge an entry by the conversations that were searched for it, oldest first. The clock plays no part."""
    since = searched[bisect_right(searched, last) :] if last else searched
    if len(since) >= FEWEST_CONVERSATIONS and since[-1] - since[0] >= LONG_AGO:
        return "unused"
    if last and (not since or since[-1] - last < LONG_AGO):
        return "in use"
    return "too few to tell"
