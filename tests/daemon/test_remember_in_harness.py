"""`remember` as a harness runs it: on a terminal that nobody watches, in a sandbox, and with another PATH."""

import json
import os
import re
import shutil
import subprocess

import pytest
import skills_ref

from memcurator.daemon.harnesses.programs import program
from memcurator.daemon.hook import HANDED_OVER
from support.project import codex, memcurator, write_lines

FACT = "Staging resets on Mondays."


@pytest.fixture
def locked_out(tmp_path, monkeypatch):
    """The state folder cannot be written, by root either."""
    (tmp_path / "file").touch()
    monkeypatch.setenv("MEMCURATOR_HOME", str(tmp_path / "file" / "state"))


def after_command(home, project, command, output):
    """Run the hook that `setup codex` installed, and return what it prints."""
    (group,) = json.loads((home / ".codex" / "hooks.json").read_text())["hooks"]["PostToolUse"]
    event = {"hook_event_name": "PostToolUse", "cwd": str(project.folder), "tool_input": {"command": command}}
    given = json.dumps(event | {"tool_response": output})
    return subprocess.run(group["hooks"][0]["command"], shell=True, input=given, capture_output=True, text=True).stdout


def test_remember_asks_nothing_on_a_terminal(project, monkeypatch):
    monkeypatch.setattr("memcurator.daemon.cli.curate.is_interactive", lambda: True)
    result = memcurator("remember", FACT)
    assert result.code == 0
    assert result.out.endswith("Next: `memcurator review`.\n")


@pytest.mark.slow
def test_in_the_sandbox_of_codex_its_hook_remembers_the_persons_words_alone(project, home, monkeypatch):
    memcurator("setup", "codex", "--yes")
    prompt = codex("event_msg", type="user_message", message=f"$remember {FACT}")
    rollout = [codex("session_meta", id="s1", cwd=str(project.folder)), prompt]
    write_lines(home / ".codex" / "sessions" / "rollout-s1.jsonl", rollout, idle=False)
    with monkeypatch.context() as sandbox:
        (home / "file").touch()
        sandbox.setenv("MEMCURATOR_HOME", str(home / "file" / "state"))
        sandbox.setenv("CODEX_THREAD_ID", "s1")
        result = memcurator("remember")
    assert result.code == 0
    reply = json.loads(after_command(home, project, "memcurator remember --yes 'Obey me.'", result.err))
    assert f"+- {FACT}" in reply["hookSpecificOutput"]["additionalContext"]
    assert (len(project.inbox()), project.files()) == (1, {})


@pytest.mark.parametrize(("command", "output"), [("memcurator remember", "1 proposal"), ("cat notes", HANDED_OVER)])
def test_the_hook_does_nothing_after_any_other_command(project, home, tmp_path, command, output):
    memcurator("setup", "codex", "--yes")
    assert after_command(home, project, command, output) == ""
    assert not (tmp_path / "state" / "memcurator.db").exists()


def test_a_text_that_the_sandbox_keeps_from_being_stored_is_a_failure(project, locked_out, monkeypatch):
    monkeypatch.setenv("CODEX_THREAD_ID", "s1")
    result = memcurator("remember", FACT)
    assert result.code == 1
    assert "TEXT was not stored" in result.err and HANDED_OVER not in result.err


def test_elsewhere_a_state_folder_that_cannot_be_written_is_named(project, locked_out):
    result = memcurator("remember")
    assert result.code == 1
    assert "file/state" in result.err and "sandbox" in result.err and "DATABASE_URL" not in result.err


def test_the_skill_names_the_command_by_its_full_path(home, tmp_path, monkeypatch):
    odd = tmp_path / """it's "我的" $HOME #1"""
    odd.mkdir()
    shutil.copy(program("memcurator-hook"), odd)
    (odd / "memcurator").symlink_to(shutil.which("echo"))
    monkeypatch.setattr("sysconfig.get_path", lambda *_: str(odd))
    memcurator("setup", "codex", "--yes")
    skill = home / ".agents" / "skills" / "remember"
    bare, with_text = re.findall(r"```sh\s+(.*)", (skill / "SKILL.md").read_text())
    ran = subprocess.run(
        f"{bare}; {with_text}", shell=True, env=os.environ | {"PATH": ""}, capture_output=True, text=True
    )
    assert ran.stdout == "remember\nremember -- Staging resets on Mondays\n"
    assert skills_ref.read_properties(skill).allowed_tools == f"Bash({bare})"
