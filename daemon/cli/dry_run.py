"""`curate --dry-run`: prints what a chat model would be sent."""

from memcurator.daemon.actions.dry_run import DryRun
from memcurator.daemon.cli.terminal import print_json, say, warn
from memcurator.storage.base.text import counted


def print_dry_run(found: DryRun, as_json: bool) -> None:
    for warning in found.warnings:
        warn(warning)
    if as_json:
        about = {"endpoint": found.address, "tokens": found.tokens, "memory": found.memory}
        about["read_repository"] = bool(found.read_repository)
        print_json({**about, "conversations": [{"id": name, "requests": texts} for name, texts in found.conversations]})
        return
    for name, texts in found.conversations:
        say(f"From the conversation {name}:", style="bold")
        say("\n".join(texts))
    where = f"would go to {found.address}" if found.address else "would be sent if a model were chosen"
    say(f"About {found.tokens:,} tokens from {counted(len(found.conversations), 'conversation')} {where}.")
    files = ", ".join(f"{path} ({size:,} tokens)" for path, size in found.memory.items())
    say(
        "Later stages would also send, redacted: what the model noticed, commands that failed in several "
        f"conversations, earlier proposals, and the memory: {files or 'it has no file yet'}."
    )
    if found.read_repository:
        say("To check the memory, the model would also be sent the parts of tracked files that it asks for, redacted.")
    elif found.read_repository is not None:
        say("The model would not read the repository. `memcurator agents set --read-repository` allows that.")
    say("Nothing was sent or stored.")
