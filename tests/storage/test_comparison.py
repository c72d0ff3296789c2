"""The test that judges a trial, under a look every day."""

import pytest

from memcurator.storage.database.tables import Outcomes
from memcurator.storage.runs import comparison
from support.simulated_trials import stopped_at

RUNS = 100


@pytest.mark.parametrize(("share", "threads_a_day"), [(50, 20), (5, 100)])
def test_a_fall_from_80_to_60_percent_is_stopped_nine_times_in_ten_within_300_threads(share, threads_a_day):
    trial = {"good": 0.8, "good_with_it": 0.6, "share": share, "threads_a_day": threads_a_day, "days": 365}
    assert sum(stopped_at(seed, within=300, **trial) is not None for seed in range(RUNS)) >= 0.9 * RUNS


@pytest.mark.parametrize("good", [0.8, 0.5])
def test_a_harmless_change_is_stopped_at_most_once_in_twenty(good):
    trial = {"good": good, "good_with_it": good, "share": 50, "threads_a_day": 20, "days": 120}
    assert sum(stopped_at(seed, **trial) is not None for seed in range(RUNS)) <= RUNS / 20


@pytest.mark.parametrize(
    ("with_it", "without_it", "verdict"),
    [
        (Outcomes(), Outcomes(), "too few to tell"),
        (Outcomes(3, 0, 3, 0.0), Outcomes(60, 0, 60, 1.0), "too few to tell"),
        (Outcomes(300, 0, 300, 0.8), Outcomes(300, 0, 300, 0.8), "no clear change"),
        (Outcomes(300, 0, 300, 0.8), Outcomes(300, 0, 300, 0.6), "better"),
        (Outcomes(30, 30), Outcomes(300, 0, 300, 0.8), "worse"),
    ],
)
def test_the_verdict_says_only_what_the_counts_show(with_it, without_it, verdict):
    assert comparison.verdict(with_it, without_it) == verdict
