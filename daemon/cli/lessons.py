"""`lessons`: what waits or was dropped, and why."""

from typing import Annotated, get_args

import typer

from memcurator.agents.curator.run import Request
from memcurator.daemon.cli.context import AgentName, AsJson, opened, settings_of
from memcurator.daemon.cli.curate import run_curator
from memcurator.daemon.cli.proposals import print_evidence
from memcurator.daemon.cli.terminal import plain, print_json, say
from memcurator.daemon.records.curation import Evidence
from memcurator.storage.database.tables import Lesson, LessonStatus
from memcurator.storage.inbox import lessons

app = typer.Typer(name="lessons", help="See what was learnt but not proposed.")


@app.command("list")
def list_(
    context: typer.Context,
    every: Annotated[bool, typer.Option("--all", help="Include those that are in a proposal.")] = False,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """List the lessons that wait or were dropped, and why."""
    with opened(context, agent_name) as (db, agent), db.transaction() as session:
        found = lessons.with_status(
            session, agent, get_args(LessonStatus) if every else ("waiting", "deferred", "dropped")
        )
    if as_json:
        print_json([_as_record(lesson) for lesson in found])
        return
    for lesson in found:
        why = lessons.explanation(lesson) or (
            f"proposal {lesson.proposal_id}" if lesson.proposal_id else "the next curation takes it"
        )
        say(plain(f"Lesson {lesson.id}: ", "bold"), lesson.statement)
        print_evidence(lesson)
        say(f"  {lesson.status.capitalize()}: {why}")
    say("`memcurator lessons promote ID` proposes one now." if found else "No lesson waits or was dropped.")


@app.command()
def promote(
    context: typer.Context,
    lesson_id: Annotated[int, typer.Argument(metavar="ID", help="The lesson.")],
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Propose a lesson now, without waiting for more evidence."""
    with opened(context, agent_name) as (db, agent):
        with db.transaction() as session:
            lessons.promote(session, agent, lesson_id)
        run_curator(settings_of(context), db, agent, Request(sources=()), "nothing", as_json=as_json)


def _as_record(lesson: Lesson) -> dict[str, object]:
    fields = {name: getattr(lesson, name) for name in ("statement", "kind", "basis", "status", "why", "engine")}
    proposal = str(lesson.proposal_id) if lesson.proposal_id else None
    return {
        "id": str(lesson.id),
        **fields,
        "why": lessons.explanation(lesson),
        **dict(Evidence.of(lesson)),
        "proposal": proposal,
    }
