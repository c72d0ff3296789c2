"""Stores an agent's runs: submits them, and records their steps."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import pydantic_core
from sqlalchemy import bindparam, func, select, update
from sqlalchemy.orm import Session, lazyload

from memcurator.storage.base.errors import CuratorError, Invalid, TooMany
from memcurator.storage.base.redaction import redact, without
from memcurator.storage.base.text import counted, storable
from memcurator.storage.conversations import threads
from memcurator.storage.database.connection import serialize
from memcurator.storage.database.tables import (
    Agent,
    Job,
    OpenCall,
    Run,
    Step,
    StoredConversation,
    Trigger,
)
from memcurator.storage.queue import jobs

MOST_CHARACTERS = 1_000_000
_MOST_METADATA = 4000
CUT_SHORT = " […]"
_SHOWN = 2000
# A secret that straddles the cut is still seen whole.
_MARGIN = 300
# Built once, since every tool call asks them.
_OPEN_CALLS = select(Run.open_calls).where(Run.job_id == bindparam("job"))
_CHANGE_RUN = update(Run).where(Run.job_id == bindparam("job"))
_CUT_OFF = "The job stopped before this call gave a result. It may have taken effect."


@dataclass(frozen=True)
class RunRequest:
    """A text for an agent to work on, and optionally its thread, its user and its metadata."""

    text: str
    thread: str | None = None
    user: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)


def cleaned(text: str, secrets: Iterable[str]) -> str:
    """Return a person's text as it is stored and given to the agent: normalized, and without secrets."""
    text = storable(text).replace("\r\n", "\n").removeprefix("\ufeff").strip()
    if len(text) > MOST_CHARACTERS:
        raise CuratorError(f"The text has over {MOST_CHARACTERS:,} characters. Send it in parts, on one thread.")
    return redact(text, secrets, guess=False)


def check_metadata(metadata: dict[str, Any], secrets: Iterable[str]) -> None:
    """Refuse metadata that is too large or holds a secret. It is never changed, since a server may act on it."""
    try:
        text = json.dumps(metadata, ensure_ascii=False, allow_nan=False)
        pydantic_core.from_json(text.encode())
    except (TypeError, ValueError, RecursionError):
        raise Invalid("The metadata is nested too deeply, or holds what is no JSON value. Correct it.") from None
    if len(text) > _MOST_METADATA:
        raise Invalid(f"The metadata has over {_MOST_METADATA:,} characters as JSON. Send the rest as text.")
    if cleaned(text, secrets) != text:
        raise Invalid("The metadata seems to hold a secret, and the model would see it. Leave that out.")


def submit(session: Session, agent: Agent, asked: RunRequest, *, by: str, trigger: Trigger = "request") -> Job:
    """Queue a run, and return its job. The caller must have passed the text through `cleaned`."""
    thread = threads.thread(session, agent, asked.thread, asked.user)
    if trigger != "schedule":
        _check_backlog(session, agent, asked.user)
    job = Job(agent_id=agent.id, kind="run", lane=f"thread-{thread.id}", trigger=trigger, by=by)
    job.priority = jobs.PRIORITIES[trigger]
    job.run = Run(thread=thread, pauses=[], text=asked.text, job_metadata=asked.metadata)
    job.agent = session.get_one(Agent, agent.id)
    session.add(job)
    session.flush()
    return job


def _check_backlog(session: Session, agent: Agent, user: str | None) -> None:
    """Raise TooMany if the user has as many jobs in the queue as the agent allows."""
    most = agent.limits.user_jobs
    if user is None or most is None:
        return
    theirs = Job.run.has(Run.thread.has(StoredConversation.user == user))
    unfinished = select(func.count()).where(Job.agent_id == agent.id, Job.status.in_(("queued", "running")), theirs)
    if session.execute(unfinished).scalar_one() >= most:
        raise TooMany(
            f"This user has {counted(most, 'job')} queued or running, which is the limit `user-jobs`. "
            "Wait for one to end, or cancel one."
        )


