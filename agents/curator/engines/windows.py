"""A conversation as a model sees it: the human turns whole, and a little of what led to each."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from memcurator.skills import instructions
from memcurator.storage.base.text import tokens
from memcurator.storage.transcripts.turns import Turn

_WIDTH = {"assistant": 700, "tool": 240, "human": 400}
_TURNS_BEFORE = 3
_EARLIER_HUMAN_TURNS = 2
_OVERLAP = 300


@dataclass(frozen=True)
class Window:
    text: str
    positions: tuple[int, ...]
    """The human turns that may teach."""


def windows(turns: list[Turn], start: int, room: int) -> Iterator[Window]:
    """Cover every human turn from `start` on, in windows of about `room` tokens."""
    human = [at for at, turn in enumerate(turns) if turn.role == "human"]
    parts: list[str] = []
    positions: list[int] = []
    size = 0
    for index, at in enumerate(human):
        for piece in _pieces(turns[at].text, room) if at >= start else ():
            part = lead_up(turns, at) + labelled("human", piece)
            if positions and size + tokens(part) > room:
                yield Window("".join(parts), tuple(positions))
                parts, positions, size = [], [], 0
            if not parts:
                earlier = human[max(0, index - _EARLIER_HUMAN_TURNS) : index]
                parts = [labelled("earlier human turn, context only", _trimmed(turns[old])) for old in earlier]
            parts.append(part)
            positions.append(at)
            size += tokens(part)
    if positions:
        reply = [turn for turn in turns[positions[-1] :] if turn.role == "assistant"][-1:]
        yield Window("".join(parts + [labelled(turn.role, _trimmed(turn)) for turn in reply]), tuple(positions))


def room_in(context: int) -> int:
    """For one window. A model reads a short one more closely than a long one."""
    return min(context // 3, 8000)


def cost(parts: Iterable[Window]) -> int:
    """The input tokens of reflecting on these."""
    return sum(tokens(window.text) + tokens(instructions("reflect")) for window in parts)


def lead_up(turns: list[Turn], position: int) -> str:
    """What the assistant had just said and done."""
    first = next((at + 1 for at in reversed(range(position)) if turns[at].role == "human"), 0)
    since = [turn for turn in turns[first:position] if turn.role != "injected"]
    shown = since[-_TURNS_BEFORE:]
    if all(turn.role != "assistant" for turn in shown):
        shown = [turn for turn in since if turn.role == "assistant"][-1:] + shown
    return "".join(labelled(turn.role, _trimmed(turn)) for turn in shown)


def labelled(label: str, text: str) -> str:
    """Only a label starts in the first column, so no text can pose as another turn or entry."""
    return f"[{label}] " + "\n    ".join(text.splitlines()) + "\n"


def _trimmed(turn: Turn) -> str:
    text, half = re.sub(r"\s+", " ", turn.text), _WIDTH[turn.role] // 2
    return text if len(text) <= 2 * half else f"{text[:half]} […] {text[-half:]}"


def _pieces(text: str, room: int) -> Iterator[str]:
    """A turn longer than a window is split with an overlap, so that no sentence is lost on the seam."""
    if tokens(text) <= room:
        yield text
        return
    step = max(len(text) * room // tokens(text) - _OVERLAP, _OVERLAP)
    yield from (text[at : at + step + _OVERLAP] for at in range(0, len(text), step))
