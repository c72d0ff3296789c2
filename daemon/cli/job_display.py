"""Prints a job and its steps."""

import json
from collections.abc import Sequence
from textwrap import indent

from rich.text import Text

from memcurator.daemon.actions.curating import CurationResult
from memcurator.daemon.cli.job_feedback import print_feedback
from memcurator.daemon.cli.terminal import plain, print_json, say, when
from memcurator.daemon.records.feedback import FeedbackRecord
from memcurator.daemon.records.jobs import JobRecord, RunRecord, StepRecord, outcome
from memcurator.storage.base.text import counted, dollars, shorten
from memcurator.storage.database.tables import Feedback, Job, Pause, Step, now
from memcurator.storage.runs import pauses


def gist(job: Job) -> str:
    """Return one line on a job: its next try, its failure or its result."""
    if job.status == "queued" and job.due_at > now():
        return f"Next try at {when(job.due_at)}. {job.failure or ''}".strip()
    return outcome(job)


def step_line(step: Step) -> Text:
    cost = ""
    if step.kind == "tool":
        did = f"{shorten(step.given, 100)} → {shorten(step.text, 100)}"
    else:
        cost = f", {step.input_tokens:,} tokens in, {step.output_tokens:,} out"
        if step.cost is not None:
            cost += f", {dollars(step.cost)}"
        if step.calls:
            did = f"calls {', '.join(step.calls)}"
        elif step.failed:
            did = shorten(step.text, 200)
        else:
            did = "replies"
    within = f"{step.subagent} › " if step.subagent else ""
    return Text.assemble(
        plain(f"{step.number:>4}  ", "dim"),
        plain(f"{within}{step.name} ", "red" if step.failed else "bold"),
        plain(f"failed: {did}" if step.failed else did),
        plain(f"  ({step.seconds:.1f} s{cost})", "dim"),
    )


def pause_lines(job: Job) -> list[str]:
    """Return what a paused job asks, and how to answer. All arguments are shown, since they are what is approved."""
    waiting = job.run.open_pauses if job.run and job.status == "paused" else []
    lines = []
    for pause in waiting:
        command = f"memcurator jobs answer {job.id}"
        if len(waiting) > 1:
            command += f" --pause {pause.id}"
        if question := pauses.question(pause):
            lines += [f"The agent asks: {question}", f"Next: `{command} --reply TEXT`."]
        else:
            arguments = json.dumps(pause.arguments, ensure_ascii=False, indent=2)
            lines += [f"The agent wants to call {pause.tool} with {arguments}"]
            if job.run and job.run.asked_before(pause):
                lines += [pauses.ASKED_AGAIN]
            lines += [f"Next: `{command}` with --approve, --edit JSON, --reject or --reply TEXT."]
    return lines


def print_job(job: Job, steps: list[Step], as_json: bool, feedback: Sequence[Feedback] = ()) -> None:
    if as_json:
        print_json(
            {
                **dict(JobRecord.of(job)),
                "steps": [StepRecord.model_validate(step) for step in steps],
                "feedback": [FeedbackRecord.model_validate(one) for one in feedback],
            }
        )
        return
    say(f"Job {job.id}: {job.kind} of {job.agent.name} · {job.status}", style="bold")
    say(f"  Queued {when(job.created_at)} ({job.trigger}{f', by {job.by}' if job.by else ''}).")
    if job.started_at:
        took = f", took {(job.ended_at - job.started_at).total_seconds():.1f} s" if job.ended_at else ""
        say(f"  Started {when(job.started_at)} on {job.host}{took}.")
    if job.failures:
        say(f"  {counted(job.failures, 'try', 'tries')} failed.")
    if job.run:
        _print_run(job, RunRecord.of(job.run), steps)
    if not (job.run and job.status == "done") and (said := gist(job)):
        say(f"  {said}", style="red" if job.failure else "")
    if job.status == "done" and not job.run:
        _print_curation(CurationResult.model_validate(job.result))
    for one in feedback:
        print_feedback(one)


def _print_run(job: Job, run: RunRecord, steps: list[Step]) -> None:
    assert job.run
    seen = f", with revision {run.revision} of the memory" if run.revision else ""
    say(f"  Thread {run.thread}{f' of {run.user}' if run.user else ''}{seen}.")
    say(f"  Asked: {shorten(run.text, 300)}" if run.text else "  Its text was erased.")
    if run.metadata:
        say(f"  Metadata: {shorten(json.dumps(run.metadata, ensure_ascii=False), 300)}")
    for step in steps:
        say(step_line(step))
    for pause in job.run.pauses:
        if pause.decision:
            say(f"  {_answered(pause)}")
    if steps:
        say(f"  {run.usage}; {counted(run.tool_calls, 'tool call')}; {run.seconds:.1f} s.")
    if run.proposals:
        say(f"  Its writes to the memory are proposals {', '.join(run.proposals)}.")
    if run.reply:
        say("  Reply:" if job.status == "done" else "  It last said:", style="bold")
        say(indent(run.reply, "    "))
    for line in pause_lines(job):
        say(indent(line, "  "), style="yellow")


def _answered(pause: Pause) -> str:
    said = shorten(pause.text, 200)
    if pause.edited is not None:
        before, after = (json.dumps(version, ensure_ascii=False) for version in (pause.arguments, pause.edited))
        said = f"The agent wrote {before}. It was changed to {after}."
    decided = f"{pause.decision} by {pause.answered_by}, {when(pause.answered_at)}"
    return f"{pause.tool}: {decided}. {said}".strip()


def _print_curation(curation: CurationResult) -> None:
    if curation.proposals:
        say(f"  Proposals: {', '.join(curation.proposals)}.")
    if curation.usage.calls:
        say(f"  {curation.usage}.")
    for warning in curation.warnings:
        say(f"  Warning: {warning}", style="yellow")
