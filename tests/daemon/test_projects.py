import re
import shutil

import pytest
from sqlalchemy import select

from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Base, Notice, Proposal, Recipient, Trial
from support.project import claude, codex, memcurator, write_lines
from support.repository import commit, git


@pytest.fixture
def two(project, home, tmp_path):
    """`project` has a subfolder and a worktree. Conversations were also held at home and in a folder that is gone."""
    other, tree = tmp_path / "other", tmp_path / "tree"
    for folder in (other, project.folder / "api"):
        folder.mkdir()
    commit(project)
    git("worktree", "add", tree)
    held = {project.folder / "api": "Always sort imports.", tree: "Hello.", home: "Hi.", tmp_path / "gone": "Hey."}
    for cwd, text in held.items():
        slug = re.sub(r"[^A-Za-z0-9]", "-", str(cwd))
        write_lines(home / ".claude/projects" / slug / "s.jsonl", [claude(text, cwd=str(cwd), sessionId=slug)])
    rollout = [codex("session_meta", id="1", cwd=str(other))]
    rollout.append(codex("event_msg", type="user_message", message="Always sign commits."))
    write_lines(home / ".codex/sessions/rollout-1.jsonl", rollout)
    (home / ".codex/sessions/rollout-2.jsonl").write_text("not a transcript")
    write_lines(home / ".gemini/tmp/other/chats/session-1.jsonl", [])
    (home / ".gemini/tmp/other/.project_root").write_text(str(other))
    write_lines(home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(tree)) / "t.jsonl", [])
    return project.folder, other


@pytest.fixture
def curated(project, two):
    project.json("agents", "discover", "--yes")
    for folder in two:
        project.json("curate", folder)
    return two


def names(project):
    return [agent["name"] for agent in project.json("agents", "list")]


def test_discover_counts_by_project_and_registers_only_what_is_picked(project, two):
    assert project.json("agents", "discover") == [
        {"folder": str(two[0]), "agent": None, "conversations": {"claude-code": 3}},
        {"folder": str(two[1]), "agent": None, "conversations": {"codex": 1, "gemini-cli": 1}},
    ]
    assert memcurator("agents", "discover").code == 0
    assert names(project) == []
    result = memcurator("agents", "discover", stdin="7\n2\n")
    assert "numbers from 1 to 2" in result.err
    assert names(project) == ["other"]
    assert [one["agent"] for one in project.json("agents", "discover")] == [None, "other"]


def test_review_all_walks_each_inbox_until_the_person_quits(curated):
    assert "sort imports" not in memcurator("review", "--all", stdin="q\n").out
    assert memcurator("review", "--all", stdin="a\na\n").code == 0
    assert "sort imports" in (curated[0] / "AGENTS.md").read_text()
    assert "sign commits" in (curated[1] / "AGENTS.md").read_text()
    assert "Every inbox is empty" in memcurator("review", "--all").out


def test_review_all_goes_on_past_a_folder_that_is_gone(curated):
    shutil.rmtree(curated[1])
    assert "Skipped other" in memcurator("review", "--all", stdin="a\n").err
    assert (curated[0] / "AGENTS.md").exists()


def test_remove_erases_one_agent_and_leaves_its_files_and_the_others(database, project, curated):
    memcurator("review", "--all", stdin="a\na\n")
    project.json("tokens", "create", "only", "--role", "review", "--agent", "other")
    project.json("tokens", "create", "both", "--role", "review", "--agent", "other", "--agent", "project")
    memcurator("agents", "remove", "other", stdin="n\n")
    assert names(project) == ["other", "project"]
    assert project.json("agents", "remove", "other", "--yes")["revoked_tokens"] == ["only"]
    assert names(project) == ["project"]
    assert [token["agents"] for token in project.json("tokens", "list") if token["name"] == "both"] == [["project"]]
    assert "sign commits" in (curated[1] / "AGENTS.md").read_text()
    with Database(database) as db, db.transaction() as session:
        stored = str([session.execute(select(table)).all() for table in Base.metadata.tables.values()])
    assert "sort imports" in stored and "sign commits" not in stored
    project.json("revert", project.json("proposals", "list", "--all")[0]["id"])


def test_remove_forgets_which_of_the_agents_trials_were_announced(db, project, curated):
    with db.transaction() as session:
        session.add(Recipient(digest="team"))
        session.flush()
        for proposal in session.scalars(select(Proposal)).all():
            number = 8 if "sign commits" in proposal.diff else 7
            session.add(Trial(id=number, agent_id=proposal.agent_id, proposal_id=proposal.id, share=50, by="lead"))
            session.add(Notice(recipient="team", kind="trial", subject_id=number, ticket=0))
    project.json("agents", "remove", "other", "--yes")
    with db.transaction() as session:
        assert session.scalars(select(Notice.subject_id)).all() == [7]
