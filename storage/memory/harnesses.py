"""The table of harnesses: which files each coding agent loads, where it keeps things, and its size limits."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

SHARED_FILE = "AGENTS.md"
"""The instruction file that every harness can load, directly or through an import."""
SHARED_FOLDER = ".agents"
SHARED_SKILLS = f"{SHARED_FOLDER}/skills"
"""The skills folder that most harnesses read, both in a project and in the person's home folder."""
INDEX_FILE = "MEMORY.md"
"""The main file of a memory folder that a harness writes by itself."""
LOCAL_FILE = "CLAUDE.local.md"
"""One person's rules for one project. Codex's AGENTS.override.md is not its like: it hides the project's own file."""
LOCAL_RULES = ".claude/rules/personal.local.md"
"""Takes the place of `LOCAL_FILE` where that would keep Claude Code from reading the project's AGENTS.md files."""
LOCAL_FILES = (LOCAL_FILE, LOCAL_RULES)


@dataclass(frozen=True)
class SizeLimit:
    """How large a harness lets one file be."""

    maximum: int
    unit: Literal["bytes", "characters", "lines"]
    beyond: str
    """What the harness does with a file that is over the limit."""
    file: str | None = None
    """The one file that it applies to. By default it applies to each file that the harness loads."""


@dataclass(frozen=True)
class RuleFolder:
    """A folder of rule files. Each file's front matter may limit it to the paths that match some patterns."""

    path: str
    suffix: str
    """How the name of a rule file ends."""
    patterns_key: str
    """The front matter field that holds the patterns."""
    loads_unlimited: bool = False
    """Whether a file without patterns is always loaded."""
    always_key: str | None = None
    """The front matter field that, if true, has the file always loaded."""


CLAUDE_RULES = RuleFolder(".claude/rules", ".md", "paths", loads_unlimited=True)
COPILOT_RULES = RuleFolder(".github/instructions", ".instructions.md", "applyTo")
CURSOR_RULES = RuleFolder(".cursor/rules", ".mdc", "globs", always_key="alwaysApply")
RULE_FOLDERS = (CLAUDE_RULES, COPILOT_RULES, CURSOR_RULES)


@dataclass(frozen=True, kw_only=True)
class Harness:
    """One row of the table."""

    name: str
    """Its name in commands, as in `memcurator setup NAME`."""
    title: str
    """Its name in a sentence."""
    format: str
    """The format that is stored with its conversations."""

    # In a project. Paths are relative to the project's folder.
    instruction_files: tuple[str, ...]
    """The instruction files that it looks for, best first."""
    needs_import: bool = False
    """Whether it reads AGENTS.md only where one of its instruction files imports it."""
    lone_shared_unless: tuple[str, ...] = ()
    """Where given, it also reads AGENTS.md with no import, unless the project or a folder above has one of these."""
    rule_folders: tuple[RuleFolder, ...] = ()
    """The rule folders that it loads. A new rule file goes to the first."""
    loads_one_file: bool = False
    """Whether it loads only the first instruction file that exists, and follows no import."""
    loads_local_file: bool = False
    """Whether it loads the person's `LOCAL_FILES` beside the project's files."""
    project_folder: str | None = None
    """Its own folder, where that may hold memory."""
    skills: str = SHARED_SKILLS
    """Where a new skill goes, so that it finds it."""
    subagent_file: str | None = None
    """The path of a subagent's file, with `{}` for the name."""
    subagent_fields: tuple[str, ...] = ("description",)
    """What a subagent's front matter must have."""
    permissions_file: str | None = None
    """The file that says which tools it may call. Without one, each server in `.mcp.json` lists its tools."""
    limits: tuple[SizeLimit, ...] = ()
    command_folders: tuple[str, ...] = ()
    """Where its custom commands are, if its transcripts do not mark their prompts. `{}` is its home folder."""

    # In its home folder, which serves all projects.
    home_variable: str
    """The environment variable that moves its home folder."""
    home_name: str
    """The path of its home folder in the person's home folder."""
    variable_names_parent: bool = False
    """Whether the variable names the folder above its home folder."""
    transcripts: tuple[str, ...]
    """The folders or files that hold its conversations, relative to its home folder."""
    personal_files: tuple[str, ...] = ()
    """Where it looks for the person's file for all projects, best first. Relative to its home folder, or to `~`."""
    personal_rules: str | None = None
    """The folder in its home folder that holds more of the person's rules."""
    settings_name: str = ""
    """The file in its home folder that holds its hooks. Without one, `memcurator setup` does not offer it."""
    hook_timeout: int = 3
    """How long it waits for a hook, in its own unit."""
    guard_events: tuple[tuple[str, str], ...] = ()
    """The events at which guards are checked. Each has a pattern of the tools that it is for, or "" if it has none."""
    sandbox_variable: str | None = None
    """Where it runs commands in a sandbox by default: a variable that it sets for them. A hook then remembers."""
    terminal_variable: str | None = None
    """Where it gives its agent's commands a terminal where nobody answers: a variable that it sets for them."""
    after_setup: str = ""
    """What `memcurator setup` tells the person to do next."""

    def home(self) -> Path:
        """Return its home folder, which its environment variable may have moved."""
        moved = os.environ.get(self.home_variable)
        if not moved:
            return Path.home() / self.home_name
        folder = Path(moved).expanduser()
        return folder / Path(self.home_name).name if self.variable_names_parent else folder

    def transcript_paths(self) -> list[Path]:
        """Return the folders or files that hold its conversations. They may not exist."""
        return [self.home() / path for path in self.transcripts]

    def command_paths(self, project: Path) -> list[Path]:
        """Return the folders of the project's custom commands and of the person's. They may not exist."""
        return [project / Path(folder.format(self.home())).expanduser() for folder in self.command_folders]

    def settings_file(self) -> Path:
        """Return the file that holds its hooks."""
        return self.home() / self.settings_name

    def personal_skills(self) -> Path:
        """Return the folder of the skills that it offers in every project."""
        if self.skills == SHARED_SKILLS:
            return Path.home() / SHARED_SKILLS
        return self.home() / "skills"


