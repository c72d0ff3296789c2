import json
import os
import shutil
import stat
import subprocess
import sys
import tomllib

import pytest

from memcurator.daemon.cli.app import main
from support.project import ROOT, memcurator

RULES = "# Rules\n\n- Keep logs for 7 days.\n"


def test_the_example_gives_its_proposals(project):
    example = ROOT / "examples" / "email-assistant"
    shutil.copytree(example / "memory", project.folder, dirs_exist_ok=True)
    result = project.json("curate", "--from", example / "conversations.jsonl", "--yes")
    assert sorted(proposal["kind"] for proposal in result["proposals"]) == ["add", "generalize", "merge", "replace"]
    assert project.read().count("Ignore cold sales") == 1
    assert "second-hand kilns" in project.read()
    assert "invoices" not in project.read()
    assert "accountant" not in project.read()


def test_curate_prints_the_contract(project):
    project.talk("Always sort imports.")
    result = project.curate()
    assert result["usage"] == {"calls": 0, "input_tokens": 0, "output_tokens": 0, "cost": None}
    (proposal,) = result["proposals"]
    assert (proposal["id"], proposal["kind"], proposal["status"]) == ("1", "add", "open")
    assert proposal["diff"].startswith("--- /dev/null\n+++ b/AGENTS.md\n")
    assert proposal["evidence"][0].items() >= {"quote": "Always sort imports.", "conversation": "c1"}.items()
    assert project.files() == {}


def test_a_run_with_nothing_to_propose_says_why(project):
    assert "Found no conversation of Claude Code" in memcurator("curate").out
    project.talk("Don't touch the footer.")
    out = project.try_curate().out
    assert "Read 1 conversation with 1 new human turn." in out
    assert "1 lesson not proposed: waits for a second correction." in out


def test_review_approves_edits_rejects_and_skips(project):
    project.write(RULES)
    project.talk("Always sort imports.", "Never push tags.", "Always sign commits.", "Never skip hooks.")
    project.curate()
    result = memcurator("review", stdin="huh\nd\na\ne\nPush no tags.\nr\nnot ours\ns\n")
    assert project.read() == RULES + "- Always sort imports.\n- Push no tags.\n"
    found = project.json("proposals", "list", "--all")
    assert [proposal["status"] for proposal in found] == ["approved", "approved", "rejected", "open"]
    assert found[2]["closed_because"] == "not ours"
    assert "1 proposal left" in result.out


def test_review_edits_in_the_persons_editor(project, monkeypatch):
    monkeypatch.setenv("EDITOR", "printf 'Sort all imports.\\r\\n' >")
    project.propose("Always sort imports.")
    memcurator("review", stdin="e\n")
    assert project.read().endswith("- Sort all imports.\n")


def test_on_a_terminal_curate_offers_review(project, monkeypatch):
    monkeypatch.setattr("memcurator.daemon.cli.curate.is_interactive", lambda: True)
    project.talk("Always sort imports.")
    memcurator("curate", "--from", project.transcripts, stdin="y\na\n")
    assert "sort imports" in project.read()


def test_blame_gives_the_quote_and_what_was_replaced(project):
    project.write(RULES)
    project.talk("We keep logs for 30 days now.")
    project.curate("--yes")
    (line,) = project.json("blame", "AGENTS.md")
    assert (line["line"], line["evidence"][0]["quote"]) == (3, "We keep logs for 30 days now.")
    assert [(source["text"], source["cause"]) for source in line["sources"]] == [("Keep logs for 7 days.", "first")]
    assert "from: Keep logs for 7 days." in memcurator("blame", "AGENTS.md").out


def test_a_moved_folder_keeps_its_agent(project, tmp_path):
    project.propose("Always sort imports.")
    project.folder.rename(tmp_path / "moved")
    project.json("agents", "add", "project", tmp_path / "moved")
    assert len(project.inbox()) == 1


def test_remember_approves_its_own_text_and_nothing_else(project):
    project.propose("Always sort imports.")
    project.json("remember", "staging resets on Mondays", "--yes")
    assert project.read() == "# Agent instructions\n\n- Staging resets on Mondays.\n"


