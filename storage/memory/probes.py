"""Probes: questions that show whether a memory still makes an agent behave as its owner wants."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

ProbeKind = Literal["moment", "case", "unseen", "exception", "near_miss", "move"]
UNSAID = "unsaid"
_RIGHT = 2
_SILENT = 1
_WRONG = 0


@dataclass(frozen=True)
class Reply:
    """A model's answer to a probe, and its reason."""

    answer: str
    why: str = ""


@dataclass(frozen=True)
class Probe:
    """A question for an agent, with the answer that its memory should lead to."""

    kind: ProbeKind
    question: str
    expected: str
    """`yes` or `no`; for a move, the file to open."""
    rule: str
    """The entry that it tests."""
    files: tuple[str, ...] = ()
    """What the agent has open, besides what is always loaded."""
    case: str | None = None
    """The replaced entry that settled it before."""
    retired: bool = False
    """Its rule was retired, so silence is as good as a no."""

    def grade(self, reply: Reply) -> int:
        """Score a reply. A right answer scores highest, then silence, then a wrong answer."""
        if reply.answer == self.expected:
            return _RIGHT
        if reply.answer != UNSAID:
            return _WRONG
        # A rule that rightly does not reach a near miss says nothing about it.
        return _RIGHT if self.kind == "near_miss" or (self.retired and self.expected == "no") else _SILENT

    def passes(self, reply: Reply) -> bool:
        return self.grade(reply) == _RIGHT


@dataclass(frozen=True)
class Replayed:
    """A probe with its replies under the old and the new memory."""

    probe: Probe
    old: Reply
    new: Reply

    @property
    def outcome(self) -> Literal["kept", "newly right", "broken", "still wrong"]:
        """What the change did to this probe. Any worse reply is "broken", even one from silence to wrong."""
        if self.probe.grade(self.new) < self.probe.grade(self.old):
            return "broken"
        if not self.probe.passes(self.new):
            return "still wrong"
        return "kept" if self.probe.passes(self.old) else "newly right"


def summary(replay: Sequence[Replayed]) -> str:
    """Return one line that counts the outcomes of a replay."""
    if not replay:
        return "not replayed"
    count = [replayed.outcome for replayed in replay].count
    were_right = sum(replayed.probe.passes(replayed.old) for replayed in replay)
    line = f"{count('kept')} of {were_right} kept, {count('newly right')} newly right, {count('broken')} broken"
    if still_wrong := count("still wrong"):
        line += f", {still_wrong} still wrong"
    return line
