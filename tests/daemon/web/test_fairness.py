"""Many users on one agent: their turns, their limits, and their own jobs."""

import json
import threading

import pytest
from sqlalchemy import update
from starlette.testclient import TestClient

from memcurator.daemon.actions import jobs
from memcurator.storage.database.tables import ModelCall
from memcurator.storage.queue import dispatch
from support.daemon import until
from support.hand import Hand
from support.model import Events, chunk


@pytest.fixture
def hand(model, each_api):
    model.acts("Done.")
    return Hand(each_api.db)


def submit(api, user, count=1):
    return [int(api.submit.post("jobs", json={"text": "Go.", "user": user}).json()["id"]) for _ in range(count)]


def start_next(api, workers):
    """Start what the queue offers, and return the ids."""
    with api.db.transaction() as session:
        return [job.id for job in dispatch.next_in_line(session, workers) if dispatch.start(session, job, "here")]


def test_a_free_worker_goes_to_the_user_who_has_the_fewest(hand, api):
    flood = submit(api, "ann", 8)
    assert start_next(api, 4) == flood[:3]
    bobs = submit(api, "bob", 2)
    jobs.cancel(api.db, flood[0])
    assert start_next(api, 4) == bobs[:1]


def test_users_take_turns_on_a_single_worker(hand, api):
    anns, bobs = submit(api, "ann", 3), submit(api, "bob", 2)
    order = []
    for _ in range(5):
        order += start_next(api, 1)
        jobs.cancel(api.db, order[-1])
    assert order == [anns[0], bobs[0], anns[1], bobs[1], anns[2]]


def test_the_runs_of_two_agents_leave_a_worker_to_a_curation_that_waits(hand, api):
    api.other_agent("shop")
    submit(api, "ann", 3)
    for _ in range(3):
        api.admin.post(api.url("/api/agents/shop/jobs"), json={"text": "Go."})
    curation = hand.ask("mail", "schedule")
    offered = [job_id for job_id, _ in hand.line()]
    assert len(offered) == 4 and curation in offered


def test_a_user_is_held_to_their_workers_and_their_jobs(hand, api):
    api.project.json("agents", "set", "--limit", "user-workers=1", "--limit", "user-jobs=2")
    anns, bobs = submit(api, "ann", 2), submit(api, "bob")
    assert start_next(api, 4) == [anns[0], bobs[0]]
    refused = api.submit.post("jobs", json={"text": "Go.", "user": "ann"})
    assert refused.status_code == 429 and "user-jobs" in refused.json()["message"]
    assert refused.headers["Retry-After"]
    api.project.json("agents", "set", "--limit", "user-jobs=none")
    assert submit(api, "ann")


def test_a_user_who_has_spent_their_tokens_stops_nobody_else(hand, api):
    submit(api, "ann")
    hand.work()
    api.project.json("agents", "set", "--limit", "user-tokens=20000")
    with api.db.transaction() as session:
        session.execute(update(ModelCall).values(tokens=20_000))
    submit(api, "ann")
    assert "20,000 tokens a day for one user" in hand.work().failure
    submit(api, "bob")
    assert hand.work().status == "done"


def test_a_submit_token_cancels_its_own_runs_and_nothing_else(hand, api):
    (own,) = submit(api, "ann")
    others = api.holder("app", "submit").post("jobs", json={"text": "Go.", "user": "ann"}).json()["id"]
    curation = api.submit.post("curations").json()["id"]

    def cancel(job, user):
        return api.submit.post(f"jobs/{job}/cancel", params={"user": user}).status_code

    assert [cancel(own, "bob"), cancel(others, "ann"), cancel(curation, "ann")] == [404, 403, 403]
    assert cancel(own, "ann") == 200 and hand.job(own).status == "cancelled"


@pytest.fixture
def writing(hand, api, model):
    """A job whose model has written a few words. Gives its id, and the event that lets the model finish."""
    go_on = threading.Event()
    model.acts(Events([chunk("I like <b>marzipan</b> a lo"), lambda: go_on.wait(20), chunk("t.", "stop")]))
    job = api.submit.post("jobs", json={"text": "Go.", "thread": "t"}).json()["id"]
    worker = threading.Thread(target=hand.work)
    worker.start()
    until(lambda: hand.job(job).run.draft)
    yield job, go_on
    go_on.set()
    worker.join()


def test_another_host_streams_the_words_and_shows_them_on_the_page(writing, api, monkeypatch):
    job, go_on = writing
    other = api.client(api.review.token, api.new_host())
    browser = TestClient(other.app, "http://localhost")
    browser.post("/ui/sign-in", data={"token": api.review.token})
    assert "I like &lt;b&gt;marzipan&lt;/b&gt; a</div>" in browser.get(f"/ui/jobs/{job}").text
    look = jobs.with_steps

    def look_then_go_on(*given, **named):
        seen = look(*given, **named)
        go_on.set()
        return seen

    monkeypatch.setattr(jobs, "with_steps", look_then_go_on)
    events = other.get(f"jobs/{job}/events").text.split("\n\n")
    pieces = [json.loads(event.partition("data: ")[2]) for event in events if "event: text" in event]
    assert pieces == [{"text": "I like <b>marzipan</b> a", "replaces": True}, {"text": " lot.", "replaces": False}]


def test_forgetting_a_thread_erases_the_words_that_are_being_written(writing, api):
    assert "marzipan" in api.stored_text()
    api.project.json("conversations", "forget", "t")
    assert "marzipan" not in api.stored_text()
