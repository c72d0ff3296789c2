"""What a new user is told and asked."""

import io
import os
import pty
import select
import subprocess
import sys
from contextlib import redirect_stdout

import pytest

from memcurator.daemon.cli.app import main
from memcurator.daemon.cli.terminal import is_interactive
from support.daemon import BIN, until
from support.project import claude, memcurator, write_lines


@pytest.fixture
def session(project, home):
    """Writes the project's one Claude Code transcript."""
    folder = home / ".claude/projects" / "".join(c if c.isalnum() else "-" for c in str(project.folder))

    def write(*turns, idle=True, **fields):
        records = [claude(text, kind, cwd=str(project.folder), **fields) for kind, text in turns]
        write_lines(folder / "s1.jsonl", records, idle=idle)

    return write


def test_a_conversation_that_just_ended_is_said_to_wait(session):
    session(("user", "Always sort imports."), idle=False)
    said = memcurator("curate").out
    assert "Found 1 transcript.\n1 conversation is left for later, until idle for 30 minutes." in said
    assert "`MEMCURATOR_IDLE_MINUTES=0 memcurator curate`" in said and "now?" not in said


@pytest.fixture
def just_ended(session, monkeypatch):
    """A conversation that is not idle yet, and a person at the terminal."""
    monkeypatch.setattr("memcurator.daemon.cli.curate.is_interactive", lambda: True)
    session(("user", "Always sort imports."), idle=False)


def test_on_a_terminal_a_conversation_that_just_ended_is_read_after_a_yes(just_ended, project):
    project.write("- Be brief.\n- Be brief.\n")
    said = memcurator("curate", stdin="y\nn\n", terminal=True).out
    assert "Read it now?" in said and "Read 1 conversation" in said and "Nothing to propose" not in said
    assert "+- Always sort imports." in said and "2 proposals: 2 open." in said


def test_reading_now_comes_with_the_offer_of_a_model(just_ended, install_harness):
    program = install_harness("claude-code")
    declined = memcurator("curate", stdin="n\n", terminal=True).out
    assert "Use Claude Code" not in declined and "Read 1" not in declined
    assert "Use Claude Code as the model?" in memcurator("curate", stdin="y\ny\nn\n", terminal=True).out
    assert len(program.runs) == 1


@pytest.mark.parametrize("flag", ["--yes", "--json"])
def test_a_script_is_told_how_to_read_now_and_is_not_asked(just_ended, project, flag):
    result = memcurator("curate", flag, stdin="y\n", terminal=True)
    assert "now?" not in result.out and "MEMCURATOR_IDLE_MINUTES=0" in result.out + result.err
    assert project.json("conversations", "list") == []


def test_nobody_is_asked_to_read_now_if_something_else_was_read(just_ended, project):
    project.json("curate")
    project.talk("Fix the parser.")
    memcurator("agents", "set", "--source", project.transcripts)
    said = memcurator("curate", stdin="y\n", terminal=True).out
    assert "Read 1 conversation" in said and "left for later" in said and "now?" not in said


def test_a_programs_conversation_is_said_to_be_skipped(session, monkeypatch):
    session(("user", "Always sort imports."), entrypoint="sdk-cli")
    said = memcurator("curate").out
    assert "Skipped 1 conversation that a program started" in said and "nothing new" not in said
    monkeypatch.setenv("MEMCURATOR_LEARN_FROM_PROGRAMS", "true")
    assert "Skipped" not in memcurator("curate").out


def test_no_lesson_is_missed_in_what_only_the_agent_said(session):
    session(("user", "Fix the parser."))
    assert "no lasting lesson" in memcurator("curate").out
    session(("user", "Fix the parser."), ("assistant", "Fixed."))
    assert memcurator("curate").out.endswith("Nothing to propose.\n")


