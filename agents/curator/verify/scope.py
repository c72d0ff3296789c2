"""Holds an engine's choice of scope to the evidence, and keeps the person's files out of shared proposals."""

import re
from collections.abc import Sequence

from memcurator.agents.curator.plan import Operation
from memcurator.agents.curator.verify.faults import named
from memcurator.agents.curator.view import View
from memcurator.agents.language import cues, words
from memcurator.storage.database.tables import TAUGHT, Lesson
from memcurator.storage.inbox import evidence, person
from memcurator.storage.memory import personal
from memcurator.storage.memory.edits import EditError
from memcurator.storage.memory.entries import Entry, parse
from memcurator.storage.memory.layout import is_personal
from memcurator.storage.memory.scopes import Scope

ANOTHER_PERSON = "it is how another person likes to work"
_OWN_RULE = "a rule in your own files"


def of_addition(operation: Operation, anchor: Entry | None, lessons: Sequence[Lesson], view: View) -> Scope:
    """Return whom a new rule is for. Only the person's own words make it one for all their projects."""
    if not view.setting.harnesses:
        return "project"
    named = anchor.ref.path if anchor else operation.file or ""
    if operation.scope == "person" or is_personal(named) or personal.is_local(f"/{named}"):
        return "person-everywhere" if _says_all_projects(lessons, view) else "person"
    is_placed = named in view.memory.files and named not in view.memory.always_loaded()
    return "path" if operation.scope == "path" and not is_placed else "project"


def _says_all_projects(lessons: Sequence[Lesson], view: View) -> bool:
    """Say whether the person said, in a sentence that the lessons quote, that it holds in all their projects."""
    quotes = [quote for quote in evidence.of_lessons(lessons).quotes if is_own(quote.place, view)]
    sentences = [one for lesson in lessons for one in re.split(r"\n|(?<=[.!?。])\s+", view.said(lesson))]
    quoted = (one for one in sentences if one and any(quote.text in one or one in quote.text for quote in quotes))
    return any(map(cues.ALL_PROJECTS.search, quoted))


def is_own(place: evidence.Place, view: View) -> bool:
    return person.is_own(place.conversation, view.setting)


def is_anothers(lessons: Sequence[Lesson], view: View) -> bool:
    """Say whether only other people's conversations are behind these lessons."""
    places = evidence.of_lessons(lessons).places
    return bool(places) and not any(is_own(place, view) for place in places)


def check_change(operation: Operation, entries: Sequence[Entry], lessons: Sequence[Lesson], view: View) -> None:
    """Raise EditError for a change to the person's entries that one project's curation may not propose."""
    own = [entry.ref.path for entry in entries if is_personal(entry.ref.path)]
    if not own:
        return
    if len(own) < len(entries) or operation.kind not in TAUGHT:
        raise EditError("The person's own entries are not tidied, and not changed together with the project's.")
    if operation.kind == "replace" and not all(map(personal.is_local, own)) and not _says_all_projects(lessons, view):
        raise EditError("The person did not say that it changes in all projects. Add a rule for this project instead.")


def without_personal(text: str, view: View) -> str:
    """Return a reason or a fault with no quotation from the person's files, so that other reviewers may read it."""
    for path in filter(is_personal, view.memory.files):
        for entry in parse(path, view.memory.files[path]).entries:
            if entry.is_content:
                text = _without_line(text, entry.text)
    return text


def _without_line(text: str, line: str) -> str:
    """Replace a line as a fault names it, and as a model quotes it: in any case and spacing, or with no full stop."""
    text = text.replace(named(line), _OWN_RULE)
    parts = line.rstrip(".!。！").split()
    if len(parts) < 2 and len(words.terms(line)) < 2:
        return text  # A single word may stand in any sentence.
    quotation = r"\s+".join(map(re.escape, parts))
    return re.sub(rf"(?<![a-z]){quotation}(?![a-z])[.!。！]?", _OWN_RULE, text, flags=re.IGNORECASE)
