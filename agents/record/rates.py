"""Compares how often something came up in two periods, by Fisher's exact test."""

from dataclasses import dataclass
from math import comb
from typing import Literal

Trend = Literal["fell", "rose", "no clear change", "too few to tell"]

_CHANCE = 0.025
"""On each side, so 5% in all."""


@dataclass(frozen=True)
class Rate:
    """Of some conversations, in how many something came up."""

    came_up: int
    conversations: int

    @property
    def share(self) -> float:
        return self.came_up / self.conversations if self.conversations else 0.0

    def __add__(self, other: "Rate") -> "Rate":
        return Rate(self.came_up + other.came_up, self.conversations + other.conversations)

    def __str__(self) -> str:
        if not self.conversations:
            return "no conversations"
        percent = "<1%" if 0 < self.share < 0.01 else f"{self.share:.0%}"
        return f"{self.came_up:,} of {self.conversations:,} ({percent})"


def trend(before: Rate, after: Rate) -> Trend:
    """Say whether a rate has changed. There are too few to tell where not even a fall to zero would pass the test."""
    if _chance_of_so_few(after, before) <= _CHANCE:
        return "fell"
    if _chance_of_so_few(before, after) <= _CHANCE:
        return "rose"
    if _chance_of_so_few(Rate(0, after.conversations), before) > _CHANCE:
        return "too few to tell"
    return "no clear change"


def _chance_of_so_few(own: Rate, other: Rate) -> float:
    """Return the chance that `own` gets at most its count, if both periods have the same rate."""
    both = own + other
    ways = sum(
        comb(own.conversations, count) * comb(other.conversations, both.came_up - count)
        for count in range(own.came_up + 1)
    )
    return ways / comb(both.conversations, both.came_up)
