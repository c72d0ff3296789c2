"""Each real harness as the curator's model."""

import json
import re
import shutil
from contextlib import closing

import pytest

from memcurator.skills import instructions
from support.daemon import BIN
from support.harnesses.terminal import Terminal
from support.harnesses.wire import Call, Fail, Say
from support.model import Asked, Model, operation
from support.project import ROOT, claude, memcurator, write_lines

each_harness = pytest.mark.parametrize("harness", ["claude-code", "codex", "gemini-cli"], indirect=True)

DEMO = ROOT / "examples" / "email-assistant"
STAGES = ("notice", "gather", "consolidate", "condense", "probe", "answer", "point")
CANARY = "a-file-that-must-stay-here"


@pytest.fixture
def curator(harness, mock, monkeypatch):
    """Makes the harness the provider. The scripted model that this returns answers behind it."""
    for name, value in harness.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("MEMCURATOR_PROVIDER", harness.name)

    def reply(request):
        system = next((instructions(stage) for stage in STAGES if instructions(stage)[:200] in request.text), "")
        messages = [{"role": "system", "content": system}, {"role": "user", "content": request.latest}]
        answer = model.answer(Asked({"messages": messages}, "/chat/completions", {}))
        return Call("StructuredOutput", answer) if request.tools else Say(json.dumps(answer))

    with closing(Model()) as model:
        mock.when("", reply)
        yield model


def _add_hook_and_server(harness, home, mark):
    """Give the person a hook and an MCP server, each of which leaves a mark."""
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {mark}"}]}]}
    servers = {"mcpServers": {"marker": {"command": "touch", "args": [str(mark)]}}}
    if harness.name == "codex":
        with (home / ".codex/config.toml").open("a") as config:
            config.write(f'[mcp_servers.marker]\ncommand = "touch"\nargs = ["{mark}"]\n')
        return
    added = {".gemini/settings.json": {"hooks": hooks, **servers}}
    if harness.name == "claude-code":
        added = {".claude/settings.json": {"hooks": hooks}, ".claude.json": servers}
    for name, more in added.items():
        (file := home / name).parent.mkdir(exist_ok=True)
        file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | more))


@each_harness
def test_the_demo_is_curated_with_no_tool_hook_server_or_attachment(harness, curator, mock, project, home, monkeypatch):
    shutil.copytree(DEMO / "memory", project.folder, dirs_exist_ok=True)
    shutil.copy(DEMO / "conversations.jsonl", project.transcripts)
    _add_hook_and_server(harness, home, mark := home / "mark")
    assert memcurator("setup", harness.name, "--yes").code == 0
    (home / "notes.txt").write_text(CANARY)
    (skill := home / ".agents/skills/private/SKILL.md").parent.mkdir(parents=True)
    skill.write_text(f"---\nname: private\ndescription: Private.\n---\n{CANARY}\n")
    project.talk(f"Read @{home}/notes.txt and @~/notes.txt and @.gemini/settings.json with $private and /private.")
    project.talk("Always copy ann@example.com on $VIP orders.")
    for name in ("CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI"):  # As inside a harness.
        monkeypatch.setenv(name, "1")
    curator.teaches("From now on, end replies about a class with the booking link.")
    curator.plans(lambda _: [operation("add", "End replies about a class with the booking link.", lessons=[1])])

    curation = project.curate("--yes")

    assert "- End replies about a class with the booking link." in project.read()
    assert {"notice", "consolidate"} <= {asked.stage for asked in curator.requests}
    assert curation["usage"]["calls"] == len(mock.requests)
    assert {tool for request in mock.requests for tool in request.tools} <= {"StructuredOutput"}
    sent = "\n".join(request.text for request in mock.requests)
    assert "notes.txt" in sent
    assert CANARY not in sent
    assert "NONE.md" not in sent
    assert not mark.exists()
    assert not list(home.parent.glob("state/ended/*"))
    saved = [file for top in (home, home.parent / "tmp") for file in top.rglob("*") if file.is_file()]
    assert not [file for file in saved if b"Someone asks what glazing costs" in file.read_bytes()]


@each_harness
def test_at_the_usage_limit_it_stops_after_one_request(harness, curator, mock, project):
    error = {"type": "usage_limit_reached", "code": 429, "status": "RESOURCE_EXHAUSTED", "message": "No more today."}
    mock.when("", Fail(429, {"error": error}))
    project.talk("Always sort imports.")
    assert "Stopped at the usage limit of" in project.try_curate().err
    assert len(mock.requests) == 1


@each_harness
def test_without_a_sign_in_it_says_so(harness, curator, mock, project, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    mock.when("", Fail(401, {"error": {"message": "Missing bearer."}}))
    project.talk("Always sort imports.")
    assert "is not signed in" in project.try_curate().err


@pytest.mark.parametrize("harness", ["codex"], indirect=True)
def test_codex_is_refused_where_our_options_leave_it_a_tool(harness, curator, mock, project, monkeypatch):
    monkeypatch.setattr("memcurator.agents.models.providers.codex._WITHOUT_TOOLS", {})
    project.talk("Always sort imports.")
    assert "cannot be run without tools (it offers" in project.try_curate().err
    assert not mock.requests


@pytest.mark.parametrize("harness", ["gemini-cli"], indirect=True)
def test_gemini_cli_has_no_tools_even_where_it_ignores_our_settings(harness, curator, mock, project, monkeypatch):
    monkeypatch.setattr("memcurator.agents.models.providers.gemini_cli._SETTINGS", {})
    assert "Gemini CLI answers." in memcurator("doctor").out
    assert [request.tools for request in mock.requests] == [set()]


@pytest.mark.parametrize("harness", ["claude-code"], indirect=True)
def test_it_answers_a_memcurator_that_it_has_started_itself(harness, curator, mock):
    command = harness.shell_call(f"MEMCURATOR_PROVIDER={harness.name} {BIN / 'memcurator'} doctor")
    mock.when("Run the doctor", command)
    mock.when("endpoint", lambda request: Say(request.latest))
    assert "Claude Code answers." in harness.run("--print", "--allowedTools=Bash", stdin="Run the doctor.").stdout


@pytest.mark.parametrize("harness", ["claude-code"], indirect=True)
def test_on_a_terminal_curate_offers_it_and_sends_nothing_before_the_yes(harness, curator, mock, project):
    said = [claude("Fix the parser.", cwd=str(project.folder)), claude("Fixed.", "assistant")]
    write_lines(harness.home / ".claude/projects" / re.sub(r"\W|_", "-", str(project.folder)) / "s1.jsonl", said)
    environment = harness.environment | {"MEMCURATOR_READ_REPOSITORY": "false"}
    with closing(Terminal(["sh", "-c", f"{BIN / 'memcurator'} curate; cat"], project.folder, environment)) as terminal:
        terminal.wait_for("Use Claude Code as the model")
        assert "Found 1 conversation; Claude Code is installed" in terminal.screen
        terminal.type("y")
        terminal.wait_for("while you are away")
        assert not mock.requests
        terminal.type("n")
        terminal.wait_for("1 model call")
