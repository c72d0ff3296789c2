"""Turns an engine's operation into typed edits. This is where a rule finds its file and heading."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from memcurator.agents.curator.plan import Correction, Operation
from memcurator.agents.curator.verify import scope
from memcurator.agents.curator.verify.faults import named
from memcurator.agents.curator.view import View, pick
from memcurator.storage.database.tables import TAUGHT, Lesson
from memcurator.storage.memory import scopes
from memcurator.storage.memory.edits import Append, Create, Edit, EditError, Insert, Remove, Replace
from memcurator.storage.memory.entries import MARKER, Entry, Ref, parse, title
from memcurator.storage.memory.harnesses import BY_FORMAT, OWN_FILES
from memcurator.storage.memory.layout import Memory, is_personal, role
from memcurator.storage.memory.rule_files import folder_of
from memcurator.storage.memory.validation import skill_text

_FEWEST_ENTRIES = {"add": 0, "replace": 1, "retire": 1, "merge": 2, "generalize": 2, "condense": 1}


@dataclass(frozen=True)
class Resolved:
    """An operation with its numbers looked up, and the edits that carry it out."""

    operation: Operation
    text: str
    entries: list[Entry]
    lessons: list[Lesson]
    edits: list[Edit]
    is_personal: bool = False
    """Whether it is about one person, even if there is no file for that."""
    lacks_file: str = ""
    """Why a personal rule would go to a shared file."""


def resolve(operation: Operation, view: View) -> Resolved:
    """Look up what an operation names, and work out its edits. Raises EditError where it makes no sense."""
    entries = [pick(view.entries, place, "entry") for place in dict.fromkeys(operation.entries)]
    lessons = [pick(view.lessons, place, "lesson") for place in sorted(set(operation.lessons))]
    text = "" if operation.kind == "retire" else _without_marker(operation.text or "")
    if not text and operation.kind != "retire":
        raise EditError("It has no text.")
    if len(entries) < _FEWEST_ENTRIES[operation.kind]:
        raise EditError(f"A {operation.kind} needs at least {_FEWEST_ENTRIES[operation.kind]} of the entries.")
    if not lessons and operation.kind in TAUGHT and not isinstance(operation, Correction):
        raise EditError("It cites no lesson.")
    if (operation.kind == "condense") != view.condenses:
        raise EditError(f"A {operation.kind} was not asked for.")
    harness = lessons[-1].conversation.format if lessons else ""
    lacks_file = ""
    if operation.kind == "add":
        edits, lacks_file = _scoped_addition(operation, text, lessons, view, harness)
    else:
        scope.check_change(operation, entries, lessons, view)
        if fixed := next((entry for entry in entries if not entry.is_content), None):
            raise EditError(f"{named(fixed.text)} is a heading or other structure, not a rule.")
        edits = [Remove(entry.ref) for entry in entries]
        if text:
            edits[0] = Replace(entries[0].ref, text)
        if [entry.text for entry in entries] == [text]:
            raise EditError("It changes nothing.")
    for taught_in in sorted(OWN_FILES.keys() & {lesson.conversation.format for lesson in lessons}):
        edits += scopes.bridge(view.memory, edits, taught_in)
    is_own = bool(lacks_file) or is_personal(edits[0].path)
    return Resolved(operation, text, entries, lessons, edits, is_own, lacks_file)


def _without_marker(text: str) -> str:
    text = text.replace("\r\n", "\n").strip()
    entries = parse("", text).entries
    return entries[0].text if len(entries) == 1 and MARKER.match(text) else text


def _scoped_addition(
    operation: Operation, text: str, lessons: list[Lesson], view: View, harness: str
) -> tuple[list[Edit], str]:
    """Return the edits that add a text in its scope, and why a personal one has no file, if so.

    Where a scope has no file, the text goes to the project's.
    """
    place = operation.after or operation.under
    anchor = pick(view.entries, place, "entry") if place else None
    wanted = scope.of_addition(operation, anchor, lessons, view)
    if wanted == "project":
        return _addition(operation, text, view, harness), ""
    try:
        edits = scopes.addition(wanted, text, view.memory, view.setting, operation.pattern or "")
    except EditError as error:
        if wanted == "path":
            return _addition(operation, text, view, harness), ""
        return scopes.addition("project", text, view.memory, view.setting), str(error)
    if anchor and anchor.kind == "heading" and [anchor.ref.path] == [edit.path for edit in edits]:
        return [Append(anchor.ref.path, anchor.ref, text)], ""
    return edits, ""


def _addition(operation: Operation, text: str, view: View, harness: str) -> list[Edit]:
    """Return the edits that add a text where the operation says, or else where the corrected harness loads it."""
    memory, place = view.memory, operation.after or operation.under
    anchor = pick(view.entries, place, "entry") if place else None
    path = anchor.ref.path if anchor else operation.file or memory.main_file(harness)
    path = memory.named(path.lower()) or path
    path = memory.copies.get(path, path)
    if role(path) == "source":
        raise EditError(f"{path} changes with the files that are generated from it. Name one of those.")
    heading = operation.heading
    if _is_unseen(memory, path, harness):
        # The corrected agent would never see it there.
        under = anchor and (anchor.ref if anchor.kind == "heading" else anchor.heading)
        if isinstance(under, Ref):
            heading = title(under.text)
        path = memory.main_file(harness)
        anchor = None
    if anchor and operation.after:
        return [Insert(path, anchor.ref, text)]
    if anchor and not heading:
        return [Append(path, anchor.ref if anchor.kind == "heading" else anchor.heading, text)]
    if path in memory.files or path == "AGENTS.md":
        if role(path) == "tools":
            raise EditError("tools.json starts programs, so the curator never edits it.")
        if role(path) == "guard":
            raise EditError(f"{path} is a guard, and holds no text.")
        return [Append(path, scopes.heading_in(memory, path, heading), text)]
    return _new_file(operation, path, memory, harness)


def _is_unseen(memory: Memory, path: str, harness: str) -> bool:
    """Say whether a path is an instruction or rule file of another harness than this one."""
    if path in {*memory.without_copies(memory.loaded_by(harness)), memory.main_file(harness)}:
        return False
    if role(path) == "rule" and harness in BY_FORMAT:
        return folder_of(path) not in BY_FORMAT[harness].rule_folders
    return role(path) == "instructions"


def _new_file(operation: Operation, path: str, memory: Memory, harness: str) -> list[Edit]:
    """Return the edits that make a skill, or a knowledge file with a pointer to it."""
    kind, description = role(path), " ".join((operation.description or "").split())
    body = (operation.text or "").strip()
    if kind not in ("knowledge", "skill") or not re.fullmatch(r"[\w./-]{1,120}", path):
        raise EditError(f"{path!r} is not in the memory. A new file is knowledge/NAME.md or skills/NAME/SKILL.md.")
    if not description:
        raise EditError("A new file needs a `description` that says when to read it.")
    name = PurePosixPath(path).parent.name if kind == "skill" else PurePosixPath(path).stem
    heading = f"# {title(operation.heading or name.replace('-', ' ').capitalize())}"
    if kind == "skill":
        folder = BY_FORMAT[harness].skills if harness in BY_FORMAT else PurePosixPath(path).parent.parent
        body = body if body.startswith("#") else f"{heading}\n\n{body}"
        return [Create(f"{folder}/{name}/SKILL.md", skill_text(name, description, body))]
    # No harness loads a knowledge file unasked.
    main = memory.main_file(harness)
    pointer = Append(main, scopes.heading_in(memory, main, None), f"`{path}`: {description}")
    return [Append(path, Ref(path, heading), _without_marker(body)), pointer]
