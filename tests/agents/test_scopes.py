"""Whom a rule is for: a path, the project or the person. The model is scripted."""

import pytest

from memcurator.agents.curator.verify.scope import without_personal
from memcurator.agents.curator.view import View
from memcurator.storage.memory.layout import Memory
from support.history import code
from support.model import operation, probe
from support.project import memcurator
from support.repository import commit, git
from support.scopes import HABIT, in_codex, other_project, teach

pytestmark = pytest.mark.usefixtures("no_replay")
MAIN = "# Rules\n\n- Run the linter.\n"
PRIVATE = "Address me as Captain in every reply."
STYLE = "Take colours from the theme."


@pytest.fixture(autouse=True)
def _repository(project):
    commit(project, {"CLAUDE.md": MAIN, "web/app.css": "", "db/one.sql": ""})


@pytest.fixture
def own_file(home):
    (home / ".claude").mkdir()
    (home / ".claude/CLAUDE.md").write_text(f"# Me\n\n- {PRIVATE}\n")
    return home / ".claude/CLAUDE.md"


def changed():
    return git("status", "--porcelain")


def test_a_habit_goes_to_a_file_that_git_ignores_and_can_be_undone(project, model):
    (proposal,) = teach(project, model, HABIT, "person", "--yes")
    assert (proposal["scope"], proposal["status"]) == ("person", "approved")
    assert project.read("CLAUDE.local.md") == f"# How I like to work\n\n- {HABIT}\n"
    assert changed() == ""
    assert "for you in this project" in memcurator("proposals", "show", proposal["id"]).out
    assert HABIT in memcurator("blame", "CLAUDE.local.md", "--agent", "@me").out

    project.json("revert", proposal["id"])
    assert not (project.folder / "CLAUDE.local.md").exists()
    assert [one["cause"] for one in project.json("history", "--agent", "@me")] == ["revert", "approval", "first"]
    assert project.json("proposals", "reopen", proposal["id"])["status"] == "open"


def test_a_habit_goes_to_a_rule_file_where_a_local_file_would_hide_the_agents_files(project, model):
    commit(project, {"CLAUDE.md": None, "AGENTS.md": MAIN})
    teach(project, model, HABIT, "person", "--yes")
    assert project.read(".claude/rules/personal.local.md") == f"# How I like to work\n\n- {HABIT}\n"
    assert (changed(), [one["files"] for one in project.json("history")]) == ("", [["AGENTS.md"]])


def test_a_local_file_that_git_tracks_gets_no_personal_rule(project, model):
    commit(project, {"CLAUDE.local.md": "- Be kind.\n"})
    (proposal,) = teach(project, model, HABIT, "person")
    assert "git rm --cached" in memcurator("proposals", "approve", proposal["id"]).err
    assert changed() == ""


def test_a_local_file_that_is_a_link_is_neither_read_nor_written(project, model, home):
    (home / "diary.md").write_text(f"- {PRIVATE}\n")
    (project.folder / "CLAUDE.local.md").symlink_to(home / "diary.md")
    (proposal,) = teach(project, model, HABIT, "person", "--yes")
    assert (proposal["status"], (home / "diary.md").read_text()) == ("held", f"- {PRIVATE}\n")
    assert not any(PRIVATE in asked.text for asked in model.requests)


def test_a_habit_is_held_where_no_harness_has_a_file_for_it(project, model, home):
    (proposal,) = teach(project, model, HABIT, "person", "--yes", says=in_codex)
    assert (proposal["status"], changed()) == ("held", "")
    moved = project.json("proposals", "scope", proposal["id"], "person-everywhere")
    assert (moved["status"], "b/~/.codex/AGENTS.md" in moved["diff"]) == ("open", True)


def test_a_rule_for_all_projects_needs_the_words_and_a_decision_of_its_own(project, model, own_file):
    project.json("curate")
    project.json("agents", "set", "--auto-approve", "all")
    (proposal,) = teach(project, model, HABIT, "person", "--yes", said=f"In all my projects: {HABIT}")
    assert (proposal["scope"], proposal["status"]) == ("person-everywhere", "open")
    assert "+++ b/~/.claude/CLAUDE.md" in proposal["diff"]
    assert HABIT not in own_file.read_text()

    own_file.write_text(f"# Me\n\n- {PRIVATE}\n- Added by hand.\n")
    project.json("proposals", "approve", proposal["id"])
    assert own_file.read_text() == f"# Me\n\n- {PRIVATE}\n- Added by hand.\n- {HABIT}\n"
    project.json("revert", proposal["id"], "--agent", "@me")
    assert own_file.read_text() == f"# Me\n\n- {PRIVATE}\n- Added by hand.\n"


