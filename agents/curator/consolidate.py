"""Consolidate: choose what the engine is shown. One view where all fits, otherwise several in turn."""

from collections.abc import Iterable

from sqlalchemy.orm import Session

from memcurator.agents.curator.run import Curation
from memcurator.agents.curator.view import PROPOSALS_SHOWN, View
from memcurator.agents.language.search import Index
from memcurator.storage.base.text import tokens
from memcurator.storage.conversations import store
from memcurator.storage.database.tables import CHAT, Lesson, Proposal
from memcurator.storage.history import revisions
from memcurator.storage.inbox import lessons, proposals, regression
from memcurator.storage.inbox.sync import sync_memory
from memcurator.storage.memory.edits import wording
from memcurator.storage.memory.entries import Entry, Ref
from memcurator.storage.memory.layout import Memory

_LESSONS_AT_ONCE = 60
_OLD_LESSONS = 40
_REWORDINGS = 5
_LINE_OVERHEAD = 3


def next_view(run: Curation, seen: set[Ref], tried: set[int]) -> View | None:
    """None when nothing is new. `seen` and `tried` are the entries and lessons that this run has shown already."""
    memory, room = sync_memory(run.db, run.agent), run.engine.room
    with run.db.transaction() as session:
        waiting = _waiting(session, run)
        untidy = revisions.untidy(session, run.agent, {run.engine.name, CHAT}, memory.files)
        new = _fitting((lesson for lesson in waiting if not lesson.considered and lesson.id not in tried), room // 4)
        documents = memory.documents()
        unseen = [e for doc in documents if doc.path in untidy for e in doc.entries if e.ref not in seen]
        if not new and not any(entry.is_content for entry in unseen):
            return None
        old = _related([lesson for lesson in waiting if lesson.considered], new, room // 8)
        shown = [lesson for lesson in waiting if lesson in new or lesson in old]
        pending = _nearest(proposals.pending(session, run.agent), new)
        probes = [probe for _, probe in regression.regression_set(session, run.agent)]
        decided = proposals.with_status(session, run.agent, ("approved", "rejected", "reverted"))
        turns = {lesson.conversation_id: store.turns_of(session, lesson.conversation) for lesson in shown}
    rejected = _nearest([proposal for proposal in decided if proposal.status != "approved" and proposal.edits], new)
    reworded = [proposal for proposal in decided if proposal.first_wording][-_REWORDINGS:]
    taught_at = {wording(p.edits): p.lessons[-1].taught_at for p in decided if p.status == "approved" and p.lessons}
    listed = pending[:PROPOSALS_SHOWN] + rejected[:PROPOSALS_SHOWN] + reworded
    room -= sum(map(_lesson_size, shown)) + sum(min(tokens(proposal.gist), 75) + 20 for proposal in listed)
    everything = [entry for document in documents for entry in document.entries]
    entries = _choose(memory, everything, unseen, new, max(room, run.engine.room // 3))
    covered = seen | {entry.ref for entry in entries}
    left = {entry.ref.path for entry in unseen if entry.ref not in covered}
    is_whole = len(entries) == len(everything)
    tidies = tuple(path for path in untidy if path not in left) if is_whole or not new else ()
    return View(memory, entries, shown, turns, pending, rejected, reworded, tidies, is_whole, taught_at, probes=probes)


def _waiting(session: Session, run: Curation) -> list[Lesson]:
    """A chat model reads every conversation for itself, so it needs none of the built-in engine's lessons."""
    waiting = lessons.with_status(session, run.agent, ["waiting"])
    return [lesson for lesson in waiting if lesson.engine == run.engine.name or lesson.basis == "promoted"]


def _lesson_size(lesson: Lesson) -> int:
    return tokens(lesson.statement) + min(tokens(lesson.quote), 100) + 10


def _fitting(candidates: Iterable[Lesson], room: int, most: int = _LESSONS_AT_ONCE) -> list[Lesson]:
    chosen: list[Lesson] = []
    for lesson in candidates:
        room -= _lesson_size(lesson)
        if chosen and (room < 0 or len(chosen) == most):
            break
        chosen.append(lesson)
    return chosen


def _ranked(texts: list[str], new: list[Lesson]) -> list[int]:
    return Index(texts).in_turn(f"{lesson.statement} {lesson.quote}" for lesson in new)


def _related(old: list[Lesson], new: list[Lesson], room: int) -> list[Lesson]:
    """The waiting lessons that a new one might second: the like ones, then the latest."""
    order = dict.fromkeys([*_ranked([lesson.statement for lesson in old], new), *reversed(range(len(old)))])
    return _fitting((old[at] for at in order), room, _OLD_LESSONS) if new else []


def _nearest(found: list[Proposal], new: list[Lesson]) -> list[Proposal]:
    """Those that are most like the lessons first, then the latest."""
    order = dict.fromkeys([*_ranked([proposal.gist for proposal in found], new), *reversed(range(len(found)))])
    return [found[at] for at in order]


def _size(entry: Entry) -> int:
    return tokens(entry.text) + _LINE_OVERHEAD


def _choose(memory: Memory, everything: list[Entry], unseen: list[Entry], new: list[Lesson], room: int) -> list[Entry]:
    """All that fits. Failing that, what search finds for the lessons; with no lessons, the next page to tidy."""
    if sum(map(_size, everything)) <= room:
        return everything
    by_ref = {entry.ref: entry for entry in everything}
    wanted = unseen
    if new:
        main = memory.always_loaded()
        found = [everything[at] for at in _ranked([entry.text for entry in everything], new)]
        outline = [e for e in everything if e.kind == "front_matter" or (e.kind == "heading" and e.ref.path in main)]
        wanted = found[: 5 * len(new)] + outline + found[5 * len(new) :]
    chosen: set[Ref] = set()
    for entry in wanted:
        needed = {ref for ref in (entry.ref, entry.heading) if ref and ref not in chosen}
        size = sum(_size(by_ref[ref]) for ref in needed)
        if size <= room or not chosen:
            chosen |= needed
            room -= size
        elif not new:
            break
    return [entry for entry in everything if entry.ref in chosen]
