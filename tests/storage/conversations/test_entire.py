import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from memcurator.storage.transcripts.entire import BRANCH
from memcurator.storage.transcripts.reading import Transcript
from support.model import operation
from support.project import ROOT, claude, memcurator, write_lines
from support.repository import git


def records(session, *texts, cwd="/elsewhere"):
    return [
        claude(text, sessionId=session, cwd=cwd, timestamp=f"2026-01-01T10:{minute:02}:00Z")
        for minute, text in enumerate(texts)
    ]


class Team:
    """A repository with a main branch, and an Entire branch that is laid out as Entire does it."""

    def __init__(self, folder):
        self.folder = folder
        self.count = 0
        folder.mkdir()
        git("init", "-b", "main", folder=folder)
        (folder / "AGENTS.md").write_text("# Rules\n\n- Be brief.\n")
        git("add", ".", folder=folder)
        git("commit", "-m", "Start", folder=folder)
        git("switch", "--orphan", BRANCH, folder=folder)
        git("commit", "--allow-empty", "-m", "Initialize metadata branch", folder=folder)

    def checkpoint(self, session, *texts, by="first", touched=(), files=None):
        self.count += 1
        place = self.folder / f"{self.count:02}" / "0123456789" / "0"
        write_lines(place / "metadata.json", [{"session_id": session, "files_touched": touched}])
        write_lines(place / "full.jsonl", records(session, *texts))
        for name, text in (files or {}).items():
            (place / name).write_text(text)
        git("add", ".", folder=self.folder)
        git("commit", "-m", "Checkpoint", folder=self.folder, by=by)

    def clone(self, folder, *options):
        git("clone", "-b", "main", *options, self.folder.as_uri(), folder, folder=self.folder)
        git("remote", "set-head", "origin", "main", folder=folder)


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path / "origin")


@pytest.fixture
def curate(project, team):
    """Fetches, and curates from the branch."""
    team.clone(project.folder)

    def run(*flags):
        git("fetch", folder=project.folder)
        return project.json("curate", "--from", BRANCH, *flags)

    return run


def quotes(result):
    return sorted(evidence["quote"] for proposal in result["proposals"] for evidence in proposal["evidence"])


def authors(project):
    return {stored["id"]: stored["author"] for stored in project.json("conversations", "list")}


def test_each_conversation_is_read_once_with_its_author(project, team, curate, database):
    team.checkpoint("a", "Always sort imports.")
    team.checkpoint("b", "Always sign commits.", by="secönd one")
    team.checkpoint("a", "Always sort imports.", "Never push tags.")
    team.checkpoint("c", "hello", by="Unknown")
    result = curate()
    assert quotes(result) == ["Always sign commits.", "Always sort imports.", "Never push tags."]
    assert (result["read"]["human_turns"], result["warnings"]) == (4, [])
    assert authors(project) == {"a": "first", "b": "secönd one", "c": None}
    assert "secönd one" in memcurator("conversations", "list").out


def test_a_later_run_opens_only_new_checkpoints_and_reads_only_new_turns(team, curate, monkeypatch):
    team.checkpoint("a", "Always sort imports.")
    team.checkpoint("b", "Always sign commits.")
    curate()
    opened, read = [], Transcript.conversations
    monkeypatch.setattr(Transcript, "conversations", lambda self, **how: opened.append(self.path) or read(self, **how))
    assert (curate()["read"]["conversations"], opened) == (0, [])
    team.checkpoint("a", "Always sort imports.", "Never push tags.")
    result = curate()
    assert (quotes(result), result["read"]["human_turns"], len(opened)) == (["Never push tags."], 1, 1)


def test_an_old_copy_that_differs_takes_nothing_back(project, team, curate, home):
    own = records("a", "Always sort imports.", "Use the host db7.", "Never push tags.", cwd=str(project.folder))
    project.json("curate", "--from", write_lines(home / "own.jsonl", own))
    team.checkpoint("a", "Always sort imports.", "Use the host REDACTED.")
    assert curate()["read"]["conversations"] == 0
    assert quotes({"proposals": project.inbox()}) == ["Always sort imports.", "Never push tags."]
    assert authors(project) == {"a": "first"}


def test_a_conversation_that_was_filed_under_anothers_id_is_not_lost(team, curate):
    team.checkpoint("a", "Always sort imports.", "Never push tags.")
    team.checkpoint("a", files={"full.jsonl": json.dumps(records("b", "Always sign commits.")[0])})
    assert len(quotes(curate())) == 3


