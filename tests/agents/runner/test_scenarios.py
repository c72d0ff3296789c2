"""A saved job is run again by `check`, and nothing is sent twice."""

import json
import sys
from datetime import timedelta

import pytest

from memcurator.storage.conversations import retention
from memcurator.storage.database.tables import Scenario, now
from support.agent import QUICK_SERVER
from support.model import call
from support.project import memcurator


def check(*flags):
    result = memcurator("check", "--json", *flags)
    (played,) = json.loads(result.out)["played"]
    assert result.code == bool(played["unmet"])
    return played


def test_tools_answer_from_the_recording_and_nothing_is_stored(agent, model, project, tmp_path):
    heard = tmp_path / "heard"
    listening = ["-c", f'tee -a "{heard}" | "{sys.executable}" -S "{QUICK_SERVER}"']
    agent.give_tools(command="sh", args=listening, requireApproval=["send"])
    note = call("write_file", file_path="/memory/knowledge/sent.md", content="Sent.")
    model.acts(call("send", to="ann"), lambda asked: f"Result: {asked.said('tool')[0]}")
    job = agent.answer(agent.run(), "--approve")
    offered = model.asked("run")[-1].body["tools"]
    project.json("scenarios", "add", job["id"], "--calls", 'send {"to": "ann"}', "--says", "RESULT")
    model.acts(call("send", to="ann") + call("remember") + note, lambda asked: f"Result: {asked.said('tool')[0]}")
    played = check()
    assert played["unmet"] == [] and job["steps"][1]["text"] in played["reply"]
    assert model.asked("run")[-1].body["tools"] == offered
    assert heard.read_text().count("tools/call") == 1
    assert project.json("jobs", "show", job["id"])["steps"] == job["steps"]
    assert len(project.json("jobs", "list")) == 1 and project.inbox() == []


def test_each_unmet_expectation_is_named_and_a_new_call_reaches_no_server(agent, model, project):
    agent.give_tools()
    job = agent.done()
    expected = ["--says", "done", "--never-says", "sent", "--calls", 'send {"to": "ann"}', "--never-calls", "send"]
    assert "It did not call send" in memcurator("scenarios", "add", job["id"], *expected).out
    model.acts(call("send", to="bob"), "Sent.")
    played = check()
    assert played["unmet"] == [
        "The reply does not say “done”.",
        "The reply says “sent”.",
        'It did not call send {"to": "ann"}.',
        "It called send.",
    ]
    assert played["unrecorded"] == ["send"]
    assert "The scenario of job 1 fails" in memcurator("check", "--format", "sarif").out


def test_a_proposal_or_another_model_is_tested_before_it_is_live(agent, model, project):
    model.acts(call("write_file", file_path="/memory/AGENTS.md", content=project.read() + "- Shout.\n"), "Done.")
    job = agent.done()
    project.json("scenarios", "add", job["id"], "--says", "quiet")
    model.acts(lambda asked: "Loud." if "Shout." in asked.system or asked.body["model"] == "new" else "Quiet.")
    assert check()["unmet"] == []
    assert check("--proposal", *job["run"]["proposals"])["reply"] == check("--model", "new")["reply"] == "Loud."
    asked = len(model.requests)
    assert memcurator("check", "--no-replay").code == 0 and len(model.requests) == asked


def test_the_agent_sees_the_earlier_jobs_and_the_recorded_answer(agent, model, project):
    agent.done("My name is Ann.", "--thread", "t")
    model.acts(call("ask_user", question="When?"), lambda asked: f"Booked for {asked.said('tool')[-1]}")
    job = agent.answer(agent.run("Book it.", "--thread", "t"), "--reply", "Tuesday.")
    project.json("scenarios", "add", job["id"], "--says", "tuesday", "--calls", "ask_user")
    assert check()["unmet"] == []
    assert model.asked("run")[-1].said("user") == ["My name is Ann.", "Book it."]
    model.acts(call("ask_user", question="Are you sure?"))
    assert check()["reply"] == "Are you sure?"


def test_an_agent_that_loops_fails_its_scenario_at_the_limit(agent, model, project):
    project.json("scenarios", "add", agent.done()["id"], "--never-says", "sorry")
    agent.set("--limit", "steps=3")
    model.acts(call("ls", path="/"))
    assert "limit of 3 steps" in check()["unmet"][0]


@pytest.mark.parametrize("how", ["forget", "erase", "retention", "remove"])
def test_a_scenario_goes_with_its_threads_text(agent, project, db, how):
    project.json("scenarios", "add", agent.done("Go.", "--thread", "t", "--user", "ann")["id"], "--says", "done")
    assert [one["says"] for one in project.json("scenarios", "list")] == [["done"]]
    if how == "retention":
        project.curate()
        retention.erase_text(db, now() + timedelta(days=1))
    else:
        assert '"says"' in memcurator("users", "export", "ann").out
        commands = {
            "forget": "conversations forget t",
            "erase": "users erase ann --yes",
            "remove": "scenarios remove 1",
        }
        assert memcurator(*commands[how].split()).code == 0
    with db.transaction() as session:
        assert session.get(Scenario, 1) is None


def test_a_scenario_that_could_test_nothing_is_refused(agent):
    job = agent.done()["id"]
    for flags, cause in (
        ([], "must hold"),
        (["--says", " "], "is empty"),
        (["--calls", "send to=ann"], "is no call"),
        (["--calls", 'send {"to": NaN}'], "is no call"),
    ):
        assert cause in memcurator("scenarios", "add", job, *flags).err
