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
from memcurator.storage.transcripts.reading import transcript_files
from memcurator.storage.transcripts.turns import mapping

_SLUG_LIMIT = 200


def claude_sessions(folder: Path) -> list[str]:
    """Return the transcripts in one of Claude Code's folders, without those of subagents."""
    try:
        names = os.listdir(folder)  # noqa: PTH208 (for speed)
    except OSError:
        return []
    return [f"{folder}/{name}" for name in sorted(names) if name.endswith(".jsonl") and not name.startswith("agent-")]


def _matching(harness: Harness, pattern: str) -> list[str]:
    return [str(file) for folder in harness.transcript_paths() for file in folder.glob(pattern)]


class Project:
    """A folder, its subfolders and the same folder in its git worktrees."""

    def __init__(self, folder: Path) -> None:
        self.roots = list(dict.fromkeys([folder, *git.in_worktrees(folder)]))

    def candidates(self) -> list[str]:
        """Return the files that may be ours. Their paths do not tell for sure, so `holds` decides."""
        found = [file for folder in self.claude_folders(ours=True) for file in claude_sessions(folder)]
        for folder in filter(Path.is_dir, CODEX.transcript_paths()):
            found += [file for file in transcript_files(folder) if "/rollout-" in file]
        found += _matching(COPILOT_CLI, "*/events.jsonl")
        for root in map(str, self.roots):
            found += _matching(QWEN_CODE, re.sub(r"[^A-Za-z0-9]", "-", root) + "*/chats/*.jsonl")
            found += _matching(PI, "-" + glob.escape(re.sub(r"[/\\:]", "-", root)) + "*/*.jsonl")
        return sorted(set(found))

    def claude_folders(self, *, ours: bool) -> list[Path]:
        """Return Claude Code's folders of transcripts that are named after this project, or all the others."""
        slugs = tuple(re.sub(r"[^A-Za-z0-9]", "-", str(root))[:_SLUG_LIMIT] for root in self.roots)
        [projects] = CLAUDE_CODE.transcript_paths()
        return sorted(path for path in projects.glob("*") if path.name.startswith(slugs) == ours)

    def gemini_sessions(self) -> list[str]:
        """Return Gemini CLI's sessions of this project.

        They name no folder. The folder that holds them is named by a hash of ours, has its path, or is in a list.
        """
        hashes = {hashlib.sha256(os.fsencode(root)).hexdigest() for root in self.roots}
        listed: dict[object, str] = {}
        with suppress(OSError, ValueError):
            projects = mapping(mapping(json.loads((GEMINI_CLI.home() / "projects.json").read_bytes())).get("projects"))
            listed = {str(name): folder for folder, name in projects.items()}
        found = []
        [sessions] = GEMINI_CLI.transcript_paths()
        for chats in sessions.glob("*/chats"):
            folder = listed.get(chats.parent.name)
            with suppress(OSError):
                folder = os.fsdecode(chats.with_name(".project_root").read_bytes()).strip()
            if chats.parent.name in hashes or self.holds(folder):
                found += [file for file in transcript_files(chats) if "/chats/session-" in file]
        return found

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
