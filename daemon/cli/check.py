"""`check`: test the memory as it is now."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from memcurator.daemon.actions import agents, checking
from memcurator.daemon.actions.checking import CheckResult
from memcurator.daemon.cli import check_formats
from memcurator.daemon.cli.context import AgentName, AsJson, Budget, Folder, Model, Provider, prefer_flags, settings_of
from memcurator.daemon.cli.subscriptions import withhold_quietly
from memcurator.daemon.cli.terminal import note, print_json, progress_bar, say, warn
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import counted, shorten
from memcurator.storage.memory.probes import Probe, Reply


class Format(StrEnum):
    text = "text"
    sarif = "sarif"
    github = "github"


def check(
    context: typer.Context,
    folder: Folder = None,
    probe_file: Annotated[
        Path | None,
        typer.Option(
            "--probes", metavar="FILE", help="Run the probes in this exported file instead of the stored ones."
        ),
    ] = None,
    export: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the probes to a file, and stop.")] = None,
    drop: Annotated[
        int | None,
        typer.Option(
            metavar="ID", help="First delete this proposal's probes, because you changed its rule on purpose."
        ),
    ] = None,
    no_replay: Annotated[
        bool, typer.Option("--no-replay", help="Skip probes and scenarios, so that no model is called.")
    ] = False,
    proposal: Annotated[
        int | None, typer.Option(metavar="ID", help="Test the memory as it would be with this proposal.")
    ] = None,
    output: Annotated[
        Format,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="`text`, `sarif` for code scanning, or `github` for annotations in Actions.",
        ),
    ] = Format.text,
    budget: Budget = None,
    model: Model = None,
    provider: Provider = None,
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Check the memory for outdated names, invalid files and size. With a model, also test its rules."""
    if as_json and output != Format.text:
        raise typer.BadParameter("Give --json or --format, not both.")
    settings = settings_of(context).chosen(provider, model)
    place = (folder or Path.cwd()).resolve()
    with settings.database() as db:
        agent = agents.find(db, agent_name, folder)
        if agent is None and not place.is_dir():
            raise CuratorError(f"There is no folder {folder}. Name the folder that holds the memory.")
        prefer_flags(agent, provider, model)
        withheld = None if provider or no_replay else withhold_quietly(agent)
        if agent is None and (export or drop is not None):
            raise CuratorError(f"{place} has no agent yet, so it has no probes. Run `memcurator curate` there.")
        if agent is None and proposal is not None:
            raise CuratorError(f"{place} has no agent yet, so it has no proposals. Pass --agent NAME.")
        if agent and drop is not None:
            dropped = checking.drop_probes(db, agent, drop)
            note(f"Deleted {counted(dropped, 'probe')} of proposal {drop}.")
        if agent and export:
            _print_export(export, checking.export_probes(db, agent, export, probe_file=probe_file), as_json)
            return
        with progress_bar() as progress:
            result = checking.check(
                settings,
                db,
                agent,
                place,
                probe_file=probe_file,
                budget=budget,
                progress=progress,
                replay=not no_replay,
                proposal_id=proposal,
            )
    if withheld and result.probes:
        warn(withheld)
    if as_json:
        print_json(_as_record(result))
    elif output == Format.sarif:
        print_json(check_formats.sarif(result.located))
    elif output == Format.github:
        for line in check_formats.annotations(result.located):
            say(line)
    else:
        _print_result(result, no_replay=no_replay)
    if result.problems or result.failed or result.failed_scenarios:
        raise typer.Exit(1)


def _as_record(result: CheckResult) -> dict[str, object]:
    return {
        "problems": [asdict(problem) for problem in result.problems],
        "broken": [
            {**asdict(probe), **asdict(reply), "proposal": result.owners.get(probe)} for probe, reply in result.failed
        ],
        "probes": len(result.probes),
        "replayed": len(result.replies),
        "scenarios": result.scenarios,
        "played": [asdict(one) for one in result.played],
        "usage": asdict(result.usage),
    }


def _print_result(result: CheckResult, *, no_replay: bool) -> None:
    for problem in result.problems:
        where = ":".join(str(part) for part in (problem.file, problem.line) if part)
        say(f"{where}: {problem.message}" if where else problem.message)
    _print_broken(result.failed, result.owners)
    found = f"{counted(len(result.problems), 'problem')} in {counted(result.files, 'file')}"
    say(f"{found}." if no_replay else f"{found}. {_tally(result.probes, result.replies, len(result.failed))}")
    if result.scenarios and not no_replay:
        _print_scenarios(result)


def _print_scenarios(result: CheckResult) -> None:
    for played in result.failed_scenarios:
        say(f"The scenario of job {played.job} fails:", style="red")
        for problem in played.unmet:
            say(f"  {problem}")
        say(f"    It replied: {shorten(played.reply, 300) or '(nothing)'}", style="dim")
    for played in result.played:
        for tool in dict.fromkeys(played.unrecorded):
            warn(f"In the scenario of job {played.job}, a call of {tool} had no recorded result, and got an error.")
    if result.played:
        passed = len(result.played) - len(result.failed_scenarios)
        say(f"{passed} of {counted(result.scenarios, 'scenario')} passed.")
    else:
        say(f"{counted(result.scenarios, 'scenario')} not run: set MEMCURATOR_MODEL, with an API as the provider.")


def _print_export(path: Path, count: int, as_json: bool) -> None:
    if as_json:
        print_json({"file": str(path), "probes": count})
    else:
        say(f"Wrote {counted(count, 'probe')} to {path}. They come from your conversations: read them first.")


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
