"""`agents`: register a memory, and move it in and out as plain files."""

from pathlib import Path
from typing import Annotated

import typer

from memcurator.daemon.actions import agents, memory
from memcurator.daemon.cli import agent_settings, discover
from memcurator.daemon.cli.context import AgentName, AsJson, Yes, opened, person, settings_of
from memcurator.daemon.cli.terminal import confirm, note, print_diff, print_json, print_table, say, warn, when
from memcurator.daemon.records.curation import AgentRecord
from memcurator.storage.base.text import counted
from memcurator.storage.memory.diff import changed_paths, diff
from memcurator.storage.memory.export import Layout

app = typer.Typer(name="agents", help="Find, register, list, set up, import, export and remove agents.")


@app.command()
def add(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="What to call the agent.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that holds its memory.")],
    hosted: Annotated[
        bool, typer.Option("--hosted", help="Copy the files into the database, so that any host can run its jobs.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Register a folder as an agent, and approve the MCP servers in its `tools.json`."""
    settings = settings_of(context)
    if not hosted:
        settings.check_apart_from(folder)
    with settings.database() as db:
        added = agents.add(db, name, folder, hosted=hosted, by=person())
    for warning in added.warnings:
        warn(warning)
    if as_json:
        print_json(AgentRecord.of(added.agent))
        return
    files = counted(len(added.memory.files), "memory file")
    if hosted:
        say(f"Copied {files} into the database, as {added.agent.name}.")
    else:
        say(f"Linked {added.agent.name} to {added.agent.folder}, with {files}.")
    if added.servers is not None:
        say(f"Its jobs may use these MCP servers: {', '.join(added.servers) or 'none'}.")


@app.command("list")
def list_(context: typer.Context, as_json: AsJson = False) -> None:
    """List the agents."""
    with settings_of(context).database() as db:
        found = agents.listed(db)
    if as_json:
        print_json([AgentRecord.of(agent) for agent in found])
    elif found:
        print_table(
            ("name", "folder", "last curated"), ((a.name, a.folder or "(hosted)", when(a.curated_at)) for a in found)
        )
    else:
        say("There is no agent yet. Run `memcurator curate` in a project's folder.")


app.command()(discover.discover)
app.command("set")(agent_settings.set_)


@app.command()
def remove(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="The agent.")],
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Permanently erase an agent's conversations, inbox, history and jobs. The files in its folder stay."""
    with settings_of(context).database() as db:
        agent = agents.named(db, name)
        if agent.folder:
            files = f"The files in {agent.folder} stay."
        else:
            files = f"Its memory is erased too; save it first with `memcurator agents export DIR --agent {name}`."
        question = f"This permanently erases the conversations, inbox, history and jobs of {name}. {files} Continue?"
        if not yes and not confirm(question):
            note("Nothing was changed.")
            return
        revoked = agents.remove(db, agent)
    if as_json:
        print_json({"agent": name, "revoked_tokens": revoked})
        return
    say(f"Removed {name}.")
    if revoked:
        say(f"Revoked the tokens that were only for this agent: {', '.join(revoked)}.")


@app.command("approve-tools")
def approve_tools(context: typer.Context, yes: Yes = False, agent_name: AgentName = None) -> None:
    """Show a `tools.json` that was changed by hand, and approve its MCP servers for the agent's jobs."""
    with opened(context, agent_name) as (db, agent):
        shown = memory.sync(db, agent)
        path = agents.unapproved_tools(db, agent, shown)
        if path is None:
            say("There is no change to approve.")
            return
        print_diff(diff({}, {path: shown.files[path]}))
        if yes or confirm(f"Let the jobs of {agent.name} start these programs and reach these addresses?"):
            agents.approve_tools(db, agent, shown)
            say("Approved. `memcurator jobs retry ID` continues a job that failed without this approval.")


@app.command("import")
def import_(
    context: typer.Context,
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder with the whole memory, as `export` wrote it.")
    ],
    yes: Yes = False,
    agent_name: AgentName = None,
) -> None:
    """Replace a hosted agent's memory with a folder's files, after showing the diff. Use it to edit by hand."""
    with opened(context, agent_name) as (db, agent):
        old = memory.hosted(db, agent)
        files, warnings = memory.read_portable(folder)
        for warning in warnings:
            warn(warning)
        if not (changed := changed_paths(old.files, files)):
            say("There is no difference.")
            return
        print_diff(diff(old.files, files))
        if yes or confirm(f"Change {counted(len(changed), 'file')} of {agent.name}?"):
            memory.import_files(db, agent, files, shown=old, by=person())
            say(f"Imported as revision {old.revision + 1}. The next job uses it.")


@app.command()
def export(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    layout: Annotated[
        Layout,
        typer.Option(metavar="NAME", help="`memcurator` for the files as they are, `deepagents` or `claude-code`."),
    ] = "memcurator",
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Copy an agent's memory files into a folder."""
    with opened(context, agent_name) as (db, agent):
        paths, warnings = memory.export(db, agent, folder, layout)
    for warning in warnings:
        warn(warning)
    if as_json:
        print_json({"folder": str(folder.resolve()), "files": paths})
    else:
        say(f"Wrote {counted(len(paths), 'file')} to {folder}.")
