"""`history`, `blame` and `revert`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from memcurator.daemon.actions import history as history_actions
from memcurator.daemon.actions import memory as memory_actions
from memcurator.daemon.actions import proposals
from memcurator.daemon.cli.context import AgentName, AsJson, opened, person
from memcurator.daemon.cli.proposal_display import print_decision, print_evidence, print_places
from memcurator.daemon.cli.terminal import plain, print_json, print_table, say, when
from memcurator.daemon.records.curation import ChangeRecord, Evidence, PlaceRecord, RevisionRecord
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import shorten
from memcurator.storage.database.tables import Agent, Revision
from memcurator.storage.history import revisions
from memcurator.storage.history.lineage import Origin
from memcurator.storage.inbox import evidence
from memcurator.storage.memory.layout import Memory, is_personal
from memcurator.storage.memory.personal import full_path


def history(context: typer.Context, agent_name: AgentName = None, as_json: AsJson = False) -> None:
    """List the memory's revisions, newest first."""
    with opened(context, agent_name, or_person=True) as (db, agent):
        found = [(one.revision, one.changed_paths) for one in history_actions.listed(db, agent)]
    if as_json:
        print_json([ChangeRecord.of(revision, files=paths) for revision, paths in found])
        return
    rows = (
        (_approved(r) or "", when(r.created_at), r.by or "", _described(r), shorten(", ".join(paths), 60), r.number)
        for r, paths in found
    )
    print_table(("proposal", "when", "by", "cause", "files", "revision"), rows)
    if any(_approved(revision) for revision, _ in found):
        elsewhere = f" --agent {shlex.quote(agent_name)}" if agent_name else ""
        say(f"To undo a proposal: `memcurator revert ID{elsewhere}`, with its id from the first column.")


def blame(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="A file of the memory.")],
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Show where each entry of a file came from."""
    with opened(context, agent_name, or_person=True) as (db, agent):
        memory = memory_actions.sync(db, agent)
        blamed = history_actions.blame(db, agent, memory, _memory_path(agent, memory, file))
    origins = [(one.entry.start + 1, one.origin) for one in blamed if one.entry.is_content]
    if as_json:
        print_json([{"line": line, **_origin_record(origin)} for line, origin in origins])
        return
    for line, origin in origins:
        _print_origin(origin, f"{line:>4}  ", " " * 8)


def revert(
    context: typer.Context,
    proposal_id: Annotated[
        int, typer.Argument(metavar="ID", help="The proposal, as in the first column of `history`. Not a revision.")
    ],
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Undo one approved proposal, and keep the changes made since."""
    with opened(context, agent_name, or_person=True) as (db, agent):
        print_decision(proposals.revert(db, agent, proposal_id, by=person()), as_json)


def _memory_path(agent: Agent, memory: Memory, file: Path) -> str:
    for own in filter(is_personal, memory.files):
        # Path.expanduser raises for an unknown user.
        if full_path(own).resolve() == Path(os.path.expanduser(file)).resolve():  # noqa: PTH111
            return own
    folder = agent.folder or "/"
    for place in (file.parent.resolve() / file.name, Path(folder, file)):
        if path := memory.named(os.path.relpath(place, folder).lower()):
            return path
    raise CuratorError(f"{file} is not a file of this memory. `memcurator status` lists them.")


def _approved(revision: Revision) -> int | None:
    """Return the id of the proposal whose approval made this revision."""
    return revision.proposal_id if revision.cause == "approval" else None


def _described(revision: Revision) -> str:
    reason = f": {revision.proposal.reason}" if revision.proposal and revision.cause == "approval" else ""
    return revisions.describe(revision) + reason


def _origin_record(origin: Origin) -> dict[str, object]:
    return {
        "text": origin.text,
        **dict(RevisionRecord.of(origin.revision)),
        "evidence": Evidence.of_lessons(origin.lessons),
        "repository": PlaceRecord.of_places(origin.places),
        "sources": [_origin_record(source) for source in origin.sources],
    }


def _print_origin(origin: Origin, lead: str, indent: str) -> None:
    revision = origin.revision
    if revision.cause != "approval":
        say(plain(lead, "dim"), shorten(origin.text, 100), plain(f"  ({revisions.describe(revision)})", "dim"))
    else:
        say(plain(lead, "dim"), plain(shorten(origin.text, 100), "bold"))
        say(f"{indent}{when(revision.created_at)}, {_described(revision)}")
        print_evidence(evidence.of_lessons(origin.lessons), indent)
        print_places(origin.places, indent)
    for source in origin.sources:
        _print_origin(source, f"{indent}from: ", indent + "    ")
