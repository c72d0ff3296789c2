"""Consolidate: builds the view that the engine plans from. One view where all fits, otherwise several in turn."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.agents.curator import allowance, entries_shown
from memcurator.agents.curator.run import Curation
from memcurator.agents.curator.view import PROPOSALS_SHOWN, View
from memcurator.agents.language.search import Index
from memcurator.storage.base.text import tokens
from memcurator.storage.conversations import stored_turns
from memcurator.storage.database.tables import CHAT, Lesson, Proposal, ProposalState
from memcurator.storage.history import tidiness
from memcurator.storage.inbox import lessons, person, regression, scoping
from memcurator.storage.inbox.sync import sync_memory
from memcurator.storage.memory import personal
from memcurator.storage.memory.edits import Files, wording
from memcurator.storage.memory.entries import Entry, Ref
from memcurator.storage.memory.layout import Memory, role
from memcurator.storage.memory.scopes import Setting
from memcurator.storage.transcripts.turns import Turn

_LESSONS_AT_ONCE = 150
_OLD_LESSONS = 40
_REWORDINGS = 5
_CONVERSATIONS_PER_LESSON = 6
"""The latest ones. The checks look in them for the values that a rule names."""
_MEMORY_ROOM = 4000
_MEMORY_ROOM_PER_LESSON = 300
"""A chat model is shown more of the memory for more lessons, so that a night pays for what is new."""


def next_view(run: Curation, seen: set[Ref], tried: set[int], most: int | None = None) -> View | None:
    """Return the next view, or None when nothing is new.

    `seen` and `tried` are the entries and lessons shown already. `most` limits the new lessons in it.
    """
    memory = sync_memory(run.db, run.agent)
    setting = person.setting_of(run.db, run.agent)
    own = _personal_files(run, setting)
    room = run.engine.room
    everything = [entry for document in memory.documents() for entry in document.entries]
    with run.db.transaction() as session:
        waiting = _waiting(session, run)
        untidy = tidiness.untidy(session, run.agent, {run.engine.name, CHAT}, memory.files)
        new = _fitting((lesson for lesson in waiting if not lesson.considered and lesson.id not in tried), room // 2)
        new = new[:most]
        unseen = [entry for entry in everything if entry.ref.path in untidy and entry.ref not in seen]
        if not new and not any(entry.is_content for entry in unseen):
            return None
        if new and own:
            memory = replace(memory, files={**memory.files, **own})
            everything = [entry for document in memory.documents() for entry in document.entries]
        # A lesson with sightings meets its like in its theme, and needs no other waiting lessons beside it.
        lone = [lesson for lesson in waiting if lesson.considered and not lesson.sightings]
        old = _related(lone, new, room // 8)
        shown = [lesson for lesson in waiting if lesson in new or lesson in old]
        pending = _nearest(_proposals(session, run, setting, ["pending"], with_personal=bool(new)), new)
        habits = _nearest(scoping.habits_elsewhere(session, run.agent), new) if new and setting.personal_paths() else []
        probes = [probe for _, probe in regression.regression_set(session, run.agent)]
        decided = _proposals(session, run, setting, ["approved", "rejected", "reverted"], with_personal=bool(new))
        turns = _turns_behind(session, shown)
        words_left = allowance.words_left(session, run.agent, memory, pending + decided)
    rejected = _nearest([proposal for proposal in decided if proposal.status != "approved" and proposal.edits], new)
    reworded = [proposal for proposal in decided if proposal.first_wording and proposal.kind != "guard"][-_REWORDINGS:]
    listed = pending[:PROPOSALS_SHOWN] + rejected[:PROPOSALS_SHOWN] + habits[:PROPOSALS_SHOWN] + reworded
    room -= sum(map(_lesson_size, shown)) + sum(min(tokens(proposal.gist), 75) + 20 for proposal in listed)
    entries = _entries(run, memory, everything, unseen, new, max(room, run.engine.room // 3))
    covered = {entry.ref for entry in entries} if new else seen | {entry.ref for entry in entries}
    left = {entry.ref.path for entry in unseen if entry.ref not in covered}
    return View(
        memory,
        entries,
        lessons=shown,
        turns=turns,
        pending=pending,
        rejected=rejected,
        reworded=reworded,
        tidies=tuple(path for path in untidy if path not in left),
        is_whole=len(entries) == len(everything),
        taught_at={wording(p.edits): p.lessons[-1].taught_at for p in decided if p.status == "approved" and p.lessons},
        probes=probes,
        folder=run.agent.folder,
        setting=setting,
        habits=habits,
        allowance=words_left,
    )


def _personal_files(run: Curation, setting: Setting) -> Files:
    """Return the person's files that are loaded in this project, and warn of any that cannot be read."""
    paths = setting.personal_paths()
    if not paths:
        return {}
    files = sync_memory(run.db, person.agent_of(run.db)).files
    run.report.warnings += [said for said in personal.read(paths, {})[1] if said not in run.report.warnings]
    return {path: files[path] for path in paths if path in files}


