"""Tells which entries a hand edit has moved, reworded or merged. No proposal says so, and only the texts can."""

import re
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

from memcurator.storage.memory.entries import Ref
from memcurator.storage.memory.links import without_targets

_ALIKE = 0.7
"""The share of their words that two forms of one entry have in common, in the same order."""
_MERGED = 0.9
"""The share of an entry's words that a longer one must have, to have taken it in."""
_FEWEST_MERGED_WORDS = 4
_MOST_PAIRS = 40_000
"""Past this, the edit is a rewrite and no small one. Only moves are then followed."""
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")


def earlier_forms(left: Sequence[Ref], arrived: Sequence[Ref]) -> dict[Ref, list[Ref]]:
    """Return, for each entry that arrived in one edit, those that left in it and live on in that entry.

    An entry that left goes to one heir at most, and the most alike pairs are matched first.
    """
    words = {
        ref: tuple(_WORD.findall(without_targets(ref.text).casefold())) or (ref.text,) for ref in (*left, *arrived)
    }
    forms: dict[Ref, list[Ref]] = defaultdict(list)
    by_words = {words[ref]: ref for ref in arrived}
    changed = []
    for old in left:
        if new := by_words.get(words[old]):
            forms[new].append(old)
        else:
            changed.append(old)
    fresh = [ref for ref in arrived if ref not in forms]
    if len(changed) * len(fresh) > _MOST_PAIRS:
        return dict(forms)
    pairs = [(*_shared(words[old], words[new]), old, new) for old in changed for new in fresh]
    placed = set()
    for likeness, kept, old, new in sorted(pairs, key=lambda pair: pair[0], reverse=True):
        is_reworded = likeness >= _ALIKE and new not in forms
        is_merged = kept >= _MERGED and len(words[old]) >= _FEWEST_MERGED_WORDS
        if old not in placed and (is_reworded or is_merged):
            forms[new].append(old)
            placed.add(old)
    return dict(forms)


def _shared(old: Sequence[str], new: Sequence[str]) -> tuple[float, float]:
    """Return the words that two texts have in the same order, as a share of both and as a share of the old one."""
    if 2 * len(set(old) & set(new)) < len(set(old)):  # To align them costs far more.
        return 0, 0
    common = sum(block.size for block in SequenceMatcher(None, old, new).get_matching_blocks())
    return 2 * common / (len(old) + len(new)), common / len(old)
