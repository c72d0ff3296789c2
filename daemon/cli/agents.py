"""`agents`: register a memory, and take it out as plain files."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, get_args

import typer

from memcurator.daemon import cron
from memcurator.daemon.cli.context import AgentName, AsJson, opened, settings_of
from memcurator.daemon.cli.terminal import print_json, print_table, say, when
from memcurator.daemon.records import AgentRecord
from memcurator.storage.agents import add_agent, all_agents, change_agent
from memcurator.storage.approval import current_memory, locked_memory
from memcurator.storage.errors import CuratorError
from memcurator.storage.memory.folder import write_file
from memcurator.storage.proposals import order_inbox
from memcurator.storage.tables import Agent, ProposalKind, now
from memcurator.storage.text import counted

app = typer.Typer(name="agents", help="Register, list, set up and export agents.")


@app.command()
def add(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="What to call the agent.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that holds its memory.")],
    as_json: AsJson = False,
) -> None:
    """Link an agent to a folder. `curate` does this by itself, under the folder's name."""
    settings = settings_of(context)
    settings.check_apart_from(folder)
    with settings.database() as db:
        agent = add_agent(db, folder, name)
        memory = current_memory(db, agent)
    if as_json:
        print_json(AgentRecord.of(agent))
    else:
        say(f"Linked {agent.name} to {agent.folder}, with {counted(len(memory.files), 'memory file')}.")


@app.command("list")
def list_(context: typer.Context, as_json: AsJson = False) -> None:
    """List the agents."""
    with settings_of(context).database() as db:
        found = all_agents(db)
    if as_json:
        print_json([AgentRecord.of(agent) for agent in found])
    elif found:
        print_table(("name", "folder", "last curated"), ((a.name, a.folder, when(a.curated_at)) for a in found))
    else:
        say("There is no agent yet. Run `memcurator curate` in a project's folder.")


@app.command("set")
def set_(
    context: typer.Context,
    budget: Annotated[
        int | None,
        typer.Option(metavar="TOKENS", min=0, max=10**9, help="The most that may be always loaded; 0 for no budget."),
    ] = None,
    inbox: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=10**6, help="The most proposals in the inbox.")
    ] = None,
    auto_approve: Annotated[
        str | None,
        typer.Option(metavar="KINDS", help="Kinds to approve unasked, such as `merge,move`; or `all`, or `none`."),
    ] = None,
    schedule: Annotated[
        str | None, typer.Option(metavar="CRON", help="When the daemon curates, such as `0 3 * * *`; or `off`.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The schedule's zone, such as Europe/Berlin; or `local`.")
    ] = None,
    sources: Annotated[
        list[str] | None,
        typer.Option("--source", metavar="PATH", help="Also read this transcript or folder. Give each one; or `none`."),
    ] = None,
    teachers: Annotated[
        list[str] | None,
        typer.Option("--teacher", metavar="NAME", help="In those, learn only from this speaker. Give each; or `all`."),
    ] = None,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Change an agent's settings, and show them."""
    values: dict[str, object] = {"inbox_limit": inbox} if inbox else {}
    if budget is not None:
        values["budget"] = budget or None
    if auto_approve is not None:
        values["auto_approve"] = _kinds(auto_approve)
    if schedule is not None:
        values["schedule"] = None if schedule.strip().lower() == "off" else cron.checked(schedule)
    if timezone is not None:
        values["timezone"] = None if timezone.strip().lower() == "local" else cron.zone(timezone).key
    if schedule is not None or timezone is not None:
        values["scheduled_until"] = now()
    if sources:
        values["sources"] = [] if sources == ["none"] else list(dict.fromkeys(map(_source, sources)))
    if teachers:
        values["teachers"] = [] if teachers == ["all"] else teachers
    with opened(context, agent_name) as (db, agent):
        if values:
            change_agent(db, agent, **values)
        with locked_memory(db, agent), db.transaction() as session:
            order_inbox(session, agent)
    if as_json:
        print_json(AgentRecord.of(agent))
    else:
        kinds = ", ".join(agent.auto_approve) or "none"
        say(f"{agent.name}: budget {agent.budget or 'none'}, inbox {agent.inbox_limit}, auto-approve {kinds}.")
        say(schedule_line(agent, settings_of(context).timezone))
        if agent.sources:
            say(f"Sources: {', '.join(agent.sources)}.")
        if agent.teachers:
            say(f"Teachers: {', '.join(agent.teachers)}.")


def schedule_line(agent: Agent, default_zone: str | None) -> str:
    if not (slot := cron.next_run(agent, default_zone)):
        return "Schedule: off."
    missed = " (missed: it runs when a daemon does)" * (slot < now() - timedelta(minutes=2))
    return (
        f"Schedule: {agent.schedule}, {agent.timezone or default_zone or 'local time'}. Next run: {when(slot)}{missed}."
    )


def _source(given: str) -> str:
    path = Path(given).expanduser().resolve()
    if not given or not path.exists():
        raise CuratorError(f"There is no {given!r}. Name a transcript, or a folder that will hold some.")
    return str(path)


def _kinds(text: str) -> list[str]:
    known, given = get_args(ProposalKind), text.lower().replace(",", " ").split()
    if given in (["all"], ["none"]):
        return list(known) if given == ["all"] else []
    if unknown := [kind for kind in given if kind not in known]:
        raise typer.BadParameter(f"{unknown[0]!r} is no kind of proposal. Choose from {', '.join(known)}.")
    return [kind for kind in known if kind in given]


@app.command()
def export(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Copy an agent's memory files into a folder."""
    with opened(context, agent_name) as (db, agent):
        memory = current_memory(db, agent)
    files = {**memory.files, **{alias: memory.files[path] for alias, path in memory.aliases.items()}}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise CuratorError(f"{folder} is not empty. Name a new or empty folder.")
        for path, text in files.items():
            write_file(folder.resolve(), path, text)
    except OSError as error:
        raise CuratorError(f"Cannot write in {folder}: {error.strerror}. Name another folder.") from error
    if as_json:
        print_json({"folder": str(folder.resolve()), "files": sorted(files)})
    else:
        say(f"Wrote {counted(len(files), 'file')} to {folder}.")
