import pytest

from benchmarks import faults
from benchmarks.fault_evidence import Act, Attempt, late_acts
from support import cluster


@pytest.mark.skipif(not cluster.binaries(), reason="no PostgreSQL binaries: install them to run the fault test")
@pytest.mark.slow
def test_no_work_is_lost_or_doubled_through_a_kill_a_freeze_and_a_database_restart(tmp_path):
    figures, broken = faults.run(tmp_path, faults.SHORT, seed=1)
    assert broken == []
    assert figures["faults"].keys() >= {"kill", "long freeze", "restart"}
    assert figures["rules proposed once"] >= faults.SHORT.jobs


@pytest.mark.parametrize("second_daemon", [0, 1])
def test_the_judge_sees_two_curations_of_one_agent_at_once(second_daemon):
    first, second = Attempt(1, "a", 0, began=0, ended=10), Attempt(2, "a", second_daemon, began=5, ended=20)
    in_time, late, later = Act("commit", "a", 0, 4), Act("commit", "a", 0, 6), Act("commit", "a", second_daemon, 11)
    assert late_acts([first, second], [in_time, late, later]) == [(late, first)]