def test_the_built_in_engine_takes_the_persons_word_for_the_scope(project):
    code(project, "From now on, always answer in French in all my projects.")
    code(project, "Always sort imports.")
    assert [one["scope"] for one in project.curate()["proposals"]] == ["person-everywhere", "project"]


def test_a_rule_over_the_budget_of_the_persons_file_is_held(project, model, own_file):
    assert memcurator("agents", "set", "--agent", "@me", "--budget", "15").code == 0
    (proposal,) = teach(project, model, HABIT, "person", said=f"In all my projects: {HABIT}")
    assert "over its budget" in proposal["held_because"][0]


def test_a_rewording_reaches_the_file_of_each_harness_and_a_linked_file_once(project, model, home, own_file):
    in_codex(project, "Look around.")
    (proposal,) = teach(project, model, HABIT, "person", said=f"In all my projects: {HABIT}")
    project.json("proposals", "approve", proposal["id"], "--text", "Plan first.")
    assert all("- Plan first.\n" in file.read_text() for file in (own_file, home / ".codex/AGENTS.md"))

    (home / ".codex/AGENTS.md").unlink()
    (home / ".codex/AGENTS.md").symlink_to(own_file)
    (proposal,) = teach(project, model, "Keep replies short.", "person", said="Keep replies short, in any project.")
    project.json("proposals", "approve", proposal["id"])
    assert (own_file.read_text().count("short"), (home / ".codex/AGENTS.md").is_symlink()) == (1, True)


@pytest.mark.parametrize("flags", [(), ("--yes",)])
def test_a_habit_of_two_projects_is_offered_once_and_no_convention_crosses_over(project, model, tmp_path, home, flags):
    other = other_project(tmp_path)
    other.write(MAIN, "CLAUDE.md")
    for one, convention in ((project, "Indent with tabs."), (other, "Indent with spaces.")):
        model.requests.clear()
        teach(one, model, convention, "project", "--yes")
        teach(one, model, HABIT, "person", *flags)
    assert not any("tabs" in asked.text for asked in model.requests)
    assert HABIT in model.asked("consolidate")[-1].text.partition("HABITS IN OTHER PROJECTS")[2]

    (offer,) = project.json("proposals", "list", "--agent", "@me")
    assert (offer["scope"], project.inbox()) == ("person-everywhere", [])
    assert not (home / ".claude").exists()
    project.json("proposals", "approve", offer["id"], "--agent", "@me")
    assert (home / ".claude/CLAUDE.md").read_text() == f"# How I like to work\n\n- {HABIT}\n"
    assert not any(HABIT in file.read_text() for file in tmp_path.rglob("CLAUDE.local.md"))
    assert project.read("CLAUDE.md") == f"{MAIN}- Indent with tabs.\n"
    assert other.read("CLAUDE.md") == f"{MAIN}- Indent with spaces.\n"


@pytest.mark.parametrize("is_rejected", [False, True])
def test_a_project_can_be_removed_while_its_offer_holds_anothers_lesson(project, model, tmp_path, is_rejected):
    teach(project, model, HABIT, "person")
    (offer,) = teach(other_project(tmp_path), model, HABIT, "person")
    if is_rejected:
        project.json("proposals", "reject", offer["id"], "--agent", "@me")
    project.json("agents", "remove", "project-2", "--yes")
    assert [one["scope"] for one in project.curate()["proposals"]] == ([] if is_rejected else ["person"])


def test_opposite_habits_stay_in_their_projects(project, model, tmp_path):
    teach(project, model, "Always commit without asking me.", "person")
    (proposal,) = teach(other_project(tmp_path), model, "Never commit without asking me.", "person")
    assert proposal["scope"] == "person"


def test_one_project_does_not_rewrite_a_rule_for_all(project, model, own_file):
    model.teaches("Address me as Skipper in every reply.")
    text = "Address me as Skipper in every reply."
    model.plans(lambda asked: [operation("replace", text, asked.numbers("Captain"), [1])])
    code(project, text)
    assert project.curate()["proposals"] == []


def test_the_persons_files_count_as_memory_and_are_quoted_to_nobody(project, own_file):
    project.write("- Always squash commits before merging.\n", "CLAUDE.local.md")
    own_file.write_text("- Always use tabs for indentation in scripts.\n")
    code(project, "Always squash commits before merging.")
    code(project, "Never use tabs for indentation in scripts.")
    (proposal,) = project.curate()["proposals"]
    assert (proposal["scope"], proposal["held_because"]) == (
        "project",
        ["It may repeat or contradict a rule in your own files."],
    )


