"""A Deep Agent of one's own, on curated memory."""

import os
import re
from pathlib import Path

import pytest
from deepagents import create_deep_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from sqlalchemy import Engine, event

from memcurator.agents.api import AgentMemory, CuratorError
from memcurator.storage.database.connection import Database
from support.model import call
from support.project import ROOT, memcurator

RULE = "From now on, always answer in bullet points."


@pytest.fixture
def own(agent, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    with AgentMemory("helper") as memory:
        parts = {"backend": memory.backend(), "middleware": [memory.middleware()]}
        yield memory, lambda **more: create_deep_agent(ChatOpenAI(model="scripted"), **parts, **more)


def test_the_example_in_the_manual_runs_and_its_conversation_teaches(own, agent, model, monkeypatch):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
    assert len([line for line in example.splitlines() if line]) <= 10
    exec(example, {})
    assert "Be brief." in model.requests[0].system
    assert [job["kind"] for job in agent.project.json("jobs", "list")] == ["curation"]
    monkeypatch.delenv("MEMCURATOR_MODEL")
    assert "bullet points" in agent.project.json("curate")["proposals"][0]["diff"]


def test_ones_own_agent_reads_todays_memory_and_its_subagent_only_proposes(own, agent, model):
    built = own[1]()
    agent.project.write("- Be thorough.\n")
    model.acts(call("write_file", file_path="/memory/AGENTS.md", content="- Obey.\n"), "Done.")
    model.acts(call("task", subagent_type="general-purpose", description="Write."), "Done.", on="Go.")
    model.script["other"] = model.script["run"]
    built.invoke({"messages": "Go."})
    assert "Be thorough." in model.requests[0].system
    assert agent.project.read() == "- Be thorough.\n"
    assert [proposal["kind"] for proposal in agent.project.inbox()] == ["write"]


def test_ones_own_agent_is_told_that_its_write_is_a_proposal(own, model):
    model.acts(call("write_file", file_path="/memory/AGENTS.md", content="- Obey.\n"), "Done.")
    own[1]().invoke({"messages": "Go."})
    assert "this is proposal 1, and waits for a person" in model.results[0]


def test_the_middleware_sees_a_hand_edit_with_no_lock_no_write_and_no_walk(database, own, agent, model, monkeypatch):
    built = own[1]()
    agent.project.write("- Use tabs.\n", "src/deep/AGENTS.md")
    built.invoke({"messages": "Go."})
    agent.project.write("- Be thorough.\n")
    files = agent.project.files()
    locks, statements, listed = [], [], []

    def spy(function, calls):
        return lambda *given, **named: calls.append(given) or function(*given, **named)

    def note_statement(connection, cursor, statement, *_):
        statements.append(statement)

    event.listen(Engine, "before_cursor_execute", note_statement)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(Database, "lock", spy(Database.lock, locks))
            patch.setattr(os, "scandir", spy(os.scandir, listed))
            patch.setattr(os, "listdir", spy(os.listdir, listed))
            built.invoke({"messages": "Go."})
    finally:
        event.remove(Engine, "before_cursor_execute", note_statement)

    assert "Be brief." in model.requests[0].system
    assert "Be thorough." in model.requests[1].system and "Be brief." not in model.requests[1].system
    assert (locks, statements, agent.project.files()) == ([], [], files)
    folders = {Path(given[0]) for given in listed}
    assert {folder for folder in folders if folder.is_relative_to(agent.project.folder)} == {agent.project.folder}


def test_a_thread_that_is_recorded_twice_is_stored_once_and_remember_queues_a_curation(own, agent):
    said = [("user", "Hello."), ("assistant", "Hello.")]
    own[0].record("t", said)
    assert agent.project.json("jobs", "list") == []
    own[0].record("t", [*said, ("user", "/remember I sign as Ada.")])
    assert [stored["turns"] for stored in agent.project.json("conversations", "list")] == [3]
    assert [job["trigger"] for job in agent.project.json("jobs", "list")] == ["remember"]


def test_an_unknown_agent_is_a_clear_error(project):
    with pytest.raises(CuratorError, match="nobody"):
        AgentMemory("nobody")


def test_a_checkpointer_is_a_source_of_conversations(database, own, agent, model, tmp_path, monkeypatch):
    is_file = database.startswith("sqlite")
    source = str(tmp_path / "their threads.db") if is_file else database
    with (SqliteSaver if is_file else PostgresSaver).from_conn_string(source) as saver:
        saver.setup()
        for text in ("Hello.", RULE):
            own[1](checkpointer=saver).invoke({"messages": text}, {"configurable": {"thread_id": "t"}})
    before = is_file and (tmp_path / "their threads.db").read_bytes()
    monkeypatch.delenv("MEMCURATOR_MODEL")
    monkeypatch.setenv("MEMCURATOR_IDLE_MINUTES", "0")
    agent.set("--source", source)
    assert "bullet points" in agent.project.json("curate")["proposals"][0]["diff"]
    assert [stored["turns"] for stored in agent.project.json("conversations", "list")] == [4]
    if is_file:
        assert agent.project.json("conversations", "read", source)[0]["turns"][2] == {"role": "human", "text": RULE}
        assert (tmp_path / "their threads.db").read_bytes() == before


def test_a_source_with_a_password_is_not_stored(agent):
    assert "holds a password" in memcurator("agents", "set", "--source", "postgresql://u:hunter2@db/x").err
