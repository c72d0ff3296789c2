"""`share`: offer rules of a harness's automatic memory for the project."""

from pathlib import Path

import typer

from memcurator.agents.curator.run import Request
from memcurator.daemon.actions import agents, memory, private_files, remembering
from memcurator.daemon.cli import subscriptions
from memcurator.daemon.cli.context import AgentName, settings_of
from memcurator.daemon.cli.curate import conclude, curate_here
from memcurator.daemon.cli.terminal import needing_answers, say, warn


def share(context: typer.Context, agent_name: AgentName = None) -> None:
    """Pick rules from your coding agent's private notes, and propose them for the project."""
    settings = settings_of(context)
    with settings.database() as db:
        agent = agents.find(db, agent_name)
        if agent is None:
            settings.check_apart_from(Path.cwd())
            agent = agents.find_or_link(db, None)
        found = private_files.beside(settings, db, agent, memory.sync(db, agent))
        for problem in found.problems:
            warn(problem)
        if not found.offers:
            say("Your coding agents' notes have no new rule for the project.")
            return
        say("What you offer is stored, and shown to reviewers and to the chat model. The rest stays private.")
        has_picked = False
        for note in found.offers:
            say()
            say(f"{note.harness.title} noted in {note.file}:", style="dim")
            say(note.text)
            with needing_answers("No answer came. Run this on a terminal."):
                is_picked = typer.confirm("Offer it for the project?", default=False)
            if is_picked:
                remembering.store_text(settings, db, agent, " ".join(note.text.split()))
                has_picked = True
            private_files.mark_answered(settings, agent, note)
        if has_picked:
            say()
            subscriptions.withhold_if_unattended(agent)
            request = Request(sources=(), skips_backlog=True)
            conclude(settings, db, agent, request, curate_here(settings, db, agent, request), yes=False, as_json=False)
