"""A long history is read knowingly: its cost is said first, and a dry run shows it."""

import re

import pytest

from support.project import memcurator

KEY = "ghp_" + "a1B2" * 9


def test_a_long_history_is_announced_and_read_newest_first_over_several_runs(project, model, monkeypatch):
    monkeypatch.setenv("MEMCURATOR_TOKEN_LIMIT", "14000")
    monkeypatch.setenv("MEMCURATOR_MODEL_CONCURRENCY", "1")
    for number in range(12):
        project.talk(f"Day {number}. " + "We went over the report. " * 130)
    said = project.try_curate().err

    def days():
        """Within one request, the oldest conversation is shown first."""
        return [int(day) for asked in model.asked("notice") for day in re.findall(r"Day (\d+)", asked.text)[::-1]]

    first, total = (
        re.search(r"takes about (\d+) of", said)[1],
        re.search(r"12 conversations sends about ([\d,]+)", said)[1],
    )
    assert abs(int(first) - len(days())) <= 1 and days()[:2] == [11, 10]
    project.curate()
    assert days() == list(reversed(range(12)))
    sent = sum(len(asked.system + asked.text) for asked in model.asked("notice")) / 4
    assert 0.9 < int(total.replace(",", "")) / sent < 1.1


def test_a_dry_run_shows_what_is_then_sent_and_sends_and_stores_nothing(project, model):
    project.write("- Be brief.\n")
    project.talk(f"Always deploy with {KEY}.")
    shown = project.try_curate("--dry-run").out
    assert "Always deploy with [REDACTED]" in shown and "AGENTS.md" in shown and model.url in shown
    (conversation,) = project.curate("--dry-run")["conversations"]
    assert (model.requests, project.json("agents", "list")) == ([], [])
    project.curate()
    assert [asked.text for asked in model.asked("notice")] == [
        "CONVERSATION 1\n" + text for text in conversation["requests"]
    ]
    project.talk("Something private.")
    assert [one["id"] for one in project.curate("--dry-run")["conversations"]] == ["c2"]
    assert [stored["id"] for stored in project.json("conversations", "list")] == ["c1"]


def test_a_dry_run_includes_what_only_the_built_in_engine_has_read(project):
    project.talk("Hello.")
    project.curate()
    assert "[human] Hello." in memcurator("curate", "--dry-run").out


def test_remembering_one_thing_leaves_the_history_to_the_next_curation(project, model):
    project.talk("An old conversation.")
    project.talk("Another old one.")
    with pytest.MonkeyPatch.context() as offline:
        offline.delenv("MEMCURATOR_MODEL")
        project.curate()
    project.json("remember", "Sign commits.")
    assert not any("old" in asked.text for asked in model.requests)
    assert project.json("curate")["read"]["conversations"] == 2