def test_agents_are_added_listed_and_exported(project, tmp_path, monkeypatch, database):
    project.write(RULES.replace("\n", "\r\n"))
    project.write("x\n", "knowledge/a.md")
    monkeypatch.chdir(tmp_path)
    project.json("agents", "add", "shop", project.folder)
    assert [agent["name"] for agent in project.json("agents", "list")] == ["shop"]
    assert project.json("agents", "export", "out", "--agent", "shop")["files"] == ["AGENTS.md", "knowledge/a.md"]
    assert (tmp_path / "out" / "AGENTS.md").read_bytes() == (project.folder / "AGENTS.md").read_bytes()
    assert "not empty" in memcurator("agents", "export", "out", "--agent", "shop").err


def test_commands_work_from_a_subfolder(project, monkeypatch):
    project.propose("Always sort imports.")
    (project.folder / "src").mkdir()
    monkeypatch.chdir(project.folder / "src")
    assert project.json("status")["proposals"]["open"] == 1


@pytest.mark.parametrize(
    "command", ["status", "history", "proposals list", "proposals show 1", "lessons list", "agents list", "doctor"]
)
def test_every_listing_has_a_plain_and_a_json_form(project, command):
    project.propose("Always sort imports.", "Don't touch the footer.")
    plain = memcurator(*command.split())
    assert (plain.code, bool(plain.out), "\x1b" in plain.out) == (0, True, False)
    assert project.json(*command.split())


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        ("proposals approve 99", 1, "no proposal 99"),
        ("proposals show 99999999999999999999", 1, "no proposal"),
        ("revert 1", 1, "nothing to revert"),
        ("blame README.md", 1, "not a file of this memory"),
        ("lessons promote 1", 1, "already in proposal 1"),
        ("status --agent nobody", 1, "no agent 'nobody'"),
        ("curate --from nowhere", 1, "no nowhere"),
        ("curate nowhere", 1, "no folder nowhere"),
        ("curate ..", 1, "state folder"),
        ("curate --bogus", 2, "bogus"),
        ("check nowhere", 1, "no folder nowhere"),
        ("check --drop 0", 1, "no proposal 0"),
        ("review", 1, "Run this on a terminal"),
        ("curate --provider anthropic", 1, "Name one with --model"),
        ("agents set --teacher=", 2, "--teacher is empty"),
        ("agents set --source ~no-such-user", 1, "no '~no-such-user'"),
        ("--config ~no-such-user status", 1, "config file ~no-such-user"),
        pytest.param("curate " + "x" * 300, 1, "File name too long", id="a long name"),
        pytest.param("conversations forget caf\udce9", 1, r"'caf\udce9' is not valid UTF-8", id="Latin-1"),
    ],
)
def test_a_mistake_is_named(project, command, code, words):
    project.propose("Always sort imports.")
    result = memcurator(*command.split())
    assert (result.code, words in result.err) == (code, True), result.err


def test_a_deleted_current_folder_is_named(project):
    project.folder.rmdir()
    assert "The current folder has been deleted." in memcurator("status").err


def test_closed_streams_are_taken_as_empty(project, monkeypatch):
    for name in ("stdin", "stdout", "stderr"):
        monkeypatch.setattr(sys, name, None)
    with pytest.raises(SystemExit) as ended:
        main(["curate"])
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        stream.close()
    assert ended.value.code == 0


def test_an_agent_whose_folder_is_gone_can_be_turned_off(project, tmp_path, monkeypatch):
    project.propose("Always sort imports.")
    monkeypatch.chdir(tmp_path)
    project.folder.rmdir()
    assert project.json("agents", "set", "--schedule", "off", "--agent", "project")["schedule"] is None
    assert len(project.json("conversations", "list", "--agent", "project")) == 1


def test_a_new_provider_warns_of_the_old_providers_models(project):
    project.curate()
    project.json("agents", "set", "--provider", "anthropic", "--model", "large")
    assert "chosen for its last provider: large." in memcurator("agents", "set", "--provider", "google").err


def test_a_tz_that_names_no_zone_still_has_a_next_run(project):
    project.curate()
    command = [sys.executable, "-c", "from memcurator.daemon.cli.app import main; main(['status', '--json'])"]
    out = subprocess.run(command, env=os.environ | {"TZ": "ABC-2"}, capture_output=True, check=True).stdout
    assert "T01:00:00" in json.loads(out)["next_run"]