def begin(session: Session, job: Job, revision: int) -> None:
    """Record which revision of the memory a try of the run sees. The first try also adds the text to the thread.

    The calls that the last try left open become steps.
    """
    assert job.run
    run = _stored_run(session, job)
    if run.revision is None and job.trigger == "schedule":
        threads.add_turns(session, job, [("injected", run.text)])
    elif run.revision is None:
        threads.add_words(session, job, job.run.thread.user, run.text)
    run.revision = revision
    run.draft = None
    for call in run.open_calls:
        record(session, job, _cut_off(call), run.seconds, ())
    run.open_calls = []


def open_call(session: Session, job: Job, call: OpenCall, secrets: Iterable[str]) -> None:
    """Store that a tool call begins."""
    serialize(session, f"conversations-{job.agent_id}")
    earlier = session.connection().execute(_OPEN_CALLS, {"job": job.id}).scalar_one()
    stored = replace(call, name=storable(call.name)[:200], given=_excerpt(storable(call.given), secrets))
    session.connection().execute(_CHANGE_RUN, {"job": job.id, "open_calls": [*earlier, stored]})


def close_call(session: Session, job: Job, call: OpenCall) -> None:
    """Store that a tool call has ended. Do this in the transaction that records its step."""
    run = _stored_run(session, job)
    run.open_calls = [other for other in run.open_calls if other.id != call.id]


def record(session: Session, job: Job, step: Step, seconds: float, secrets: Iterable[str]) -> None:
    """Store one step of a run, add its cost to the run's totals, and add its text to the thread.

    A subagent's steps are not added to the thread. `seconds` is how long the run has worked in all.
    """
    serialize(session, f"conversations-{job.agent_id}")
    run = _stored_run(session, job)
    said = storable(step.text)
    if step.kind == "model":
        run.model_calls += 1
        run.draft = None
    else:
        run.tool_calls += 1
    if step.input_tokens:
        is_known = step.cost is not None and (run.cost is not None or not run.input_tokens)
        run.cost = (run.cost or 0) + (step.cost or 0) if is_known else None
    run.input_tokens += step.input_tokens or 0
    run.output_tokens += step.output_tokens or 0
    run.seconds = max(run.seconds, seconds)
    if step.subagent is None and step.kind == "tool":
        threads.add_call(session, job, step, secrets)
    elif step.subagent is None and said.strip() and not step.failed:
        run.reply = without(said.strip(), secrets)
        threads.add_turns(session, job, [("assistant", said)], secrets)
    step.job_id = job.id
    step.number = run.model_calls + run.tool_calls
    step.name = storable(step.name)[:200]
    step.given = _excerpt(storable(step.given or ""), secrets)
    step.text = _excerpt(said, secrets)
    session.add(step)


def steps(session: Session, job: Job, *, after: int = 0, limit: int | None = None) -> list[Step]:
    """Return a run's steps in order, starting after the step numbered `after`.

    If the job has stopped, its open calls come last, under the numbers that a next try will store them with.
    """
    query = select(Step).where(Step.job_id == job.id, Step.number > after).order_by(Step.number)
    found = list(session.scalars(query.limit(limit)))
    if job.run and job.status != "running":
        last = found[-1].number if found else after
        for number, call in enumerate(job.run.open_calls, job.run.model_calls + job.run.tool_calls + 1):
            if number > last:
                found.append(_cut_off(call, number))
    return found[:limit]


def _stored_run(session: Session, job: Job) -> Run:
    """Return a job's run to change it, without loading its thread and its pauses."""
    return session.get_one(Run, job.id, options=[lazyload("*")])


def _cut_off(call: OpenCall, number: int | None = None) -> Step:
    """Return the step of a call that never gave a result."""
    return Step(
        number=number,
        kind="tool",
        name=call.name,
        subagent=call.subagent,
        given=call.given,
        text=_CUT_OFF,
        calls=[],
        failed=True,
        started_at=call.started_at,
        seconds=0,
        input_tokens=0,
        output_tokens=0,
    )


def _excerpt(text: str, secrets: Iterable[str]) -> str:
    """Return the start of a text, redacted, to store with a step."""
    head = redact(text[: _SHOWN + _MARGIN], secrets)
    return head if len(text) <= _SHOWN else head[:_SHOWN] + CUT_SHORT
