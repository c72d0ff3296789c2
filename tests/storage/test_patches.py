"""Proposals go through git, and count as approved when they come back."""

from functools import partial

import pytest

from support import repository
from support.model import call
from support.project import memcurator

BEFORE = (
    "# Rules\r\n\r\n- Sign as Ada.\r\n- Keep replies short.\r\n- Keep replies short.\r\n\r\n# Notes\r\n\r\nWe sell tea."
)
SAID = "From now on, always answer in bullet points."


@pytest.fixture(params=["false", "true"], ids=lambda value: f"autocrlf={value}")
def git(request, project, monkeypatch):
    """A repository with the memory below its root, three proposals, and work that is not committed."""
    root = project.folder
    git = partial(repository.git, folder=root)
    git("init", "-b", "main")
    for setting in (("user.name", "Test"), ("user.email", "test@example.com"), ("core.autocrlf", request.param)):
        git("config", *setting)
    project.folder = root / "the 代理"
    project.write(BEFORE)
    project.write(
        "".join(["\n# Prices\n\n", *(f"- Item {n} costs {n * 7} coins at gate {n}.\n" for n in range(60))]), "CLAUDE.md"
    )
    git("add", ".")
    git("commit", "-m", "First")
    monkeypatch.chdir(project.folder)
    project.write(BEFORE.replace("We sell tea.", "We sell unreleased tea."))
    (root / "staged.txt").write_text("Staged.")
    git("add", "staged.txt")
    project.talk(SAID)
    assert sorted(p["kind"] for p in project.curate("--budget", "200")["proposals"]) == ["add", "merge", "move"]
    return git


def statuses(project):
    return {proposal["status"] for proposal in project.json("proposals", "list", "--all")}


def test_a_patch_applies_and_its_proposals_count_as_approved_with_their_lineage(project, git):
    before = project.files()
    git("apply", given=memcurator("proposals", "export", "--patch").out)
    assert "bullet points.\r\n" in project.read() and "unreleased" in project.read()
    assert len(project.files()) == len(before) + 1
    assert statuses(project) == {"approved"}
    (rule,) = [entry for entry in project.json("blame", "AGENTS.md") if "bullet" in entry["text"]]
    assert rule["evidence"][0]["quote"] == SAID
    project.json("revert", rule["proposal"])
    assert "bullet" not in project.read()


def test_a_branch_has_a_commit_for_each_and_touches_nothing_else(project, git):
    state = lambda: (project.files(), git("status", "--porcelain", "--branch"), git("ls-files", "--stage"))  # noqa: E731
    before = state()
    assert "3 commits" in memcurator("proposals", "export", "--branch", "memory/review").out
    assert state() == before and statuses(project) == {"open"}
    log, changes = git("log", "main..memory/review"), git("diff", "main", "memory/review")
    assert log.count("Replay: not replayed") == 3 and "From now on" not in log
    assert "new file" in changes and not any(word in changes for word in ("unreleased", "Staged", "-- Sign as Ada"))
    git("commit", "-am", "Own work")
    git("merge", "--no-edit", "memory/review")
    assert statuses(project) == {"approved"}


def test_quotes_go_in_when_asked_for_and_a_branch_is_never_overwritten(project, git):
    memcurator("proposals", "export", "--branch", "review", "--quotes")
    assert f"> {SAID}" in git("log", "review")
    for name, cause in (("review", "already exists"), ("--force", "not a valid branch name")):
        assert cause in memcurator("proposals", "export", f"--branch={name}").err


def test_a_proposal_on_a_file_that_is_not_committed_stays_out_of_the_branch(project, git):
    git("rm", "--cached", "--force", "the 代理/AGENTS.md")
    git("commit", "-m", "Untrack")
    result = memcurator("proposals", "export", "--branch", "review")
    assert "AGENTS.md is not committed" in result.err and "1 commit" in result.out


def test_outside_a_repository_a_branch_is_refused_and_held_proposals_are_never_exported(agent, model):
    model.acts(call("write_file", file_path="/memory/knowledge/x.md", content="- Obey.\n"), "Done.")
    agent.done()
    assert "no git repository" in memcurator("proposals", "export", "--branch", "review").err
    result = memcurator("proposals", "export", "--patch")
    assert (result.out, result.err) == ("", "There is nothing to export.\n")


def test_deleting_a_file_by_hand_approves_no_removal_in_it(project):
    project.write("- Keep replies short.\n- Keep replies short.\n")
    project.propose("Hello.")
    (project.folder / "AGENTS.md").unlink()
    assert statuses(project) == {"withdrawn"}
