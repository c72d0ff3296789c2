"""The first question, and the separate yes for using a harness unattended."""

import pytest

from memcurator.storage.inbox.regression import write_probes
from memcurator.storage.memory.probes import Probe
from support.daemon import until
from support.project import memcurator
from support.repository import commit


@pytest.fixture
def claude(install_harness, project, monkeypatch):
    monkeypatch.setattr("memcurator.daemon.cli.curate.is_interactive", lambda: True)
    project.talk("Fix the parser.")
    return install_harness("claude-code")


def on_terminal(project, typed, *flags):
    return memcurator("curate", "--from", project.transcripts, *flags, stdin=typed, terminal=True)


def test_curate_says_what_it_found_asks_once_and_remembers_a_yes(claude, project):
    project.talk("Fix the lexer.")
    first = on_terminal(project, "y\nn\n")
    assert "Found 2 conversations; Claude Code is installed; about " in first.out
    assert "Vendors limit" in first.out
    project.talk("Fix the docs.")
    assert "Use Claude Code" not in on_terminal(project, "").out
    assert len(claude.runs) == 2


def test_the_repository_is_asked_about_in_a_later_run_and_only_with_a_memory_to_check(claude, project, monkeypatch):
    monkeypatch.delenv("MEMCURATOR_READ_REPOSITORY", raising=False)
    commit(project, {"AGENTS.md": "- Be brief.\n", "app.py": "pass\n"})
    first = on_terminal(project, "y\nn\n")
    assert first.code == 0 and "Let it read" not in first.out
    commit(project, {"AGENTS.md": None})
    assert "Let it read" not in on_terminal(project, "n\n").out
    commit(project, {"AGENTS.md": "- Be brief.\n"})
    assert "Let it read" in on_terminal(project, "n\n").out


def test_after_a_no_a_model_is_not_advertised(claude, project):
    assert "a chat model also learns" in project.try_curate("--yes").out
    project.talk("Fix the docs.")
    declined = on_terminal(project, "n\n").out
    assert "takes only plain standing instructions" in declined and "a chat model also learns" not in declined


def test_enter_means_no_and_that_is_remembered(claude, project):
    assert "Nothing is sent." in on_terminal(project, "\n").out
    project.talk("Fix the docs.")
    assert "Use Claude Code" not in on_terminal(project, "y\ny\n").out
    assert not claude.runs


def test_a_question_that_got_no_answer_sends_nothing_and_comes_again(claude, project):
    assert on_terminal(project, "y\n").code
    assert not claude.runs
    assert "Use Claude Code" in on_terminal(project, "n\n").out


def test_of_several_harnesses_the_person_picks_one(claude, install_harness, project):
    codex = install_harness("codex")
    assert "Claude Code and Codex are installed" in on_terminal(project, "y\n2\nn\n").out
    assert (len(claude.runs), len(codex.runs)) == (0, 1)


@pytest.mark.parametrize("case", ["no terminal", "--yes", "--json", "model", "provider", "no conversation"])
def test_nothing_is_asked_or_run_where_no_answer_is_due(claude, project, monkeypatch, case):
    if case == "no terminal":
        monkeypatch.setattr("memcurator.daemon.cli.curate.is_interactive", lambda: False)
    elif case == "model":
        monkeypatch.setenv("MEMCURATOR_MODEL", "scripted")
    elif case == "provider":
        monkeypatch.setenv("MEMCURATOR_PROVIDER", "openai")
    elif case == "no conversation":
        (project.transcripts / "c1.jsonl").unlink()
    assert "installed" not in on_terminal(project, "y\ny\n", *([case] if case.startswith("--") else [])).out
    assert not claude.runs


@pytest.mark.parametrize(("answer", "runs"), [("n", 1), ("y", 2)])
def test_a_script_uses_the_harness_only_after_the_second_yes(claude, project, answer, runs):
    on_terminal(project, f"y\n{answer}\n")
    project.talk("Fix the docs.")
    result = project.try_curate("--json")
    assert len(claude.runs) == runs
    assert ("is not used without a terminal" in result.err) == (answer == "n")


def test_promoting_a_lesson_in_a_script_needs_the_second_yes_too(claude, project):
    project.talk("Don't touch the footer.")
    project.curate()
    on_terminal(project, "y\nn\n")
    runs = len(claude.runs)
    result = memcurator("lessons", "promote", project.lessons()[0]["id"])
    assert (len(claude.runs), "is not used without a terminal" in result.err) == (runs, True)


def test_check_in_a_script_misses_the_harness_only_if_there_are_probes(claude, project, tmp_path):
    on_terminal(project, "y\nn\n")
    assert memcurator("check").err == ""
    write_probes(tmp_path / "probes.json", [Probe("moment", "Sort the imports?", "yes", "Sort imports.")])
    assert "is not used without a terminal" in memcurator("check", "--probes", tmp_path / "probes.json").err
    assert len(claude.runs) == 1


def test_an_unusable_answer_of_a_harness_names_the_flag_for_its_model(claude, project, model):
    model.answer = lambda _: "No JSON."
    assert "choose a stronger one with --model NAME." in project.try_curate("--provider", "claude-code").err


def test_the_yes_for_one_harness_does_not_pass_to_another(claude, project):
    project.curate()
    assert "Also give --provider" in memcurator("agents", "set", "--unattended").err
    chosen = memcurator("agents", "set", "--provider", "claude-code", "--unattended")
    assert "Vendors limit" in chosen.err
    assert "The daemon may use claude-code." in memcurator("status").out
    assert project.json("agents", "set", "--provider", "codex")["unattended"] is None
    assert "The daemon uses the built-in engine." in memcurator("status").out


def test_the_yes_can_be_taken_back(claude, project):
    project.curate()
    project.json("agents", "set", "--provider", "claude-code", "--unattended")
    project.json("agents", "set", "--no-unattended")
    assert "The daemon uses the built-in engine." in memcurator("status").out


def test_the_unit_gets_the_path_that_finds_a_harness(claude, home):
    memcurator("setup", "systemd", "--yes")
    assert f'Environment="PATH={claude.path.parent}' in (home / ".config/systemd/user/memcurator.service").read_text()


@pytest.mark.slow
def test_the_daemon_uses_a_harness_only_after_a_yes_and_never_for_a_job(claude, project, serve):
    project.curate()
    daemon = serve(MEMCURATOR_PROVIDER="claude-code", MEMCURATOR_MODEL="large")

    def curate():
        job = daemon.http.post("/api/agents/project/curations").json()["id"]
        return until(lambda: daemon.http.get(f"/api/agents/project/jobs/{job}").json()["result"])

    assert "only after `memcurator agents set --unattended`" in curate()["warnings"][0]
    assert not claude.runs
    assert "A job needs an API provider" in memcurator("jobs", "submit", "project", "Say hello.").err
    project.json("agents", "set", "--provider", "claude-code")
    project.json("remember", "Staging resets on Mondays.")
    attended = len(claude.runs)
    assert attended
    project.json("agents", "set", "--unattended")
    assert curate()["engine"] == "chat"
    assert len(claude.runs) > attended
