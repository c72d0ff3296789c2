"""The checks in code. They assume nothing of the engine: a weak model merges unrelated rules and calls them the same.

Each check yields the faults that it finds, in words that both the model and the person can act on.
"""

import re
from collections.abc import Callable, Iterator
from itertools import combinations

from memcurator.agents.curator.engines.windows import lead_up
from memcurator.agents.curator.verify.drafting import Change
from memcurator.agents.curator.view import View
from memcurator.agents.language import cues, words
from memcurator.agents.language.words import coverage, has_literal, literals, terms
from memcurator.storage.base.redaction import REDACTED, find_secrets
from memcurator.storage.base.text import is_invisible, shorten, tokens
from memcurator.storage.memory.edits import Edit, EditError, Worded
from memcurator.storage.memory.layout import Memory, role
from memcurator.storage.transcripts.turns import Turn

# Shares of an entry's terms.
_KEPT_BY_REPLACEMENT = 0.5
_NAMED_BY_RETRACTION = 0.3
_KEPT_BY_MERGE = 0.25
# Curation by a harness when it loads the file, or hidden from a reader of the rendered page.
_ACTIVE = re.compile(r"!`|<!--|(?<![^\s(])@[\w~./-]+\.\w+|!\[[^\]]*\]\(|<(?:script|img|iframe)\b", re.IGNORECASE)


class Doubt(str):
    """A fault that rests on a comparison of words. A replay that tests the meaning can lift it."""


def is_plain(text: str) -> bool:
    """One line of prose, with nothing in it that would need checking."""
    is_odd = _ACTIVE.search(text) or find_secrets(text) or words.addresses(text) or any(map(is_invisible, text))
    return bool(text.strip()) and "\n" not in text and not is_odd


def leaves_folder(edits: list[Edit], memory: Memory) -> Iterator[str]:
    for path in {edit.path for edit in edits} & memory.outside.keys():
        yield f"{path} links to a file outside this folder, which other projects may load too."


def refuse_unsafe(change: Change) -> None:
    """These are not even held, since a held proposal is stored and can be approved."""
    old = "\n".join(entry.text for entry in change.entries)
    for text in (edit.text or "" for edit in change.edits if isinstance(edit, Worded)):
        if find_secrets(text) or REDACTED in text:
            raise EditError("Its text holds a secret, or [REDACTED] where one stood.")
        if hidden := next((c for c in text if is_invisible(c) and c not in old), None):
            raise EditError(f"Its text holds the invisible character U+{ord(hidden):04X}.")


def faults(change: Change, view: View) -> list[str]:
    return [
        fault
        for check in (_grounded, _inert, _inside, *_BY_KIND[change.operation.kind])
        for fault in check(change, view)
    ]


def notes(change: Change, view: View) -> list[str]:
    """Values that come from the assistant or a tool, which the person should look at."""
    human = [turn.text for turns in _conversations(change, view) for turn in turns if turn.role == "human"]
    written = "\n".join([*human, *view.memory.files.values()])
    unwritten = sorted(value for value in literals(change.text) if not has_literal(written, value))
    return [f"No person wrote {_listed(unwritten)}; check it."] if unwritten else []


def _conversations(change: Change, view: View) -> list[list[Turn]]:
    return [view.turns[key] for key in dict.fromkeys(lesson.conversation_id for lesson in change.lessons)]


def _taught(change: Change, view: View) -> str:
    return "\n".join(f"{view.said(lesson)}\n{lesson.statement}" for lesson in change.lessons)


def _listed(values: list[str]) -> str:
    return ", ".join(f"`{shorten(value, 60)}`" for value in values[:5])


def _named(text: str) -> str:
    return repr(shorten(text, 60))


def _grounded(change: Change, view: View) -> Iterator[str]:
    said = [turn.text for turns in _conversations(change, view) for turn in turns if turn.role != "injected"]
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
        yield f"{_listed(sorted(invented))} is in neither the conversation nor the entries that it replaces."


