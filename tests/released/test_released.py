"""What a release stored still opens, and what it offered is still there."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from released.record import surface
from support.project import memcurator

pytestmark = pytest.mark.parametrize(
    "release", sorted(Path(__file__).parent.glob("*.*.*/")), ids=lambda path: path.name
)


def holds(now, then):
    """Fields may have been added."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    return len(now) == len(then) and all(map(holds, now, then)) if isinstance(then, list) else now == then


def test_no_command_flag_setting_route_field_or_public_name_is_lost(release, db):
    assert set((release / "surface.txt").read_text().splitlines()) - set(surface(db)) == set()


def test_the_state_opens_whole_and_its_work_goes_on(release, project, model, serve, tmp_path):
    for path in (path for path in release.rglob("*") if path.is_file()):
        (copy := tmp_path / str(path.relative_to(release)).removesuffix(".txt")).parent.mkdir(
            parents=True, exist_ok=True
        )
        copy.write_text(path.read_text().replace("{root}", str(tmp_path)))
    with closing(sqlite3.connect(tmp_path / "state" / "memcurator.db")) as connection:
        connection.executescript((tmp_path / "state" / "memcurator.sql").read_text())
    expected = json.loads((tmp_path / "expected.json").read_text())
    for words, then in expected["shown"].items():
        assert holds(project.json(*words.split()), then), words
    project.json("proposals", "approve", 3, "--agent", "mail")
    project.json("revert", 1, "--agent", "mail")
    model.acts("Booked.")
    assert memcurator("jobs", "answer", 1, "--reply", "At noon.", "--wait").out == "Booked.\n"
    assert model.requests[0].said("user") == ["Book."] and model.results[-1] == "At noon."
    assert [entry["text"] for entry in project.json("jobs", "schedules")] == ["Report."]
    inbox = serve().http.get("/api/agents/team/proposals", headers={"Authorization": f"Bearer {expected['token']}"})
    assert [proposal["kind"] for proposal in inbox.json()["items"]] == ["write"]
