"""Saves runs as scenarios, loads what was recorded of them, and judges what an agent did in one."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import CuratorError, NotFound
from memcurator.storage.base.hints import SeeList
from memcurator.storage.database.tables import Agent, Call, Expectations, Job, Run, Scenario
from memcurator.storage.runs import agent_runs
from memcurator.storage.runs.feedback import ended_run


@dataclass(frozen=True)
class Answered:
    """A recorded tool call, and what came back."""

    call: Call
    result: str
    failed: bool = False


@dataclass(frozen=True)
class Recording:
    """All that is needed to run a scenario again."""

    job: Job
    expected: Expectations
    earlier: list[tuple[str, str]]
    """The text and the reply of each earlier job of its thread."""
    answered: list[Answered]

    @property
    def cut_short(self) -> list[str]:
        """The tools of which only the start of a result was recorded."""
        return sorted({one.call.tool for one in self.answered if one.result.endswith(agent_runs.CUT_SHORT)})

    @property
    def unmet_at_first(self) -> list[str]:
        """The expectations that the job itself did not meet."""
        assert self.job.run
        return unmet(self.expected, self.job.run.reply or "", [one.call for one in self.answered])


@dataclass(frozen=True)
class Played:
    """What an agent did when a scenario was run again."""

    job: str
    unmet: list[str]
    """Empty if it passed."""
    reply: str
    calls: list[Call]
    unrecorded: list[str]
    """The tool of each call that had no recorded result, and got an error."""


def save(session: Session, job_id: int, expected: Expectations, *, by: str) -> Recording:
    """Save a run that has ended as a scenario. To save it again replaces its expectations."""
    if expected == Expectations():
        raise CuratorError("A scenario needs something that must hold. Name a text or a tool call.")
    named = [*expected.says, *expected.never_says, *(call.tool for call in (*expected.calls, *expected.never_calls))]
    if not all(text.strip() for text in named):
        raise CuratorError("An expectation is empty. Give its text, or the tool's name.")
    job = ended_run(session, job_id)
    session.merge(Scenario(job_id=job.id, expected=expected, by=by))
    return _recording(session, job, expected)


def remove(session: Session, job_id: int) -> None:
    scenario = session.get(Scenario, job_id) if 0 < job_id < 2**31 else None
    if scenario is None:
        raise NotFound(f"Job {job_id} is no scenario.", SeeList("scenarios"))
    session.delete(scenario)


def recordings(session: Session, agent: Agent) -> list[Recording]:
    """Return an agent's scenarios, oldest job first."""
    query = select(Job, Scenario.expected).join(Scenario, Scenario.job_id == Job.id).where(Job.agent_id == agent.id)
    return [_recording(session, job, expected) for job, expected in session.execute(query.order_by(Job.id)).all()]


def unmet(expected: Expectations, reply: str, calls: Sequence[Call]) -> list[str]:
    """Describe each expectation that a reply and its calls do not meet. Letter case and spacing do not count."""
    said = _plain(reply)
    return [
        *(f"The reply does not say “{text}”." for text in expected.says if _plain(text) not in said),
        *(f"The reply says “{text}”." for text in expected.never_says if _plain(text) in said),
        *(f"It did not call {describe(call)}." for call in expected.calls if not _is_among(call, calls)),
        *(f"It called {describe(call)}." for call in expected.never_calls if _is_among(call, calls)),
    ]


def describe(call: Call) -> str:
    return f"{call.tool} {json.dumps(call.arguments, ensure_ascii=False)}" if call.arguments else call.tool


def call_from(tool: str, arguments: str) -> Call:
    """Return the call of a step. Arguments that were cut short are not JSON, and are left out."""
    try:
        return Call(tool, json.loads(arguments))
    except ValueError:
        return Call(tool)


def _recording(session: Session, job: Job, expected: Expectations) -> Recording:
    assert job.run
    before = select(Run).where(Run.conversation_id == job.run.conversation_id, Run.job_id < job.id, Run.text != "")
    earlier = [(run.text, run.reply) for run in session.scalars(before.order_by(Run.job_id)) if run.reply]
    steps = (step for step in agent_runs.steps(session, job) if step.kind == "tool")
    answered = [Answered(call_from(step.name, step.given), step.text, step.failed) for step in steps]
    # A call that a person answered or rejected was never made, and so is no step.
    for pause in job.run.pauses:
        call = Call(pause.tool, pause.arguments)
        if pause.decision == "reply":
            answered.append(Answered(call, pause.text))
        elif pause.decision == "reject":
            answered.append(Answered(call, f"A person rejected this call. {pause.text}".strip(), failed=True))
    return Recording(job, expected, earlier, answered)


def _is_among(wanted: Call, calls: Sequence[Call]) -> bool:
    return any(call.tool == wanted.tool and wanted.arguments.items() <= call.arguments.items() for call in calls)


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
