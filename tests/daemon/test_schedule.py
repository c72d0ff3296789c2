from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from apscheduler.schedulers.background import BackgroundScheduler
from sqlalchemy import select, update

from memcurator.daemon.service import clock, schedule
from memcurator.storage.agents import add_agent, change_agent
from memcurator.storage.database.tables import Host, Job, now
from memcurator.storage.queue import hosts
from support.daemon import until
from support.project import memcurator

NEW_YORK = ZoneInfo("America/New_York")


def local(*parts):
    return datetime(*parts, tzinfo=NEW_YORK).astimezone(UTC)


def scheduled(db, project, expression, start):
    agent = add_agent(db, project.folder)
    change_agent(db, agent, schedule=expression, timezone=NEW_YORK.key, scheduled_until=start)


def fires(db, at):
    """How many jobs the clock queues at this time. They end at once, so that none folds into another."""
    schedule.fire_due(db, None, at)
    with db.transaction() as session:
        return len(
            session.scalars(update(Job).filter_by(status="queued").values(status="done").returning(Job.id)).all()
        )


def firings(db, project, expression, start, hours, step=timedelta(minutes=30)):
    scheduled(db, project, expression, start)
    ticks = (start + step * n for n in range(1, timedelta(hours=hours) // step + 1))
    return [f"{at.astimezone(NEW_YORK):%a %H:%M %Z}" for at in ticks if fires(db, at)]


@pytest.mark.parametrize(
    ("expression", "start", "expected"),
    [
        ("30 2 * * *", (2027, 3, 13), ["Sat 02:30 EST", "Sun 03:00 EDT", "Mon 02:30 EDT"]),
        ("0 0 * * *", (2027, 3, 13), ["Sun 00:00 EST", "Mon 00:00 EDT", "Tue 00:00 EDT"]),
        ("30 1 * * *", (2027, 11, 6), ["Sat 01:30 EDT", "Sun 01:30 EDT", "Mon 01:30 EST"]),
    ],
)
def test_a_daily_schedule_fires_once_a_day_across_a_clock_change(db, project, expression, start, expected):
    assert firings(db, project, expression, local(*start), 72) == expected


@pytest.mark.parametrize(
    ("weekdays", "expected"), [("0", "Sun"), ("7", "Sun"), ("1-5", "Mon Tue Wed Thu Fri"), ("sun-mon", "Mon Sun")]
)
def test_weekdays_mean_what_they_do_in_cron(db, project, weekdays, expected):
    fired = firings(db, project, f"0 3 * * {weekdays}", local(2027, 1, 4), 7 * 24, step=timedelta(hours=6))
    days = [slot[:3] for slot in fired]
    assert days == expected.split()


def test_slots_missed_in_sleep_run_once_on_waking(db, project):
    scheduled(db, project, "0 3 * * *", local(2027, 1, 4))
    assert [fires(db, local(2027, 1, *at)) for at in [(9, 12), (9, 13), (10, 3)]] == [1, 0, 1]


def test_one_start_with_the_clock_a_year_ahead_puts_off_no_night(db, project):
    scheduled(db, project, "0 3 * * *", local(2027, 1, 4))
    assert [fires(db, local(*at)) for at in [(2028, 1, 4, 12), (2027, 1, 4, 12), (2027, 1, 5, 3)]] == [1, 0, 1]


def test_what_a_wrong_clock_stored_holds_nothing_back_once_its_host_is_gone(database, db, project):
    wrong = now() + timedelta(days=365)
    scheduled(db, project, "0 3 * * *", now())
    schedule.fire_due(db, None, wrong)
    with db.transaction() as session:
        session.execute(update(Job).values(due_at=wrong))
        session.add(Host(id="ahead", address="", has_model=False, seen_at=wrong))
        assert hosts.running(session) == []
    assert datetime.fromisoformat(project.json("status")["next_run"]) < now() + timedelta(days=2)

    def due_after_a_minute():
        schedule.fire_due(db, None, now())
        with db.transaction() as session:
            return session.scalar(select(Job.due_at))

    assert due_after_a_minute() == wrong
    hosts.leave(db, "ahead")
    assert due_after_a_minute() <= now()


def test_periodic_tasks_go_on_when_the_clock_is_set_back_under_a_running_daemon():
    wrong, ran = now() + timedelta(days=365), []
    scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
    scheduler.add_job(lambda: ran.append(1), "interval", seconds=0.05, start_date=wrong)
    scheduler.start()
    try:
        clock.Timers(scheduler, wrong).check(now())
        assert until(lambda: len(ran) > 1)
    finally:
        scheduler.shutdown()


def test_several_hosts_fire_a_slot_once(database, db, project, monkeypatch):
    scheduled(db, project, "0 3 * * *", local(2027, 1, 4))
    asked, request = [], schedule.jobs.request_curation
    monkeypatch.setattr(schedule.jobs, "request_curation", lambda *given: asked.append(1) or request(*given))
    with ThreadPoolExecutor(4) as hosts:
        list(hosts.map(lambda n: schedule.fire_due(db, None, local(2027, 1, 4, 3, 0, n)), range(4)))
    with db.transaction() as session:
        assert (len(asked), session.scalars(select(Job.trigger)).all()) == (1, ["schedule"])


def test_the_default_is_nightly_and_a_change_shows_in_status(project):
    project.json("agents", "add", "mail", project.folder)
    assert "Schedule: 0 3 * * *, local time. Next run: " in memcurator("status").out
    project.json("agents", "set", "--schedule", "15 9 * * *", "--timezone", "asia/tokyo")
    assert project.json("status")["next_run"].endswith("T00:15:00Z")
    project.json("agents", "set", "--schedule", "off")
    assert project.json("status")["next_run"] is None


@pytest.mark.parametrize(
    ("flag", "value"),
    [("--schedule", "0 3 * *"), ("--schedule", "0 0 31 2 *"), ("--schedule", "nightly"), ("--timezone", "Mars/Base")],
)
def test_a_bad_schedule_is_named_and_changes_nothing(project, flag, value):
    project.json("agents", "add", "mail", project.folder)
    result = memcurator("agents", "set", flag, value)
    assert (result.code, value in result.err) == (1, True)
    assert project.json("agents", "set")["schedule"] == "0 3 * * *"
