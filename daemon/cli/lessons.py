"""`lessons`: list what waits or was dropped, and promote a lesson."""

from typing import Annotated

import typer

from memcurator.agents.curator.run import Request
from memcurator.daemon.actions import lessons
from memcurator.daemon.cli.context import AgentName, AsJson, opened, settings_of
from memcurator.daemon.cli.curate import conclude, curate_here
from memcurator.daemon.cli.proposal_display import print_evidence
from memcurator.daemon.cli.subscriptions import withhold_if_unattended
from memcurator.daemon.cli.terminal import plain, print_json, say
from memcurator.storage.database.tables import Lesson
from memcurator.storage.inbox import evidence
from memcurator.storage.inbox.lessons import explanation

app = typer.Typer(name="lessons", help="See what was learnt but not proposed.")


@app.command("list")
def list_(
    context: typer.Context,
    every: Annotated[bool, typer.Option("--all", help="Include those that are in a proposal.")] = False,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """List the lessons that are waiting or were dropped, with the reason."""
    with opened(context, agent_name) as (db, agent):
        found = lessons.listed(db, agent, every=every)
    if as_json:
        print_json([_as_record(lesson) for lesson in found])
        return
    for lesson in found:
        say(plain(f"Lesson {lesson.id}: ", "bold"), lesson.statement)
        print_evidence(evidence.of_lessons([lesson]))
        say(f"  {_status_line(lesson)}")
    say("`memcurator lessons promote ID` proposes one now." if found else "No lesson is waiting, and none was dropped.")


@app.command()
def promote(
    context: typer.Context,
    lesson_id: Annotated[int, typer.Argument(metavar="ID", help="The lesson.")],
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Propose a lesson now, without waiting for more evidence."""
    settings = settings_of(context)
    request = Request(sources=())
    with opened(context, agent_name) as (db, agent):
        lessons.promote(db, agent, lesson_id)
        withhold_if_unattended(agent)
        curation = curate_here(settings, db, agent, request)
        conclude(settings, db, agent, request, curation, yes=False, as_json=as_json)


def _status_line(lesson: Lesson) -> str:
    why = explanation(lesson)
    if not why:
        why = f"proposal {lesson.proposal_id}" if lesson.proposal_id else "the next curation takes it"
    if lesson.status == "waiting" and why.startswith("waits for "):
        return f"Waiting {why.removeprefix('waits ')}"
    return f"{lesson.status.capitalize()}: {why}"


def _as_record(lesson: Lesson) -> dict[str, object]:
    fields = {name: getattr(lesson, name) for name in ("statement", "kind", "basis", "status", "why", "engine")}
    proposal = str(lesson.proposal_id) if lesson.proposal_id else None
    return {
        "id": str(lesson.id),
        **fields,
        "why": explanation(lesson),
        "quote": lesson.quote if lesson.is_quoted else "",
        "conversation": lesson.conversation.name,
        "taught_at": lesson.taught_at,
        "proposal": proposal,
    }
