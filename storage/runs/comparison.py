"""Compares the two sides of a trial, with an interval that may be looked at any number of times.

It is the normal-mixture confidence sequence (Robbins, 1970) for a difference of means. It takes the largest variance
that values from 0 to 1 can have, so that a few equal scores cannot make it narrow.
"""

import math
from dataclasses import dataclass
from typing import Literal

from memcurator.storage.database.tables import Outcomes

Verdict = Literal["better", "worse", "no clear change", "too few to tell"]

_ERROR_RATE = 0.05
_LARGEST_VARIANCE = 0.25
_LARGE = 0.2
"""The size of difference that the interval is tuned to find. While it cannot rule that out, there are too few."""


@dataclass(frozen=True)
class Difference:
    """The mean with the proposal less the mean without it, and its 95% interval."""

    estimate: float
    low: float
    high: float


def scores(with_it: Outcomes, without_it: Outcomes) -> Difference | None:
    """Return the difference in score, or None until each side has a rated thread."""
    if with_it.score is None or without_it.score is None:
        return None
    return _interval(with_it.score - without_it.score, with_it.rated, without_it.rated)


def is_failing(with_it: Outcomes, without_it: Outcomes) -> bool:
    """Say whether clearly more threads have a failed job with the proposal. Those seldom get a score."""
    if not with_it.count or not without_it.count:
        return False
    more = with_it.failed / with_it.count - without_it.failed / without_it.count
    return _interval(more, with_it.count, without_it.count).low > 0


def verdict(with_it: Outcomes, without_it: Outcomes) -> Verdict:
    """Return how the proposal's side is doing."""
    difference = scores(with_it, without_it)
    if is_failing(with_it, without_it) or (difference and difference.high < 0):
        return "worse"
    if difference and difference.low > 0:
        return "better"
    if difference and difference.low > -_LARGE and difference.high < _LARGE:
        return "no clear change"
    return "too few to tell"


def _interval(estimate: float, count: int, other_count: int) -> Difference:
    variance = _LARGEST_VARIANCE * (1 / count + 1 / other_count)
    mixed = variance + _LARGE**2
    radius = math.sqrt(variance * mixed / _LARGE**2 * math.log(mixed / (variance * _ERROR_RATE**2)))
    return Difference(estimate, max(estimate - radius, -1), min(estimate + radius, 1))
