"""`agents`: register a memory, and take it out as plain files."""

from pathlib import Path
from typing import Annotated

import typer

from memcurator.daemon.cli.context import AgentName, AsJson, opened, settings_of
from memcurator.daemon.cli.terminal import print_json, print_table, say, when
from memcurator.storage.agents import add_agent, all_agents
from memcurator.storage.approval import current_memory
from memcurator.storage.errors import CuratorError
from memcurator.storage.memory.folder import write_file
from memcurator.storage.tables import Agent
from memcurator.storage.text import counted

app = typer.Typer(name="agents", help="Register, list and export agents.")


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
        print_json(_as_record(agent))
    else:
        say(f"Linked {agent.name} to {agent.folder}, with {counted(len(memory.files), 'memory file')}.")


@app.command("list")
def list_(context: typer.Context, as_json: AsJson = False) -> None:
    """List the agents."""
    with settings_of(context).database() as db:
        found = all_agents(db)
    if as_json:
        print_json([_as_record(agent) for agent in found])
    elif found:
        print_table(("name", "folder", "last curated"), ((a.name, a.folder, when(a.curated_at)) for a in found))
    else:
        say("There is no agent yet. Run `memcurator curate` in a project's folder.")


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


def _as_record(agent: Agent) -> dict[str, object]:
    return {"name": agent.name, "folder": agent.folder, "curated_at": agent.curated_at}
