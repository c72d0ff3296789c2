"""The checks of an addition, a replacement or a retirement: does it follow from its lessons?"""

import re
from collections.abc import Iterator

from memcurator.agents.curator.engines.excerpts import lead_up
from memcurator.agents.curator.verify.drafting import Resolved
from memcurator.agents.curator.verify.faults import Doubt, Fault, listed, named
from memcurator.agents.curator.view import View
from memcurator.agents.language import words
from memcurator.agents.language.words import coverage, has_literal, literals, terms

# Shares of an entry's terms.
_KEPT_BY_REPLACEMENT = 0.5
_NAMED_BY_RETRACTION = 0.3


def is_new(change: Resolved, view: View) -> Iterator[Fault]:
    """Find an entry that already says the same, in a file that is loaded with the new one."""
    loaded = {*view.memory.always_loaded(), change.edits[0].path}
    said = words.gist(change.text)
    entries = (entry for document in view.memory.documents() if document.path in loaded for entry in document.entries)
    if said[0] and (same := next((e for e in entries if e.is_content and words.gist(e.text) == said), None)):
        yield f"The memory already says {named(same.text)}."


def is_latest(change: Resolved, view: View) -> Iterator[Fault]:
    """Find an entry that was taught after the lesson that would change it."""
    for entry in change.entries:
        if (taught_at := view.taught_at.get(entry.text)) and taught_at > change.lessons[-1].taught_at:
            yield f"{named(entry.text)} was taught later than this lesson."


def replacement_follows_lesson(change: Resolved, view: View) -> Iterator[Fault]:
    """Find what a replacement changes or drops that its lessons do not speak of."""
    taught, new = _taught(change, view), terms(change.text)
    before = "".join(lead_up(view.turns[lesson.conversation_id], lesson.position) for lesson in change.lessons)
    spoken = terms("\n".join(view.said(lesson) for lesson in change.lessons))
    old = "\n".join(entry.text for entry in change.entries)
    flipped = words.is_negative(old) != words.is_negative(change.text)
    if not flipped and not (terms(old) ^ new) & terms(taught):
        yield "The change is not what the lesson teaches."
    for entry in change.entries:
        if not terms(entry.text) & terms(f"{taught}\n{before}"):
            yield f"The lesson does not speak of {named(entry.text)}."
        for clause in re.split(r"\n|(?<=[.;。；])\s+", entry.text):
            if coverage(terms(clause), new | spoken) < _KEPT_BY_REPLACEMENT and not _is_outdated(
                clause, change, taught
            ):
                yield Doubt(f"It drops {named(clause)}, which the person did not take back.")
    gone = [value for value in literals(old) if not has_literal(f"{change.text}\n{taught}\n{before}", value)]
    if len(gone) > max(len(literals(change.text) - literals(old)), len(new - terms(old))):
        yield f"It drops {listed(gone)}, which the person did not take back."


def retirement_follows_lesson(change: Resolved, view: View) -> Iterator[Fault]:
    """Find a retired entry that no lesson takes back."""
    if not any(lesson.kind == "retraction" or words.is_negative(view.said(lesson)) for lesson in change.lessons):
        yield "None of its lessons takes anything back."
    for entry in change.entries:
        if coverage(terms(entry.text), terms(_taught(change, view))) < _NAMED_BY_RETRACTION:
            yield Doubt(f"The lesson does not plainly take back {named(entry.text)}.")


def _is_outdated(clause: str, change: Resolved, taught: str) -> bool:
    """Say whether a clause is only the reason for the old rule, and so rightly goes with it."""
    first = re.split(r"\n|(?<=[.;。；])\s+", change.entries[0].text)[0]
    return clause != first and bool(terms(clause) & (terms(first) - terms(change.text)) & terms(taught))


def _taught(change: Resolved, view: View) -> str:
    """Return the person's words and the statements of an operation's lessons."""
    return "\n".join(f"{view.said(lesson)}\n{lesson.statement}" for lesson in change.lessons)
