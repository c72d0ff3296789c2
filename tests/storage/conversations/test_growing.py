"""A transcript that grows is read on from its bookmark, and gives what a whole reading gives."""

import json
from unittest import mock

import pytest

from memcurator.agents.collect.files import collect
from memcurator.agents.curator.run import CollectContext, Report, Request
from memcurator.storage import agents
from memcurator.storage.base import packed_list
from memcurator.storage.conversations import resumed, store, stored_turns
from memcurator.storage.transcripts import records
from memcurator.storage.transcripts.reading import Transcript
from support.project import SAMPLES, claude, codex, needs_samples, write_lines


class Growing:
    def __init__(self, project, db):
        self.project, self.db, self.records = project, db, []
        self.agent = agents.add_agent(db, project.folder)
        self.path = project.transcripts / "s1.jsonl"

    def say(self, *texts, parent=None):
        """Add prompts and their answers, as Claude Code writes them."""
        for text in texts:
            for kind, content in (("user", text), ("assistant", "Done.")):
                at = len(self.records)
                links = {"uuid": f"u{at}", "parentUuid": parent or f"u{at - 1}"}
                self.records.append(claude(content, kind, timestamp=1_700_000_000 + at, **links))
                parent = None
        write_lines(self.path, self.records)

    def collect(self):
        """Store the transcript, compare that with a whole reading, and return how many lines were parsed."""
        with mock.patch.object(records, "_loads", wraps=records._loads) as parsed:
            request = Request(sources=(self.path,))
            collect(CollectContext(self.db, self.agent, request, Report(""), lambda *_: None))
        (whole,) = Transcript(self.path).conversations()
        if whole.last_human():
            assert self.turns() == [turn._replace(speaker=None) for turn in whole.turns]
        return parsed.call_count

    def turns(self):
        with self.db.transaction() as session:
            return list(stored_turns.turns_of(session, store.listed(session, self.agent)[0]))


@pytest.fixture
def growing(database, db, project):
    return Growing(project, db)


@pytest.fixture
def long(growing):
    growing.say("Hello.", "The password is hunter2042.", *(f"Look at ticket {number}." for number in range(60)))
    growing.collect()
    return growing


def test_one_more_turn_costs_a_few_lines_and_is_curated(long, project):
    project.curate()
    for rule in ("Always sort imports.", "Never skip hooks."):
        long.say(rule)
        assert long.collect() < 10
        result = project.curate()
        assert result["read"]["human_turns"] == 1 and rule in result["proposals"][0]["diff"]


def test_a_secret_from_a_skipped_turn_is_removed_from_a_new_one(long):
    long.say("Try hunter2042 again.")
    assert long.collect() < 10 and long.turns()[-2].text == "Try [REDACTED] again."


def test_a_new_secret_is_removed_from_the_skipped_turns(growing):
    growing.say("Hello.", "Try hunter2042.", *(f"Look at ticket {number}." for number in range(60)))
    growing.collect()
    growing.say("That password is hunter2042.")
    growing.collect()
    assert growing.turns()[2].text == "Try [REDACTED]."


@pytest.mark.parametrize(("parent", "length"), [("u19", 22), ("u121", 124)])
def test_a_rewind_takes_turns_back_on_either_side_of_the_bookmark(long, parent, length):
    long.say("Start again.", parent=parent)
    long.collect()
    assert len(long.turns()) == length


def test_a_file_that_was_rewritten_is_read_whole(long):
    del long.records[10:14]
    long.say("Go on.")
    assert long.collect() > 100


def test_codex_is_read_on_too_and_can_roll_back(growing):
    def exchange(number):
        answer = codex("response_item", type="message", role="assistant", content=[{"text": f"Done {number}."}])
        return [codex("event_msg", type="user_message", message=f"Task {number}."), answer]

    lines = [codex("session_meta", id="r1", cwd="/repo"), *(line for at in range(60) for line in exchange(at))]
    counts = []
    for more in ([], exchange(60), [codex("event_msg", type="thread_rolled_back", num_turns=3), *exchange(61)]):
        lines += more
        write_lines(growing.path, lines)
        counts.append(growing.collect())
    assert counts[1] < 10 and len(growing.turns()) == 118


def test_a_conversation_too_long_for_a_plain_list_is_curated_alike(growing, project, monkeypatch):
    monkeypatch.setattr(packed_list, "LONG", 10)
    monkeypatch.setattr(packed_list, "_BLOCK", 3)
    monkeypatch.setattr(stored_turns, "_ROWS_AT_ONCE", 7)
    growing.say("Try hunter2042.", *["Go on."] * 20, "Always sort imports.", "The password is hunter2042.", "Oops.")
    growing.say("Thanks.", parent="u45")
    growing.collect()
    assert "Always sort imports." in project.propose()["diff"]
    assert (len(growing.turns()), growing.turns()[0].text) == (48, "Try [REDACTED].")


@needs_samples
@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["claude-code/queued-*", "claude-code/meta-*", "codex/*retracted*", "codex/*steering*"]
)
def test_real_transcripts_grow_as_a_whole_reading_gives_them(project, db, monkeypatch, name):
    monkeypatch.setattr(resumed, "_FEWEST_TURNS", 0)
    growing = Growing(project, db)
    lines = list(map(json.loads, next((SAMPLES / "transcripts").glob(f"{name}.jsonl")).read_bytes().splitlines()))
    for end in range(20, len(lines) + 15, 15):
        write_lines(growing.path, lines[:end])
        growing.collect()
    assert growing.turns()
