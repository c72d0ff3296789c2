"""The results of tools that `tools.json` marks as cacheable."""

from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from memcurator.storage.conversations import retention
from memcurator.storage.database.tables import CachedResult, StoredConversation, now
from support.model import call
from support.project import memcurator


@pytest.fixture
def calls_made(agent, model):
    """Runs a job that calls a cacheable tool, and gives how many calls have reached the server in all."""
    agent.give_tools(cacheSeconds={"se*": 60, "fail": 60})
    model.acts(call("send", to="desk"), "Done.")

    def run(*flags):
        agent.done("Go.", *flags)
        assert model.results == ["Sent to desk."]
        return (agent.project.folder / "sent.log").read_text().count("desk")

    return run


def kept(db):
    with db.transaction() as session:
        return session.scalar(select(func.count()).select_from(CachedResult))


def test_a_result_serves_the_same_user_alone_until_it_expires(database, calls_made, db):
    assert [calls_made("--user", user) for user in ("ann", "ann", "bob")] == [1, 1, 2]
    assert calls_made("--user", "ann", "--metadata", '{"shop": 2}') == 3
    with db.transaction() as session:
        session.execute(update(CachedResult).values(expires_at=now()))
    assert calls_made("--user", "ann") == 4
    retention.prune(db, now())
    assert kept(db) == 1


def test_a_result_is_erased_with_its_thread_its_user_and_by_retention(calls_made, agent, db):
    for user in ("ann", "bob", "cy"):
        calls_made("--user", user, "--thread", user)
    agent.project.json("conversations", "forget", "ann")
    assert kept(db) == 2
    assert memcurator("users", "erase", "bob", "--yes").code == 0
    assert kept(db) == 1
    with db.transaction() as session:
        session.execute(update(StoredConversation).values(builtin_cursor=StoredConversation.length))
    retention.erase_text(db, now() + timedelta(days=1))
    assert kept(db) == 0


def test_an_error_and_an_approved_call_are_not_kept(agent, model, db):
    agent.give_tools(cacheSeconds={"*": 60}, requireApproval=["send"])
    model.acts(call("fail"), call("send", to="desk"), "Done.")
    assert agent.answer(agent.run(), "--approve")["status"] == "done"
    assert kept(db) == 0


def test_a_long_result_can_be_read_in_another_thread(agent, model, db):
    agent.give_tools(cacheSeconds={"flood": 60})
    model.acts(call("flood"), call("grep", pattern="line 4321 ", path="/", output_mode="content"), "Done.")
    for _ in range(2):
        agent.done()
        assert "line 4321 of" in model.results[1] and kept(db) == 1