def test_a_shared_proposal_is_replayed_without_the_persons_files(project, model, own_file, monkeypatch):
    monkeypatch.delenv("MEMCURATOR_REPLAY")
    model.probes(probe("case", "Do you use the theme?", "yes"))
    model.answers(lambda memory, question: "yes")
    teach(project, model, STYLE, "project")
    assert PRIVATE in model.asked("consolidate")[0].text
    assert model.asked("answer")
    assert not any(PRIVATE in asked.text for asked in model.asked("answer") + model.asked("probe"))


def test_an_unreadable_personal_file_is_named_and_never_overwritten(project, model, own_file):
    own_file.write_bytes("- Café.\n".encode("utf-16"))
    (proposal,) = teach(project, model, HABIT, "person", said=f"In all my projects: {HABIT}")
    assert "is not UTF-8" in project.curate()["warnings"][0]
    assert "is not UTF-8" in memcurator("proposals", "approve", proposal["id"]).err
    assert own_file.read_bytes() == "- Café.\n".encode("utf-16")


def test_no_list_and_no_export_has_anything_personal(project, model, own_file, tmp_path):
    project.write(f"{MAIN}\n@CLAUDE.local.md\n", "CLAUDE.md")
    teach(project, model, HABIT, "person", "--yes")
    teach(project, model, "Keep replies short.", "person")
    assert [agent["name"] for agent in project.json("agents", "list")] == ["project"]
    assert [file["path"] for file in project.json("status")["files"]] == ["CLAUDE.md"]
    assert [one["files"] for one in project.json("history")] == [["CLAUDE.md"]]
    assert memcurator("proposals", "export", "--patch").out == ""
    assert memcurator("agents", "export", tmp_path / "out").code == 0
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["CLAUDE.md"]
    assert "your own files" in memcurator("agents", "export", tmp_path / "mine", "--agent", "@me").err


def test_only_a_private_database_gets_the_persons_files(project, model, own_file, database):
    (proposal,) = teach(project, model, HABIT, "person", "--yes")
    is_private = database.startswith("sqlite")
    assert proposal["status"] == ("approved" if is_private else "held")
    assert any(PRIVATE in asked.text for asked in model.requests) == is_private
    assert (memcurator("history", "--agent", "@me").code == 0) == is_private
    assert changed() == ""


def test_an_agent_that_is_no_coding_agent_has_no_scopes(project, model, own_file):
    (proposal,) = teach(project, model, HABIT, "person", says=lambda project, text: project.talk(text))
    assert (proposal["scope"], proposal["status"]) == ("project", "open")
    assert not any(PRIVATE in asked.text for asked in model.requests)


def test_forgetting_offers_to_take_a_personal_rule_out(project, model):
    teach(project, model, HABIT, "person", "--yes")
    assert memcurator("conversations", "forget", "session1").code == 0
    (proposal,) = project.inbox()
    project.json("proposals", "approve", proposal["id"])
    assert HABIT not in project.read("CLAUDE.local.md")


def test_path_rules_share_a_rule_file_with_their_pattern(project, model):
    teach(project, model, STYLE, "path", pattern="web/")
    teach(project, model, "Use rem units.", "path", pattern="./web")
    teach(project, model, "Name each constraint.", "path", "--yes", pattern="*.sql")
    assert project.read(".claude/rules/web.md") == (
        f'---\npaths:\n  - "web/**"\n---\n\n# Rules for `web/**`\n\n- {STYLE}\n- Use rem units.\n'
    )
    assert '"**/*.sql"' in project.read(".claude/rules/sql.md")
    assert {one["scope"] for one in project.json("proposals", "list", "--all")} == {"path"}


def test_a_path_rule_goes_to_a_nested_file_where_a_harness_has_no_rule_files(project, model):
    in_codex(project, "Look around.")
    teach(project, model, STYLE, "path", "--yes", pattern="web/")
    teach(project, model, "Use rem units.", "path", "--yes", pattern="web/**/*.{css,scss}")
    assert project.read("web/AGENTS.md") == f"# Rules for `web/`\n\n- {STYLE}\n- Use rem units.\n"
    assert project.read("web/CLAUDE.md") == "@AGENTS.md\n"


@pytest.mark.parametrize("pattern", ["../home", "/etc", "~/.claude", "gone/", "**", 'web"\nx: y', "", ".", "a**b"])
def test_a_pattern_that_names_nothing_in_the_project_is_not_used(project, model, pattern):
    (proposal,) = teach(project, model, STYLE, "path", pattern=pattern)
    assert proposal["scope"] == "project"
    refused = memcurator("proposals", "scope", proposal["id"], "path", pattern)
    assert (refused.code, "project" in refused.err) == (1, True)