def _inert(change: Change, view: View) -> Iterator[str]:
    old = "\n".join(entry.text for entry in change.entries)
    outside_code = re.sub(r"(?<!!)`[^`\n]*`", "", change.text)
    if found := [active for active in _ACTIVE.findall(outside_code) if active not in old]:
        yield f"{_listed(found)} would run a command, load a file or hide text."


def _inside(change: Change, view: View) -> Iterator[str]:
    return leaves_folder(change.edits, view.memory)


def _is_new(change: Change, view: View) -> Iterator[str]:
    loaded = {*view.memory.always_loaded(), change.edits[0].path}
    said = words.gist(change.text)
    entries = (entry for document in view.memory.documents() if document.path in loaded for entry in document.entries)
    if said[0] and (same := next((e for e in entries if e.is_content and words.gist(e.text) == said), None)):
        yield f"The memory already says {_named(same.text)}."


def _is_latest(change: Change, view: View) -> Iterator[str]:
    for entry in change.entries:
        if (taught_at := view.taught_at.get(entry.text)) and taught_at > change.lessons[-1].taught_at:
            yield f"{_named(entry.text)} was taught later than this lesson."


def _replacement_follows_lesson(change: Change, view: View) -> Iterator[str]:
    taught, new = _taught(change, view), terms(change.text)
    before = "".join(lead_up(view.turns[lesson.conversation_id], lesson.position) for lesson in change.lessons)
    spoken = terms("\n".join(view.said(lesson) for lesson in change.lessons))
    old = "\n".join(entry.text for entry in change.entries)
    flipped = words.is_negative(old) != words.is_negative(change.text)
    if not flipped and not (terms(old) ^ new) & terms(taught):
        yield "The change is not what the lesson teaches."
    for entry in change.entries:
        if not terms(entry.text) & terms(f"{taught}\n{before}"):
            yield f"The lesson does not speak of {_named(entry.text)}."
        for clause in re.split(r"\n|(?<=[.;。；])\s+", entry.text):
            if coverage(terms(clause), new | spoken) < _KEPT_BY_REPLACEMENT and not _is_outdated(
                clause, change, taught
            ):
                yield Doubt(f"It drops {_named(clause)}, which the person did not take back.")
    gone = [value for value in literals(old) if not has_literal(f"{change.text}\n{taught}\n{before}", value)]
    if len(gone) > max(len(literals(change.text) - literals(old)), len(new - terms(old))):
        yield f"It drops {_listed(sorted(gone))}, which the person did not take back."


def _is_outdated(clause: str, change: Change, taught: str) -> bool:
    """The reason given for an old rule goes with it, where the rule itself is plainly the one being changed."""
    first = re.split(r"\n|(?<=[.;。；])\s+", change.entries[0].text)[0]
    return clause != first and bool(terms(clause) & (terms(first) - terms(change.text)) & terms(taught))


def _retirement_follows_lesson(change: Change, view: View) -> Iterator[str]:
    if not any(lesson.kind == "retraction" or words.is_negative(view.said(lesson)) for lesson in change.lessons):
        yield "None of its lessons takes anything back."
    for entry in change.entries:
        if coverage(terms(entry.text), terms(_taught(change, view))) < _NAMED_BY_RETRACTION:
            yield Doubt(f"The lesson does not plainly take back {_named(entry.text)}.")


def _compacts(change: Change, view: View) -> Iterator[str]:
    if tokens(change.text) >= sum(tokens(entry.text) for entry in change.entries):
        yield "It is no shorter than the entries that it replaces."
    home = change.entries[0].ref.path
    for path in {entry.ref.path for entry in change.entries} - {home}:
        if role(path) != "knowledge" or home not in view.memory.always_loaded():
            yield f"Whoever reads {path} may not read {home}, so each keeps its own entry."
    if sum(entry.number is not None for entry in change.entries) > 1 and any(
        words.likeness(a.text, b.text) < _KEPT_BY_MERGE for a, b in combinations(change.entries, 2)
    ):
        yield Doubt("These are different steps of a procedure.")


