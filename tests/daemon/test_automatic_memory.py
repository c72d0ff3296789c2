import re

import pytest
from sqlalchemy import select

from memcurator.storage.base.text import tokens
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Base
from support.project import memcurator

MAIN = "# Rules\n\n- Always squash commits.\n- Run the linter before every commit.\n"
INDEX = """# Memory

- [Database](feedback_database.md) — use a real one
- The user prefers short answers, so keep them brief.
- Never squash commits.
- Run the linter before every commit.
"""
RULE = "Integration tests must use a real database."


@pytest.fixture
def notes(project, home):
    project.write(MAIN, "CLAUDE.md")
    folder = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project.folder)) / "memory"
    folder.mkdir(parents=True)
    (folder / "MEMORY.md").write_text(INDEX)
    (folder / "feedback_database.md").write_text(f"---\ntype: feedback\n---\n\n{RULE}\n\n**Why:** mocks must lie.\n")
    (folder / "user_health.md").write_text("---\ntype: user\n---\n\nAlways leaves early on Fridays.\n")
    return folder


def test_status_shows_all_that_each_harness_loads(project, notes, home):
    own = {
        "CLAUDE.md": "- Be brief.\n",
        "rules/a.md": "- Be kind to all.\n",
        "rules/b.md": "---\npaths: a/**\n---\n- x\n",
    }
    (home / ".claude/rules").mkdir()
    for path, text in own.items():
        (home / ".claude" / path).write_text(text)
    project.write("- Use port 4000.\n", "CLAUDE.local.md")
    project.write("- Use tabs.\n", ".cursorrules")
    project.curate()
    personal = sum(map(tokens, [own["CLAUDE.md"], own["rules/a.md"], "- Use port 4000.\n"]))
    assert project.json("status")["harnesses"] == [
        {"harness": "claude-code", "project": tokens(MAIN), "personal": personal, "automatic": tokens(INDEX)},
        {"harness": "cursor", "project": tokens("- Use tabs.\n"), "personal": 0, "automatic": 0},
    ]
    shown = memcurator("status").out
    assert "may contradict CLAUDE.md:3: Never squash" in shown and "repeats CLAUDE.md:4" in shown


def test_automatic_memory_counts_towards_the_budget_as_far_as_it_is_loaded(project, notes):
    (notes / "MEMORY.md").write_text("- A note.\n" * 2000)
    loaded = tokens(MAIN) + tokens("- A note.\n" * 200)
    assert memcurator("check", "--budget", loaded).code == 0
    assert "automatic memory" in memcurator("check", "--budget", loaded - 1).out


def test_only_a_rule_that_the_person_offers_reaches_the_database(database, project, notes):
    def stored():
        with Database(database) as db, db.transaction() as session:
            return str([session.execute(select(table)).all() for table in Base.metadata.tables.values()])

    assert "has 2 rules that the project lacks" in project.try_curate("--yes").out
    memcurator("status")
    assert "real database" not in stored()
    result = memcurator("share", stdin="n\ny\n")
    assert result.code == 0 and "Fridays" not in result.out and "short answers" not in result.out
    (proposal,) = project.inbox()
    assert f"+- {RULE}" in proposal["diff"] and project.read("CLAUDE.md") == MAIN
    assert not re.search("Never squash|Fridays|short answers|mocks", stored())
    assert "have no new rule for the project" in memcurator("share").out


def test_gemini_clis_notes_are_read_and_a_damaged_file_is_named(project, notes, home):
    state = home / ".gemini/tmp/project"
    (state / "memory").mkdir(parents=True)
    (state / ".project_root").write_text(str(project.folder))
    (state / "memory/MEMORY.md").write_bytes("\ufeff- Always pin versions.\r\n".encode())
    (notes / "MEMORY.md").write_bytes(INDEX.encode("utf-16"))
    result = memcurator("share", stdin="n\nn\n")
    assert "Always pin versions." in result.out and "MEMORY.md is not UTF-8" in result.err
