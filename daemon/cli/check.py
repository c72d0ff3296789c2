"""`check`: test the memory as it is now."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from memcurator.agents.health import examine
from memcurator.agents.models.endpoint import Usage
from memcurator.agents.models.meter import Meter
from memcurator.daemon.cli.context import AgentName, AsJson, Budget, Folder, Model, settings_of
from memcurator.daemon.cli.terminal import print_json, progress_bar, say
from memcurator.daemon.settings import Settings
from memcurator.storage.agents import agent_around, agent_named
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import counted, shorten
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent
from memcurator.storage.inbox import regression
from memcurator.storage.inbox.sync import sync_memory
from memcurator.storage.memory.folder import read_memory
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.probes import Probe, Reply
from memcurator.storage.usage.answers import AnswerCache


def check(
    context: typer.Context,
    folder: Folder = None,
    probe_file: Annotated[
        Path | None, typer.Option("--probes", metavar="FILE", help="Replay this exported file, not the stored probes.")
    ] = None,
    export: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the probes to a file, and stop.")] = None,
    drop: Annotated[
        int | None,
        typer.Option(metavar="ID", help="First drop this proposal's probes: you changed its rule on purpose."),
    ] = None,
    budget: Budget = None,
    model: Model = None,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Test the memory: its files, its size and, with a chat model, the probes of approved proposals."""
    settings = settings_of(context, model=model)
    place = (folder or Path.cwd()).resolve()
    with settings.database() as db:
        agent = agent_named(db, agent_name) if agent_name else agent_around(db, place, above=folder is None)
        if agent and model:
            agent.models = {}
        if agent is None and (export or drop):
            raise CuratorError(f"{place} has no agent yet, so it has no probes. Run `memcurator curate` there.")
        memory = sync_memory(db, agent) if agent else read_memory(place)
        with db.transaction() as session:
            if agent and drop:
                regression.drop_probes(session, agent, drop)
            stored = regression.regression_set(session, agent) if agent and not probe_file else []
        probes = regression.read_probes(probe_file) if probe_file else [probe for _, probe in stored]
        if export:
            regression.write_probes(export, probes)
            _print_export(export, len(probes), as_json)
            return
        problems = examine(agent.folder if agent else str(place), memory, budget or (agent.budget if agent else None))
        replies, usage = _replay(settings, db, agent, memory, probes)
    owners = {probe: str(key) for key, probe in stored}
    failed = [(probe, reply) for probe, reply in replies.items() if not probe.passes(reply)]
    if as_json:
        broken = [{**asdict(probe), **asdict(reply), "proposal": owners.get(probe)} for probe, reply in failed]
        counts = {"probes": len(probes), "replayed": len(replies), "usage": asdict(usage)}
        print_json({"problems": [asdict(problem) for problem in problems], "broken": broken, **counts})
    else:
        for problem in problems:
            where = ":".join(str(part) for part in (problem.file, problem.line) if part)
            say(f"{where}: {problem.message}" if where else problem.message)
        _print_broken(failed, owners)
        found = f"{counted(len(problems), 'problem')} in {counted(len(memory.files), 'file')}"
        say(f"{found}. {_tally(probes, replies, len(failed))}")
    if problems or failed:
        raise typer.Exit(1)


def _replay(
    settings: Settings, db: Database, agent: Agent | None, memory: Memory, probes: list[Probe]
) -> tuple[dict[Probe, Reply], Usage]:
    if not probes or not (endpoint := settings.endpoint(agent)):
        return {}, Usage()
    # The client takes a second to import.
    from memcurator.agents.curator.verify.prober import Prober
    from memcurator.agents.models.chat import ChatModel

    model = ChatModel(endpoint, AnswerCache(db, agent), Meter(db, agent, endpoint)) if agent else ChatModel(endpoint)
    with progress_bar() as progress:
        progress("Replaying probes", 0, 0)
        return Prober(model, settings.secrets).answer(memory, probes), model.usage


def _print_export(path: Path, count: int, as_json: bool) -> None:
    if as_json:
        print_json({"file": str(path), "probes": count})
    else:
        say(f"Wrote {counted(count, 'probe')} to {path}. They draw on your conversations: read before you commit.")


def _print_broken(failed: list[tuple[Probe, Reply]], owners: dict[Probe, str]) -> None:
    for rule in dict.fromkeys(probe.rule for probe, _ in failed):
        say(f"Stopped working: {shorten(rule, 100)}", style="red")
        for probe, reply in (pair for pair in failed if pair[0].rule == rule):
            say(f"  {shorten(probe.question, 300)}" + (f" (proposal {owners[probe]})" if probe in owners else ""))
            say(f"    expected {probe.expected}, got {reply.answer}: {reply.why}", style="dim")


def _tally(probes: list[Probe], replies: dict[Probe, Reply], failed: int) -> str:
    if not probes:
        return "There are no probes: they come with the approved proposals of a chat model."
    if not replies:
        return f"{counted(len(probes), 'probe')} not replayed: set MEMCURATOR_MODEL."
    return f"{len(replies) - failed} of {counted(len(replies), 'probe')} right."
