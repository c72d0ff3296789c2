"""Chooses the entries that an engine is shown, when it is not shown the whole memory."""

from collections.abc import Iterable, Sequence

from memcurator.agents.language.search import Index
from memcurator.storage.base.text import tokens
from memcurator.storage.database.tables import Lesson
from memcurator.storage.memory.edits import Files
from memcurator.storage.memory.entries import Entry, Ref, parse
from memcurator.storage.memory.layout import Memory, role

_LINE_OVERHEAD = 3
_BEST_MATCHES = 5
"""For each lesson. These come before the outline of the memory."""


def size(entry: Entry) -> int:
    """Return the tokens that an entry takes in a request."""
    return tokens(entry.text) + _LINE_OVERHEAD


def for_lessons(
    memory: Memory, entries: Sequence[Entry], lessons: Sequence[Lesson], room: int, *, required: Sequence[Entry] = ()
) -> list[Entry]:
    """Return what bears on the lessons and fits in `room` tokens: best matches, an outline, then the main files."""
    if sum(map(size, entries)) <= room:
        return list(entries)
    always = memory.always_loaded()
    index = Index([entry.text for entry in entries])
    matches = [entries[at] for at in index.in_turn(f"{lesson.statement} {lesson.quote}" for lesson in lessons)]
    outline = [
        entry
        for entry in entries
        if (entry.kind == "heading" and entry.ref.path in always)
        or (entry.kind == "front_matter" and role(entry.ref.path) != "subagent")
    ]
    main = [entry for entry in (*matches, *entries) if entry.ref.path in always]
    wanted = [*required, *matches[: _BEST_MATCHES * len(lessons)], *outline, *main]
    return _fitting(memory, entries, wanted, room, skips=True)


def next_page(memory: Memory, entries: Sequence[Entry], unseen: Sequence[Entry], room: int) -> list[Entry]:
    """Return the first of the `unseen` entries that fit in `room` tokens, to be tidied."""
    if sum(map(size, entries)) <= room:
        return list(entries)
    return _fitting(memory, entries, unseen, room, skips=False)


def with_context(files: Files, entries: Sequence[Entry]) -> list[Entry]:
    """Return the entries with their headings and lead-ins, in the order of the files."""
    lead_ins = _lead_ins(files, files)
    refs = {ref for entry in entries for ref in (entry.ref, entry.heading, lead_ins.get(entry.ref))}
    return [entry for path, text in files.items() for entry in parse(path, text).entries if entry.ref in refs]


def _fitting(
    memory: Memory, entries: Sequence[Entry], wanted: Iterable[Entry], room: int, *, skips: bool
) -> list[Entry]:
    """Take wanted entries, each with its context, until the room is used.

    With `skips`, one that is too large is passed over.
    """
    by_ref = {entry.ref: entry for entry in entries}
    lead_ins = _lead_ins(memory.files, {entry.ref.path for entry in entries})
    chosen: set[Ref] = set()
    for entry in wanted:
        context = (entry.heading, lead_ins.get(entry.ref), entry.heading and lead_ins.get(entry.heading))
        needed = {ref for ref in (entry.ref, *context) if ref and ref in by_ref} - chosen
        cost = sum(size(by_ref[ref]) for ref in needed)
        if cost <= room or not chosen:
            chosen |= needed
            room -= cost
        elif not skips:
            break
    return [entry for entry in entries if entry.ref in chosen]


def _lead_ins(files: Files, paths: Iterable[str]) -> dict[Ref, Ref]:
    """Map each item or row to what introduces it, such as "Never:" or a table's head.

    Without that it means something else.
    A heading maps to the lead-in of its section's last list, since a rule that is added under it joins that list.
    """
    found = {}
    for path in paths:
        lead_in = None
        for entry in parse(path, files[path]).entries:
            if entry.kind not in ("item", "row"):
                lead_in = entry.ref if entry.kind in ("paragraph", "table_head") else None
            elif lead_in:
                found[entry.ref] = lead_in
                if entry.heading:
                    found[entry.heading] = lead_in
    return found