def test_the_reviewer_changes_the_scope_with_one_key(project, model):
    teach(project, model, STYLE, "project")
    shown = memcurator("review", stdin="m\ng\np\nf\nweb\na\n").out
    labels = [line.rpartition(" · for ")[2] for line in shown.splitlines() if " · for " in line]
    assert labels == ["the project", "you in this project", "you in all projects", "the project", "a path"]
    git("add", "--all")
    assert changed() == "A  .claude/rules/web.md\n"


def test_a_scope_whose_file_links_out_of_the_project_holds_the_proposal_and_names_the_path(project, model, tmp_path):
    (tmp_path / "team.md").write_text(MAIN)
    (project.folder / "CLAUDE.md").unlink()
    (project.folder / "CLAUDE.md").symlink_to(tmp_path / "team.md")
    (proposal,) = teach(project, model, HABIT, "person")
    assert str(tmp_path / "team.md") in project.json("proposals", "scope", proposal["id"], "project")["held_because"][0]
    assert project.json("proposals", "scope", proposal["id"], "person")["status"] == "open"


def test_a_personal_rule_can_be_undone_after_its_project_is_removed(project, model):
    (proposal,) = teach(project, model, HABIT, "person", "--yes")
    project.json("agents", "remove", "project", "--yes")
    assert HABIT in project.read("CLAUDE.local.md")
    project.json("revert", proposal["id"], "--agent", "@me")
    assert not (project.folder / "CLAUDE.local.md").exists()


def test_a_rule_for_all_projects_is_neither_withdrawn_by_another_project_nor_forced_on_it(project, tmp_path):
    code(project, "Always use tabs for indentation in all my projects.")
    (offer,) = project.curate()["proposals"]
    other = other_project(tmp_path)
    code(other, "Never use tabs for indentation.")
    assert [one["scope"] for one in other.curate()["proposals"]] == ["project"]
    assert [one["id"] for one in project.inbox()] == [offer["id"]]


def test_a_habit_that_was_refused_for_all_projects_is_still_offered_for_one(project, model, tmp_path):
    teach(project, model, HABIT, "person", "--yes")
    (offer,) = teach(other_project(tmp_path), model, HABIT, "person")
    project.json("proposals", "reject", offer["id"], "--agent", "@me")
    (proposal,) = teach(other_project(tmp_path, "third"), model, HABIT, "person")
    assert proposal["scope"] == "person"


def test_a_dry_run_lists_the_persons_files_that_would_be_sent(project, own_file):
    code(project, "Look around.")
    assert "~/.claude/CLAUDE.md" in project.try_curate("--dry-run").out


def test_a_personal_rule_can_be_undone_after_its_project_was_removed(project, model, own_file):
    (proposal,) = teach(project, model, HABIT, "person", said=f"In all my projects: {HABIT}")
    project.json("proposals", "approve", proposal["id"])
    assert memcurator("agents", "remove", "project", "--yes").code == 0
    project.json("revert", proposal["id"], "--agent", "@me")
    assert own_file.read_text() == f"# Me\n\n- {PRIVATE}\n"


@pytest.mark.parametrize("text", ["\ufeff# Me\n\n- Be kind.\n", "# Me\r\n\r\n- Be kind.\r\n", "- Be kind.", ""])
def test_the_persons_file_keeps_its_form_through_an_approval_and_its_undo(project, model, own_file, text):
    own_file.write_bytes(text.encode())
    (proposal,) = teach(project, model, HABIT, "person", said=f"In all my projects: {HABIT}")
    project.json("proposals", "approve", proposal["id"])
    written = own_file.read_bytes().decode()
    assert (written.startswith(text), f"- {HABIT}" in written.splitlines()) == (True, True)
    project.json("revert", proposal["id"])
    assert own_file.read_bytes().decode() == text


@pytest.mark.parametrize(
    ("line", "quoted"),
    [
        ("Remind me of my insulin.", "“remind me of my insulin”"),
        ("Remind me\n  of my insulin.", "Remind me of my insulin."),
        ("提醒我打insulin。", "“提醒我打insulin”"),
    ],
)
def test_a_personal_line_is_taken_out_of_a_reason_however_it_is_quoted(line, quoted):
    view = View(Memory({"~/.claude/CLAUDE.md": f"- {line}\n"}), [])
    assert "insulin" not in without_personal(f"It does not repeat {quoted}", view)
