"""The real daemon, in its own process."""

import json
import shutil
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import pytest
from sqlalchemy import text

from memcurator.storage.agents import agent_named, change_agent
from memcurator.storage.database.tables import now
from support import forks
from support.daemon import TOKEN, until
from support.model import HANG, operation
from support.project import claude, memcurator, write_lines
from support.receiver import Receiver

RULE = "From now on, always answer in bullet points."


@pytest.fixture
def mail(project):
    project.write("# Rules\n\n- Sign as Ada.\n")
    project.json("agents", "add", "mail", project.folder)
    project.json("agents", "set", "--source", project.transcripts)
    return project


@pytest.fixture
def teacher(model, no_replay):
    model.teaches(RULE)
    added = operation("add", "Answer in bullet points.", lessons=[1])
    model.plans(lambda asked: [added] if "[L1]" in asked.text else [])
    return model


def test_a_transcript_in_a_source_becomes_a_proposal_by_the_schedule(database, mail, db, serve):
    mail.talk(RULE)
    change_agent(db, agent_named(db, "mail"), schedule="* * * * *", scheduled_until=now() - timedelta(minutes=1))
    daemon = serve()
    (proposal,) = until(mail.inbox)
    assert proposal["evidence"][0]["quote"] == RULE
    until(lambda: daemon.events("job_ended"))
    assert {"job": 1, "agent": "mail", "outcome": "done"}.items() <= daemon.events("job_ended")[0].items()
    assert "bullet" not in daemon.log.read_text()
    metrics = daemon.http.get("/metrics").text
    assert 'memcurator_open_proposals{agent="mail"} 1.0' in metrics
    assert 'memcurator_job_outcomes_total{kind="curation",outcome="done"}' in metrics


def test_the_installed_hook_leads_to_a_proposal(mail, home, serve):
    assert memcurator("setup", "claude-code", "--yes").code == 0
    serve()
    turns = [claude("Remember this: never use emoji.", cwd=str(mail.folder))]
    transcript = write_lines(home / "session.jsonl", turns, idle=False)
    (hook,) = json.loads((home / ".claude/settings.json").read_text())["hooks"]["SessionEnd"][0]["hooks"]
    event = {"session_id": "s1", "transcript_path": str(transcript), "cwd": str(mail.folder)}
    subprocess.run(hook["command"], shell=True, input=json.dumps(event), text=True, check=True)
    (proposal,) = until(mail.inbox)
    assert "ever use emoji" in proposal["diff"]


@pytest.mark.skipif(not shutil.which("curl"), reason="no curl")
def test_a_conversation_posted_with_curl_becomes_a_proposal(mail, serve):
    body = {"messages": [{"role": "user", "content": RULE}], "curate": True}
    headers = ["-H", f"Authorization: Bearer {TOKEN}", "-H", "Content-Type: application/json"]
    url = f"{serve().address}/api/agents/mail/conversations"
    subprocess.run(["curl", "-fsS", *headers, "-d", json.dumps(body), url], check=True)
    assert len(until(mail.inbox)) == 1


def test_remember_uses_the_daemon_where_one_runs(mail, serve):
    assert len(mail.json("remember", "Never use emoji.")["proposals"]) == 1
    assert mail.json("jobs", "list") == []
    serve()
    assert len(mail.json("remember", "Always write dates as ISO 8601.")["proposals"]) == 1
    assert [(job["trigger"], job["status"]) for job in mail.json("jobs", "list")] == [("remember", "done")]


@pytest.mark.slow
def test_sigterm_exits_0_and_the_unfinished_job_resumes(database, mail, teacher, hand, serve):
    teacher.before = lambda asked: HANG if asked.stage == "consolidate" else None
    mail.talk(RULE)
    job, daemon = hand.ask("mail"), serve()
    until(lambda: teacher.asked("consolidate"))
    assert (daemon.stop(), hand.job(job).status) == (0, "queued")
    teacher.before = lambda _: None
    serve()
    until(lambda: hand.job(job).status == "done")
    assert (len(mail.inbox()), len(teacher.asked("notice"))) == (1, 1)


@pytest.mark.slow
def test_a_job_survives_sigkill_and_the_loss_of_its_workflow(mail, teacher, db, hand, serve):
    """So it also survives an upgrade, whatever that does to the queue's own tables."""
    teacher.before = lambda asked: HANG if asked.stage == "consolidate" else None
    mail.talk(RULE)
    job, daemon = hand.ask("mail"), serve()
    until(lambda: teacher.asked("consolidate"))
    daemon.kill()
    with db.transaction() as session:
        session.execute(text("UPDATE workflow_status SET application_version = 'older'"))
    teacher.before = lambda _: None
    serve()
    until(lambda: hand.job(job).status == "done")
    assert len(mail.inbox()) == 1


@pytest.mark.slow
def test_on_sqlite_commands_work_beside_the_daemon(mail, serve):
    daemon = serve()

    def teach(rule):
        said = {"messages": [{"role": "user", "content": rule}], "curate": True}
        daemon.http.post("/api/agents/mail/conversations", json=said).raise_for_status()
        return forks.run(forks.command, "curate", "--yes")

    topics = ("Ada on invoices", "legal about contracts", "Bo for hiring", "ops during outages", "Cy about travel")
    rules = [f"Always cc {topic}." for topic in topics]
    with ThreadPoolExecutor(3) as people:
        results = list(people.map(teach, rules))
    assert [result.stderr for result in results if result.returncode or "locked" in result.stderr] == []
    until(lambda: {job["status"] for job in mail.json("jobs", "list")} == {"done"})
    assert mail.read().count("Always cc") == len(rules)
    assert not daemon.events("task_failed")


def test_a_second_daemon_on_sqlite_is_refused_and_the_first_makes_a_private_token(tmp_path, serve):
    daemon = serve(MEMCURATOR_TOKEN="")
    second = forks.run(forks.command, "serve", "--port", "0")
    assert (second.returncode, "already serves" in second.stderr) == (1, True)
    token = tmp_path / "state" / "token"
    bearer = {"Authorization": f"Bearer {token.read_text().strip()}"}
    assert (
        token.stat().st_mode & 0o077,
        httpx.get(f"{daemon.address}/api/agents", headers=bearer).json()["items"],
    ) == (0, [])


def test_systemd_hears_that_it_is_ready_and_alive(serve):
    with tempfile.TemporaryDirectory() as short, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"{short}/notify")
        systemd.settimeout(60)
        serve(installed=True, NOTIFY_SOCKET=f"{short}/notify", WATCHDOG_USEC="60000000")
        assert [systemd.recv(100).strip() for _ in range(2)] == [b"READY=1", b"WATCHDOG=1"]


def test_traces_show_memory_reads_and_writes_and_hold_no_text(mail, teacher, hand, serve):
    mail.json("agents", "set", "--auto-approve", "add")
    mail.talk(RULE)
    hand.ask("mail")
    with Receiver() as otel, Receiver() as langsmith:
        daemon = serve(
            OTEL_EXPORTER_OTLP_ENDPOINT=otel.url,
            LANGSMITH_TRACING="true",
            LANGSMITH_ENDPOINT=langsmith.url,
            LANGSMITH_API_KEY="not-a-real-key",
        )
        until(lambda: daemon.events("job_ended"))
        assert daemon.stop() == 0
    for traced in (b"".join(otel.bodies), b"".join(langsmith.bodies)):
        assert all(name in traced for name in (b"memory.read", b"memory.write", b"model.call", b"notice"))
        assert b"bullet" not in traced and b"Sign as" not in traced
