"""Release 0.1.0 itself makes some state, and this version goes on with it."""

import json
import os
import subprocess
import sys

import pytest

from support import earlier_release
from support.daemon import until
from support.earlier_release import RULES, WAITS
from support.project import ROOT, claude, memcurator, write_lines

RELEASE = "a844bef"
pytestmark = [pytest.mark.slow, pytest.mark.migrates]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The release's code from git, laid out as it installs."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", "--prefix=memcurator/", RELEASE], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy of the repository lacks the commit {RELEASE}")
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    (folder / "memcurator" / "__init__.py").touch()
    return folder


def holds(now, then):
    """Say whether all that was shown then is shown now. Fields may have been added."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    return len(now) == len(then) and all(map(holds, now, then)) if isinstance(then, list) else now == then


def test_all_that_the_release_left_opens_and_goes_on(release, database, project, home, model, serve):
    project.write("# Rules\n\n- Be brief.\n")
    for said in (*RULES, WAITS):
        project.talk(said)
    path = os.pathsep.join(map(str, [release, release / "memcurator" / "tests"]))
    command = [sys.executable, "-P", earlier_release.__file__, project.transcripts]
    used = subprocess.run(command, env={**os.environ, "PYTHONPATH": path}, capture_output=True, text=True)
    assert used.returncode == 0, used.stderr
    left = json.loads(used.stdout)
    shown = left["shown"]
    assert left["code"].startswith(str(release))
    assert [one["status"] for one in shown["proposals list --all"]] == ["approved", "open", "held", "rejected"]
    assert {job["status"] for job in shown["jobs list"]} >= {"paused", "queued"}
    assert "waiting" in [lesson["status"] for lesson in shown["lessons list"]]

    model.answers(lambda memory, _: "yes")
    for words, then in shown.items():
        now = project.json(*words.split())
        if words == "check":
            assert then["probes"] and now["probes"] == then["probes"]
        else:
            assert holds(now, then), words

    model.teaches(*RULES, {"quote": WAITS, "point": WAITS, "kind": "correction"})
    model.plans(earlier_release.plan)
    assert project.curate()["proposals"] == []
    assert [one["status"] for one in project.json("proposals", "list", "--all")] == [
        "approved",
        "open",
        "held",
        "rejected",
    ]
    project.json("proposals", "approve", 2)
    project.json("revert", 1)
    project.json("proposals", "reopen", 4)
    assert project.read() == "# Rules\n\n- Be brief.\n- Quote prices in euros.\n"

    model.acts("Finished.")
    daemon = serve()
    paused = next(job["id"] for job in shown["jobs list"] if job["status"] == "paused")
    assert memcurator("jobs", "answer", paused, "--reply", "At noon.", "--wait").out == "Finished.\n"
    until(lambda: all(job["status"] == "done" for job in project.json("jobs", "list")))
    inbox = daemon.http.get("/api/agents/project/proposals", headers={"Authorization": f"Bearer {left['token']}"})
    assert len(inbox.json()["items"]) == 2

    transcript = write_lines(home / "session.jsonl", [claude("Good night.", cwd=str(project.folder))], idle=False)
    (hook,) = json.loads((home / ".claude/settings.json").read_text())["hooks"]["SessionEnd"][0]["hooks"]
    event = {"session_id": "s1", "transcript_path": str(transcript), "cwd": str(project.folder)}
    subprocess.run(hook["command"], shell=True, input=json.dumps(event), text=True, check=True)
    until(lambda: "s1" in [one["id"] for one in project.json("conversations", "list")])
