"""A Deep Agent of one's own, on curated memory."""

import re

import pytest
from deepagents import create_deep_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver

from memcurator.agents.api import AgentMemory, CuratorError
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
