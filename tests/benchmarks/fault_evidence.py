"""Judges a fault run. Who worked when is read from the daemons' logs, the model's and an audit, not from `jobs`."""

import math
import statistics
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from support import workload

# The triggers are deferred, so a row has the time of its commit, and a transaction that fails leaves none.
AUDIT = """
CREATE TABLE audit (agent_id int, client text, at timestamptz);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO audit VALUES (NEW.agent_id, current_setting('application_name'), clock_timestamp());
    RETURN NULL;
END $$;
""" + "".join(
    f"CREATE CONSTRAINT TRIGGER audit AFTER INSERT OR UPDATE ON {table} INITIALLY DEFERRED"
    " FOR EACH ROW EXECUTE FUNCTION audit();"
    for table in ("lessons", "proposals", "answers", "model_calls", "revisions", "tidied_files")
)
_MODEL_FAILURES = ("refused the API key", "failed with status 50", "timed out after")


@dataclass
class Fault:
    kind: str
    daemon: int | None
    at: float
    until: float = math.inf


@dataclass
class Act:
    kind: str
    """A "request" that reached the model, or a "commit"."""
    agent: str
    daemon: int
    at: float


@dataclass
class Attempt:
    """One daemon's go at a job."""

    job: int
    agent: str
    daemon: int
    began: float
    ended: float = math.inf
    outcome: str | None = None
    was_frozen_out: bool = False
    """Its daemon was frozen and taken for dead meanwhile."""


def is_working(daemon):
    return len(daemon.events("job_started")) > len(daemon.events("job_ended"))


def judge(trial):
    hosts = {event["host"]: at for at, daemon in enumerate(trial.daemons) for event in daemon.events("started")}
    deaths = [(hosts.get(e["dead"]), _time(e)) for daemon in trial.daemons for e in daemon.events("host_dead")]
    attempts = _attempts(trial, deaths)
    audited = trial.query("SELECT name, client, at FROM audit JOIN agents ON id = agent_id")
    commits = [Act("commit", agent, hosts[client.partition(":")[2]], at.timestamp()) for agent, client, at in audited]
    late = late_acts(attempts, trial.requests + commits)
    excused = [act for act, attempt in late if act.kind == "request" and attempt and attempt.was_frozen_out]
    jobs = trial.query("SELECT id, status, failure FROM jobs")
    proposed = Counter(text for (diff,) in trial.query("SELECT diff FROM proposals") for text in _added(diff))
    learnt = Counter(quote for (quote,) in trial.query("SELECT quote FROM lessons"))
    takeovers = _takeovers(attempts, trial.faults)
    crashes = [event for daemon in trial.daemons for event in daemon.events("job_crashed")]

    broken = [f"Job {job} is still {status}." for job, status, _ in jobs if status not in ("done", "failed")]
    broken += [f"Job {job} is gone." for job in trial.job_ids - {job for job, *_ in jobs}]
    if len(trial.job_ids) < trial.size.jobs:
        broken.append(f"Only {len(trial.job_ids)} jobs were queued.")
    broken += [
        f"Job {job} failed, and not through the model: {why}"
        for job, status, why in jobs
        if status == "failed" and not any(words in why for words in _MODEL_FAILURES)
    ]
    broken += [
        f"{text!r} has {learnt[text]} lessons and {proposed[text]} proposals."
        for text in {*trial.taught, *proposed}
        if (learnt[text], proposed[text]) != (1, 1)
    ]
    broken += [f"{act} came from {attempt} after another had begun." for act, attempt in late if act not in excused]
    broken += [f"A job crashed: {event}" for event in crashes]
    restarts = [fault for fault in trial.faults if fault.kind == "restart"]
    broken += [
        f"Daemon {fault.daemon} ended by itself."
        for fault in trial.faults
        # One that finds no database at its start says so and exits.
        if fault.kind == "exit"
        and (fault.daemon in hosts.values() or not any(r.at < fault.at < r.until + 10 for r in restarts))
    ]
    return {
        "faults": dict(Counter(fault.kind for fault in trial.faults)),
        "model requests": len(trial.requests),
        "model faults": dict(trial.injected),
        "jobs": dict(Counter(status for _, status, _ in jobs)),
        "jobs asked for after a last one failed": trial.curated_again,
        "attempts": dict(Counter(attempt.outcome or "killed" for attempt in attempts)),
        "rules taught": len(trial.taught),
        "rules proposed once": sum(proposed[text] == 1 for text in trial.taught),
        "audited writes": len(commits),
        "attempts that woke after being taken for dead": sum(attempt.was_frozen_out for attempt in attempts),
        "their late requests": len(excused),
        "other late requests and commits": len(late) - len(excused),
        "takeovers": len(takeovers),
        "median takeover": round(statistics.median(takeovers or [0]), 1),
        "slowest takeover": round(max(takeovers, default=0), 1),
    }, broken


def late_acts(attempts, acts):
    """Those of an attempt after a later one at the same agent has begun, and those of no attempt, each with its own."""
    late = []
    for act in acts:
        begun = [attempt for attempt in attempts if attempt.agent == act.agent and attempt.began <= act.at]
        own = [attempt for attempt in begun if attempt.daemon == act.daemon]
        # Where one daemon has two under way, the earlier is blamed, unless it is known to be void.
        under_way = sorted((it for it in own if act.at <= it.ended), key=lambda it: it.was_frozen_out)
        attempt = next(iter(under_way or own[-1:]), None)
        if not attempt or attempt is not begun[-1]:
            late.append((act, attempt))
    return late


def _attempts(trial, deaths):
    attempts = []
    for number, daemon in enumerate(trial.daemons):
        own = [Attempt(event["job"], event["agent"], number, _time(event)) for event in daemon.events("job_started")]
        for event in daemon.events("job_ended"):
            attempt = next(it for it in own if it.job == event["job"] and not it.outcome)
            attempt.ended, attempt.outcome = _time(event), event["outcome"]
        for fault in trial.faults:
            is_freeze = fault.daemon == number and fault.kind.endswith("freeze")
            if is_freeze and any(dead == number and fault.at < at < fault.until + 1 for dead, at in deaths):
                for attempt in own:
                    attempt.was_frozen_out |= attempt.began < fault.at < attempt.ended
        attempts += own
    return sorted(attempts, key=lambda attempt: attempt.began)


def _takeovers(attempts, faults):
    """Seconds from a kill or a long freeze until each job that it interrupted began again."""
    seconds = []
    for fault in (fault for fault in faults if fault.kind in ("kill", "long freeze")):
        for lost in (it for it in attempts if it.daemon == fault.daemon and it.began < fault.at < it.ended):
            again = next((it for it in attempts if it.job == lost.job and it.began > lost.began), None)
            if again:
                seconds.append(again.began - fault.at)
            elif lost.outcome:  # Nobody took it, so it waited for its own daemon to wake.
                seconds.append(lost.ended - fault.at)
    return seconds


def _added(diff):
    return [text for line in diff.splitlines() if line.startswith("+") for text in workload.RULE.findall(line)]


def _time(event):
    return datetime.fromisoformat(event["time"]).timestamp()
