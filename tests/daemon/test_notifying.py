"""People hear of what waits, once."""

import json
import socket
from datetime import timedelta
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller

from memcurator.daemon.service.notifier import Notifier
from memcurator.daemon.settings import Settings
from memcurator.storage.agents import add_agent, change_agent
from memcurator.storage.database.tables import now
from support.daemon import until
from support.model import call, error
from support.project import memcurator
from support.receiver import Receiver

RULE = "From now on, always answer in bullet points, @channel."


@pytest.fixture
def hook(monkeypatch):
    with Receiver() as receiver:
        receiver.apprise = receiver.url.replace("http", "json") + "/hook"
        monkeypatch.setenv("MEMCURATOR_NOTIFY", receiver.apprise)
        yield receiver


@pytest.fixture
def mailbox():
    class Box(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (server := Controller(box := Box(), hostname="127.0.0.1", port=port, ready_timeout=60)).start()
    box.apprise = f"mailto://127.0.0.1:{port}?from=curator@example.com&to=team@example.com"
    yield box
    server.stop()


@pytest.fixture
def tell(hook, db):
    """The messages that go out at a moment from now."""

    def tell(**later):
        before = len(hook.bodies)
        Notifier(Settings.load()).tell(db, "http://inbox", now() + timedelta(**later))
        return ["{title}\n{message}".format(**json.loads(body)) for body in hook.bodies[before:]]

    assert tell() == []
    return tell


@pytest.mark.slow
def test_a_night_of_two_agents_is_one_digest_for_each_recipient(database, project, db, hook, mailbox, serve):
    project.talk(RULE)
    for name in ("mail", "chat"):
        (folder := project.folder.with_name(name)).mkdir()
        agent = add_agent(db, folder, name)
        change_agent(db, agent, sources=[str(project.transcripts)], scheduled_until=now() - timedelta(days=1))
    settings = {"MEMCURATOR_NOTIFY": f"{hook.apprise} {mailbox.apprise}", "MEMCURATOR_HEARTBEAT_SECONDS": "2"}
    daemons = [serve(**settings) for _ in range(1 if database.startswith("sqlite") else 2)]
    until(lambda: sum(len(daemon.events("notified")) for daemon in daemons) == 2)
    Notifier(Settings.load(notify=settings["MEMCURATOR_NOTIFY"])).tell(db, "http://inbox", now() + timedelta(hours=2))
    (mail,), (posted,) = mailbox, hook.bodies
    assert mail["Subject"] == json.loads(posted)["title"] == "memcurator: 2 new proposals"
    for text in (mail.get_body().get_content(), json.loads(posted)["message"]):
        assert "AGENTS.md" in text and "/ui/" in text and "bullet" not in text and "@" not in text


def test_a_failed_delivery_is_tried_again_later(database, project, tell, hook):
    project.propose(RULE)
    hook.status = 500
    assert tell() == []
    hook.status = 200
    assert tell() == []
    assert tell(minutes=2) == ["memcurator: 1 new proposal\nproject: Add a rule to AGENTS.md\nReview: http://inbox/ui/"]
    assert tell(minutes=10) == []


def test_a_reminder_comes_once_a_week_while_proposals_wait(project, tell):
    proposal = project.propose(RULE)
    assert [len(tell(days=days)) for days in (0, 6)] == [1, 0]
    assert "1 proposal from over a week ago" in tell(days=8)[0]
    assert [len(tell(days=days)) for days in (9, 16)] == [0, 1]
    project.json("proposals", "reject", proposal["id"])
    assert tell(days=30) == []


def test_a_failed_night_and_each_pause_are_told_without_their_words(agent, model, tell, hand):
    model.acts(call("ask_user", question="Is the merger on?"))
    job = agent.project.json("jobs", "submit", "helper", "Always mind the merger.")
    hand.work()
    assert tell() == ["memcurator: 1 paused job\nhelper: run 1 waits for an answer. http://inbox/ui/jobs/1"]
    assert tell() == []
    agent.project.json("jobs", "answer", job["id"], "--reply", "Yes.")
    hand.work()
    assert len(tell()) == 1
    model.before = lambda asked: error(401, "No merger for you.")
    hand.ask("helper", "schedule")
    hand.work()
    assert tell() == ["memcurator: 1 failed job\nhelper: curation 2 failed. http://inbox/ui/jobs/2"]


def test_a_file_name_mentions_nobody(agent, model, tell):
    model.acts(call("write_file", file_path="/memory/knowledge/<!channel> @here.md", content="- Hi.\n"), "Done.")
    agent.done()
    (message,) = tell()
    assert "(held)" in message and not set("<@!") & set(message)


def test_the_doctor_sends_a_test_and_names_a_wrong_url_without_showing_it(project, hook, monkeypatch):
    assert (memcurator("doctor", "--notify").code, len(hook.bodies)) == (0, 1)
    monkeypatch.setenv("MEMCURATOR_NOTIFY", f"{hook.apprise} nothing://hunter2")
    said = memcurator("doctor", "--notify").out
    assert "URL number 2" in said and "hunter2" not in said
