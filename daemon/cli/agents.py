"""`agents`: register a memory, and move it in and out as plain files."""

from pathlib import Path
from typing import Annotated

import typer

from memcurator.daemon.cli import agent_settings
from memcurator.daemon.cli.context import AgentName, AsJson, Yes, opened, person, settings_of
from memcurator.daemon.cli.terminal import confirm, note, print_diff, print_json, print_table, say, when
from memcurator.daemon.records.curation import AgentRecord
from memcurator.storage.access import tool_approval
from memcurator.storage.agents import add_agent, all_agents, host_agent
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import counted, shorten
from memcurator.storage.inbox.sync import replace_hosted, sync_memory
from memcurator.storage.memory.diff import changed_paths, diff
from memcurator.storage.memory.export import Layout, exported
from memcurator.storage.memory.folder import portable_memory, write_file
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.validation import problems

app = typer.Typer(name="agents", help="Register, list, set up, import and export agents.")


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
    """Link an agent to a folder, and let its jobs start what `tools.json` names. `curate` links one by itself."""
    settings = settings_of(context)
    if not hosted:
        settings.check_apart_from(folder)
    with settings.database() as db:
        agent = host_agent(db, name, _to_host(folder), by=person()) if hosted else add_agent(db, folder, name)
        memory = sync_memory(db, agent)
        with db.transaction() as session:
            tool_approval.approve(session, agent, memory)
    for warning in _warnings(memory):
        note(f"Warning: {warning}", "yellow")
    if as_json:
        print_json(AgentRecord.of(agent))
        return
    files = counted(len(memory.files), "memory file")
    say(
        f"Copied {files} into the database, as {agent.name}."
        if hosted
        else f"Linked {agent.name} to {agent.folder}, with {files}."
    )
    if memory.named("tools.json") and not _warnings(memory):
        say(f"Its jobs may use these MCP servers: {', '.join(tool_approval.servers_in(memory)) or 'none'}.")


@app.command("list")
def list_(context: typer.Context, as_json: AsJson = False) -> None:
    """List the agents."""
    with settings_of(context).database() as db:
        found = all_agents(db)
    if as_json:
        print_json([AgentRecord.of(agent) for agent in found])
    elif found:
        print_table(
            ("name", "folder", "last curated"), ((a.name, a.folder or "(hosted)", when(a.curated_at)) for a in found)
        )
    else:
        say("There is no agent yet. Run `memcurator curate` in a project's folder.")


app.command("set")(agent_settings.set_)


@app.command("approve-tools")
def approve_tools(context: typer.Context, yes: Yes = False, agent_name: AgentName = None) -> None:
    """Show a `tools.json` that was changed by hand, and let the agent's jobs start what it names."""
    with opened(context, agent_name) as (db, agent):
        memory = sync_memory(db, agent)
        tool_approval.servers_in(memory)
        with db.transaction() as session:
            is_approved = tool_approval.is_approved(session, agent, memory)
        if is_approved or not (path := memory.named("tools.json")):
            say("There is no change to approve.")
            return
        print_diff(diff({}, {path: memory.files[path]}))
        if yes or confirm(f"Let the jobs of {agent.name} start these programs and reach these addresses?"):
            with db.transaction() as session:
                tool_approval.approve(session, agent, memory)
            say("Approved. `memcurator jobs retry ID` goes on with a job that failed for want of it.")


@app.command("import")
def import_(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="All its files, as `export` wrote them.")],
    yes: Yes = False,
    agent_name: AgentName = None,
) -> None:
    """Replace a hosted agent's memory with a folder's, after showing the difference. This is how to edit it by hand."""
    with opened(context, agent_name) as (db, agent):
        if agent.folder:
            raise CuratorError(f"The agent {agent.name!r} is linked to {agent.folder}. Edit the files there.")
        memory, files = sync_memory(db, agent), _to_host(folder)
        if not (changed := changed_paths(memory.files, files)):
            say("There is no difference.")
            return
        print_diff(diff(memory.files, files))
        if yes or confirm(f"Change {counted(len(changed), 'file')} of {agent.name}?"):
            replace_hosted(db, agent, files, by=person(), seen=memory.revision)
            say(f"Imported as revision {memory.revision + 1}. The next job uses it.")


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
        memory = sync_memory(db, agent)
    made = exported(memory, layout, {} if layout == "memcurator" else tool_approval.servers_in(memory))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise CuratorError(f"{folder} is not empty. Name a new or empty folder.")
        for path, text in made.files.items():
            write_file(folder.resolve(), path, text)
    except OSError as error:
        raise CuratorError(f"Cannot write in {folder}: {error.strerror}. Name another folder.") from error
    for warning in made.warnings:
        note(f"Warning: {warning}", "yellow")
    if as_json:
        print_json({"folder": str(folder.resolve()), "files": sorted(made.files)})
    else:
        say(f"Wrote {counted(len(made.files), 'file')} to {folder}.")


def _to_host(folder: Path) -> dict[str, str]:
    if not folder.is_dir():
        raise CuratorError(f"There is no folder {folder}. Name the folder that holds the memory.")
    files, left = portable_memory(folder.resolve())
    if not files:
        raise CuratorError(f"{folder} holds no memory file. Put an AGENTS.md in it.")
    tool_approval.servers_in(Memory(files))  # A secret in it must not reach the database.
    if left:
        note(f"Warning: these are not memory, and were left out: {shorten(', '.join(left), 300)}.", "yellow")
    return files


def _warnings(memory: Memory) -> list[str]:
    invalid = [f"{path} is invalid: {said}." for path, text in memory.files.items() for said in problems(path, text)]
    servers = {} if invalid else tool_approval.servers_in(memory)
    idle = (name for name, server in servers.items() if not server.allowed_tools)
    return invalid + [
        f'The server {name!r} has no `allowedTools`, so none of its tools is used. ["*"] allows all.' for name in idle
    ]
