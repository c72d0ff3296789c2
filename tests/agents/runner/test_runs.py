"""A job from its text to its reply."""

import json

import pytest

from support.model import Calls, call, error
from support.project import memcurator


def test_a_job_replies_and_shows_each_step_with_its_time_and_tokens(database, agent, model):
    model.acts(call("ls", path="/memory/") + call("read_file", file_path="/memory/AGENTS.md"), "All is well.")
    waited = memcurator("jobs", "submit", "helper", "Look around.", "--wait")
    assert (waited.code, waited.out) == (0, "All is well.\n")
    assert "read_file" in waited.err
    job = agent.project.json("jobs", "show", 1)
    assert sorted(step["name"] for step in job["steps"]) == ["ls", "read_file", "scripted", "scripted"]
    assert all(step["seconds"] > 0 for step in job["steps"])
    assert job["run"]["usage"]["input_tokens"] == sum(step["input_tokens"] for step in job["steps"]) > 0
    assert "Be brief." in "".join(model.results)
    assert "2 tool calls" in memcurator("jobs", "show", 1).out


def test_an_old_thread_keeps_its_messages_and_sees_the_memory_of_today(database, agent, model):
    first = agent.done("One.", "--thread", "t")
    agent.project.write("- Be thorough.\n")
    second = agent.done("Two.", "--thread", "t")
    asked = model.asked("run")[-1]
    assert asked.said("user") == ["One.", "Two."]
    assert "Be thorough." in asked.system and "Be brief." not in asked.system
    assert second["run"]["revision"] == first["run"]["revision"] + 1


def test_a_thread_is_private_to_its_user(agent, model):
    agent.done("My salary is low.", "--thread", "t", "--user", "ann")
    for other in (["--user", "bob"], []):
        assert "is not open to" in memcurator("jobs", "submit", "helper", "Hi.", "--thread", "t", *other).err
    assert len(model.requests) == 1


def test_skills_knowledge_and_subagents_are_offered_in_every_layout(agent, model):
    agent.project.write("---\nname: deep\ndescription: Digs.\n---\nDig.\n", "skills/deep/SKILL.md")
    agent.project.write("Sweep the floor.\n", "skills/flat.md")
    agent.project.write("# Prices\n\n- Tea is 2.\n", "knowledge/prices.md")
    agent.project.write("You check sums.\n", "subagents/checker.md")
    agent.project.write("---\ndescription: Writes.\nmodel: small\n---\nYou write.\n", "subagents/writer.md")
    tasks = [call("task", subagent_type=name, description=f"For {name}.") for name in ("checker", "writer")]
    model.acts(tasks[0] + tasks[1], "Done.", on="Go.")
    job = agent.done()
    main, *others = model.asked("run")
    assert all(f"/memory/{path}" in main.system for path in ("skills/deep/SKILL.md", "skills/flat.md", "knowledge/"))
    assert "write_todos" in main.tools
    by_task = {asked.said("user")[0]: asked for asked in others}
    assert by_task["For checker."].system.startswith("You check sums.")
    assert (by_task["For checker."].body["model"], by_task["For writer."].body["model"]) == ("scripted", "small")
    assert {step["subagent"] for step in job["steps"]} == {None, "checker", "writer"}


def test_an_agent_has_its_own_model_and_a_fallback_for_an_outage(agent, model):
    agent.set("--model", "run=big", "--model", "fallback=spare")
    model.before = lambda asked: asked.body["model"] == "big" and error(503, "Down.")
    assert [(step["name"], step["failed"]) for step in agent.done()["steps"]] == [("big", True), ("spare", False)]


def test_a_long_thread_is_summarized_and_nothing_of_that_enters_the_memory(agent, model, monkeypatch):
    monkeypatch.setenv("MEMCURATOR_MODEL_CONTEXT", "12000")
    model.script["other"] = "They spoke of wool."
    jobs = [agent.done(f"Part {number}. " + "wool " * 2000, "--thread", "t") for number in range(6)]
    assert "They spoke of wool." in model.asked("run")[-1].text
    assert "summary" in [step["subagent"] for job in jobs for step in job["steps"]]
    assert not any("They spoke" in job["run"]["reply"] for job in jobs)
    assert (list(agent.project.files()), agent.project.inbox()) == (["AGENTS.md"], [])


def test_arguments_that_are_no_json_go_back_to_the_model(agent, model):
    model.acts(Calls([("ls", "{broken")]), "Done.")
    agent.done()
    assert "not valid JSON" in model.results[0]


def test_a_secret_in_a_job_is_neither_stored_nor_sent(agent, model):
    key = "ghp_" + "a1B2" * 9
    job = agent.done(f"Use {key} for this.")
    assert key not in json.dumps([job, [asked.body for asked in model.requests]])


def test_with_no_model_a_job_says_how_to_set_one(agent, monkeypatch):
    monkeypatch.delenv("MEMCURATOR_MODEL")
    result = memcurator("jobs", "submit", "helper", "Go.")
    assert result.code == 1 and "MEMCURATOR_MODEL" in result.err
    assert agent.project.json("jobs", "list") == []


@pytest.mark.parametrize("typed", ["\ufeff第一行\r\nsecond {x} $y\r\n", "第一行\nsecond {x} $y"])
def test_piped_text_arrives_as_it_was_meant(agent, model, typed):
    assert memcurator("jobs", "submit", "helper", "-", "--wait", stdin=typed).code == 0
    assert model.asked("run")[0].said("user") == ["第一行\nsecond {x} $y"]


def test_a_refused_key_fails_the_job_and_a_retry_goes_on_with_it(agent, model):
    model.before = lambda asked: error(401, "Bad key.")
    job = agent.run()
    assert job["status"] == "failed" and "OPENAI_API_KEY" in job["failure"]
    model.before = lambda asked: None
    assert agent.retry(job)["run"]["reply"] == "Done."
    assert model.asked("run")[-1].said("user") == ["Go."]


def test_two_writes_of_the_todo_list_in_one_turn_are_refused_and_one_is_made(agent, model):
    write = call("write_todos", todos=[{"content": "Plan.", "status": "pending"}])
    model.acts(write + write, write, "Done.")
    agent.done()
    assert ["multiple times" in result for result in model.results] == [True, True, False]
