"""Matches a conversation's stored turns with the turns that another version of its reader gives."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from memcurator.storage.transcripts.turns import Turn


class Alignment:
    """Says where the old turns are among the new ones. Turns may have changed, gone, or come in between."""

    def __init__(self, old: Sequence[Turn], new: Sequence[Turn], *, has_text: bool) -> None:
        """Without `has_text`, retention has emptied old turns, and only times and roles can be compared."""
        self._old = old
        self._new = new
        before = [_key(turn, has_text) for turn in old]
        after = [_key(turn, has_text) for turn in new]
        # Matching is slow where keys repeat, and most conversations differ late or not at all.
        pairs = enumerate(zip(before, after, strict=False))
        shared = next((at for at, (one, other) in pairs if one != other), min(len(old), len(new)))
        self.equal = {at: at for at in range(shared)}
        """The new position of each old turn that has not changed."""
        matcher = SequenceMatcher(None, before[shared:], after[shared:], autojunk=False)
        for first, second, size in matcher.get_matching_blocks():
            self.equal.update({shared + first + step: shared + second + step for step in range(size)})

    def _count_by_position(self, old_count: int) -> int:
        """Return the count that the unchanged turns on both sides give."""
        last = next((at for at in reversed(range(old_count)) if at in self.equal), -1)
        start = self.equal.get(last, -1) + 1
        following = next((self.equal[at] for at in range(old_count, len(self._old)) if at in self.equal), None)
        if following is not None and last + 1 < old_count and old_count in self.equal:
            return following
        # Each changed turn stands for one new turn, unless that was written later.
        end = min(start + old_count - last - 1, len(self._new) if following is None else following)
        return next((at for at in range(start, end) if self._is_later(at, old_count)), end)

    def count(self, old_count: int) -> int:
        """Return how many new turns stand for this many old ones, both counted from the start."""
        end = self._count_by_position(old_count)
        # An old turn may have become several, which keep its time.
        if old_count and self._old[old_count - 1].at:
            while end < len(self._new) and self._new[end].at and not self._is_later(end, old_count):
                end += 1
        return end

    def _is_later(self, position: int, old_count: int) -> bool:
        written, last = self._new[position].at, self._old[old_count - 1].at
        return written is not None and last is not None and written > last


def opening(turns: Sequence[Turn]) -> Turn | None:
    """Return the first human turn."""
    return next((turn for turn in turns if turn.role == "human"), None)


def have_one_source(old: Sequence[Turn], new: Sequence[Turn]) -> bool:
    """Say whether two readings with the same id, but other first words, are of the same conversation."""
    before, after = ({turn.at for turn in turns if turn.at} for turns in (old, new))
    if before and after:
        return 2 * len(before & after) > min(len(before), len(after))
    openings = [first.text if first else "" for first in (opening(old), opening(new))]
    shorter, longer = sorted(openings, key=len)
    # One reader left a wrapper's block in, or a command's name out.
    if shorter and shorter in longer and longer.startswith(("<", "/")):
        return True
    # One reader began with a turn that the other takes for machine text.
    return bool(shorter) and any(turn.role == "injected" and turn.text == openings[0] for turn in new)


def _key(turn: Turn, has_text: bool) -> tuple[object, ...]:
    if has_text:
        return turn.at, turn.text
    return turn.at, turn.role if turn.role in ("assistant", "tool") else "user"
