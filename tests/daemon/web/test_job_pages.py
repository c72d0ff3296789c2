"""The pages of jobs and schedules, without a browser."""

import re
from datetime import timedelta
from html import unescape

import pytest
from sqlalchemy import update
from starlette.testclient import TestClient

from memcurator.storage.access import logins
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.hints import RetryJob
from memcurator.storage.database.tables import Job, Pause, now
from memcurator.storage.queue import hosts
from memcurator.storage.runs import agent_runs, pauses, scheduled_jobs
from memcurator.storage.runs.agent_runs import RunRequest

CALL = {"to": "bob", "copies": 1, "note": "", "urgent": False}


def signed_in(api, token=None):
    client = TestClient(api.app, "http://localhost")
    client.post("/ui/sign-in", data={"token": token or api.review.token})
    return client


def form_token(client):
    return re.search(r'name="csrf" value="(\w+)"', client.get("/ui/jobs").text)[1]


def submit(session, agent, text="Go.", *, paused=False, **more):
    job = agent_runs.submit(session, agent, RunRequest(text, **more), by="test")
    if paused:
        pauses.pause(job, [Pause(interrupt="i", tool="send", arguments=CALL)])
    return job


def gathered(client, address, pattern):
    """What matches on this page and on those that follow it."""
    found = set()
    while address:
        text = client.get(address).raise_for_status().text
        found |= set(map(int, re.findall(pattern, text)))
        following = re.search(r'href="([^"]*)">(Earlier jobs|Later ones)', text)
        address = following and unescape(following[1])
    return found


def test_every_job_and_schedule_can_be_reached_and_found(each_api):
    api, other = each_api, each_api.other_agent("chat")
    with api.db.transaction() as session:
        for n in range(1, 71):
            submit(
                session,
                other if n > 35 else api.agent,
                f"Task {'100%' if n == 7 else 'x'}",
                paused=n <= 38,
                user=f"u{n}.",
            )
        for n in range(1, 32):
            scheduled_jobs.add(session, api.agent, RunRequest(f"Report {n}"), "0 9 * * *", by="test")
    ada = signed_in(api)

    def jobs(query, client=ada):
        return gathered(client, f"/ui/jobs?{query}", r"Job (\d+) ·")

    assert jobs("") == set(range(1, 71))
    assert jobs("status=paused&q=TASK&agent=&kind=") == set(range(1, 39))
    assert jobs("status=paused&agent=chat") == {36, 37, 38}
    assert (jobs("q=%25"), jobs("q=u12.+mail"), jobs("kind=curation"), jobs("q=%00zz")) == ({7}, {12}, set(), set())
    assert gathered(ada, "/ui/schedule", r"Report (\d+)") == set(range(1, 32))
    assert gathered(ada, "/ui/schedule?q=report+31", r"Report (\d+)") == {31}
    limited = signed_in(api, api.holder("bo", "review", "chat").token)
    assert jobs("q=task", limited) == set(range(36, 71)) and "mail" not in limited.get("/ui/schedule").text
    assert {limited.get(f"/ui/{page}?agent=mail").status_code for page in ("jobs", "schedule")} == {404}


def test_a_queued_job_says_why_it_waits(api):
    def says(job):
        return re.search(r'role="status">(.*)', ada.get(f"/ui/jobs/{job}").text)[1]

    def change(*ids, **values):
        with api.db.transaction() as session:
            session.execute(update(Job).where(Job.id.in_(ids)).values(**values))

    with api.db.transaction() as session:
        for thread in "aabcde":
            submit(session, api.agent, thread=thread)
    ada = signed_in(api)
    assert says(6) == "No daemon is running."
    hosts.beat(api.db, "here", "", has_model=True)
    assert says(6) == "It is about to start."
    change(1, 3, 4, status="running", host="here")
    assert "on its thread is running" in says(2) and "share of the workers" in says(6)
    change(5, status="running", host="here")
    assert says(6) == "Every worker is busy."
    change(6, due_at=now() + timedelta(minutes=4), failure=str(CuratorError("No model.", RetryJob(6))))
    text = ada.get("/ui/jobs/6").text
    assert "Next try" in text and "Try now" in text and "Then retry this job." in text
    assert "memcurator jobs" not in text + ada.get("/ui/jobs").text


@pytest.mark.parametrize(
    ("typed", "edited"),
    [
        ({"value": ["bob", "1", "", "false"]}, None),
        ({"value": ["7", "2", "a\r\nb", "false"], "leave_out": [3]}, {"to": "7", "copies": 2, "note": "a\nb"}),
    ],
)
def test_an_edit_keeps_each_arguments_type_and_a_refused_one_keeps_what_was_typed(api, typed, edited):
    with api.db.transaction() as session:
        submit(session, api.agent, paused=True)
    ada = signed_in(api)
    form = {"csrf": form_token(ada), "pause": 1, "decision": "edit"}
    slip = form | {"value": ["my draft", "two", "", "false"]}
    refusal = ada.post("/ui/jobs/1/answer", data=slip).text
    assert "<code>copies</code> is not JSON" in refusal and "my draft</textarea>" in refusal
    assert ada.post("/ui/jobs/1/answer", data=form | typed).status_code == 200
    (pause,) = api.review.get("jobs/1").json()["run"]["pauses"]
    assert (pause["decision"], pause["edited"]) == ("edit" if edited else "approve", edited)
    assert "<pre>my draft</pre>" in ada.post("/ui/jobs/1/answer", data=slip).text


def test_signing_in_again_ends_the_last_login_and_keeps_open_forms_working(api):
    ada = signed_in(api)
    form, before = {"csrf": form_token(ada)}, f"memcurator_session={ada.cookies['memcurator_session']}"
    with api.db.transaction() as session:
        link = f"/ui/sign-in?link={logins.link(session, 'ada')}"
    assert [ada.get(link).url.path for _ in range(2)] == ["/ui/", "/ui/"]
    assert ada.post("/ui/agents/mail/curate", data=form).url.path == "/ui/jobs/1"
    assert TestClient(api.app, "http://localhost").get("/ui/", headers={"Cookie": before}).url.path == "/ui/sign-in"
