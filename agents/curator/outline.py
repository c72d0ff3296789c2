"""What a reviewer needs to know of a move or a merge, and cannot easily see in its diff."""

import re
from dataclasses import dataclass

from memcurator.agents.language import cues
from memcurator.storage.database.tables import Proposal
from memcurator.storage.memory.edits import Replace, named_entries, wording
from memcurator.storage.memory.entries import Document, Ref, parse

_SENTENCE_END = re.compile(r"(?<=[.!])\s+(?![a-z])|(?<=[。！])|\n(?=\s*(?:[-*+|\n]|\d+[.)]))")


@dataclass(frozen=True)
class MoveOutline:
    source: str
    destination: str
    moved: int
    """How many entries leave, whole or in part."""
    staying: list[str]
    """The pointer, and the entries of the section that stay, whole or in part."""
    leaving_prohibitions: list[str]
    """The sentences that forbid something and will no longer be always loaded."""


def of_move(proposal: Proposal, source_text: str = "") -> MoveOutline | None:
    """Return the outline of a move, or None for any other proposal.

    The edits do not name the entries that stay whole. They are found in `source_text`, the file before the move.
    """
    entries = named_entries(proposal.edits)
    if proposal.kind != "move" or not entries:
        return None
    arrival, *in_source = proposal.edits
    staying = [text for edit in in_source if (text := wording([edit]))]
    staying += _untouched(parse(entries[0].path, source_text), set(entries))
    kept = _bare(" ".join(staying))
    sentences = (sentence for entry in entries for sentence in _SENTENCE_END.split(entry.text))
    leaving = [
        " ".join(one.split()).removeprefix("- ") for one in sentences if _forbids(one) and _bare(one) not in kept
    ]
    return MoveOutline(entries[0].path, arrival.path, len(entries), staying, list(dict.fromkeys(leaving)))


def kept_entry(proposal: Proposal) -> Replace | None:
    """Return the edit of the entry that a merge keeps word for word. The diff shows only the others, as deleted."""
    if proposal.kind not in ("merge", "generalize"):
        return None
    return next((edit for edit in proposal.edits if isinstance(edit, Replace) and edit.text == edit.entry.text), None)


def _untouched(document: Document, leaving: set[Ref]) -> list[str]:
    """Return the entries that stay as they are, under the headings from which others leave."""
    headings = {entry.heading for entry in document.entries if entry.ref in leaving and entry.is_content}
    under = (entry for entry in document.entries if entry.is_content and entry.heading in headings)
    return [entry.text for entry in under if entry.ref not in leaving]


def _forbids(sentence: str) -> bool:
    return bool(cues.FORBIDS.search(re.sub(r"`[^`]*`|[*_]", "", sentence)))


def _bare(text: str) -> str:
    """Return only the letters and digits, since a part that stays may be wrapped or marked up anew."""
    return re.sub(r"[\W_]+", "", text)