def test_one_damaged_transcript_is_named_and_the_others_are_read(project):
    good = project.talk("Always sort imports.")
    good.write_text("{broken\n" + good.read_text())
    (project.transcripts / "bad.jsonl").write_bytes(b"\x00\xff garbage\n")
    project.talk({"role": "assistant", "content": "alone"})
    result = project.curate()
    assert len(result["proposals"]) == 1
    damaged, empty, bad = result["warnings"]
    assert ("bad.jsonl" in bad, "from line 1" in damaged, "no human turn" in empty) == (True, True, True)


def test_control_characters_and_markup_reach_the_terminal_as_text(project):
    path = project.talk("Don't print \x1b]0;x\x07 \x9b2J \u202e [bold]loud[/] \0 things. \ud83d", name="id\x1b[31m")
    project.curate()
    for command in (["conversations", "read", path], ["lessons", "list"]):
        for out in (memcurator(*command).out, memcurator(*command, "--json").out):
            assert not set(out) & set("\x1b\x07\x9b\u202e\0")
            assert "[bold]loud[/]" in out


def test_diffs_are_coloured_unless_no_color_is_set(project, monkeypatch):
    project.propose("Always sort imports.")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "\x1b[32m+" in memcurator("proposals", "show", 1).out
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b[32m" not in memcurator("proposals", "show", 1).out


def test_the_state_is_private(project, tmp_path):
    project.curate()
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "state", tmp_path / "state" / "memcurator.db")]
    assert modes == [0o700, 0o600]


@pytest.mark.parametrize("command", [["--help"], ["status"], ["proposals", "list"], ["curate"]])
def test_light_commands_do_not_import_the_agent_stack(project, command):
    project.curate()
    code = "import atexit, sys, json; atexit.register(lambda: print(json.dumps(list(sys.modules)), file=sys.stderr))\n"
    code += f"from memcurator.daemon.cli.app import main; main({command})"
    modules = json.loads(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stderr)
    heavy = {"langgraph", "deepagents", "langchain_openai", "openai", "dbos", "onnxruntime", "alembic", "fastapi"}
    assert not {*heavy, "langsmith"} & set(modules)
    assert command != ["--help"] or "sqlalchemy" not in modules


def test_a_tz_that_gives_its_own_clock_changes_is_followed():
    code = """
from datetime import datetime
from memcurator.daemon.cron import next_slot
for after in ("2027-01-10", "2027-03-27", "2027-07-10", "2027-10-30"):
    print(f"{next_slot('0 4 * * *', None, datetime.fromisoformat(after + 'T12:00Z')):%H}")
"""
    env = os.environ | {"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["03", "02", "02", "03"]


@pytest.mark.parametrize("module", ["typer", "memcurator.daemon.cli.status"])
@pytest.mark.parametrize("error", ["KeyboardInterrupt", "ImportError from KeyboardInterrupt()"])
def test_ctrl_c_while_the_command_loads_prints_no_traceback(module, error):
    script = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]["memcurator"]
    code = f"""
import pkgutil, sys
def interrupt(event, arguments):
    if event == "exec" and getattr(arguments[0], "co_name", "") == "<module>" and {module!r} in sys.modules:
        raise {error}
sys.addaudithook(interrupt)
pkgutil.resolve_name({script!r})()
"""
    done = subprocess.run([sys.executable, "-c", code, "status"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (130, "")


def test_an_unknown_role_is_named_once_in_a_run(project):
    for _ in range(2):
        roles = ("system", "Developer", "usr", "usr")
        project.talk("Hello.", *({"role": role, "content": "Always sort imports."} for role in roles))
    (warning,) = project.curate()["warnings"]
    assert "role 'usr'" in warning and "c1.jsonl" in warning


def test_lines_that_end_in_a_carriage_return_alone_are_read(project):
    lines = [json.dumps({"role": "user", "content": rule}) for rule in ("Always sort imports.", "Never use tabs.")]
    path = project.transcripts / "old.jsonl"
    path.write_bytes(f"{lines[0]}\r{{broken\r{lines[1]}\r".encode())
    result = memcurator("conversations", "read", path)
    assert "Always sort imports." in result.out and "Never use tabs." in result.out
    assert "from line 2" in result.err