def test_the_pieces_that_early_versions_stored_are_one_conversation(project, team, curate):
    first, second, third = map(json.dumps, records("a", "Always sort imports.", "Never push tags.", "Thanks."))
    team.checkpoint("2026-01-01-a", files={"full.jsonl": f"{first}\n{second}"})
    team.checkpoint("2026-01-02-a", files={"full.jsonl": f"{second}\n{third}"})
    assert (curate()["read"]["human_turns"], authors(project)) == (3, {"a": "first"})


def test_checkpoints_without_a_person_share_one_warning(team, curate):
    team.checkpoint("a", "<task-notification>x</task-notification>")
    team.checkpoint("b", "<task-notification>x</task-notification>")
    (warning,) = curate()["warnings"]
    assert warning.startswith("Found no human turn in 2 checkpoints")


def test_a_transcript_in_chunks_is_one_conversation(team, curate):
    first, second = map(json.dumps, records("a", "Always sort imports.", "Never push tags."))
    team.checkpoint("a", files={"full.jsonl": first, "full.jsonl.001": second})
    read = curate()["read"]
    assert (read["conversations"], read["human_turns"]) == (1, 2)


def test_a_damaged_checkpoint_is_named_once_and_the_rest_is_read(team, curate):
    team.checkpoint("a", files={"full.jsonl": "no JSON\n"})
    team.checkpoint("b", "Never push tags.", files={"metadata.json": "{"})
    result = curate()
    assert quotes(result) == ["Never push tags."]
    assert f"{BRANCH}:01/0123456789/0/full.jsonl" in result["warnings"][0]
    assert curate()["warnings"] == []


def test_only_teachers_teach(team, curate):
    team.checkpoint("a", "Always sort imports.")
    team.checkpoint("b", "Never push tags.", by="second")
    assert quotes(curate("--teacher", "second")) == ["Never push tags."]
    assert quotes(curate()) == ["Always sort imports."]


def test_a_forgotten_conversation_does_not_come_back(project, team, curate):
    team.checkpoint("a", "Always sort imports.")
    curate()
    project.json("conversations", "forget", "a")
    team.checkpoint("a", "Always sort imports.", "Never push tags.")
    assert (curate()["proposals"], authors(project)) == ([], {})


def test_a_subfolder_learns_only_from_conversations_that_changed_it(project, team):
    team.checkpoint("a", "Always sort imports.", touched=["api/app.py"])
    team.checkpoint("b", "Never push tags.", touched=["api-docs/index.md"])
    team.clone(project.folder)
    (project.folder / "api").mkdir()
    assert quotes(project.json("curate", "api", "--from", BRANCH)) == ["Always sort imports."]


def test_a_shallow_fetch_names_nobody_rather_than_the_wrong_person(project, team):
    team.checkpoint("a", "Always sort imports.")
    team.checkpoint("b", "Never push tags.", by="second")
    team.clone(project.folder, "--depth=1", "--no-single-branch")
    project.json("curate", "--from", BRANCH)
    assert authors(project) == {"a": None, "b": None}


def test_a_partial_clone_is_told_what_it_lacks_and_is_read_once_it_has_it(project, team):
    team.checkpoint("a", "Always sort imports.")
    git("config", "uploadpack.allowFilter", "true", folder=team.folder)
    team.clone(project.folder, "--filter=blob:none")
    assert "lacks the transcripts of 1 checkpoint" in project.json("curate", "--from", BRANCH)["warnings"][0]
    git("fetch", "--refetch", "--no-filter", "origin", folder=project.folder)
    assert quotes(project.json("curate", "--from", BRANCH)) == ["Always sort imports."]


def test_the_branch_is_offered_once_and_read_only_as_a_source(project, team):
    team.checkpoint("a", "Always sort imports.")
    team.clone(project.folder)
    first = project.json("curate")
    assert (first["proposals"], f"--from {BRANCH}" in first["warnings"][0]) == ([], True)
    assert project.json("curate")["warnings"] == []
    assert memcurator("agents", "set", "--source", BRANCH).code == 0
    assert quotes(project.json("curate")) == ["Always sort imports."]


def test_without_the_branch_the_error_says_how_to_fetch_it(project):
    result = memcurator("curate", "--from", BRANCH)
    assert (result.code, "git fetch origin" in result.err) == (1, True)


