"""What redaction and forgetting do to a conversation that is read more than once."""

import pytest
from sqlalchemy import select, update

from memcurator.storage.database.tables import StoredConversation, StoredTurn
from memcurator.storage.transcripts.turns import Conversation
from support.project import claude, write_lines

RULE = "Always sort imports."
OPENING = "Try it with hunter2042."
GIVEN_AWAY = "Its password is hunter2042."


def talk(project, harness, *said):
    if not harness:
        return project.talk(*said, name="s1")
    records = [claude(text, timestamp=f"2026-01-01T00:{at:02}:00Z") for at, text in enumerate(said)]
    return write_lines(project.transcripts / "s1.jsonl", records)


def stored_text(db):
    with db.transaction() as session:
        return " ".join(session.scalars(select(StoredTurn.text)))


def test_a_weak_password_in_a_tools_output_leaves_a_rule_whole(project):
    output = {"role": "tool", "tool_call_id": "1", "content": 'connect(password="test")'}
    proposal = project.propose("Run it.", output, "Always write a test before you fix a bug.")
    assert "+- Always write a test before you fix a bug." in proposal["diff"]


@pytest.mark.parametrize("harness", [True, False])
def test_a_secret_that_is_given_away_later_is_erased_and_nothing_is_read_twice(database, db, project, harness):
    said = [OPENING, {"role": "assistant", "content": "I used hunter2042. " * 200}, RULE][:: 2 if harness else 1]
    talk(project, harness, *said)
    proposal = project.propose()
    talk(project, harness, *said, GIVEN_AWAY)
    assert project.curate()["read"]["human_turns"] == 1
    assert [one["id"] for one in project.inbox()] == [proposal["id"]]
    assert len(project.json("conversations", "list")) == 1 and "hunter2042" not in stored_text(db)


@pytest.mark.parametrize("reader", [{}, {"reader": None, "opens_plainly": None}])
def test_a_conversation_is_not_new_when_less_of_it_is_redacted(database, db, project, monkeypatch, reader):
    monkeypatch.setenv("OLD_TOKEN", "release-branch")
    project.talk("Look at release-branch.", RULE, name="s1")
    proposal = project.propose()
    monkeypatch.delenv("OLD_TOKEN")
    with db.transaction() as session:
        session.execute(update(StoredConversation).values(user=None, **reader))
    project.talk("Look at release-branch.", RULE, "Thanks.", name="s1")
    assert project.curate()["read"]["human_turns"] == 1
    assert [one["id"] for one in project.inbox()] == [proposal["id"]]
    assert len(project.json("conversations", "list")) == 1


@pytest.mark.parametrize("harness", [True, False])
@pytest.mark.parametrize(("before", "after"), [("Thanks.", GIVEN_AWAY), (GIVEN_AWAY, "Thanks.")])
def test_a_forgotten_conversation_stays_so_when_its_redaction_changes(project, harness, before, after):
    talk(project, harness, OPENING, RULE, before)
    project.propose()
    project.json("conversations", "forget", "s1")
    talk(project, harness, OPENING, RULE, after, "Go on.")
    assert project.curate()["proposals"] == [] and project.json("conversations", "list") == []


def test_forgetting_does_not_hide_another_conversation_with_the_same_id(project):
    project.talk("Hello.", name="s1")
    project.curate()
    project.json("conversations", "forget", "s1")
    project.talk(RULE, name="s1")
    assert RULE in project.propose()["diff"]


def test_forgetting_erases_a_withdrawn_proposal_whose_lesson_was_proposed_again(project):
    project.write("- We keep logs for 7 days.\n")
    first = project.propose("We keep logs for 4711 days now.")
    project.write("- We keep logs for 9 days.\n")
    assert project.propose()["id"] != first["id"]
    project.json("conversations", "forget", "c1")
    assert "4711" not in str(project.json("proposals", "list", "--all"))


@pytest.mark.parametrize("lines", [25, 100])
def test_no_line_of_a_private_key_stays_where_a_long_output_is_cut(lines):
    body = "Ab3/path/Zq+" * 5 + "\n"
    conversation = Conversation("", "")
    conversation.add("tool", f"$ cat key\n-----BEGIN PRIVATE KEY-----\n{body * lines}-----END PRIVATE KEY-----\nDone.")
    conversation.redact(set())
    assert conversation.turns[0].text == "$ cat key\n[REDACTED]\nDone."


def test_a_teachers_turn_stays_theirs_when_a_secret_is_removed_from_it():
    conversation = Conversation("", "", user="customer")
    conversation.add("human", GIVEN_AWAY, speaker="lead")
    taught = conversation.taught_by(["lead"])
    taught.redact(set())
    assert [(turn.text, turn.teacher) for turn in taught.turns] == [("Its password is [REDACTED].", "lead")]


def test_no_part_of_a_configured_secret_stays_where_a_long_output_is_cut():
    secret = "correct horse battery staple"
    conversation = Conversation("", "")
    conversation.add("tool", f"{'x' * 179} {secret} {'.' * 900} {secret} {'y' * 179}")
    conversation.redact({secret})
    assert conversation.turns[0].text == f"{'x' * 179} [REDACTED] […] [REDACTED] {'y' * 179}"
