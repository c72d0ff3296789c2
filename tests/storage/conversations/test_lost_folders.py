"""Conversations that were held in a folder that no longer exists."""

import re
import shlex

import pytest

from support.project import claude, write_lines
from support.repository import commit, git

RULE = "Always sort imports."


@pytest.fixture
def repository(project):
    commit(project)


@pytest.fixture
def held_in(home):
    def write(cwd, text, *calls, name="a"):
        records = [claude(text)]
        for tool, arguments, output in calls:
            records.append(claude([{"type": "tool_use", "id": "t", "name": tool, "input": arguments}], "assistant"))
            records.append(claude([{"type": "tool_result", "tool_use_id": "t", "content": output}]))
        path = home / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(cwd)) / f"{name}.jsonl"
        write_lines(path, [record | {"cwd": str(cwd), "sessionId": name} for record in records])

    return write


def quotes(result):
    return sorted(evidence["quote"] for proposal in result["proposals"] for evidence in proposal["evidence"])


def test_a_commit_shows_that_a_removed_worktree_was_ours(project, repository, held_in, tmp_path):
    git("worktree", "add", tree := tmp_path / "far" / "tree")
    output = git("commit", "--allow-empty", "-m", "Add the parser", folder=tree)
    git("worktree", "remove", tree)
    git("branch", "-D", "tree")
    held_in(tree, RULE, ("Bash", {"command": "git commit -m x"}, output))
    held_in(tree, "Never push tags.", name="b")
    held_in(tree, "Always sign commits.", ("Read", {"file_path": f"{tree}/another-project.c"}, "int x;"), name="c")
    result = project.json("curate")
    assert quotes(result) == [RULE, "Never push tags."] and "Did not read 1 conversation" in result["warnings"][0]


def test_a_worktree_that_a_curation_saw_counts_after_its_removal(project, repository, held_in, tmp_path):
    git("worktree", "add", tree := tmp_path / "far" / "tree")
    project.json("curate")
    held_in(tree / "api", RULE)
    git("worktree", "remove", tree)
    assert quotes(project.json("curate")) == [RULE]


def test_a_folder_that_only_seems_ours_is_named_once_with_the_command_that_reads_it(project, held_in, tmp_path):
    project.write("x = 1\n", "src/app.py")
    held_in(old := tmp_path / "far" / "old name", RULE, ("Read", {"file_path": f"{old}/src/app.py"}, "x = 1"))
    first = project.json("curate")
    (warning,) = first["warnings"]
    assert first["proposals"] == [] and str(old) in warning and project.json("curate")["warnings"] == []
    assert quotes(project.json(*shlex.split(warning.split("`")[1])[1:])) == [RULE]


def test_another_projects_lost_folder_teaches_nothing_and_is_not_mentioned(project, repository, held_in, tmp_path):
    ours = git("log", "--format=[main %h] %s")
    quoted = ("Bash", {"command": "cat notes"}, ours)
    held_in(tmp_path / "far" / "other", RULE, ("Bash", {"command": "git commit"}, "[main 1234abc] Begin"))
    held_in(tmp_path / "far" / "other", RULE, quoted, name="b")
    result = project.json("curate")
    assert (result["proposals"], result["warnings"]) == ([], [])
