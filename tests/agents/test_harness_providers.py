"""Harnesses as providers, played by small programs. `tests/harnesses` has the real ones."""

import os
from pathlib import Path

import psutil
import pytest

from support.daemon import until
from support.model import operation
from support.project import memcurator

each_harness = pytest.mark.parametrize("provider", ["claude-code", "codex", "gemini-cli"])


def failing(provider, status, message):
    """What the program prints when its request has failed."""
    if provider == "claude-code":
        result = {"type": "result", "subtype": "success", "is_error": True, "api_error_status": status}
        return {"code": 1, "stdout": [result | {"result": message}]}
    if provider == "codex":
        return {"code": 1, "stdout": [{"type": "turn.failed", "error": {"message": f"status {status}: {message}"}}]}
    return {"code": status % 256, "stdout": [{"type": "result", "status": "error", "error": {"message": message}}]}


@pytest.fixture
def harness(provider, install_harness, project, no_replay, monkeypatch):
    monkeypatch.setenv("MEMCURATOR_PROVIDER", provider)
    project.talk("Always sort imports.")
    return install_harness(provider)


@each_harness
def test_a_harness_curates_with_no_model_named(harness, model, project):
    model.teaches("Always sort imports.")
    model.plans(lambda _: [operation("add", "Sort imports.", lessons=[1])])
    result = project.try_curate("--yes")
    assert project.read().endswith("- Sort imports.\n")
    assert "Vendors limit what a subscription may be used for" in result.err
    assert not [word for run in harness.runs for word in run["arguments"] if "model=" in word]


@each_harness
def test_a_named_model_is_passed_on(harness, project):
    project.curate("--model", "large")
    assert {"--model=large", '--config=model="large"'} & set(harness.runs[0]["arguments"])


@each_harness
def test_it_runs_apart_from_the_project_and_from_the_harness_that_started_us(harness, project, monkeypatch):
    ours = ("CLAUDECODE", "CLAUDE_CODE_SSE_PORT", "CODEX_THREAD_ID", "GEMINI_CLI", "MEMCURATOR_FALLBACK_API_KEY")
    for name in (*ours, "CODEX_HOME"):
        monkeypatch.setenv(name, "/set")
    project.curate()
    [run] = harness.runs
    assert run["environment"].keys().isdisjoint(ours)
    assert run["environment"]["CODEX_HOME"] == "/set"
    assert [path.name for path in Path(run["folder"]).iterdir()] in ([], [".gemini"])
    assert "sort imports" not in " ".join(run["arguments"])


@pytest.mark.parametrize(("provider", "word"), [("gemini-cli", "@docs/a.md"), ("codex", "$deploy")])
def test_a_sign_that_would_attach_something_is_hidden_and_comes_back(harness, model, project, word):
    project.talk(f"Always use {word} first.")
    shown = lambda asked: next(part for part in asked.text.split() if word[1:] in part)  # noqa: E731
    said = lambda asked: f"Always use {shown(asked)} first."  # noqa: E731
    model.script["notice"] = lambda asked: {"sightings": [{"kind": "rule", "quote": said(asked), "point": said(asked)}]}
    project.curate()
    assert [lesson["statement"] for lesson in project.lessons()] == [f"Always use {word} first."]
    assert not [run for run in harness.runs if word in run["prompt"]]


@pytest.mark.parametrize("provider", ["codex"])
def test_codex_keeps_the_persons_server_and_is_handed_no_key(harness, project, home):
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_bytes(
        b'\xef\xbb\xbfmodel_provider = "work"\r\nnotify = ["beep"]\r\n[model_providers.work]\r\n'
        b'base_url = "https://example.com/v1"\r\nexperimental_bearer_token = "hunter2"\r\n'
    )
    project.curate()
    arguments = " ".join(harness.runs[0]["arguments"])
    assert 'model_providers={"work"={"base_url"="https://example.com/v1"}}' in arguments
    assert "hunter2" not in arguments
    assert "beep" not in arguments


