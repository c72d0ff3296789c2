import hashlib
import re

import pytest

from memcurator.storage.transcripts.reading import Transcript
from support.project import claude, codex, write_lines
from support.repository import commit, git


@pytest.fixture
def held_in(home):
    def write(cwd, *texts, idle=True):
        path = home / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(cwd)) / "session.jsonl"
        return write_lines(path, [claude(text, cwd=str(cwd)) for text in texts], idle=idle)

    return write


def quotes(result):
    return sorted(evidence["quote"] for proposal in result["proposals"] for evidence in proposal["evidence"])


def test_conversations_of_the_folder_its_subfolders_and_worktrees_are_found(project, held_in, home, tmp_path):
    commit(project)
    git("worktree", "add", tmp_path / "tree")
    held_in(project.folder / "api", "Always sort imports.")
    held_in(tmp_path / "tree", "Never push tags.")
    rollout = [codex("session_meta", id="1", cwd=str(project.folder))]
    rollout.append(codex("event_msg", type="user_message", message="Always sign commits."))
    write_lines(home / ".codex" / "sessions" / "2026" / "rollout-1.jsonl", rollout)
    assert quotes(project.json("curate")) == ["Always sign commits.", "Always sort imports.", "Never push tags."]


def test_one_projects_rule_never_reaches_another(project, held_in, home, tmp_path):
    (project.folder / "clone" / ".git").mkdir(parents=True)
    held_in(project.folder / "clone", "Always sort imports.")
    held_in(tmp_path / "project-two", "Never push tags.")
    rollout = [codex("session_meta", id="1", cwd=str(tmp_path))]
    rollout.append(codex("event_msg", type="user_message", message="Always sign commits."))
    write_lines(home / ".codex" / "sessions" / "rollout-1.jsonl", rollout)
    assert project.json("curate")["read"]["transcripts"] == 0


def test_an_active_conversation_waits_until_it_is_idle_or_remembered(project, held_in):
    held_in(project.folder, "Always sort imports.", idle=False)
    first = project.json("curate")
    assert (first["proposals"], first["read"]["active"]) == ([], 1)
    assert quotes(project.json("remember")) == ["Always sort imports."]


def test_a_resumed_conversation_goes_on_where_it_stopped(project, held_in, database):
    held_in(project.folder, "Always sort imports.")
    project.json("curate")
    held_in(project.folder, "Always sort imports.", "Never push tags.")
    second = project.json("curate")
    assert (quotes(second), second["read"]["human_turns"]) == (["Never push tags."], 1)


def test_a_rewound_conversation_withdraws_what_the_lost_turn_taught(project, held_in, database):
    held_in(project.folder, "hello", "Always sort imports.")
    project.json("curate")
    held_in(project.folder, "hello", "Never push tags.")
    project.json("curate")
    assert quotes({"proposals": project.inbox()}) == ["Never push tags."]


def test_an_unchanged_transcript_is_not_opened_again(project, held_in, monkeypatch, tmp_path):
    write_lines(held_in(project.folder, "Always sort imports.").with_name("stub.jsonl"), [{"type": "summary"}])
    (tmp_path / "project-two").mkdir()
    held_in(tmp_path / "project-two", "Never push tags.")
    held_in(tmp_path / "far" / "removed", "Never push tags.")
    assert project.json("curate")["warnings"] == []
    monkeypatch.delattr(Transcript, "conversations")
    nothing = dict.fromkeys(("active", "conversations", "human_turns", "from_programs"), 0)
    assert project.json("curate")["read"] == {"transcripts": 1, **nothing}


