"""`conversations`: read a transcript, list what is stored, and erase a conversation."""

from pathlib import Path
from textwrap import indent
from typing import Annotated

import typer

from memcurator.daemon.actions import conversations
from memcurator.daemon.cli.context import AgentName, AsJson, OnlyUser, opened, settings_of
from memcurator.daemon.cli.proposal_display import print_proposal
from memcurator.daemon.cli.terminal import plain, print_json, print_table, say, warn, when
from memcurator.daemon.records.curation import ProposalRecord
from memcurator.storage.base.text import shorten
from memcurator.storage.database.tables import StoredConversation
from memcurator.storage.transcripts.turns import Conversation

app = typer.Typer(name="conversations", help="Read a transcript, and list or erase stored conversations.")


@app.command()
def read(
    context: typer.Context,
    path: Annotated[
        Path, typer.Argument(help="A transcript, a folder, opencode's database or an SQLite checkpointer.")
    ],
    as_json: AsJson = False,
) -> None:
    """Show a transcript as the curator reads it: redacted, with each turn's role. Stores nothing."""
    found = conversations.read(settings_of(context), path, warn)
    if as_json:
        print_json([_as_record(conversation) for conversation in found])
        return
    if not found and path.is_dir():
        warn(f"{path} holds no conversation. Name a transcript, or a folder of them.")
    for conversation in found:
        say(
            f"Conversation {conversation.id} ({conversation.format}) in {conversation.cwd or 'no known folder'}",
            style="bold",
        )
        for turn in conversation.turns:
            if turn.role == "human":
                say(plain(f"{turn.role:>9}  ", "bold green"), indent(turn.text, " " * 11).lstrip())
            else:
                say(f"{turn.role:>9}  {shorten(turn.text, 100)}", style="dim")


@app.command("list")
def list_(context: typer.Context, user: OnlyUser = None, agent_name: AgentName = None, as_json: AsJson = False) -> None:
    """List the stored conversations, newest first."""
    with opened(context, agent_name, needs_folder=False) as (db, agent):
        found = conversations.listed(db, agent, user)
    if as_json:
        print_json([_stored_record(conversation) for conversation in found])
    elif not found:
        say(f"No conversation of {user} is stored." if user else "No conversation is stored. Run `memcurator curate`.")
    elif any(c.author for c in found):
        rows = ((c.name, c.format, when(c.ended_at), c.length, c.author or "") for c in found)
        print_table(("id", "format", "ended", "turns", "author"), rows)
    else:
        print_table(("id", "format", "ended", "turns"), ((c.name, c.format, when(c.ended_at), c.length) for c in found))


@app.command()
def forget(
    context: typer.Context,
    name: Annotated[
        str, typer.Argument(metavar="ID", help="The conversation. Of a UUID, the first 8 characters will do.")
    ],
    agent_name: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Erase a stored conversation, and propose to undo rules that had no other evidence. Its transcript stays."""
    with opened(context, agent_name) as (db, agent):
        name = conversations.whole_id(db, agent, name)
        made = conversations.forget(db, agent, name)
    if as_json:
        print_json({"forgotten": name, "proposals": [ProposalRecord.of(proposal) for proposal in made]})
        return
    for proposal in made:
        print_proposal(proposal)
    say(f"Erased {name}. " + ("Next: `memcurator review`." if made else "No rule depended on it alone."))


def _stored_record(stored: StoredConversation) -> dict[str, object]:
    return {
        "id": stored.name,
        "format": stored.format,
        "ended_at": stored.ended_at,
        "turns": stored.length,
        "path": stored.path,
        "author": stored.author,
        "user": stored.user,
    }


def _as_record(conversation: Conversation) -> dict[str, object]:
    turns = [{"role": turn.role, "text": turn.text} for turn in conversation.turns]
    return {"id": conversation.id, "format": conversation.format, "cwd": conversation.cwd, "turns": turns}
