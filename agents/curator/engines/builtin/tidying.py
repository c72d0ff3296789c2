"""Merges repeats, and folds lines that share a frame into one that names them all."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from memcurator.agents.curator.plan import Operation, Suspicion
from memcurator.agents.curator.view import View
from memcurator.agents.language import cues, words
from memcurator.agents.language.scripts import language_of
from memcurator.storage.memory.entries import Entry
from memcurator.storage.memory.layout import is_personal

_TOKEN = re.compile(rf"`[^`]+`|[{words.UNSPACED}]|[^\s{words.UNSPACED},;.，；。]+(?:\.\w+)*|\S")
_FEWEST_TERMS = 3
_FEWEST_CASES = 4
_WIDEST_SLOT = 4
_MOST_TOKENS = 40
# A frame that says less than this may be the label of a list, not a rule that was written out again.
_TERMS_OF_A_RULE = 4


def tidy(view: View, used: set[int]) -> list[Operation]:
    """Return merges and folds of the one-line list items that no other operation or proposal changes."""
    free = {
        place: entry
        for place, entry in enumerate(view.entries, 1)
        if entry.kind == "item" and entry.number is None and "\n" not in entry.text and not entry.text.startswith("[")
        if not entry.locked and place not in used and entry.ref not in view.claims and not is_personal(entry.ref.path)
    }
    introduced = {(after.ref.path, after.group) for before, after in pairwise(view.entries) if before.is_lead_in}
    merges = list(_merges(free, introduced))
    merged = {place for merge in merges for place in merge.entries}
    return merges + list(_folds({place: entry for place, entry in free.items() if place not in merged}))


def _merges(free: dict[int, Entry], introduced: set[tuple[str, int]]) -> Iterator[Operation]:
    """Yield a merge for entries that are equal but for case, punctuation and articles.

    `introduced` has the file and group of each list with a lead-in. Its items can repeat only each other.
    """
    repeats: dict[object, list[int]] = defaultdict(list)
    for place, entry in free.items():
        if len(words.normal_form(entry.text).split()) > 1:
            own_list = (entry.ref.path, entry.group)
            where = own_list if own_list in introduced else entry.ref.path
            repeats[where, words.normal_form(entry.text)].append(place)
    for first, *later in repeats.values():
        kept = free[first]
        # Under headings of their own, the same words may have different scopes.
        needless = [
            place
            for place in later
            if free[place].group == kept.group or (_is_stray(free[place]) and not _is_stray(kept))
        ]
        if needless:
            yield Operation(
                kind="merge", entries=[first, *needless], text=kept.text, reason="These entries say the same."
            )


def _is_stray(entry: Entry) -> bool:
    """Return whether the entry stands under a heading such as "Notes", which gives it no scope."""
    return bool(entry.heading and cues.CATCH_ALLS.search(entry.heading.text))


def _folds(free: dict[int, Entry]) -> Iterator[Operation]:
    """Yield one line for each set of entries in a list that differ only in a name."""
    frames: dict[tuple[str, int, str, str], dict[int, str]] = defaultdict(dict)
    for place, entry in free.items():
        for before, slot, after in _slots(entry.text):
            frames[entry.ref.path, entry.group, before, after][place] = slot
    folded: set[int] = set()
    # The frame with most cases first; of equals, the longest.
    for (_, _, before, after), slots in sorted(frames.items(), key=lambda f: (-len(f[1]), -len(f[0][2] + f[0][3]))):
        cases = {place: slot for place, slot in slots.items() if place not in folded}
        if len(set(cases.values())) >= _FEWEST_CASES:
            folded.update(cases)
            separator = "、" if language_of(before + after) in ("zh", "ja") else ", "
            text = before + separator.join(dict.fromkeys(cases.values())) + after
            reason = f"These {len(cases)} entries differ only in a name. One line keeps every name."
            fold = Operation(kind="generalize", entries=list(cases), text=text, reason=reason)
            is_rule = len(words.term_list(before + after)) >= _TERMS_OF_A_RULE
            yield fold if is_rule else Suspicion(**fold.model_dump(), doubt="This may be a list to look names up in.")


def _slots(text: str) -> Iterator[tuple[str, str, str]]:
    """Yield each way to read the text as a frame that says something, around a short name."""
    spans = [token.span() for token in _TOKEN.finditer(text)]
    if len(spans) > _MOST_TOKENS:
        return
    for first in range(1, len(spans)):
        start = spans[first][0]
        for _, end in spans[first : first + _WIDEST_SLOT]:
            before, slot, after = text[:start], text[start:end], text[end:]
            if _is_name(slot) and len(words.term_list(before + after)) >= _FEWEST_TERMS:
                yield before, slot, after


def _is_name(slot: str) -> bool:
    """Return whether the words can stand in a list of names. "Dana or Lee" and "only Dana" cannot."""
    if re.search(r"[,;:，；：()|]|(?<!\S)\d+(?!\S)|\.$", slot) or not words.terms(slot):
        return False
    small_words = (cues.NEGATIONS, cues.CONNECTIVES, cues.TIMES, cues.SOURCES, cues.TARGETS, *cues.SCALES)
    return not any(cue.search(slot) for cue in small_words)
