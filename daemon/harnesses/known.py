"""The harnesses, as data. One that keeps its hooks in Claude Code's shape needs only a row here."""

from dataclasses import dataclass
from pathlib import Path

from memcurator.daemon.hook import ENDED, WAITING
from memcurator.storage.transcripts.discovery import claude_projects, codex_home, deepagents_home, gemini_home


@dataclass(frozen=True)
class Hook:
    event: str
    verb: str
    timeout: int = 3
    """In seconds, or for Gemini CLI in milliseconds. Codex allows the end of a session 3 seconds at most."""


@dataclass(frozen=True)
class Harness:
    name: str
    title: str
    settings: Path
    skills: Path
    next_step: str
    hooks: tuple[Hook, ...] = (Hook("SessionEnd", ENDED), Hook("SessionStart", WAITING))


def harnesses() -> dict[str, Harness]:
    claude, shared_skills = claude_projects().parent, Path.home() / ".agents" / "skills"
    rows = (
        Harness(
            name="claude-code",
            title="Claude Code",
            settings=claude / "settings.json",
            skills=claude / "skills",
            next_step="Start Claude Code anew. `/remember` then works in any conversation.",
        ),
        Harness(
            name="codex",
            title="Codex",
            settings=codex_home() / "hooks.json",
            skills=shared_skills,
            next_step="Start Codex anew and trust the hook under `/hooks`, or Codex skips it. "
            "`$remember` then works in any conversation.",
        ),
        Harness(
            name="gemini-cli",
            title="Gemini CLI",
            settings=gemini_home() / "settings.json",
            skills=shared_skills,
            next_step='Start Gemini CLI anew. Saying "Remember this" then works in any conversation.',
            hooks=(Hook("SessionEnd", ENDED, 3000), Hook("SessionStart", WAITING, 3000)),
        ),
        Harness(
            name="deepagents",
            title="the Deep Agents CLI",
            settings=deepagents_home() / "hooks.json",
            skills=shared_skills,
            next_step="Start the Deep Agents CLI anew. `/remember` then runs this skill in place of its own.",
        ),
    )
    return {harness.name: harness for harness in rows}
