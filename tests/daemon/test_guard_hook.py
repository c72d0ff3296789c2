"""The hook that checks guards, and its setup."""

import json
import os
import subprocess
import sys

import pytest

from memcurator.daemon import guard_hook
from memcurator.daemon.harnesses.programs import program
from memcurator.storage.memory.guards import Guard
from memcurator.storage.memory.harnesses import BY_NAME
from support.project import memcurator

NO_PIP = Guard("no-pip", "refuse", "Use uv.", ("pip install",))
LINT = Guard("lint", "require", "Lint first.", ("make lint",), before="commit")
TEST = Guard("test", "require", "Test first.", ("make test",), before="end_of_turn")


@pytest.fixture
def ask(project, tmp_path):
    """Send an event to the hook, in a project with three guards."""
    for guard in (NO_PIP, LINT, TEST):
        project.write(guard.text(), guard.path)

    def ask(name="PreToolUse", tool="Bash", about=None, **given):
        event = {"hook_event_name": name, "session_id": "s1", "cwd": str(project.folder)}
        return guard_hook.reply(
            str(tmp_path / "state"), event | {"tool_name": tool, "tool_input": given} | (about or {})
        )

    return ask


def test_each_harness_gets_the_reason_in_its_own_form(ask):
    reason = "memcurator guard no-pip: Use uv."
    assert ask(command="pip install x") == {
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        }
    }
    assert ask("BeforeTool", "run_shell_command", command="pip install x") == {"decision": "deny", "reason": reason}
    assert ask(command="uv add x") is None


def test_an_edit_is_remembered_for_its_own_session(ask):
    ask(tool="Edit", file_path="a.py")
    assert "`make lint` has not run" in str(ask(command="git commit"))
    assert ask(command="git commit", about={"session_id": "s2"}) is None
    ask(command="make lint")
    assert ask(command="git commit") is None


@pytest.mark.parametrize(("name", "decision"), [("Stop", "block"), ("AfterAgent", "deny")])
def test_the_end_of_a_turn_reminds_once_even_if_the_agent_edits_again(ask, name, decision):
    assert ask(name) is None
    ask(tool="Write", file_path="a.py")
    assert ask(name, about={"stop_hook_active": True}) is None
    assert ask(name)["decision"] == decision
    ask(tool="Write", file_path="a.py")
    assert ask(name) is None


def test_the_agent_cannot_edit_a_guard_but_can_commit_it(ask, project, tmp_path):
    (tmp_path / "link").symlink_to(project.folder)
    assert "Only a person" in str(ask(tool="Write", file_path=str(tmp_path / "link" / LINT.path)))
    assert "Only a person" in str(ask(command=f"rm {LINT.path}"))
    assert ask(command=f"git add {LINT.path} && git commit") is None


def test_guards_hold_in_subfolders_and_not_in_another_repository(ask, project):
    project.write("", "sub/a.py")
    project.write("", "other/.git/HEAD")
    assert ask(command="pip install x", about={"cwd": str(project.folder / "sub")})
    assert ask(command="pip install x", about={"cwd": str(project.folder / "other")}) is None


def test_an_invalid_guard_is_reported_and_the_others_still_work(ask, project):
    project.write("{", ".agents/guards/broken.json")
    assert ask(command="pip install x")
    assert ".agents/guards/broken.json" in memcurator("check", project.folder).out


def test_a_damaged_note_is_replaced_and_an_old_one_is_deleted(ask, tmp_path):
    ask(command="ls")
    (note,) = (tmp_path / "state" / "guards").iterdir()
    note.write_bytes(b"\xff{")
    assert ask(command="pip install x")
    os.utime(note, (0, 0))
    ask(command="ls", about={"session_id": "s2"})
    assert not note.exists()


def test_the_program_refuses_without_a_state_folder_and_passes_what_it_cannot_read(ask, project, tmp_path):
    def run(tool_input):
        event = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": tool_input}
        command = [program("memcurator-hook"), "guard", tmp_path / "file"]
        done = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True, cwd=project.folder)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    (tmp_path / "file").touch()
    assert "Use uv." in run({"command": "pip install x"})
    assert run({"command": 3}) == run(None) == ""


def test_the_hook_imports_no_other_package_and_nothing_that_stores_or_runs():
    code = "import sys; old = {*sys.modules}; import memcurator.daemon.guard_hook; print(*{*sys.modules} - old)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"memcurator"}
    assert {"sqlite3", "subprocess", "dataclasses"}.isdisjoint(loaded)


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini-cli"])
def test_setup_adds_the_hook_once_and_undo_restores_the_file(home, name):
    harness = BY_NAME[name]
    (before_call, tools), (end_of_turn, _) = harness.guard_events
    original = json.dumps({"hooks": {before_call: [{"hooks": [{"command": "mine"}]}], end_of_turn: []}})
    harness.home().mkdir(parents=True, exist_ok=True)
    harness.settings_file().write_text(original)
    assert memcurator("setup", name, "--guards", "--yes").code == 0
    assert "already set up" in memcurator("setup", name, "--guards", "--yes").out
    hooks = json.loads(harness.settings_file().read_text())["hooks"]
    assert [group.get("matcher") for group in hooks[before_call]] == [None, tools]
    assert "memcurator-hook guard " in hooks[end_of_turn][0]["hooks"][0]["command"]
    memcurator("setup", name, "--undo", "--yes")
    assert harness.settings_file().read_text() == original


def test_setup_does_not_offer_guards_where_they_do_not_work(home):
    result = memcurator("setup", "deepagents", "--guards", "--yes")
    assert result.code == 2
    assert "No such option: --guards" in result.err