@pytest.mark.parametrize("hidden_by", ["CLAUDE.local.md", "../CLAUDE.md"])
def test_claude_code_will_load_a_new_agents_file_that_another_file_would_hide(project, held_in, hidden_by):
    project.write("- Be brief.\n", hidden_by)
    others = project.files() | {"CLAUDE.md": "@AGENTS.md\n"}
    held_in(project.folder, "Always sort imports.", "Never push tags.")
    first, _ = project.json("curate", "--yes")["proposals"]
    rules = "# Agent instructions\n\n- Always sort imports.\n- Never push tags.\n"
    assert project.files() == others | {"AGENTS.md": rules}
    project.json("revert", first["id"])
    assert project.files() == others | {"AGENTS.md": "# Agent instructions\n\n- Never push tags.\n"}


def test_claude_code_needs_no_import_for_a_lone_agents_file(project, held_in, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(project.folder.parent / ".claude"))
    project.write("- Be brief.\n", "../.claude/CLAUDE.md")
    source = held_in(project.folder, "Always sort imports.")
    project.json("curate", "--from", source, "--yes")
    assert project.files() == {"AGENTS.md": "# Agent instructions\n\n- Always sort imports.\n"}


@pytest.mark.parametrize(("claude_file", "target"), [("- Be brief.\n", "CLAUDE.md"), ("@AGENTS.md\n", "AGENTS.md")])
def test_a_rule_goes_to_the_file_that_the_corrected_agent_loads(project, held_in, claude_file, target):
    project.write("- Be kind.\n")
    project.write(claude_file, "CLAUDE.md")
    held_in(project.folder, "Always sort imports.")
    project.json("curate", "--yes")
    assert [path for path, text in project.files().items() if "sort imports" in text] == [target]


@pytest.mark.parametrize("named_by", ["hash", "marker", "list"])
def test_gemini_sessions_of_the_folder_are_found_and_their_rule_will_be_loaded(project, home, tmp_path, named_by):
    listed = {}
    for folder, said in ((project.folder, "Always sort imports."), (tmp_path / "other", "Never push tags.")):
        name = hashlib.sha256(bytes(folder)).hexdigest() if named_by == "hash" else folder.name
        chats, header = home / ".gemini" / "tmp" / name / "chats", {"sessionId": name, "projectHash": "h"}
        write_lines(chats / "session-1.json", [header | {"messages": [{"type": "user", "content": "Always be old."}]}])
        write_lines(chats / "session-1.jsonl", [header, {"id": "1", "type": "user", "content": said}])
        listed[str(folder)] = name
        if named_by == "marker":
            chats.with_name(".project_root").write_text(f"{folder}\n")
    if named_by == "list":
        write_lines(home / ".gemini" / "projects.json", [{"projects": listed}])
    assert quotes(project.json("curate", "--yes")) == ["Always sort imports."]
    assert project.read("GEMINI.md").strip() == "@AGENTS.md" and "sort imports" in project.read()


def test_the_deep_agents_clis_threads_of_the_folder_are_found_and_stored_once(project, home, tmp_path, monkeypatch):
    from deepagents.graph import DeepAgentState
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import START, StateGraph

    monkeypatch.setenv("MEMCURATOR_IDLE_MINUTES", "0")
    (state := home / ".deepagents" / ".state").mkdir(parents=True)
    with SqliteSaver.from_conn_string(state / "sessions.db") as saver:
        graph = StateGraph(DeepAgentState).add_node("idle", lambda _: None).add_edge(START, "idle").compile(saver)
        for folder, said in ((project.folder, "Always sort imports."), (tmp_path, "Never push tags.")):
            config = {"configurable": {"thread_id": folder.name}, "metadata": {"cwd": str(folder)}}
            graph.invoke({"messages": [("user", said), ("assistant", "Noted.")]}, config)
    assert quotes(project.json("curate")) == ["Always sort imports."]
    record = {"schema_version": 1, "record_id": "1", "thread_id": "project", "role": "user"}
    write_lines(project.transcripts / "hook.jsonl", [record | {"content": "Always sort imports."}])
    project.curate()
    assert [stored["turns"] for stored in project.json("conversations", "list")] == [2]
