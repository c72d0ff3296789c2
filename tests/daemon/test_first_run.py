"""What a new user is told and asked."""

import os
import pty
import select
import subprocess
import sys

import pytest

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
