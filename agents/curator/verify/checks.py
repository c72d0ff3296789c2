"""The checks in code that every operation gets, and the table of those for each kind.

They assume nothing of the engine: a weak model merges unrelated rules and calls them the same.
"""

import re
from collections.abc import Callable, Iterator

from memcurator.agents.curator.plan import Correction
from memcurator.agents.curator.verify import compaction_checks, lesson_checks, tool_output
from memcurator.agents.curator.verify.drafting import Resolved
from memcurator.agents.curator.verify.faults import Fault, listed
from memcurator.agents.curator.view import View
from memcurator.agents.language import words
from memcurator.agents.language.words import has_literal, literals
from memcurator.storage.base.redaction import REDACTED, find_secrets
from memcurator.storage.base.text import is_invisible
from memcurator.storage.inbox import evidence
from memcurator.storage.memory.edits import EditError, Worded
from memcurator.storage.memory.entries import parse
from memcurator.storage.memory.layout import is_personal
from memcurator.storage.memory.scopes import leaves_folder

# Run by a harness when it loads the file, or hidden from a reader of the rendered page.
_ACTIVE = re.compile(r"!`|<!--|(?<![^\s(])@[\w~./-]+\.\w+|!\[[^\]]*\]\(|<(?:script|img|iframe)\b", re.IGNORECASE)

_HOME = re.compile(r"(?<![\w.])(?:/Users/|/home/|[A-Za-z]:\\Users\\)([\w.-]*\w)")
_SHARED_ACCOUNTS = {"user", "runner", "ubuntu", "node", "app", "dev", "admin", "test", "vscode", "Shared"}


def is_plain(text: str) -> bool:
    """Say whether a text is one line of prose, with nothing in it that would need checking."""
    return bool(text.strip()) and "\n" not in text and is_inert(text) and not words.addresses(text)


def is_inert(text: str) -> bool:
    """Say whether a text holds no secret, and nothing that runs, loads or hides something."""
    return not (_ACTIVE.search(text) or find_secrets(text) or any(map(is_invisible, text)))


def refuse_unsafe(change: Resolved) -> None:
    """Raise EditError for a secret or an invisible character.

    These are not even held, since a held proposal is stored.
    """
    old = "\n".join(entry.text for entry in change.entries)
    for text in (edit.text or "" for edit in change.edits if isinstance(edit, Worded)):
        if find_secrets(text) or REDACTED in text:
            raise EditError("Its text holds a secret, or [REDACTED] where one stood.")
        if hidden := next((c for c in text if is_invisible(c) and c not in old), None):
            raise EditError(f"Its text holds the invisible character U+{ord(hidden):04X}.")


def faults(change: Resolved, view: View) -> list[Fault]:
    """Run every check for an operation of this kind."""
    if isinstance(change.operation, Correction):
        own = (fault for check in (_inert, _inside, _impersonal) for fault in check(change, view))
        return [*change.operation.faults, *own]
    common = (_grounded, _inert, _inside, _impersonal, tool_output.faults)
    return [fault for check in (*common, *_BY_KIND[change.operation.kind]) for fault in check(change, view)]


def notes(change: Resolved, view: View) -> list[str]:
    """Return what the person should look at: values that only the assistant or a tool wrote, and missing evidence."""
    if isinstance(change.operation, Correction):
        return []
    found = []
    if any(not evidence.of_lessons([lesson]).places for lesson in change.lessons):
        found.append("No words of yours were found for this. A model suggested it.")
    if evidence.of_lessons(change.lessons).is_tool_output_only:
        return [*found, "This rests on failed commands alone, not on anything that you said."]
    human = [turn.text for turn in view.turns_behind(change.lessons) if turn.role == "human"]
    written = "\n".join([*human, *map(view.said, change.lessons), *view.memory.files.values()])
    if unwritten := [value for value in literals(change.text) if not has_literal(written, value)]:
        found.append(f"No person wrote {listed(unwritten)}; check it.")
    return found