def _merge_keeps_all(change: Change, view: View) -> Iterator[str]:
    texts, merged = [entry.text for entry in change.entries], terms(change.text)
    if lost := sorted({value for text in texts for value in literals(text) if not has_literal(change.text, value)}):
        yield f"It drops {_listed(lost)}."
    if len({words.is_negative(text) for text in texts}) == 1 and words.is_negative(texts[0]) > words.is_negative(
        change.text
    ):
        yield "It turns a prohibition into something else."
    for at, text in enumerate(texts):
        others = terms("\n".join(texts[:at] + texts[at + 1 :]))
        if min(coverage(terms(text), merged), coverage(terms(text), others) * 1.25) < _KEPT_BY_MERGE:
            yield Doubt(f"{_named(text)} is not a repeat of the others, or too little of it is kept.")
    for a, b in combinations(texts, 2):
        if _contrast(a, b):
            yield f"{_named(a)} and {_named(b)} differ in a value, or say the opposite."
        elif words.swap_a_word(a, b) and not (terms(a) ^ terms(b)) <= merged:
            yield Doubt(f"{_named(a)} and {_named(b)} differ in a word that the merged text does not keep.")


def _contrast(a: str, b: str) -> bool:
    mine, theirs = words.numbers(a), words.numbers(b)
    return bool(mine - theirs and theirs - mine) or (
        terms(a) == terms(b) and words.is_negative(a) != words.is_negative(b)
    )


def _condensing_keeps_all(change: Change, view: View) -> Iterator[str]:
    old = "\n".join(entry.text for entry in change.entries)
    if lost := sorted(value for value in literals(old) if not has_literal(change.text, value)):
        yield f"It drops {_listed(lost)}."
    if cues.FORBIDS.search(old) and not words.is_negative(change.text):
        yield Doubt("It turns a prohibition into something else.")
    if coverage(terms(change.text), terms(old)) < _KEPT_BY_REPLACEMENT:
        yield Doubt("It says something else.")


def _generalization_covers_cases(change: Change, view: View) -> Iterator[str]:
    texts, rule = [entry.text for entry in change.entries], terms(change.text)
    if len(texts) + len(change.lessons) < 3:
        yield "Two cases are too few to show a rule."
    shared = [value for value in literals(texts[0]) if all(has_literal(text, value) for text in texts)]
    if lost := sorted(value for value in shared if not has_literal(change.text, value)):
        yield f"It drops {_listed(lost)}, which every case has."
    if all(map(words.is_negative, texts)) and not words.is_negative(change.text) and not rule >= _common(texts):
        yield Doubt("It turns a prohibition into something else.")
    if not rule & _common(texts):
        yield Doubt("It keeps nothing that most of its cases share.")
    if any(words.likeness(change.text, text) == 1 for text in texts) and len(set(map(terms, texts))) > 1:
        yield Doubt("It is one of its cases, not a rule that covers the others.")
    for text in texts:
        if not terms(text) & (_common(texts) | rule):
            yield Doubt(f"{_named(text)} is not a case of this rule.")
        if (exception := cues.EXCEPTIONS.search(text)) and coverage(terms(text[exception.end() :]), rule) < 0.5:
            yield f"{_named(text)} makes an exception, which must stay."


def _common(texts: list[str]) -> set[str]:
    """The terms that more than half of the texts have."""
    every = [terms(text) for text in texts]
    return {term for term in set().union(*every) if 2 * sum(term in some for some in every) > len(texts)}


_BY_KIND: dict[str, tuple[Callable[[Change, View], Iterator[str]], ...]] = {
    "add": (_is_new,),
    "replace": (_is_latest, _replacement_follows_lesson),
    "retire": (_is_latest, _retirement_follows_lesson),
    "merge": (_compacts, _merge_keeps_all),
    "condense": (_compacts, _condensing_keeps_all),
    "generalize": (_compacts, _generalization_covers_cases),
}
