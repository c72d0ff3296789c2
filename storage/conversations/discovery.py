"""Finds the transcripts of conversations that coding agents had in a folder."""

import os
import re
from pathlib import Path

from memcurator.storage import git
from memcurator.storage.conversations.reading import transcript_files

_SLUG_LIMIT = 200


def claude_projects() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").expanduser() / "projects"


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").expanduser()


class Project:
    """A folder, its subfolders and the same folder in its git worktrees."""

    def __init__(self, folder: Path) -> None:
        self.roots = list(dict.fromkeys([folder, *git.in_worktrees(folder)]))

    def candidates(self) -> list[Path]:
        """Files that may be ours. A slug cannot be reversed and Codex files by date, so `holds` decides."""
        slugs = tuple(re.sub(r"[^A-Za-z0-9]", "-", str(root))[:_SLUG_LIMIT] for root in self.roots)
        projects = [path for path in claude_projects().glob("*") if path.name.startswith(slugs)]
        found = [file for project in projects for file in project.glob("*.jsonl") if not file.name.startswith("agent-")]
        for folder in filter(Path.is_dir, (codex_home() / "sessions", codex_home() / "archived_sessions")):
            found += [file for file in transcript_files(folder) if file.name.startswith("rollout-")]
        return sorted(found)

    def holds(self, cwd: str | None) -> bool:
        """A clone that merely lies below the folder is another project, and must not teach this one."""
        if not cwd or "\0" in cwd or not Path(cwd).is_absolute():
            return False
        real = Path(os.path.realpath(cwd))
        for place in (real, *real.parents):
            if place in self.roots:
                return True
            if os.path.isdir(place / ".git"):  # noqa: PTH112 (Path.is_dir raises where we may not look)
                return False
        return False
