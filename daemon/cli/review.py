"""`review`: decide the proposals in the inbox, one at a time."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from memcurator.daemon.actions import agents, memory, proposals, status
from memcurator.daemon.cli.context import AgentName, opened, person, settings_of
from memcurator.daemon.cli.proposal_display import print_decision, print_proposal
from memcurator.daemon.cli.terminal import is_interactive, needing_answers, note, say, warn
from memcurator.daemon.settings import Settings
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import counted, digest, normalized
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import VERBATIM, Agent, Proposal
from memcurator.storage.memory.edits import wording
from memcurator.storage.memory.folder import read_text
from memcurator.storage.memory.scopes import Scope

_CHOICES = ("approve", "edit", "reject", "skip", "details", "undo", "quit")
_SCOPES: dict[str, Scope] = {"folder": "path", "project": "project", "me": "person", "global": "person-everywhere"}


def review(
    context: typer.Context,
    everyone: Annotated[
        bool, typer.Option("--all", help="Review the inboxes of all agents, one after the other.")
    ] = False,
    agent_name: AgentName = None,
) -> None:
    """Walk through the inbox: approve, edit, reject or skip each proposal."""
    if everyone and agent_name:
        raise typer.BadParameter("Give --all or --agent, not both.")
    with needing_answers("No answer came. Run this on a terminal, or use `memcurator proposals approve` and `reject`."):
        if everyone:
            _walk_all(settings_of(context))
            return
        with opened(context, agent_name, or_person=True) as (db, agent):
            walk(settings_of(context), db, agent)


def _walk_all(settings: Settings) -> None:
    """Walk through every inbox that holds something. An agent whose files cannot be read does not stop the others."""
    with settings.database() as db:
        sizes = status.inbox_sizes(db)
        waiting = [agent for agent in agents.listed(db) if agent.id in sizes]
        if len(waiting) < len(sizes):  # The remaining inbox is that of `@me`, which `listed` leaves out.
            waiting.append(agents.of_person(db))
        if not waiting:
            say("Every inbox is empty.")
        for number, agent in enumerate(waiting, 1):
            say(f"{agent.name} ({number} of {len(waiting)}) {agent.folder or ''}".rstrip(), style="bold")
            try:
                memory.sync(db, agent)
            except CuratorError as error:
                warn(f"Skipped {agent.name}: {error}")
                continue
            if not walk(settings, db, agent):
                return
            say()


def walk(settings: Settings, db: Database, agent: Agent) -> bool:
    """Show each proposal and ask for a decision. Return False if the person quit.

    Hand edits made in between are taken in before the next proposal.
    """
    skipped: set[int] = set()
    current = None
    decided: list[int] = []
    while True:
        memory.sync(db, agent)
        pending = proposals.inbox(db, agent).shown
        # A proposal whose scope was changed is shown again, wherever it now ranks.
        in_turn = sorted(pending, key=lambda proposal: proposal.id != current)
        proposal = next((proposal for proposal in in_turn if proposal.id not in skipped), None)
        if proposal is None:
            break
        current = None
        say()
        print_proposal(proposal)
        while (choice := _ask(proposal, may_undo=bool(decided))) == "details":
            print_proposal(proposal, in_full=True)
        if choice == "quit":
            break
        if choice == "skip":
            skipped.add(proposal.id)
            continue
        try:
            if choice == "undo":
                last = decided.pop()
                proposals.take_back(db, agent, [last], by=person())
                print_decision(proposals.get(db, agent, last))
            elif choice in _SCOPES:
                current = proposal.id
                pattern = typer.prompt("Folder or pattern") if choice == "folder" else ""
                proposals.change_scope(db, agent, proposal.id, _SCOPES[choice], pattern)
            else:
                _decide(settings, db, agent, proposal, choice)
                decided.append(proposal.id)
        except CuratorError as error:
            if not is_interactive():
                raise
            note(f"Error: {error}", "red")
    say(f"{counted(len(pending), 'proposal')} left in the inbox." if pending else "The inbox is empty.")
    return proposal is None


def _ask(proposal: Proposal, *, may_undo: bool) -> str:
    choices = [choice for choice in _CHOICES if may_undo or choice != "undo"]
    question = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices)
    if proposals.offers_scopes(proposal):
        choices += _SCOPES
        say("Change its scope: [f]older or pattern, [p]roject, [m]e here, [g]lobal for me", style="dim")
    while True:
        typed = typer.prompt(question, default="s").strip().lower()
        if choice := next((choice for choice in choices if typed and choice.startswith(typed)), None):
            return choice
        note("Type one of the letters in brackets.")


def _decide(settings: Settings, db: Database, agent: Agent, proposal: Proposal, choice: str) -> None:
    if choice == "reject":
        reason = typer.prompt("Why? (optional)", default="", show_default=False)
        print_decision(proposals.reject(settings, db, agent, proposal.id, reason, by=person()))
        return
    text = None
    if choice == "edit":
        text = "" if proposal.kind in VERBATIM else _edited(wording(proposal.edits))
    seen = digest(proposal.diff)
    print_decision(proposals.approve(settings, db, agent, proposal.id, by=person(), text=text, seen=seen))


def _edited(text: str) -> str:
    """Let the person change a text, in their editor or at a prompt."""
    if not text:
        return text
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor:
        return str(typer.prompt("New wording", default=text))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "proposal.md")
        path.write_text(text + "\n", encoding="utf-8")
        if subprocess.run(f"{editor} {shlex.quote(str(path))}", shell=True, check=False).returncode:
            raise CuratorError(f"The editor `{editor}` failed, so nothing was approved. Check VISUAL or EDITOR.")
        return normalized(read_text(path))
