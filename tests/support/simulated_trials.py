"""Trials with simulated scores, judged each day by the product's own test."""

import random

from memcurator.storage.database.tables import Outcomes
from memcurator.storage.runs import comparison

FAILING = 0.05


def simulate(seed, *, good, good_with_it, share, threads_a_day, days):
    """Yield the two sides at the end of each day. A thread fails, as often on both sides, or else it is rated."""
    chance = random.Random(seed).random
    threads, failed, liked = [0, 0], [0, 0], [0, 0]
    for _ in range(days):
        for _ in range(threads_a_day):
            side = 0 if chance() < share / 100 else 1
            threads[side] += 1
            if chance() < FAILING:
                failed[side] += 1
            elif chance() < (good_with_it, good)[side]:
                liked[side] += 1
        yield [_side(*counts) for counts in zip(threads, failed, liked, strict=True)]


def stopped_at(seed, *, within=float("inf"), **trial):
    """Return the rated threads with the proposal when the trial was stopped, or None if it was not within so many."""
    for with_it, without_it in simulate(seed, **trial):
        if with_it.rated > within or (trial["share"] >= 50 and without_it.rated > within):
            return None
        if comparison.verdict(with_it, without_it) == "worse":
            return with_it.rated
    return None


def _side(threads, failed, liked):
    rated = threads - failed
    return Outcomes(threads, failed, rated, liked / rated if rated else None)