@pytest.mark.slow
def test_the_ci_recipe_pushes_a_branch_and_remembers_what_was_decided(team, tmp_path):
    workflow = yaml.safe_load((ROOT / "docs" / "team.md").read_text().split("```yaml")[1].split("```")[0])
    script, checkout = workflow["jobs"]["curate"]["steps"][-1]["run"], tmp_path / "checkout"

    def night(reject=""):
        """Returns the subjects of the commits that wait for review."""
        shutil.rmtree(checkout, ignore_errors=True)
        team.clone(checkout, "--depth=1")
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        variables = os.environ | {"PATH": path, "REJECT": reject, "MEMCURATOR_MODEL": ""}
        done = subprocess.run(["bash", "-ec", script], cwd=checkout, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return git("log", "--format=%s", "--branches=memory-revie[w]", "^main", folder=team.folder).splitlines()

    team.checkpoint("a", "Always sort imports.")
    team.checkpoint("b", "Never push tags.")
    second, _ = night()
    git("branch", "-f", "main", "memory-review~", folder=team.folder)
    assert night() == [second]
    git("branch", "-D", "memory-review", folder=team.folder)
    assert night(reject=second.split()[-1].rstrip(")")) == []


def test_a_run_without_new_checkpoints_asks_no_model(team, curate, model, no_replay):
    model.teaches("Sort imports.")
    model.plans(lambda asked: [operation("add", "Sort imports.", lessons=[1])])
    team.checkpoint("a", "Always sort imports.")
    assert curate()["usage"]["calls"] > 0
    assert curate()["usage"]["calls"] == 0


TABS, SPACES = "Always indent with tabs.", "Always indent with spaces."


@pytest.fixture
def indenting(model, no_replay):
    """The model adds each lesson as a rule, and sees that spaces reverse tabs."""

    def gather(asked):
        found = re.findall(r"^\[([ST])(\d+)\] .*(tabs|spaces)", asked.text, re.MULTILINE)
        tabs = {letter: [int(n) for kind, n, word in found if (kind, word) == (letter, "tabs")] for letter in "ST"}
        spaces = [int(n) for kind, n, word in found if (kind, word) == ("S", "spaces")]
        return {"groups": [{"sightings": spaces, "overrules_sightings": tabs["S"], "overrules_themes": tabs["T"]}]}

    def add(asked):
        shown = re.findall(r"^\[L(\d+)\] \(.*?\) (.*)", asked.text, re.MULTILINE)
        return [operation("add", text, lessons=[int(n)]) for n, text in shown]

    model.teaches(TABS, SPACES)
    model.script["gather"] = gather
    model.plans(add)


@pytest.mark.parametrize("between", [None, (), ("--yes",)])
def test_two_people_who_disagree_make_a_question_and_no_rule(project, team, curate, indenting, between):
    team.checkpoint("one", TABS, by="first")
    if between is not None:
        curate(*between)
    before = project.read()
    team.checkpoint("two", "Look around.", SPACES, by="second")
    curate("--yes")
    (question,) = project.inbox()
    assert (question["status"], project.read()) == ("held", before)
    assert [(one["author"], one["quote"]) for one in question["evidence"]] == [("first", TABS), ("second", SPACES)]
    assert f"second said: “{SPACES}”" in memcurator("review", stdin="a\n").out
    assert project.read() == f"# Rules\n\n- Be brief.\n- {SPACES}\n"
    assert curate()["proposals"] == []


@pytest.mark.parametrize(("forgotten", "stays"), [("one", True), ("two", False)])
def test_a_question_is_erased_with_the_view_that_it_would_write(project, team, curate, indenting, forgotten, stays):
    team.checkpoint("one", TABS, by="first")
    team.checkpoint("two", "Look around.", SPACES, by="second")
    curate()
    project.json("conversations", "forget", forgotten)
    assert len(project.inbox()) == stays
    assert (SPACES in str(project.json("proposals", "list", "--all"))) == stays


def test_one_person_may_change_their_mind(project, team, curate, indenting):
    team.checkpoint("one", TABS)
    team.checkpoint("two", "Look around.", SPACES)
    curate("--yes")
    assert project.read() == f"# Rules\n\n- Be brief.\n- {SPACES}\n"


@pytest.mark.parametrize(("name", "scopes"), [("first", ["person"]), ("second", [])])
def test_a_habit_is_offered_only_to_the_person_who_has_it(project, team, curate, model, no_replay, name, scopes):
    git("config", "user.name", name, folder=project.folder)
    model.teaches("Keep replies short.")
    model.plans(lambda asked: [operation("add", "Keep replies short.", lessons=[1], scope="person")])
    team.checkpoint("one", "Keep replies short.", by="first")
    assert [proposal["scope"] for proposal in curate()["proposals"]] == scopes
