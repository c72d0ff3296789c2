import errno
import itertools
import os
import signal
import stat
from pathlib import Path

import pytest
from hypothesis import given, settings
from sqlalchemy import select

from memcurator.storage.database.tables import Revision
from memcurator.storage.inbox import approval, commit
from support import forks
from support.curation import curate_and_approve
from support.markdown import documents
from support.project import Project, claude, memcurator, write_lines

pytestmark = pytest.mark.usefixtures("database")
RULES = "# Rules\n\n- Keep logs for 7 days.\n- Be brief.\n"


def approved(project, *turns):
    proposal = project.propose(*turns)
    return project.json("proposals", "approve", proposal["id"])["id"]


@pytest.mark.slow
@pytest.mark.once_in_ci("sqlite")
def test_approve_then_revert_gives_the_same_bytes(database, db, tmp_path_factory):
    @given(documents())
    @settings(max_examples=25)
    def check(text):
        project = Project(tmp_path_factory.mktemp("revert"))
        project.write(text)
        project.talk("Always sort imports.", "Keep 5 copies now.")
        agent, _, made = curate_and_approve(db, project)
        done = [proposal.id for proposal in made if proposal.status == "approved"]
        assert bool(done) == (project.read() != text)
        with db.transaction() as session:
            newest_first = select(Revision.proposal_id).filter_by(agent_id=agent.id).order_by(Revision.id.desc())
            history = session.scalars(newest_first).all()
        for proposal_id in history[:-1]:
            approval.revert(db, agent, proposal_id, by="test")
        assert project.files() == {"AGENTS.md": text}

    check()


def test_reverting_the_first_rule_removes_the_file_that_it_made(project):
    project.json("revert", approved(project, "Always sort imports."))
    assert project.files() == {}


def test_revert_keeps_later_changes(project):
    project.write(RULES)
    first = approved(project, "We keep logs for 30 days now.")
    approved(project, "Always sort imports.")
    project.write(project.read() + "\nBy hand.\n")
    project.json("revert", first)
    assert project.read() == RULES + "- Always sort imports.\n\nBy hand.\n"


def test_revert_names_the_later_change_in_its_way(project):
    project.write(RULES)
    first = approved(project, "We keep logs for 30 days now.")
    second = approved(project, "We keep logs for 90 days now.")
    approved(project, "Always sort imports.")
    before, result = project.read(), memcurator("revert", first)
    assert (result.code, project.read()) == (1, before)
    assert f"Run `memcurator revert {second}` first" in result.err


def test_an_outside_edit_becomes_a_revision_and_proposals_follow_it(project):
    project.write(RULES)
    proposal = project.propose("We keep logs for 30 days now.")
    project.write("Intro.\r\n\r\n* Be brief.\r\n* Keep logs for 7 days.\r\n")
    project.json("proposals", "approve", proposal["id"])
    assert project.read() == "Intro.\r\n\r\n* Be brief.\r\n* Keep logs for 30 days.\r\n"
    assert [revision["cause"] for revision in project.json("history")] == ["approval", "outside", "first"]


def test_a_branch_switch_is_never_a_rejection(project):
    project.write(RULES)
    project.propose("We keep logs for 30 days now.")
    project.write("# Another branch\n")
    assert project.inbox() == []
    assert [lesson["status"] for lesson in project.lessons()] == ["waiting"]
    project.write(RULES)
    (returned,) = project.inbox()
    assert "+- Keep logs for 30 days." in returned["diff"]
    assert project.curate()["proposals"] == []


def test_approval_writes_through_a_symlink_and_keeps_the_mode(project):
    project.write(RULES, "docs/rules.md")
    (project.folder / "docs" / "rules.md").chmod(0o640)
    (project.folder / "AGENTS.md").symlink_to("docs/rules.md")
    approved(project, "Always sort imports.")
    assert (project.folder / "AGENTS.md").is_symlink()
    assert project.read("docs/rules.md") == RULES + "- Always sort imports.\n"
    assert stat.S_IMODE((project.folder / "docs" / "rules.md").stat().st_mode) == 0o640