@each_harness
def test_an_old_version_is_refused_before_anything_is_sent(harness, project):
    harness.behave(version="0.9.1")
    assert "0.9.1 is not known to run without tools" in project.try_curate().err
    assert not harness.runs


@pytest.mark.parametrize(
    ("provider", "how"),
    [
        ("claude-code", {"code": 1, "stderr": "error: unknown option '--safe-mode'"}),
        ("claude-code", {"code": 0, "stdout": [{"type": "system", "subtype": "init", "tools": ["Bash"]}]}),
        ("codex", {"code": 1, "stderr": "Error: Unknown feature flag: shell_tool"}),
        ("codex", {"code": 0, "stdout": [{"type": "item.started", "item": {"type": "command_execution"}}]}),
        ("gemini-cli", {"code": 0, "stdout": [{"type": "tool_result", "status": "success"}]}),
    ],
)
def test_a_version_that_keeps_its_tools_is_refused(harness, project, how):
    harness.behave(**how)
    assert "cannot be run without tools" in project.try_curate().err


@pytest.mark.parametrize("provider", ["codex"])
def test_a_new_tool_of_codex_is_found_before_anything_is_sent(harness, project):
    harness.behave(tools=[{"type": "function", "name": "read_file"}])
    assert "cannot be run without tools (it offers read_file)" in project.try_curate().err
    assert not harness.runs


@each_harness
@pytest.mark.parametrize(
    ("status", "expected", "runs"), [(401, "is not signed in", 1), (503, "cannot reach", 4), (400, "failed", 1)]
)
def test_a_failure_names_its_cause(harness, project, waits, status, expected, runs):
    harness.behave(**failing(harness.provider, status, "No."))
    assert expected in project.try_curate().err
    assert len(harness.runs) == runs


@pytest.mark.parametrize("provider", ["codex"])
def test_a_program_in_the_project_does_not_count_as_installed(harness, project, monkeypatch):
    harness.path.rename(project.folder / "codex")
    monkeypatch.setenv("PATH", f".{os.pathsep}{os.environ['PATH']}")
    assert "Codex is not installed: `codex` is not on PATH" in project.try_curate().err


@each_harness
def test_at_the_usage_limit_it_stops_and_the_next_run_goes_on(harness, project, monkeypatch):
    monkeypatch.setenv("MEMCURATOR_MODEL_CONTEXT", "4000")
    monkeypatch.setenv("MEMCURATOR_MODEL_CONCURRENCY", "1")
    for subject in ("oldest", "middle", "newest"):
        project.talk(*(f"Look at the {subject} report, part {n}. " + "It is long. " * 40 for n in range(8)))
    harness.behave(on="middle", **failing(harness.provider, 429, "Resets at 5pm."))
    first = project.curate()
    assert "usage limit" in first["warnings"][0]
    assert "Resets at 5pm" in first["warnings"][0]
    assert "middle" in harness.runs[-1]["prompt"]
    harness.behave()
    assert 0 < first["read"]["conversations"] == 4 - project.curate()["read"]["conversations"] < 4


@pytest.mark.slow
@pytest.mark.parametrize("provider", ["claude-code"])
def test_the_deadline_ends_all_that_the_program_started(harness, project, waits, monkeypatch):
    monkeypatch.setenv("MEMCURATOR_MODEL_TIMEOUT", "3")
    harness.behave(hangs=True)
    assert "Claude Code gave no answer in 3 s" in project.try_curate().err
    children = {run["child"] for run in harness.runs}
    assert children
    alive = lambda: {p.pid for p in psutil.process_iter(["status"]) if p.info["status"] != "zombie"}  # noqa: E731
    until(lambda: children.isdisjoint(alive()), patience=20)


@pytest.mark.parametrize("provider", ["codex"])
def test_doctor_tries_it_and_a_job_asks_for_an_api(harness, project, monkeypatch):
    monkeypatch.setenv("MEMCURATOR_MODEL", "large")
    assert "Codex answers. It curates, and runs no jobs." in memcurator("doctor").out
    project.curate()
    assert "the chat model large, through codex" in memcurator("status").out
    assert "A job needs an API provider" in memcurator("jobs", "submit", "project", "Say hello.").err
