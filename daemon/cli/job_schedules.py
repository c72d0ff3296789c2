"""`jobs schedules` and `jobs unschedule`."""

from typing import Annotated

import typer

from memcurator.daemon import cron
from memcurator.daemon.actions import agents
from memcurator.daemon.actions import schedules as schedule_actions
from memcurator.daemon.cli.context import AgentName, AsJson, settings_of
from memcurator.daemon.cli.terminal import print_json, print_table, say, when
from memcurator.daemon.records.jobs import ScheduleRecord
from memcurator.daemon.settings import Settings
from memcurator.storage.base.text import shorten
from memcurator.storage.database.tables import ScheduledJob


def schedules(context: typer.Context, agent_name: AgentName = None, as_json: AsJson = False) -> None:
    """List what `jobs submit --schedule` has set up."""
    settings = settings_of(context)
    with settings.database() as db:
        agent = agents.named(db, agent_name) if agent_name else None
        found = [_record(one, settings) for one in schedule_actions.listed(db, agent)]
    if as_json:
        print_json(found)
    elif found:
        rows = ((s.id, s.agent, s.schedule, when(s.next_run), s.last_job or "", shorten(s.text, 60)) for s in found)
        print_table(("id", "agent", "schedule", "next run", "last job", "text"), rows)
    else:
        say("No job is scheduled. See `memcurator jobs submit --help`.")


def unschedule(
    context: typer.Context, number: Annotated[int, typer.Argument(metavar="ID", help="From `jobs schedules`.")]
) -> None:
    """Stop submitting a scheduled job."""
    with settings_of(context).database() as db:
        schedule_actions.remove(db, number)
    say(f"Removed schedule {number}.")


def print_added(added: ScheduledJob, settings: Settings, as_json: bool) -> None:
    record = _record(added, settings)
    if as_json:
        print_json(record)
    else:
        say(f"Added schedule {record.id}. The daemon first submits it at {when(record.next_run)}.")


def _record(one: ScheduledJob, settings: Settings) -> ScheduleRecord:
    return ScheduleRecord(
        id=str(one.id),
        agent=one.agent.name,
        schedule=one.schedule,
        next_run=cron.next_run(one, settings.timezone),
        text=one.text,
        thread=one.thread,
        user=one.user,
        metadata=one.job_metadata,
        last_job=str(one.last_job_id) if one.last_job_id else None,
    )
