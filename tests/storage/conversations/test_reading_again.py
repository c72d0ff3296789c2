"""Transcripts that 0.1.0 stored are read again, and nothing is doubled, lost or brought back."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select, update

from memcurator.storage import agents
from memcurator.storage.conversations import retention, seen_files, store, stored_turns
from memcurator.storage.database.tables import Lesson, StoredConversation, now
from memcurator.storage.transcripts.turns import Conversation, Turn
from support.project import claude, memcurator, write_lines

WRAPPED = "<system_instruction>\nYou work in an app.\n</system_instruction>\n\nFix the secret plan."
TASK = '{"task_id": "a1"}'
NOTICE = "<agent-notification>\n\nNever push tags.\n\n</agent-notification>"
RULE = "Always sort imports."
ANSWER = 'The user answered: "Which?"="The private one".'
# Each record, with the turn that 0.1.0 made of it.
HISTORY = [
    (claude(WRAPPED), ("human", WRAPPED)),
    ({"type": "queue-operation", "operation": "enqueue", "sessionId": "s1", "content": TASK}, ("human", TASK)),
    (claude([{"type": "tool_use", "id": "t", "name": "Bash", "input": {}}], "assistant"), ("tool", "[calls Bash] {}")),
    (claude(RULE), ("human", RULE)),
    (claude(NOTICE), ("human", NOTICE)),
    (claude([{"type": "tool_result", "tool_use_id": "q", "content": ANSWER}]), ("tool", ANSWER)),
]


def minute(number):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=number)


class Upgraded:
    """A project whose one conversation is stored as 0.1.0 read it, and has been curated."""

    def __init__(self, project, db, history):
        self.project, self.db, self.records = project, db, [record for record, _ in history]
        self.agent = agents.add_agent(db, project.folder)
        old = Conversation("s1", "claude-code", turns=[Turn(*turn, minute(at)) for at, (_, turn) in enumerate(history)])
        path = self.write()
        with db.transaction() as session:
            store.save(session, self.agent, old, str(path), old.turns[-1].at)
            session.execute(update(StoredConversation).values(reader=None))
            seen_files.mark_seen(session, self.agent, {str(path): f"{path.stat().st_size} {path.stat().st_mtime_ns} "})
        project.json("curate")

    def write(self, *more, name="s1.jsonl"):
        records = [record | {"timestamp": minute(at).isoformat()} for at, record in enumerate([*self.records, *more])]
        return write_lines(self.project.transcripts / name, records)

    def turns(self):
        with self.db.transaction() as session:
            (stored,) = store.listed(session, self.agent)
            return stored_turns.turns_of(session, stored)

    def lesson(self, quote):
        with self.db.transaction() as session:
            return session.scalars(select(Lesson).where(Lesson.quote == quote)).one()


@pytest.fixture
def upgraded(database, db, project):
    return Upgraded(project, db, HISTORY)


def test_a_lesson_moves_with_its_turn_and_nothing_is_read_twice(upgraded, project):
    before = upgraded.lesson(RULE)
    result = project.curate()
    assert (result["proposals"], result["read"]["human_turns"]) == ([], 0)
    turns, after = upgraded.turns(), upgraded.lesson(RULE)
    assert [turn.text for turn in turns if turn.role == "human"] == ["Fix the secret plan.", RULE, "The private one"]
    assert (before.position, after.position, turns[after.position].text) == (3, 2, RULE)
    assert turns[1].call.name == "Bash"
    assert (after.state, [proposal["id"] for proposal in project.inbox()]) == ("proposed", [str(before.proposal_id)])


def test_turns_that_were_added_since_are_still_read(upgraded, project):
    upgraded.write(claude("Always sign commits."))
    (proposal,) = project.curate()["proposals"]
    assert [evidence["quote"] for evidence in proposal["evidence"]] == ["Always sign commits."]


def test_an_older_copy_changes_nothing(upgraded, project):
    upgraded.records = upgraded.records[:3]
    upgraded.write(name="a-copy.jsonl")
    project.curate()
    assert upgraded.turns()[upgraded.lesson(RULE).position].text == RULE and len(project.inbox()) == 1


def test_a_forgotten_conversation_stays_forgotten(upgraded, project):
    assert memcurator("conversations", "forget", "s1").code == 0
    upgraded.write(claude("Always sign commits."))
    assert project.curate()["proposals"] == [] and project.json("conversations", "list") == []


def test_erased_text_stays_erased(upgraded, project, db):
    assert retention.erase_text(db, now()) == 1
    upgraded.write(claude("Always sign commits."))
    project.curate()
    turns = upgraded.turns()
    assert {turn.text for turn in turns} - {"", "Never push tags."} == {RULE, "Always sign commits."}
    assert turns[upgraded.lesson(RULE).position].text == RULE and not any(turn.call for turn in turns)


def test_what_a_programs_prompt_taught_is_withdrawn(database, db, project):
    upgraded = Upgraded(project, db, [(claude(RULE, entrypoint="sdk-cli"), ("human", RULE))])
    assert len(project.inbox()) == 1
    project.curate()
    assert (project.inbox(), upgraded.lesson(RULE).state, upgraded.turns()[0].role) == ([], "dropped", "injected")


def test_another_conversation_with_the_same_id_stays_apart(upgraded, project):
    write_lines(project.transcripts / "a.jsonl", [claude("Always sign commits.", timestamp=minute(99).isoformat())])
    project.curate()
    assert len(project.json("conversations", "list")) == len(project.inbox()) == 2
