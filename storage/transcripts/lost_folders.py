"""Tells whether a conversation was about a project, when the folder in which it was held no longer exists."""

import os
import re
from pathlib import Path

from memcurator.storage.base import git
from memcurator.storage.transcripts import shell
from memcurator.storage.transcripts.turns import Conversation

_COMMITS = re.compile(r"\bgit\b.*\bcommit\b")
_COMMIT_MADE = re.compile(r"^\[[^\]\n]+ ([0-9a-f]{7,40})\] (.{1,20})", re.MULTILINE)
_FILE_READERS = ("cat", "sed", "nl", "head", "tail")
_RELATIVE_FILE = re.compile(r"(?!/)[\w./-]+\.\w+")
_TURNS_TO_RESULT = 4


def is_lost(cwd: str | None) -> bool:
    """Say whether a conversation's folder was removed or renamed."""
    return cwd is not None and "\0" not in cwd and Path(cwd).is_absolute() and not os.path.lexists(cwd)


def committed_to(conversation: Conversation, folder: Path) -> bool:
    """Say whether the agent made a commit that the folder's repository has, with the same hash and subject.

    That proves nothing for a folder below the repository's root, since its neighbours are other projects.
    """
    made: dict[str, str] = {}
    turns = conversation.turns
    for at, turn in enumerate(turns):
        if turn.call and turn.call.is_shell and _COMMITS.search(turn.call.command):
            results = [near.text for near in turns[at + 1 : at + 1 + _TURNS_TO_RESULT] if near.role == "tool"]
            made.update(_COMMIT_MADE.findall("\n".join(results)))
    if not made or git.prefix(folder):
        return False
    known = git.subjects(folder, list(made))
    return any(full.startswith(short) and known[full].startswith(made[short]) for full in known for short in made)


def files_match(conversation: Conversation, folder: Path) -> bool | None:
    """Say whether the folder has most of the files that the agent opened. None if it opened none."""
    paths: set[str] = set()
    for call in (turn.call for turn in conversation.turns if turn.call and turn.call.outcome == "ok"):
        if call.is_shell:
            readers = (part for part in shell.commands(call.command) if shell.program(part) in _FILE_READERS)
            paths.update(filter(_RELATIVE_FILE.fullmatch, (shell.words(part)[-1] for part in readers)))
        elif call.command.startswith("./"):
            paths.add(call.command)
    found = [os.path.lexists(folder / path) for path in paths]
    return 2 * sum(found) > len(found) if found else None


def is_near(cwd: str, folder: Path) -> bool:
    """Say whether a lost folder lay beside the project's, or was named after it."""
    return Path(cwd).parent == folder.parent or any(folder.name in part for part in Path(cwd).parts[-2:])