def test_a_change_to_a_file_that_other_projects_may_share_is_held(project, home):
    (home / "shared.md").write_text(RULES)
    (project.folder / "AGENTS.md").symlink_to(home / "shared.md")
    project.talk("Always sort imports.")
    (proposal,) = project.curate("--yes")["proposals"]
    assert (proposal["status"], project.read()) == ("held", RULES)
    project.json("proposals", "approve", proposal["id"])
    assert "sort imports" in (home / "shared.md").read_text()


def test_a_read_only_file_is_named_and_the_proposal_stays(project):
    project.write(RULES)
    (project.folder / "AGENTS.md").chmod(0o444)
    project.talk("Always sort imports.")
    result = project.try_curate("--yes")
    assert (result.code, project.read()) == (1, RULES)
    assert "AGENTS.md is read-only" in result.err
    (project.folder / "AGENTS.md").chmod(0o644)
    assert [proposal["status"] for proposal in project.curate("--yes")["proposals"]] == ["approved"]


def test_a_missing_folder_is_an_error_and_withdraws_nothing(project, tmp_path, monkeypatch):
    project.propose("Always sort imports.")
    monkeypatch.chdir(tmp_path)
    project.folder.rename(tmp_path / "away")
    assert "is missing" in memcurator("status", "--agent", "project").err
    (tmp_path / "away").rename(project.folder)
    assert len(project.json("proposals", "list", "--agent", "project")) == 1


def two_file_proposal(project, text="Always sort imports."):
    """A rule, and the import that Claude Code needs because a file above the project hides AGENTS.md."""
    (project.folder.parent / "CLAUDE.md").touch()
    write_lines(project.transcripts / "claude.jsonl", [claude(text)])
    return project.propose()["id"]


def test_a_full_disk_leaves_the_old_memory(project, monkeypatch):
    project.write(RULES)
    proposal, write = two_file_proposal(project), commit.write_file

    def filling(folder, path, text, replacing):
        if path == "CLAUDE.md":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(folder, path, text, replacing=replacing)

    monkeypatch.setattr(commit, "write_file", filling)
    assert "No space left" in memcurator("proposals", "approve", proposal).err
    assert (project.files(), len(project.inbox())) == ({"AGENTS.md": RULES}, 1)


def killed_at(step, *arguments):
    done = forks.run(forks.killed_command, step, *arguments)
    assert done.returncode in (0, -signal.SIGKILL), done.stderr
    return done.returncode != 0


@pytest.mark.slow
@pytest.mark.once_in_ci("sqlite")
def test_a_kill_at_any_step_leaves_the_old_memory_or_the_new(tmp_path, monkeypatch):
    old, new = {"AGENTS.md": RULES}, {"AGENTS.md": RULES + "- Always sort imports.\n", "CLAUDE.md": "@AGENTS.md\n"}
    outcomes = []
    for step in itertools.count():
        (tmp_path / str(step)).mkdir()
        project = Project(tmp_path / str(step))
        monkeypatch.chdir(project.folder)
        project.write(RULES)
        proposal = two_file_proposal(project)
        if not killed_at(step, "proposals", "approve", proposal):
            break
        assert project.read() in (old["AGENTS.md"], new["AGENTS.md"])
        status = project.json("proposals", "show", proposal)["status"]
        assert (status, project.files()) in [("open", old), ("approved", new)]
        assert [r["cause"] for r in project.json("history")] == ["approval"] * (status == "approved") + ["first"]
        outcomes.append(status)
    assert "open" in outcomes
    assert outcomes.count("approved") >= 6


def test_a_file_edited_after_a_crash_is_never_overwritten(project, monkeypatch):
    project.write(RULES)
    proposal = two_file_proposal(project)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Path, "replace", lambda *_: 1 / 0)
        memcurator("proposals", "approve", proposal)
    project.write(RULES + "- By hand.\n")
    assert project.json("proposals", "show", proposal)["status"] == "open"
    assert project.files() == {"AGENTS.md": RULES + "- By hand.\n"}


def test_a_crash_in_the_middle_of_approving_several_loses_none(project, monkeypatch):
    project.write(RULES)
    project.talk("Always sort imports.", "Never push tags.")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Path, "replace", lambda *_: 1 / 0)
        project.curate("--yes")
    assert [proposal["status"] for proposal in project.json("proposals", "list", "--all")] == ["approved", "approved"]
    assert project.read() == RULES + "- Always sort imports.\n- Never push tags.\n"
    project.json("revert", 1)
    assert project.read() == RULES + "- Never push tags.\n"
