"""`conversations`: what the readers make of transcripts."""

from pathlib import Path
from textwrap import indent
from typing import Annotated

import typer

from memcurator.daemon.cli.context import AsJson, settings_of
from memcurator.daemon.cli.terminal import note, plain, print_json, say
from memcurator.storage.conversations.reading import Transcript, TranscriptError, transcript_files
from memcurator.storage.conversations.turns import Conversation
from memcurator.storage.text import shorten

app = typer.Typer(name="conversations", help="Look at transcripts.")


@app.command()
def read(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="A transcript, or a folder of them.")],
    as_json: AsJson = False,
) -> None:
    """Show a transcript as the curator reads it: redacted, with each turn's role. Stores nothing."""
    secrets = settings_of(context).secrets
    found: list[Conversation] = []
    for file in transcript_files(path):
        transcript = Transcript(file, secrets)
        try:
            found += transcript.conversations()
            warnings = transcript.warnings()
        except TranscriptError as error:
            if file == path:
                raise
            warnings = [str(error)]
        for warning in warnings:
            note(f"Warning: {warning}", "yellow")
    if as_json:
        print_json([_as_record(conversation) for conversation in found])
        return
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


def _as_record(conversation: Conversation) -> dict[str, object]:
    turns = [{"role": turn.role, "text": turn.text} for turn in conversation.turns]
    return {"id": conversation.id, "format": conversation.format, "cwd": conversation.cwd, "turns": turns}
