"""Runs under the real daemon, which is killed and started again."""

import json
import threading
from datetime import timedelta

import pytest

from memcurator.daemon.service import schedule
from memcurator.storage.database.tables import now
from support.daemon import until
from support.model import HANG, call, teaching
from support.project import memcurator

JOBS = "/api/agents/helper/jobs"


def reaches(agent, job, status):
    return until(lambda: (shown := agent.project.json("jobs", "show", job["id"]))["status"] == status and shown)


@pytest.mark.slow
@pytest.mark.once_in_ci("postgresql")
def test_a_killed_run_and_a_paused_one_finish_after_a_restart_and_repeat_nothing(database, agent, model, serve):
    agent.give_tools()
    is_midway = threading.Event()

    def hang_once(asked):
        if is_midway.is_set():
            return "Sent."
        is_midway.set()
        return HANG

    model.acts(call("send", to="ann"), hang_once, on="Send.")
    model.acts(call("ask_user", question="When?"), "Booked.", on="Book.")
    daemon = serve(MEMCURATOR_WORKERS="1")
    paused = reaches(agent, agent.project.json("jobs", "submit", "helper", "Book."), "paused")
    killed = agent.project.json("jobs", "submit", "helper", "Send.")
    assert is_midway.wait(90)
    daemon.kill()
    serve()
    agent.project.json("jobs", "answer", paused["id"], "--reply", "At noon.")
    assert [reaches(agent, job, "done")["run"]["reply"] for job in (paused, killed)] == ["Booked.", "Sent."]
    assert all(len(asked.said("user")) == 1 for asked in model.requests)
    assert agent.project.read("sent.log") == "ann: \n"


def test_jobs_on_a_thread_run_in_order_and_stream_their_steps(agent, model, serve):
    model.acts(call("ls", path="/"), "Done.")
    daemon = serve()
    texts = [f"Number {number}." for number in range(4)]
    jobs = [daemon.http.post(JOBS, json={"text": text, "thread": "t"}).json() for text in texts]
    with daemon.http.stream("GET", f"{JOBS}/{jobs[-1]['id']}/events") as stream:
        events = [json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:")]
    assert [event["name"] for event in events if "number" in event] == ["scripted", "ls", "scripted"]
    assert (events[-1]["status"], events[-1]["run"]["reply"]) == ("done", "Done.")
    assert model.requests[-1].said("user") == texts
    assert "Number" not in daemon.log.read_text()


def test_a_running_job_is_cancelled_in_the_middle_of_a_call(agent, model, serve):
    model.acts(HANG, on="Hang.")
    serve(MEMCURATOR_WORKERS="1")
    job = agent.project.json("jobs", "submit", "helper", "Hang.")
    until(lambda: model.requests)
    agent.project.json("jobs", "cancel", job["id"])
    agent.done()
    assert len(model.requests) == 2


def test_a_scheduled_job_runs_once_per_slot_and_its_text_teaches_nothing(database, agent, model, db, hand):
    text = "From now on, always write the report in French."
    agent.project.json("jobs", "submit", "helper", text, "--schedule", "* * * * *")
    for _ in range(2):
        schedule.fire_due(db, None, now() + timedelta(minutes=1))
    runs = [job for job in agent.project.json("jobs", "list") if job["kind"] == "run"]
    assert [job["trigger"] for job in runs] == ["schedule"]
    assert hand.work().status == "done"
    model.script["notice"] = {"sightings": [teaching(text)]}
    assert agent.project.json("curate")["proposals"] == []
    (entry,) = agent.project.json("jobs", "schedules")
    memcurator("jobs", "unschedule", entry["id"])
    assert agent.project.json("jobs", "schedules") == []
