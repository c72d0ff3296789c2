"""`jobs feedback`."""

from textwrap import indent
from typing import Annotated

import typer

from memcurator.daemon.actions import feedback as feedback_actions
from memcurator.daemon.cli.context import AsJson, JobId, person, settings_of
from memcurator.daemon.cli.terminal import print_json, say, when
from memcurator.daemon.records.feedback import FeedbackRecord, score_name
from memcurator.storage.database.tables import Feedback
from memcurator.storage.runs.feedback import Given


def _score(text: str) -> float:
    try:
        return float({"good": "1", "bad": "0"}.get(text.lower(), text))
    except ValueError:
        raise typer.BadParameter("Give `good`, `bad`, or a number from 0 to 1.") from None


def feedback(
    context: typer.Context,
    job_id: JobId,
    score: Annotated[
        float | None, typer.Option(metavar="S", parser=_score, help="`good`, `bad`, or a number from 0 to 1.")
    ] = None,
    comment: Annotated[str, typer.Option(metavar="TEXT", help="What was right or wrong.")] = "",
    corrected_reply: Annotated[str, typer.Option(metavar="TEXT", help="What the agent should have said.")] = "",
    from_user: Annotated[
        bool, typer.Option("--from-user", help="It is the job's user who says so. Their words do not teach.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Score, comment on or correct a job's reply, as its supervisor. Your words teach."""
    settings = settings_of(context)
    given = Given("user" if from_user else "supervisor", score, comment, corrected_reply)
    with settings.database() as db:
        stored = feedback_actions.give(settings, db, job_id, given, by=person())
    if as_json:
        print_json(FeedbackRecord.model_validate(stored))
    elif stored.conversation_id:
        say(f"Stored your feedback on job {job_id}. The next curation learns from it.")
    else:
        say(f"Stored the feedback on job {job_id}.")


def print_feedback(one: Feedback) -> None:
    who = "the user" if one.source == "user" else one.by
    score = "" if one.score is None else f" {score_name(one.score)}"
    say(f"  Feedback from {who}, {when(one.created_at)}:{score}", style="bold")
    if one.comment:
        say(indent(one.comment, "    "))
    if one.corrected_reply:
        say(indent(f"Corrected reply: {one.corrected_reply}", "    "))