@pytest.mark.parametrize("variable", ["GEMINI_CLI", "QWEN_CODE"])
def test_nobody_is_asked_on_the_terminal_of_a_harnesss_shell_tool(monkeypatch, variable):
    screen, terminal = pty.openpty()
    with os.fdopen(screen), os.fdopen(terminal) as opened, monkeypatch.context() as patched:
        patched.setattr(sys, "stdin", opened)
        patched.setattr(sys, "stdout", opened)
        assert is_interactive()
        patched.setenv(variable, "1")
        assert not is_interactive()


@pytest.mark.slow
def test_on_a_terminal_serve_says_what_to_do_next(project):
    screen, terminal = pty.openpty()
    daemon = subprocess.Popen([BIN / "memcurator", "serve", "--port", "0"], stderr=terminal)
    shown = bytearray()

    def has_greeted():
        if select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 4096))
        return b"`memcurator open`" in shown

    with os.fdopen(screen), os.fdopen(terminal):
        try:
            until(has_greeted)
        finally:
            daemon.kill()
            daemon.wait()
    assert b"Serving at http://127.0.0.1:" in shown


def test_remembering_what_is_already_proposed_names_the_proposal(project):
    project.propose("Always sort imports.")
    said = memcurator("remember", "Always sort imports.").out
    assert "Added to proposal 1 as evidence." in said and "Nothing to propose" not in said
    assert "as evidence" not in project.try_curate().out


def test_the_first_column_of_history_is_what_revert_takes(project):
    project.write("- Be brief.\n")
    project.talk("Always sort imports.")
    project.curate("--yes")
    header, approval, first, hint = memcurator("history").out.splitlines()
    assert (header.split()[0], header.split()[-1]) == ("proposal", "revision")
    assert (approval.split()[0], approval.split()[-1]) == ("1", "2")
    assert first.startswith(" " * len("proposal")) and "`memcurator revert ID`" in hint
    memcurator("revert", approval.split()[0])
    assert project.read() == "- Be brief.\n"


def test_status_says_who_has_not_read_and_counts_as_a_dry_run_does(database, session, project, monkeypatch, model):
    session(("user", "Fix the parser."))
    project.json("curate")
    session(("user", "Fix the parser."), ("assistant", "Fixed."))
    project.talk("Fix the lexer.")
    with monkeypatch.context() as without_model:
        without_model.delenv("MEMCURATOR_MODEL")
        project.json("curate")
        project.curate()
        assert "2 stored, 0 of them not read yet by the built-in engine." in memcurator("status").out
    assert "2 stored, 1 of them not read yet by the chat model." in memcurator("status").out
    assert len(project.json("curate", "--dry-run")["conversations"]) == 1


def test_a_waiting_lesson_says_once_that_it_waits(project):
    project.talk("Don't touch the footer.")
    project.curate()
    assert "  Waiting for a second correction\n" in memcurator("lessons", "list").out


UUID = "cf9c5876-8e55-4691-8360-ac5f3e9cdbc6"


def test_a_quote_has_a_short_id_only_on_a_terminal(project):
    project.talk("Always sort imports.", name=UUID)
    assert f"({UUID}, " in project.try_curate().out
    screen = io.StringIO()
    screen.isatty = lambda: True
    with redirect_stdout(screen), pytest.raises(SystemExit):
        main(["proposals", "show", "1"])
    assert "(cf9c5876, " in screen.getvalue()


def test_forget_takes_the_start_of_a_uuid_if_only_one_has_it(database, project):
    for name in (UUID, UUID.replace("8e55", "0000"), "a-long-name"):
        project.talk("Fix the parser.", name=name)
    project.curate()
    assert "Give the whole id" in memcurator("conversations", "forget", "cf9c5876").err
    assert project.json("conversations", "forget", "cf9c5876-8")["forgotten"] == UUID
    for unclear in ("cf9c5876", "cf9c", "a-long-na"):
        assert memcurator("conversations", "forget", unclear).code == 1
    assert len(project.json("conversations", "list")) == 2


@pytest.mark.parametrize("command", ["", "curate", "agents", "agents set"])
def test_help_shows_no_value_for_a_flag(command):
    said = memcurator(*command.split(), "--help").out
    assert "--help" in said and "<bool>" not in said
