"""A job waits for a person without holding a worker."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from memcurator.daemon.actions import jobs
from support.daemon import until
from support.hand import Hand
from support.model import call
from support.project import memcurator

SEND = call("send", to="ann", body="Hi")


@pytest.fixture
def paused(agent, model):
    agent.give_tools(requireApproval=["send"])
    model.acts(SEND, "Done.", on="Go.")
    job = agent.run("Go.", "--thread", "t")
    assert (job["status"], job["run"]["pauses"][0]["arguments"]) == ("paused", {"to": "ann", "body": "Hi"})
    assert "sent.log" not in agent.project.files()
    return job


@pytest.mark.parametrize(
    ("flags", "sent", "told"),
    [
        (["--approve"], "ann: Hi\n", "Sent to ann."),
        (["--edit", '{"body": "Hello"}'], "ann: Hello\n", "Sent to ann."),
        (["--edit", '{"body": null}'], "ann: \n", "Sent to ann."),
        (["--reject", "--reason", "Too early."], None, "Too early."),
        (["--reply", "I sent it myself."], None, "I sent it myself."),
    ],
)
def test_a_marked_tool_runs_only_as_the_person_decides(agent, model, paused, flags, sent, told):
    assert agent.answer(paused, *flags)["status"] == "done"
    assert agent.project.files().get("sent.log") == sent
    assert told in model.results[0]
    assert "waits for no answer" in memcurator("jobs", "answer", paused["id"], "--approve").err


def test_a_misspelt_argument_sends_nothing(agent, paused):
    assert "own arguments: to, body" in memcurator("jobs", "answer", paused["id"], "--edit", '{"bdoy": "x"}').err


def test_a_question_is_answered_and_the_next_is_asked_anew(database, agent, model):
    model.acts(call("ask_user", question="Which day?"), call("ask_user", question="What time?"), "Booked.")
    job = agent.run()
    assert "Which day?" in memcurator("jobs", "show", job["id"]).out
    assert "Reply to it" in memcurator("jobs", "answer", job["id"], "--approve").err
    assert agent.answer(job, "--reply", "星期二")["status"] == "paused"
    assert agent.answer(job, "--reply", "Noon")["run"]["reply"] == "Booked."
    assert model.results == ["星期二", "Noon"]


def test_calls_side_by_side_are_decided_one_by_one_and_each_runs_once(agent, model):
    agent.give_tools(requireApproval=["send"])
    model.acts(SEND + call("send", to="bob") + call("echo", text="x"), "Done.")
    job = agent.run()
    pauses = {pause["arguments"]["to"]: pause["id"] for pause in job["run"]["pauses"]}
    assert "Say which" in memcurator("jobs", "answer", job["id"], "--approve").err
    assert agent.answer(job, "--reject", "--pause", pauses["ann"])["status"] == "paused"
    job = agent.answer(job, "--approve", "--pause", pauses["bob"])
    assert agent.project.read("sent.log") == "bob: \n"
    assert sorted(step["name"] for step in job["steps"] if step["kind"] == "tool") == ["echo", "send"]


@pytest.mark.parametrize("subagent", ["general-purpose", "mailer"])
def test_a_subagent_cannot_pass_the_approval(agent, model, subagent):
    agent.project.write("You send mail.\n", "subagents/mailer.md")
    agent.give_tools(requireApproval=["send"])
    model.acts(SEND, "Sent.")
    model.acts(call("task", subagent_type=subagent, description="Mail."), "Done.", on="Go.")
    job = agent.run()
    assert job["status"] == "paused" and "sent.log" not in agent.project.files()
    assert agent.answer(job, "--approve")["status"] == "done"
    assert agent.project.read("sent.log") == "ann: Hi\n"


def test_a_paused_job_holds_up_its_own_thread_alone(agent, paused):
    assert "waits for an answer" in memcurator("jobs", "submit", "helper", "Next.", "--thread", "t", "--wait").err
    agent.done("Elsewhere.")


def test_a_cancelled_pause_never_runs_its_tool(agent, paused):
    agent.project.json("jobs", "cancel", paused["id"])
    agent.done("Something else.", "--thread", "t")
    assert "sent.log" not in agent.project.files()


@pytest.mark.parametrize("in_subagent", [False, True])
def test_an_approval_covers_one_call_and_a_retry_asks_again_with_the_edit(agent, model, in_subagent):
    agent.give_tools(requireApproval=["send"])
    agent.set("--limit", "tool-seconds=1")
    model.acts(SEND, "Done.")
    if in_subagent:
        model.acts(call("task", subagent_type="general-purpose", description="Mail."), "Done.", on="Go.")
    job = agent.answer(agent.run(), "--edit", '{"to": "slow"}')
    assert "gave no answer" in job["failure"]
    assert agent.retry(job)["status"] == "paused"
    assert agent.project.read("sent.log") == "slow: Hi\n"
    shown = " ".join(memcurator("jobs", "show", job["id"]).out.split())
    assert "may have taken effect" in shown and 'wrote {"to": "ann"' in shown and 'changed to {"to": "slow"' in shown
    assert agent.answer(job, "--edit", '{"body": "Again"}')["status"] == "failed"
    agent.retry(job)
    assert agent.answer(job, "--reject")["status"] == "done"
    assert agent.project.read("sent.log") == "slow: Hi\nslow: Again\n"


def test_a_call_that_is_cancelled_is_a_step_and_is_not_made_again_unasked(database, db, agent, paused):
    def sends():
        steps = agent.project.json("jobs", "show", paused["id"])["steps"]
        return [(step["number"], step["given"], step["text"]) for step in steps if step["name"] == "send"]

    hand = Hand(db)
    agent.project.json("jobs", "answer", paused["id"], "--edit", '{"to": "slow"}')
    with ThreadPoolExecutor() as pool:
        pool.submit(hand.work)
        until(lambda: "sent.log" in agent.project.files())
        jobs.cancel(db, int(paused["id"]))
    (step,) = sends()
    assert "slow" in step[1] and "may have taken effect" in step[2]
    agent.project.json("jobs", "retry", paused["id"])
    assert hand.work().status == "paused"
    assert (sends(), agent.project.read("sent.log")) == ([step], "slow: Hi\n")
