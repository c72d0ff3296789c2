"""`scenarios`: save jobs as tests, list them and remove them."""

from dataclasses import asdict
from typing import Annotated

import pydantic_core
import typer

from memcurator.daemon.actions import scenarios
from memcurator.daemon.cli.context import AgentName, AsJson, JobId, opened, person, settings_of
from memcurator.daemon.cli.terminal import print_json, say, warn
from memcurator.storage.base.text import shorten, storable
from memcurator.storage.database.tables import Call, Expectations
from memcurator.storage.runs.scenarios import Recording, describe

app = typer.Typer(name="scenarios", help="Save finished jobs as tests, which `check` runs again.")


@app.command()
def add(
    context: typer.Context,
    job_id: JobId,
    says: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="The reply must hold this.")] = None,
    never_says: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="The reply must not.")] = None,
    calls: Annotated[
        list[str] | None, typer.Option(metavar="CALL", help="It must call this tool. Arguments may follow, as JSON.")
    ] = None,
    never_calls: Annotated[list[str] | None, typer.Option(metavar="CALL", help="It must not.")] = None,
    as_json: AsJson = False,
) -> None:
    """Save a job that has ended as a scenario. Each option may be repeated."""
    expected = Expectations(
        [storable(text) for text in says or ()],
        [storable(text) for text in never_says or ()],
        [_call(text) for text in calls or ()],
        [_call(text) for text in never_calls or ()],
    )
    with settings_of(context).database() as db:
        saved = scenarios.save(db, job_id, expected, by=person())
    for tool in saved.cut_short:
        warn(f"Only the start of a long result of {tool} was recorded, so the agent will see no more.")
    if as_json:
        print_json(_as_record(saved))
        return
    say(f"Saved job {job_id} as a scenario. `memcurator check --agent {saved.job.agent.name}` runs it.")
    for problem in saved.unmet_at_first:
        say(f"  The job itself would fail: {problem}", style="yellow")


@app.command("list")
def list_(context: typer.Context, agent_name: AgentName = None, as_json: AsJson = False) -> None:
    """List the scenarios, with what must hold in each."""
    with opened(context, agent_name) as (db, agent):
        found = scenarios.listed(db, agent)
    if as_json:
        print_json([_as_record(one) for one in found])
    elif found:
        for one in found:
            _print_scenario(one)
    else:
        say("There is no scenario yet. `memcurator scenarios add ID` saves a job as one.")


@app.command()
def remove(context: typer.Context, job_id: JobId) -> None:
    """Remove a scenario. Its job stays."""
    with settings_of(context).database() as db:
        scenarios.remove(db, job_id)
    say(f"Job {job_id} is no longer a scenario.")


def _call(text: str) -> Call:
    tool, brace, rest = storable(text).partition("{")
    try:
        arguments = pydantic_core.from_json(brace + rest or "{}", allow_inf_nan=False)
    except ValueError:
        arguments = None
    if arguments is None or len(tool.split()) != 1:
        raise typer.BadParameter(
            f"""{shorten(text, 60)!r} is no call. Write it like `refund` or `refund {{"order": 7}}`."""
        )
    return Call(tool.strip(), arguments)


def _as_record(recording: Recording) -> dict[str, object]:
    assert recording.job.run
    return {"job": str(recording.job.id), "text": recording.job.run.text, **asdict(recording.expected)}


def _print_scenario(recording: Recording) -> None:
    assert recording.job.run
    expected = recording.expected
    say(f"Job {recording.job.id}: {shorten(recording.job.run.text, 100)}", style="bold")
    for label, texts in (("says", expected.says), ("never says", expected.never_says)):
        for text in texts:
            say(f"  {label} “{text}”")
    for label, calls in (("calls", expected.calls), ("never calls", expected.never_calls)):
        for call in calls:
            say(f"  {label} {describe(call)}")
