"""Finds the transcripts of conversations that coding agents had in a folder."""

import glob
import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path

from memcurator.storage.base import git
from memcurator.storage.memory.harnesses import CLAUDE_CODE, CODEX, COPILOT_CLI, GEMINI_CLI, PI, QWEN_CODE, Harness
from memcurator.storage.transcripts.fields import mapping
from memcurator.storage.transcripts.reading import transcript_files

_SLUG_LIMIT = 200


def claude_sessions(folder: Path) -> list[str]:
    """Return the transcripts in one of Claude Code's folders, without those of subagents."""
    try:
        names = os.listdir(folder)  # noqa: PTH208 (for speed)
    except OSError:
        return []
    return [f"{folder}/{name}" for name in sorted(names) if name.endswith(".jsonl") and not name.startswith("agent-")]


def _claude_slug(folder: Path) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", str(folder))[:_SLUG_LIMIT]


def automatic_memories(folder: Path) -> list[tuple[Harness, Path]]:
    """Return the folders in which harnesses keep their own notes on a project.

    Claude Code has one for a whole repository, with all its worktrees.
    """
    [projects] = CLAUDE_CODE.transcript_paths()
    roots = (project_around(str(folder)) or folder, folder)
    states = {
        CLAUDE_CODE: [projects / _claude_slug(root) for root in roots],
        GEMINI_CLI: Project(folder).gemini_states(),
    }
    found = []
    for harness, places in states.items():
        existing = filter(os.path.isdir, (place / "memory" for place in places))
        if notes := next(existing, None):
            found.append((harness, notes))
    return found


def _matching(harness: Harness, pattern: str) -> list[str]:
    return [str(file) for folder in harness.transcript_paths() for file in folder.glob(pattern)]


def _codex_sessions() -> list[str]:
    folders = filter(Path.is_dir, CODEX.transcript_paths())
    return [file for folder in folders for file in transcript_files(folder) if "/rollout-" in file]


def single_sessions() -> list[tuple[Harness, str]]:
    """Return the transcripts of all projects, of the harnesses where only a transcript itself tells its folder."""
    patterns = ((COPILOT_CLI, "*/events.jsonl"), (QWEN_CODE, "*/chats/*.jsonl"), (PI, "*/*.jsonl"))
    found = [(CODEX, file) for file in _codex_sessions()]
    return found + [(harness, file) for harness, pattern in patterns for file in _matching(harness, pattern)]


def gemini_folders() -> dict[Path, str | None]:
    """Return each of Gemini CLI's folders with the project that it is for, where a file in it or its list tells."""
    listed: dict[object, str] = {}
    with suppress(OSError, ValueError):
        projects = mapping(mapping(json.loads((GEMINI_CLI.home() / "projects.json").read_bytes())).get("projects"))
        listed = {str(name): folder for folder, name in projects.items()}
    found = {}
    [states] = GEMINI_CLI.transcript_paths()
    for state in states.glob("*"):
        found[state] = listed.get(state.name)
        with suppress(OSError):
            found[state] = os.fsdecode((state / ".project_root").read_bytes()).strip()
    return found


def gemini_sessions_in(state: Path) -> list[str]:
    """Return the transcripts in one of Gemini CLI's folders."""
    chats = state / "chats"
    return [file for file in transcript_files(chats) if "/chats/session-" in file] if os.path.isdir(chats) else []  # noqa: PTH112 (never raises)


def project_around(cwd: str) -> Path | None:
    """Return the project of a conversation's folder: its repository's main worktree, or itself. None if it is gone."""
    if "\0" in cwd or not Path(cwd).is_absolute() or not os.path.isdir(cwd):  # noqa: PTH112 (never raises)
        return None
    real = Path(os.path.realpath(cwd))
    top = next((place for place in (real, *real.parents) if os.path.lexists(place / ".git")), None)
    if top is None or top == Path.home():
        return real
    # A bare repository, or the store of a submodule, comes first and is no worktree.
    return next((tree for tree in git.in_worktrees(top) if os.path.lexists(tree / ".git")), top)


class Project:
    """A folder, its subfolders and the same folder in its git worktrees."""

    def __init__(self, folder: Path) -> None:
        self.roots = list(dict.fromkeys([folder, *git.in_worktrees(folder)]))

    def candidates(self) -> list[str]:
        """Return the files that may be ours. Their paths do not tell for sure, so `holds` decides."""
        found = [file for folder in self.claude_folders(ours=True) for file in claude_sessions(folder)]
        found += _codex_sessions()
        found += _matching(COPILOT_CLI, "*/events.jsonl")
        for root in map(str, self.roots):
            found += _matching(QWEN_CODE, re.sub(r"[^A-Za-z0-9]", "-", root) + "*/chats/*.jsonl")
            found += _matching(PI, "-" + glob.escape(re.sub(r"[/\\:]", "-", root)) + "*/*.jsonl")
        return sorted(set(found))

    def claude_folders(self, *, ours: bool) -> list[Path]:
        """Return Claude Code's folders of transcripts that are named after this project, or all the others."""
        slugs = tuple(map(_claude_slug, self.roots))
        [projects] = CLAUDE_CODE.transcript_paths()
        return sorted(path for path in projects.glob("*") if path.name.startswith(slugs) == ours)

    def gemini_sessions(self) -> list[str]:
        """Return Gemini CLI's sessions of this project. They name no folder, so their own folder decides."""
        return [file for state in self.gemini_states() for file in gemini_sessions_in(state)]

    def gemini_states(self) -> list[Path]:
        """Return Gemini CLI's folders for this project. Older versions name them by a hash of its path."""
        hashes = {hashlib.sha256(os.fsencode(root)).hexdigest() for root in self.roots}
        return [state for state, folder in gemini_folders().items() if state.name in hashes or self.holds(folder)]

    def holds(self, cwd: str | None) -> bool:
        """Say whether a folder belongs to this project. A clone below it is another project, and must not teach it."""
        if not cwd or "\0" in cwd or not Path(cwd).is_absolute():
            return False
        real = Path(os.path.realpath(cwd))
        for place in (real, *real.parents):
            if place in self.roots:
                return True
            if os.path.isdir(place / ".git"):  # noqa: PTH112 (Path.is_dir raises where we may not look)
                return False
        return False