CLAUDE_CODE = Harness(
    name="claude-code",
    title="Claude Code",
    format="claude-code",
    instruction_files=("CLAUDE.md", ".claude/CLAUDE.md"),
    needs_import=True,
    lone_shared_unless=("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
    rule_folders=(CLAUDE_RULES,),
    loads_local_file=True,
    project_folder=".claude",
    skills=".claude/skills",
    subagent_file=".claude/agents/{}.md",
    subagent_fields=("name", "description"),
    permissions_file=".claude/settings.json",
    limits=(
        SizeLimit(40_000, "characters", "it warns"),
        SizeLimit(200, "lines", "the rest is dropped", file=INDEX_FILE),
        SizeLimit(25_000, "bytes", "the rest is dropped", file=INDEX_FILE),
    ),
    home_variable="CLAUDE_CONFIG_DIR",
    home_name=".claude",
    personal_files=("CLAUDE.md",),
    personal_rules="rules",
    transcripts=("projects",),
    settings_name="settings.json",
    guard_events=(("PreToolUse", "Bash|Edit|MultiEdit|Write|NotebookEdit"), ("Stop", "")),
    after_setup="Restart Claude Code. `/remember` then works in any conversation.",
)
CODEX = Harness(
    name="codex",
    title="Codex",
    format="codex",
    instruction_files=("AGENTS.override.md", SHARED_FILE),
    loads_one_file=True,
    limits=(SizeLimit(32 * 1024, "bytes", "the rest is dropped"),),
    home_variable="CODEX_HOME",
    home_name=".codex",
    personal_files=("AGENTS.override.md", SHARED_FILE),
    transcripts=("sessions", "archived_sessions"),
    settings_name="hooks.json",
    hook_timeout=3,  # Seconds. It allows no more at the end of a session.
    guard_events=(("PreToolUse", "Bash|apply_patch"), ("Stop", "")),
    sandbox_variable="CODEX_THREAD_ID",
    after_setup="Restart Codex and trust the hooks under `/hooks`, or Codex skips them. "
    "`$remember` then works in any conversation.",
)
GEMINI_CLI = Harness(
    name="gemini-cli",
    title="Gemini CLI",
    format="gemini-cli",
    instruction_files=("GEMINI.md",),
    needs_import=True,
    home_variable="GEMINI_CLI_HOME",
    home_name=".gemini",
    personal_files=("GEMINI.md",),
    variable_names_parent=True,
    transcripts=("tmp",),
    settings_name="settings.json",
    hook_timeout=3000,  # Milliseconds.
    guard_events=(("BeforeTool", "^(run_shell_command|write_file|replace)$"), ("AfterAgent", "")),
    terminal_variable="GEMINI_CLI",
    after_setup='Restart Gemini CLI. Saying "Remember this" then works in any conversation.',
)
DEEP_AGENTS_CLI = Harness(
    name="deepagents",
    title="the Deep Agents CLI",
    format="deepagents-cli",
    instruction_files=(SHARED_FILE, ".deepagents/AGENTS.md"),
    project_folder=".deepagents",
    subagent_file=".deepagents/agents/{}/AGENTS.md",
    home_variable="DEEPAGENTS_HOME",
    home_name=".deepagents",
    personal_files=("agent/AGENTS.md",),
    transcripts=(".state/sessions.db",),
    settings_name="hooks.json",
    after_setup="Restart the Deep Agents CLI. `/remember` then runs this skill in place of its own.",
)
OPENCODE = Harness(
    name="opencode",
    title="opencode",
    format="opencode",
    instruction_files=(SHARED_FILE, "CLAUDE.md"),
    loads_one_file=True,
    command_folders=tuple(
        f"{top}/{name}" for top in ("~/.config/opencode", ".opencode") for name in ("command", "commands")
    ),
    home_variable="XDG_DATA_HOME",
    home_name=".local/share/opencode",
    personal_files=("~/.config/opencode/AGENTS.md",),
    variable_names_parent=True,
    transcripts=("opencode.db",),
)
COPILOT_CLI = Harness(
    name="copilot-cli",
    title="Copilot CLI",
    format="copilot-cli",
    instruction_files=(SHARED_FILE, "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"),
    rule_folders=(COPILOT_RULES, CLAUDE_RULES),
    home_variable="COPILOT_HOME",
    home_name=".copilot",
    personal_files=("copilot-instructions.md",),
    transcripts=("session-state",),
)
QWEN_CODE = Harness(
    name="qwen-code",
    title="Qwen Code",
    format="qwen-code",
    instruction_files=(SHARED_FILE, "QWEN.md"),
    home_variable="QWEN_HOME",
    home_name=".qwen",
    personal_files=("QWEN.md",),
    transcripts=("projects",),
    terminal_variable="QWEN_CODE",
)
PI = Harness(
    name="pi",
    title="pi",
    format="pi",
    instruction_files=("AGENTS.override.md", SHARED_FILE, "CLAUDE.md"),
    loads_one_file=True,
    command_folders=("{}/prompts", ".pi/prompts"),
    home_variable="PI_CODING_AGENT_DIR",
    home_name=".pi/agent",
    personal_files=(SHARED_FILE,),
    transcripts=("sessions",),
)
CURSOR = Harness(
    name="cursor",
    title="Cursor",
    format="cursor",
    instruction_files=(SHARED_FILE, ".cursorrules"),
    rule_folders=(CURSOR_RULES,),
    home_variable="CURSOR_CONFIG_DIR",
    home_name=".cursor",
    transcripts=(),
)

HARNESSES = (CLAUDE_CODE, CODEX, GEMINI_CLI, DEEP_AGENTS_CLI, OPENCODE, COPILOT_CLI, QWEN_CODE, PI)
"""The harnesses whose conversations are read."""
LOADERS = (*HARNESSES, CURSOR)
"""The harnesses whose files are memory."""
WITH_HOOKS = tuple(harness for harness in HARNESSES if harness.settings_name)
"""The harnesses that `memcurator setup` connects. Of the others, only the conversations are read."""
BY_NAME = {harness.name: harness for harness in HARNESSES}
BY_FORMAT = {harness.format: harness for harness in HARNESSES}
PROJECT_FOLDERS = (SHARED_FOLDER, *(harness.project_folder for harness in HARNESSES if harness.project_folder))
"""The hidden folders of a project that may hold memory."""
OWN_FILES = {harness.format: harness.instruction_files[0] for harness in HARNESSES if harness.needs_import}
"""For each harness that needs an import of AGENTS.md, by format: the file that gets the import."""
