from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from memcurator.agents.models.errors import LimitReached
from memcurator.agents.models.meter import Meter
from memcurator.daemon.service.heartbeat import Heartbeat
from memcurator.daemon.settings import Settings
from memcurator.storage.agents import add_agent, agent_named
from memcurator.storage.database.tables import Host, Job, now
from memcurator.storage.queue import dispatch, hosts
from support.hand import Hand
from support.model import error, operation
from support.project import memcurator

RULE = "From now on, always answer in bullet points."


@pytest.fixture
def mail(database, db, project):
    project.write("# Rules\n\n- Sign as Ada.\n")
    project.json("agents", "add", "mail", project.folder)
    project.json("agents", "set", "--source", project.transcripts)
    project.talk(RULE)
    return project


@pytest.fixture
def teacher(model, no_replay):
    model.teaches(RULE)
    model.plans(lambda asked: [operation("add", "Answer in bullet points.", lessons=[1])] * ("[L1]" in asked.text))
    return model


def other_agent(db, project, name):
    (folder := project.folder.with_name(name)).mkdir()
    return add_agent(db, folder, name)


def test_a_job_curates_and_reports_its_proposals(mail, hand):
    hand.ask("mail")
    job = hand.work()
    assert (job.status, job.result["proposals"]) == ("done", [proposal["id"] for proposal in mail.inbox()])
    assert "1 conversation, 1 proposal." in memcurator("jobs", "show", job.id).out


def test_triggers_during_a_curation_fold_into_one_more_that_waits_for_it(mail, hand, teacher):
    seen = []
    teacher.before = lambda _: seen.append((hand.ask("mail", "schedule"), hand.ask("mail"), hand.line()))
    hand.ask("mail")
    hand.work()
    assert seen and all(step == (2, 2, []) for step in seen)
    assert [job["status"] for job in mail.json("jobs", "list")] == ["queued", "done"]


def test_remember_goes_ahead_of_nightly_work_and_a_busy_agent_has_one_place(mail, db, hand):
    other_agent(db, mail, "busy"), other_agent(db, mail, "quiet")
    busy = {hand.ask("busy", "schedule") for _ in range(20)}
    quiet, nightly = hand.ask("quiet", "schedule"), hand.ask("mail", "schedule")
    assert hand.ask("mail", "remember") == nightly
    assert [job for job, _ in hand.line()] == [nightly, *busy, quiet]


def test_an_interrupted_job_goes_ahead_of_its_equals_but_not_of_remember(mail, db, hand):
    other_agent(db, mail, "older"), other_agent(db, mail, "urgent")
    older, interrupted = hand.ask("older", "schedule"), hand.ask("mail", "schedule")
    urgent = hand.ask("urgent", "remember")
    with db.transaction() as session:
        dispatch.start(session, session.get_one(Job, interrupted), "dead")
    with db.transaction() as session:
        dispatch.take_over(session, hand.host, set)
    assert [job for job, _ in hand.line()] == [urgent, interrupted, older]


def test_an_outage_is_retried_with_growing_pauses_and_then_fails(mail, hand, model, waits):
    model.before = lambda _: error(503, "overloaded")
    hand.ask("mail")
    pauses = []
    while (job := hand.work()).status == "queued":
        assert not hand.line()
        pauses.append((job.due_at - now()) / timedelta(minutes=1))
        hand.skip_pauses()
    assert all(least * 0.9 < pause < least * 1.21 for pause, least in zip(pauses, (1, 4, 16), strict=True))
    assert (job.status, "status 503" in job.failure) == ("failed", True)


def test_a_lasting_failure_ends_at_once_shows_in_status_and_can_be_retried(mail, hand, teacher):
    teacher.before = lambda _: error(401, "no")
    hand.ask("mail")
    assert hand.work().status == "failed"
    assert "refused the API key" in memcurator("status").out
    teacher.before = lambda _: None
    mail.json("jobs", "retry", 1)
    assert (hand.work().status, len(mail.inbox())) == ("done", 1)
    assert "failed" not in memcurator("status").out


