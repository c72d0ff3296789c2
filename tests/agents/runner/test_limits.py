"""Every run ends, and says why."""

import pytest

from support.model import HANG, call

LOOK = call("ls", path="/")


@pytest.mark.parametrize(("limit", "reason"), [("steps=9", "9 steps"), ("tokens=9000", "9,000 tokens")])
def test_a_model_that_loops_ends_at_the_limit_with_what_it_had_done(agent, model, limit, reason):
    agent.set("--limit", limit)
    model.acts(LOOK)
    job = agent.run()
    assert job["status"] == "failed" and f"limit of {reason}" in job["failure"]
    assert 0 < len(job["steps"]) <= 12


def test_subagents_share_the_limit(agent, model):
    agent.set("--limit", "steps=12")
    model.acts(LOOK)
    task = call("task", subagent_type="general-purpose", description="Loop.")
    model.acts(task + task, on="Go.")
    job = agent.run()
    assert "limit of 12 steps" in job["failure"]
    assert len(job["steps"]) <= 12


def test_a_retry_after_a_limit_goes_on_with_a_fresh_allowance(agent, model):
    agent.set("--limit", "steps=4")
    model.acts(LOOK, LOOK, LOOK, "Finished.")
    job = agent.retry(agent.run())
    assert (job["run"]["reply"], len(job["steps"])) == ("Finished.", 7)


def test_a_thread_goes_on_after_a_job_that_was_stopped(agent, model):
    agent.set("--limit", "steps=3")
    model.acts(LOOK, on="Go.")
    agent.failure("Go.", "--thread", "t")
    agent.done("Never mind.", "--thread", "t")
    sent = model.asked("run")[-1].body["messages"]
    called = [made["id"] for message in sent for made in message.get("tool_calls", ())]
    assert called == [message["tool_call_id"] for message in sent if message["role"] == "tool"]


def test_a_model_that_hangs_ends_at_the_wall_time(agent, model):
    agent.set("--limit", "seconds=1")
    model.before = lambda asked: HANG
    assert "limit of 1 second" in agent.failure()


def test_a_tool_that_hangs_ends_the_job(agent, model):
    agent.give_tools()
    agent.set("--limit", "tool-seconds=1")
    model.acts(call("hang"))
    assert "'hang' gave no answer" in agent.failure()


def test_three_failures_of_a_tool_in_a_row_end_the_job(agent, model):
    agent.give_tools()
    model.acts(call("fail"))
    assert "'fail' failed 3 times in a row" in (failure := agent.failure()) and "out of paper" in failure
    assert len(model.asked("run")) == 3


def test_a_success_between_failures_lets_the_job_go_on(agent, model):
    missing, there = call("read_file", file_path="/none"), call("read_file", file_path="/memory/AGENTS.md")
    model.acts(missing + missing + missing, missing, there, missing, missing, "Done.")
    assert sum(step["failed"] for step in agent.done()["steps"]) == 6
