"""Touch: records which entries' subjects come up in the new turns. It calls no model."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice

from memcurator.agents.curator import unread
from memcurator.agents.curator.run import Curation
from memcurator.agents.language import words
from memcurator.agents.language.search import Index
from memcurator.storage.conversations import cursors, stored_turns
from memcurator.storage.database.connection import serialize
from memcurator.storage.database.tables import StoredConversation, Touches
from memcurator.storage.history import revisions
from memcurator.storage.history.lineage import entry_key
from memcurator.storage.memory.layout import Memory
from memcurator.storage.transcripts.turns import Turn

_SHORTEST_NAME = 4
_START_OF_TURN = 1000
"""In characters. A long paste shares some words with everything."""
_TURNS_AT_ONCE = 10_000
_FEWEST_TERMS, _MOST_TERMS = 2, 6


class Subjects:
    """Finds the entries that some turns touch on.

    An entry is touched if the turns hold one of its code spans or paths, or if one turn holds half of its terms.
    """

    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = list(dict.fromkeys(texts))
        self.keys = [entry_key(text) for text in self.texts]
        self.holders = Index(self.texts).holders
        self.names = [_names(text) for text in self.texts]
        self.needed = [_terms_needed(len(words.terms(text))) for text in self.texts]

    def touched_by(self, turns: Iterable[Turn]) -> set[str]:
        """Return the keys of the entries that these turns touch on."""
        texts = filter(None, (_said_or_done(turn)[:_START_OF_TURN] for turn in turns))
        keys: set[str] = set()
        while self.keys and (some := set(islice(texts, _TURNS_AT_ONCE))):
            keys |= self._touched_by(some)
        return keys

    def _touched_by(self, said: set[str]) -> set[str]:
        whole = "\n".join(said).casefold()
        found = {at for at, names in enumerate(self.names) if any(name in whole for name in names)}
        for text in said:
            shared = Counter(chain.from_iterable(self.holders.get(term, ()) for term in words.terms(text)))
            found.update(at for at, count in shared.items() if count >= self.needed[at])
        return {self.keys[at] for at in found}


def touch(run: Curation) -> None:
    """Record the touches of the turns that the engine is about to read. To record them twice changes nothing."""
    waiting = unread.unread_conversations(run)
    if not waiting:
        return
    with run.db.transaction() as session:
        latest = revisions.latest(session, run.agent)
        assert latest
        memory = Memory(revisions.files_of(session, latest.digests))
    subjects = Subjects(entry.text for document in memory.documents() for entry in document.entries if entry.is_content)
    found = {}
    for conversation in waiting:
        with run.db.transaction() as session:
            turns = stored_turns.turns_of(session, conversation, cursors.cursor(conversation, run.engine.name))
        found[conversation.id] = subjects.touched_by(turns)
    with run.db.transaction() as session:
        serialize(session, f"conversations-{run.agent.id}")
        for conversation_id, keys in found.items():
            if session.get_one(StoredConversation, conversation_id).forgotten:
                continue
            if known := session.get(Touches, conversation_id):
                known.entries = sorted(keys.union(known.entries))
            else:
                session.add(Touches(conversation_id=conversation_id, revision=latest.number, entries=sorted(keys)))


def _said_or_done(turn: Turn) -> str:
    """Return what the person or the agent said or ran. Other turns may hold the memory file itself."""
    if turn.call:
        return turn.call.command
    return turn.text if turn.role in ("human", "assistant") else ""


def _names(text: str) -> set[str]:
    """Return an entry's paths and code spans. Each line of a code block counts alone, without its comment."""
    lines = (line for name in words.code_spans(text) | words.paths(text) for line in name.splitlines())
    names = (line.partition(" #")[0].strip().casefold() for line in lines)
    return {name for name in names if len(name) >= _SHORTEST_NAME}


def _terms_needed(count: int) -> int:
    return min(max((count + 1) // 2, _FEWEST_TERMS), _MOST_TERMS, count)