def test_a_cancelled_job_commits_nothing_more(mail, hand, teacher):
    def cancel(asked):
        if asked.stage == "consolidate":
            mail.json("jobs", "cancel", 1)

    teacher.before = cancel
    hand.ask("mail")
    assert (hand.work().status, mail.inbox()) == ("cancelled", [])
    assert "already ended" in memcurator("jobs", "cancel", 1).err


def test_a_worker_taken_for_dead_commits_nothing_and_another_finishes_its_job(mail, db, hand, teacher):
    heir = Hand(db, "heir")

    def take_over(asked):
        if asked.stage == "consolidate":
            hosts.leave(db, hand.host)
            with db.transaction() as session:
                dispatch.take_over(session, heir.host, set)

    teacher.before = take_over
    hand.ask("mail")
    assert (hand.work().status, mail.inbox()) == ("queued", [])
    teacher.before = lambda _: None
    assert (heir.work().status, len(mail.inbox()), len(teacher.asked("notice"))) == ("done", 1, 1)


def test_a_ticket_starts_its_job_once(mail, hand):
    hand.ask("mail")
    (ticket,) = hand.line()
    assert hand.work(ticket).started_at == hand.work(ticket).started_at


def test_only_a_silent_host_is_removed(database, db):
    if db.file:
        pytest.skip("SQLite has one daemon")
    watcher, alive, silent = (Heartbeat(db, name, "") for name in ("watcher", "alive", "silent"))
    silent.beat()
    removed = []
    for _ in range(10):
        watcher.beat(), alive.beat()
        removed.append(watcher.remove_dead_hosts())
    assert (removed.count(True), removed[0], set(hosts.last_seen(db))) == (1, False, {"watcher", "alive"})


@pytest.mark.parametrize(("interval_s", "beats"), [(1, 2), (5, 6)])
def test_a_shorter_heartbeat_finds_a_dead_host_sooner(database, db, interval_s, beats):
    if db.file:
        pytest.skip("SQLite has one daemon")
    with db.transaction() as session:
        session.add(Host(id="silent", address="", has_model=False, seen_at=now() - timedelta(seconds=7)))
    watcher = Heartbeat(db, "watcher", "", interval_s=interval_s)
    assert [watcher.remove_dead_hosts() for _ in range(7)].index(True) == beats


@pytest.fixture
def meters(mail, db, model):
    """Makes meters that share a clock, which only their sleep moves."""
    time = [datetime(2027, 1, 4, 12, tzinfo=UTC)]

    def sleep(seconds):
        time[0] += timedelta(seconds=seconds)

    def meter(name, **limits):
        return Meter(db, agent_named(db, name), Settings.load(**limits).endpoint(), lambda: time[0], sleep)

    other_agent(db, mail, "other")
    return meter


def test_requests_per_minute_are_shared_by_all_agents_and_hosts(meters):
    one, two = meters("mail", requests_per_minute=3), meters("other", requests_per_minute=3)
    start, sent = one.clock(), []
    for meter in (one, two) * 4:
        meter.admit(10)
        sent.append((meter.clock() - start).total_seconds())
    assert sent == [0, 0, 0, 60, 60, 60, 120, 120]


def test_daily_tokens_stop_one_agent_until_the_next_day(meters):
    spender = meters("mail", daily_tokens=1000)
    spender.settle(spender.admit(10), 995)
    with pytest.raises(LimitReached, match="MEMCURATOR_DAILY_TOKENS"):
        spender.admit(10)
    assert meters("other", daily_tokens=1000).admit(10)
    spender.sleep(12 * 3600)
    assert spender.admit(10)


def test_runs_and_curations_each_have_their_own_tokens_for_the_day(meters):
    curation = meters("mail", daily_tokens=1000)
    run = replace(curation, run_id=1)
    run.admit(1000)
    with pytest.raises(LimitReached, match="for the jobs"):
        run.admit(10)
    assert curation.admit(500, share=0.5)