def _grounded(change: Resolved, view: View) -> Iterator[Fault]:
    """Find numbers, addresses, paths and commands that the engine made up."""
    said = [view.said(lesson) for lesson in change.lessons]
    for turn in view.turns_behind(change.lessons):
        if turn.role != "injected":
            said.append(turn.text)
        if turn.call:
            said += [turn.call.command, turn.call.output]
    for failure in evidence.of_lessons(change.lessons).failures:
        said += [failure.call.command, failure.call.error, failure.call.fix or ""]
    source = "\n".join([*said, *(entry.text for entry in change.entries)])
    # A rule may refer to a command or file that the memory has. A number from elsewhere in it would be a guess.
    known = "\n".join([source, *view.memory.files, *view.memory.files.values()])
    text = f"{change.text}\n{change.operation.description or ''}"
    invented = [value for value in words.numbers(text) if not has_literal(source, value)]
    invented += [value for value in words.addresses(text) if not has_literal(known, value)]
    # A pattern such as `src/*.py` is rightly put together from parts.
    parts = set(re.findall(r"[^\W_]+", known.lower()))
    for value in words.code_spans(text) | words.paths(text):
        if not has_literal(known, value) and not set(re.findall(r"[^\W_]+", value.lower())) <= parts:
            invented.append(value)
    if invented:
        yield f"{listed(invented)} is in neither the conversation nor the entries that it replaces."


def _inert(change: Resolved, view: View) -> Iterator[Fault]:
    """Find text that would run a command, load a file or hide something when a harness loads it."""
    old = "\n".join(entry.text for entry in change.entries)
    outside_code = re.sub(r"(?<!!)`[^`\n]*`", "", change.text)
    if found := [active for active in _ACTIVE.findall(outside_code) if active not in old]:
        yield f"{listed(found)} would run a command, load a file or hide text."


def _impersonal(change: Resolved, view: View) -> Iterator[Fault]:
    """Find a home folder or an account name, which is true of one person and has no place in a shared file."""
    if is_personal(change.edits[0].path):
        return
    folders = [place.conversation.cwd or "" for place in evidence.of_lessons(change.lessons).places]
    accounts = {name for folder in folders for name in _HOME.findall(folder)} - _SHARED_ACCOUNTS
    found = {name for name in accounts if re.search(rf"(?<![\w-]){re.escape(name)}(?![\w])", change.text)}
    found |= set(_HOME.findall(change.text)) - _SHARED_ACCOUNTS
    known = "\n".join(view.memory.shared().files.values())
    if new := [name for name in found if name not in known]:
        yield f"{listed(new)} is one person's account name, which does not belong in a shared file."


def _scripts_exist(change: Resolved, view: View) -> Iterator[Fault]:
    """Find a script or make target that the repository no longer has. An old conversation may well name one."""
    old = "\n".join(entry.text for entry in change.entries)
    if "`" not in change.text or not view.lookup:
        return
    for entry in parse(change.edits[0].path, change.text).entries:
        for missing in view.lookup.missing_scripts(entry):
            if missing.name.text not in old:
                yield f"It {missing.message}."


def _inside(change: Resolved, view: View) -> Iterator[Fault]:
    return leaves_folder(change.edits, view.memory)


_BY_KIND: dict[str, tuple[Callable[[Resolved, View], Iterator[Fault]], ...]] = {
    "add": (lesson_checks.is_new, _scripts_exist),
    "replace": (lesson_checks.is_latest, lesson_checks.replacement_follows_lesson, _scripts_exist),
    "retire": (lesson_checks.is_latest, lesson_checks.retirement_follows_lesson),
    "merge": (compaction_checks.saves_space_in_place, compaction_checks.merge_keeps_all),
    "condense": (compaction_checks.saves_space_in_place, compaction_checks.condensing_keeps_all),
    "generalize": (compaction_checks.saves_space_in_place, compaction_checks.generalization_covers_cases),
}