def _proposals(
    session: Session, run: Curation, setting: Setting, states: list[ProposalState], *, with_personal: bool
) -> list[Proposal]:
    """Return the agent's proposals, and those for all of the person's projects, whichever one they came from."""
    wanted = Proposal.changes_memory_of(run.agent)
    if with_personal and setting.personal_paths():
        wanted = Proposal.is_listed_by(run.agent) | (Proposal.scope == "person-everywhere")
    return list(session.scalars(select(Proposal).where(wanted, Proposal.state.in_(states)).order_by(Proposal.id)))


def _entries(
    run: Curation, memory: Memory, everything: list[Entry], unseen: list[Entry], new: list[Lesson], room: int
) -> list[Entry]:
    """Choose the entries to show: with lessons, those that bear on them; without, the next page to tidy."""
    if run.engine.name != CHAT:
        return everything
    # Files that must be tidied anyway are shown whole, if they fit. A subagent's file has little to do with lessons.
    to_tidy = [entry for entry in unseen if not new or role(entry.ref.path) != "subagent"]
    to_tidy_size = sum(map(entries_shown.size, to_tidy))
    if not new:
        return entries_shown.next_page(memory, everything, unseen, min(room, to_tidy_size + _MEMORY_ROOM))
    enough = _MEMORY_ROOM + _MEMORY_ROOM_PER_LESSON * len(new)
    if sum(map(entries_shown.size, everything)) > _MEMORY_ROOM:
        everything = [entry for entry in everything if role(entry.ref.path) != "subagent" or _is_named(entry, new)]
    if to_tidy_size > room:
        return entries_shown.for_lessons(memory, everything, new, min(room, enough))
    return entries_shown.for_lessons(memory, everything, new, min(room, to_tidy_size + enough), required=to_tidy)


def _is_named(entry: Entry, new: list[Lesson]) -> bool:
    """Say whether a lesson mentions the subagent whose file this entry is in."""
    parts = entry.ref.path.lower().removesuffix("/agents.md").removesuffix(".md").split("/")
    return any(f"{parts[-1]} {noun}" in lesson.statement.lower() for lesson in new for noun in ("agent", "subagent"))


def _waiting(session: Session, run: Curation) -> list[Lesson]:
    """Return the engine's own waiting lessons, and the promoted ones.

    A chat model reads every conversation for itself.
    """
    waiting = lessons.with_status(session, run.agent, ["waiting"])
    return [lesson for lesson in waiting if lesson.engine == run.engine.name or lesson.basis == "promoted"]


def _turns_behind(session: Session, shown: list[Lesson]) -> dict[int, Sequence[Turn]]:
    conversations = {lesson.conversation_id: lesson.conversation for lesson in shown}
    for lesson in shown:
        latest = dict.fromkeys(sighting.conversation for sighting in reversed(lesson.sightings))
        conversations |= {one.id: one for one in list(latest)[:_CONVERSATIONS_PER_LESSON]}
    positions: dict[int, set[int]] = {}
    for lesson in shown:
        positions.setdefault(lesson.conversation_id, set()).add(lesson.position)
        for sighting in lesson.sightings:
            positions.setdefault(sighting.conversation_id, set()).add(sighting.position)
    return {key: stored_turns.turns_near(session, one, positions[key]) for key, one in conversations.items()}


def _lesson_size(lesson: Lesson) -> int:
    quotes = [sighting.quote or sighting.point for sighting in lesson.sightings[-3:]] or [lesson.quote]
    return tokens(lesson.statement) + sum(min(tokens(quote), 75) + 3 for quote in quotes) + 15


def _fitting(candidates: Iterable[Lesson], room: int, most: int = _LESSONS_AT_ONCE) -> list[Lesson]:
    """Return the first lessons that fit in `room` tokens, and at least one."""
    chosen: list[Lesson] = []
    for lesson in candidates:
        room -= _lesson_size(lesson)
        if chosen and (room < 0 or len(chosen) == most):
            break
        chosen.append(lesson)
    return chosen


def _by_likeness(texts: list[str], new: list[Lesson]) -> list[int]:
    """Return the positions of all the texts: those most like the lessons first, then the last ones."""
    alike = Index(texts).in_turn(f"{lesson.statement} {lesson.quote}" for lesson in new)
    return list(dict.fromkeys([*alike, *reversed(range(len(texts)))]))


def _related(old: list[Lesson], new: list[Lesson], room: int) -> list[Lesson]:
    """Return the waiting lessons that a new one without a theme might repeat."""
    if all(lesson.sightings for lesson in new):
        return []
    return _fitting((old[at] for at in _by_likeness([lesson.statement for lesson in old], new)), room, _OLD_LESSONS)


def _nearest(found: list[Proposal], new: list[Lesson]) -> list[Proposal]:
    """Return the proposals that are about text, those most like the lessons first."""
    found = [proposal for proposal in found if not proposal.changes_guard]
    return [found[at] for at in _by_likeness([proposal.gist for proposal in found], new)]
