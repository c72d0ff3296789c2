"""Searches an agent's memory files and a user's earlier conversations, by words and by meaning."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel, Field

from memcurator.agents.language.search import Index
from memcurator.agents.models.embedding import Embed, embedder
from memcurator.agents.models.endpoint import Embedding
from memcurator.agents.models.errors import ModelError
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import digest, storable
from memcurator.storage.conversations import searchable
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent
from memcurator.storage.memory.entries import title
from memcurator.storage.memory.layout import Memory
from memcurator.storage.transcripts.turns import Role

MOST_TURNS = 5000
_WIDTH = 500
_STRIDE = 400
_MOST_PIECES = 20
_EMBEDDED_AT_ONCE = 64
_EMBEDDED_IN_A_SEARCH = 1024
_LEAST_SIMILARITY = 0.25
"""Below this cosine, a passage is not about the query."""
_FUSION = 10
"""In reciprocal rank fusion, a lower number trusts each list's top more."""


@dataclass(frozen=True)
class Asker:
    """Who is searching. This decides which conversations may be found."""

    agent: Agent
    user: str | None
    conversation: int | None = None
    """The current conversation, which the search leaves out."""


class Hit(BaseModel):
    """A passage that a search found, in a file or in a conversation."""

    text: str
    file: str | None = None
    line: int | None = None
    conversation: str | None = None
    role: Role | None = None
    at: datetime | None = None


class Recalled(BaseModel):
    hits: list[Hit] = Field(description="Best first.")
    note: str | None = Field(description="Why the search by meaning was left out, or is incomplete.")


@dataclass(frozen=True)
class _Passage:
    hit: Hit
    conversation: int | None = None


def search(db: Database, asker: Asker, memory: Memory, embedding: Embedding, query: str, limit: int = 8) -> Recalled:
    """Return the passages that best match a query, ranked by words and by meaning together.

    If no embedding model can be used, the search is by words alone, and its note says why.
    """
    passages = [*_of_files(memory), *_of_conversations(db, asker)]
    query = storable(query)[:_WIDTH]
    by_words = [at for at, _ in Index([passage.hit.text for passage in passages]).search(query)]
    try:
        by_meaning, note = _by_meaning(db, asker.agent, passages, query, *embedder(embedding))
    except ModelError as error:
        by_meaning = []
        note = f"Searched by words alone. {error}"
    scores: Counter[int] = Counter()
    for ranking in (by_meaning, by_words):
        scores.update({at: 1 / (_FUSION + rank) for rank, at in enumerate(ranking[: 5 * limit])})
    best: dict[str, Hit] = {}
    for at, _ in scores.most_common():
        best.setdefault(passages[at].hit.text, passages[at].hit)
    return Recalled(hits=list(best.values())[:limit], note=note)


def _of_files(memory: Memory) -> Iterator[_Passage]:
    for document in memory.documents():
        for entry in (entry for entry in document.entries if entry.is_content):
            under = f"{title(entry.heading.text)}: " if entry.heading else ""
            for piece in _pieces(entry.text):
                yield _Passage(Hit(text=under + piece, file=document.path, line=entry.start + 1))


def _of_conversations(db: Database, asker: Asker) -> Iterator[_Passage]:
    with db.transaction() as session:
        turns = searchable.turns(session, asker.agent, asker.user, besides=asker.conversation, limit=MOST_TURNS)
    for turn, conversation in turns:
        for piece in _pieces(turn.text):
            yield _Passage(
                Hit(text=piece, conversation=conversation.name, role=turn.role, at=turn.at or conversation.ended_at),
                conversation.id,
            )


def _pieces(text: str) -> list[str]:
    """Cut a text into overlapping pieces that are short enough to embed."""
    return [text[at : at + _WIDTH] for at in range(0, max(len(text) - _WIDTH + _STRIDE, 1), _STRIDE)[:_MOST_PIECES]]


def _by_meaning(
    db: Database, agent: Agent, passages: list[_Passage], query: str, model: str, embed: Embed
) -> tuple[list[int], str | None]:
    """Return the indexes of the passages that are near the query in meaning, best first, and any note.

    Passages that have no stored vector are embedded and stored, up to a limit for each search.
    """
    import numpy as np

    def unit_vectors(texts: list[str]) -> list[bytes]:
        # An empty text is refused by some servers, and a memory file has not been redacted yet.
        rows = np.asarray(embed([redact(text).strip() or "." for text in texts]), dtype="<f4")
        return [(row / (np.linalg.norm(row) or 1)).tobytes() for row in rows]

    keys = [digest(model, passage.hit.text) for passage in passages]
    with db.transaction() as session:
        known = searchable.vectors(session, agent, keys)
    missing = list({key: passage for key, passage in zip(keys, passages, strict=True) if key not in known}.items())
    for start in range(0, min(len(missing), _EMBEDDED_IN_A_SEARCH), _EMBEDDED_AT_ONCE):
        batch = missing[start : start + _EMBEDDED_AT_ONCE]
        made = dict(
            zip((key for key, _ in batch), unit_vectors([passage.hit.text for _, passage in batch]), strict=True)
        )
        with db.transaction() as session:
            searchable.keep_vectors(session, agent, {key: (passage.conversation, made[key]) for key, passage in batch})
        known |= made
    wanted = unit_vectors([query])[0] if known else b""
    similarity = {
        at: float(np.frombuffer(known[key], "<f4") @ np.frombuffer(wanted, "<f4"))
        for at, key in enumerate(keys)
        if key in known and len(known[key]) == len(wanted)
    }
    left = len(missing) - _EMBEDDED_IN_A_SEARCH
    note = f"{left:,} older passages were searched by words alone. Each search embeds more." if left > 0 else None
    return sorted(
        (at for at in similarity if similarity[at] >= _LEAST_SIMILARITY), key=lambda at: -similarity[at]
    ), note
