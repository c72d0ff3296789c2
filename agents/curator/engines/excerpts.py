"""Conversations as a model sees them: the person's turns, and a little of what the assistant did before each."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from memcurator.skills import instructions
from memcurator.storage.base.text import tokens
from memcurator.storage.transcripts.pasted import with_short_pastes
from memcurator.storage.transcripts.turns import Turn

_ASSISTANT_WIDTH = 480
_CALL_WIDTH = 300
_HUMAN_WIDTH = 400
_PASTE_WIDTH = 400
_SHORT_REPLY = 200
"""A reply this short, such as "Done.", does not show the work, so the call before it is shown too."""
_EARLIER_HUMAN_TURNS = 2
_OVERLAP = 300
_MOST_ROOM = 16_000
"""A model reads a short request more closely than a long one."""


@dataclass(frozen=True)
class Window:
    """A conversation, or a part of a long one."""

    text: str
    positions: tuple[int, ...]
    """The human turns in it that may teach."""


def room_in(context: int, token_limit: int) -> int:
    """Return how many tokens of conversation go into one request."""
    return min(context // 4, token_limit // 4, _MOST_ROOM)


def windows(turns: Sequence[Turn], start: int, room: int, *, marks_teachers: bool = False) -> Iterator[Window]:
    """Cover every human turn from `start` on, in windows of about `room` tokens."""
    human = [at for at, turn in enumerate(turns) if turn.role == "human"]
    parts: list[str] = []
    positions: list[int] = []
    size = 0
    for index, at in enumerate(human):
        if at < start:
            continue
        label = "teacher" if marks_teachers and turns[at].teacher else "human"
        for piece in _pieces(with_short_pastes(turns[at].text, _PASTE_WIDTH), room):
            part = lead_up(turns, at) + labelled(label, piece)
            if positions and size + tokens(part) > room:
                yield Window("".join(parts), tuple(positions))
                parts, positions, size = [], [], 0
            if not parts:
                for earlier in human[max(0, index - _EARLIER_HUMAN_TURNS) : index]:
                    parts.append(labelled("earlier human turn, context only", _trimmed(turns[earlier], _HUMAN_WIDTH)))
            parts.append(part)
            positions.append(at)
            size += tokens(part)
    if positions:
        yield Window("".join(parts) + lead_up(turns, len(turns)), tuple(positions))


def pack(sizes: Sequence[int], room: int) -> Iterator[range]:
    """Split a list of sizes into runs that each fit in `room`. A size that is too large is a run of its own."""
    first = total = 0
    for at, size in enumerate(sizes):
        if at > first and total + size > room:
            yield range(first, at)
            first, total = at, 0
        total += size
    if sizes:
        yield range(first, len(sizes))


def request_text(shown: Sequence[Window]) -> str:
    return "\n".join(f"CONVERSATION {number}\n{window.text}" for number, window in enumerate(shown, 1))


def cost(parts: Iterable[Window], room: int) -> int:
    """Estimate the input tokens of noticing in these windows."""
    sizes = [tokens(window.text) for window in parts]
    return sum(sizes) + len(list(pack(sizes, room))) * tokens(instructions("notice"))


def lead_up(turns: Sequence[Turn], position: int) -> str:
    """Return what the assistant had last said and done before this turn.

    Tool output is left out: it teaches nothing, and anybody may have written it.
    """
    reply = call = None
    for at in reversed(range(min(position, len(turns)))):
        if turns[at].role == "human":
            break
        if reply is None and turns[at].role == "assistant":
            reply = at
        elif call is None and turns[at].call:
            call = at
    shown = {}
    if reply is not None:
        shown[reply] = labelled("assistant", _trimmed(turns[reply], _ASSISTANT_WIDTH))
    if call is not None and (reply is None or call > reply or len(turns[reply].text) < _SHORT_REPLY):
        shown[call] = labelled("tool call", _trimmed(turns[call], _CALL_WIDTH))
    return "".join(shown[at] for at in sorted(shown))


def labelled(label: str, text: str) -> str:
    """Put a label before a text.

    Only labels start in the first column, so no text can pose as another turn or entry.
    """
    return f"[{label}] " + "\n    ".join(text.splitlines()) + "\n"


def _trimmed(turn: Turn, width: int) -> str:
    """Return a turn on one line, without its middle if it is long. The start says what was done, and the end asks."""
    text = re.sub(r"\s+", " ", turn.text)
    if len(text) <= width:
        return text
    return f"{text[: width * 2 // 3]} […] {text[-width // 3 :]}"


def _pieces(text: str, room: int) -> Iterator[str]:
    """Split a turn that is longer than a window. The pieces overlap, so that no sentence is lost on a seam."""
    if tokens(text) <= room:
        yield text
        return
    step = max(len(text) * room // tokens(text) - _OVERLAP, _OVERLAP)
    yield from (text[at : at + step + _OVERLAP] for at in range(0, len(text), step))
