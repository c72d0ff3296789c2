"""Pauses a run at tool calls that need a person, and takes the answers."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pydantic_core
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.conversations import threads
from memcurator.storage.database.connection import serialize
from memcurator.storage.database.tables import (
    ASK,
    Decision,
    Job,
    Pause,
    now,
)
from memcurator.storage.queue import jobs
from memcurator.storage.transcripts.turns import Role, tool_call

ASKED_AGAIN = (
    "This call was approved once and gave no result. It may have taken effect: check before you approve it again."
)


@dataclass(frozen=True)
class PauseAnswer:
    """A person's answer to a paused run."""

    decision: Decision
    text: str = ""
    arguments: dict[str, Any] | None = None
    """For an `edit`: the arguments that change. A value of None drops the argument."""
    pause: int | None = None
    """The id of the pause that is answered. It is needed only where several wait."""


def pause(job: Job, waiting: list[Pause]) -> None:
    """Pause a run until a person has answered each of these tool calls."""
    assert job.run
    for asked in waiting:
        if earlier := job.run.asked_before(asked):
            asked.arguments = earlier.final_arguments  # A person's edit is not lost.
    job.run.pauses += waiting
    job.status = "paused"
    job.failure = None


def answer(session: Session, job_id: int, given: PauseAnswer, *, by: str, speaker: str | None = None) -> Job:
    """Store a person's answer to a pause, and queue the job again once no other pause is open.

    The caller must have removed secrets from the text. `speaker` is whose words these are, if that is not `by`.
    """
    serialize(session, f"conversations-{jobs.find(session, job_id).agent_id}")
    session.expire_all()
    job = jobs.find(session, job_id, to_change=True)
    if job.status != "paused" or job.run is None:
        raise CuratorError(f"Job {job_id} is {job.status}, so it waits for no answer.")
    chosen = _chosen(job.run.open_pauses, given.pause, job_id)
    _check(chosen, given)
    chosen.decision = given.decision
    chosen.text = given.text
    chosen.answered_by = by
    chosen.answered_at = now()
    if given.arguments:
        dropped = {name for name, value in given.arguments.items() if value is None}
        merged = chosen.arguments | given.arguments
        chosen.edited = {name: value for name, value in merged.items() if name not in dropped}
    asked: tuple[Role, str] = ("assistant", question(chosen) or tool_call(chosen.tool, chosen.arguments))
    threads.add_turns(session, job, [asked])
    threads.add_words(session, job, speaker or by, given.text or _changes(chosen))
    if not job.run.open_pauses:
        job.priority = jobs.PRIORITIES["request"]
        job.due_at = now()
        jobs.reissue(job)
    return job


def question(pause: Pause) -> str | None:
    """Return the question that the agent asked, or None if the pause waits for approval of a tool call."""
    return str(pause.arguments.get("question") or "(no question)") if pause.tool == ASK else None


def spend(session: Session, pauses: Iterable[Pause]) -> None:
    """Mark the approvals and edits among these answers as used, so that a later try has to ask again."""
    for answered in pauses:
        if answered.decision in ("approve", "edit"):
            session.get_one(Pause, answered.id).is_spent = True


def _chosen(waiting: list[Pause], wanted: int | None, job_id: int) -> Pause:
    """Return the one open pause that an answer is for, or raise CuratorError."""
    found = [pause for pause in waiting if wanted in (None, pause.id)]
    if len(found) != 1:
        listed = ", ".join(f"{pause.id} ({pause.tool})" for pause in waiting)
        raise CuratorError(f"Job {job_id} waits on these pauses: {listed}. Say which one you answer.")
    return found[0]


def _check(pause: Pause, given: PauseAnswer) -> None:
    """Raise CuratorError if the answer does not fit the pause."""
    if pause.tool == ASK and given.decision != "reply":
        raise CuratorError("The agent asked a question. Reply to it, or cancel the job.")
    if given.decision == "reply" and not given.text:
        raise CuratorError("The reply is empty. Give its text.")
    if (given.decision == "edit") != bool(given.arguments):
        raise CuratorError("An edit, and no other answer, takes arguments. Give those that change, as a JSON object.")
    if (given.arguments or {}).keys() - pause.arguments.keys():  # A misspelt one would send the call unedited.
        raise CuratorError(f"An edit may change only the call's own arguments: {', '.join(pause.arguments) or 'none'}.")
    try:
        pydantic_core.from_json(json.dumps(given.arguments, allow_nan=False))
    except (ValueError, RecursionError):
        raise CuratorError(
            "The arguments are nested too deeply, or hold what is no JSON value. Correct them."
        ) from None
    if given.text and given.decision in ("approve", "edit"):
        raise CuratorError("Only a reply or a rejection takes a text. Leave it out.")


def _changes(pause: Pause) -> str:
    """Describe in words how a person edited a tool call, so that the edit can be stored as their turn."""
    shown = partial(json.dumps, ensure_ascii=False)
    new = pause.final_arguments
    changed = (name for name, old in pause.arguments.items() if new.get(name) != old)
    return " ".join(f"Change {name} from {shown(pause.arguments[name])} to {shown(new.get(name))}." for name in changed)
