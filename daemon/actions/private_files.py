"""What the harnesses on this machine load beside a project's memory: the person's files, and automatic memory.

Only the command line may call these. What they return is private, so no route, page or job may hold it.
"""

from dataclasses import dataclass
from pathlib import Path

from memcurator.agents import automatic_memory
from memcurator.agents.automatic_memory import Note
from memcurator.daemon.settings import Settings
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.redaction import without
from memcurator.storage.base.text import digest, tokens
from memcurator.storage.conversations import store
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent
from memcurator.storage.memory import personal, rule_files
from memcurator.storage.memory.entries import Entry
from memcurator.storage.memory.harnesses import CLAUDE_RULES, LOADERS, Harness
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.sizes import has_own_files, size_of

_ANSWERED = "answered-notes"
"""A file in the state folder. It has a digest of each note that the person has offered or kept to themselves."""


@dataclass(frozen=True)
class Load:
    """The tokens that one harness loads in every conversation in a project."""

    harness: Harness
    project: int
    personal: int
    automatic: int

    @property
    def total(self) -> int:
        return self.project + self.personal + self.automatic


@dataclass(frozen=True)
class Beside:
    """A project's memory, seen together with this person's private files."""

    loads: list[Load]
    repeats: list[tuple[Note, Entry]]
    contradictions: list[tuple[Note, Entry]]
    offers: list[Note]
    """The rules that the project lacks, that a team might want, and that the person was not asked about yet."""
    problems: list[str]


def beside(settings: Settings, db: Database, agent: Agent, memory: Memory) -> Beside:
    """Compare an agent's memory with the private files on this machine. A hosted agent has none."""
    if not agent.folder:
        return Beside([], [], [], [], [])
    folder = Path(agent.folder)
    automatic = automatic_memory.read(folder)
    with db.transaction() as session:
        formats = store.formats(session, agent)
    loads, problems = [], list(automatic.problems)
    for harness in LOADERS:
        if harness.format in formats or harness in automatic.loaded or has_own_files(memory, harness):
            own, unread = _personal_tokens(folder, harness)
            notes = tokens(automatic.loaded.get(harness, ""))
            loads.append(Load(harness, size_of(memory, memory.loaded_at_start(harness)), own, notes))
            problems += unread
    documents = memory.documents() if automatic.notes else []
    entries = [entry for document in documents for entry in document.entries if entry.kind in ("item", "paragraph")]
    said = {note: next(filter(note.is_said_by, entries), None) for note in automatic.notes}
    opposed = {note: next(filter(note.contradicts, entries), None) for note in automatic.notes if not said[note]}
    answered = _answered(settings)
    offers = {
        _key(agent, note): note
        for note in opposed
        if note.may_suit_team and without(note.text, settings.secrets) == note.text
    }
    return Beside(
        loads,
        repeats=[(note, entry) for note, entry in said.items() if entry],
        contradictions=[(note, entry) for note, entry in opposed.items() if entry],
        offers=[note for key, note in offers.items() if key not in answered],
        problems=problems,
    )


def over_budget(folder: Path, memory: Memory, budget: int) -> list[str]:
    """Return a message for each harness whose automatic memory takes what it always loads over the budget."""
    found = []
    for harness, text in automatic_memory.read(folder).loaded.items():
        shared, own = size_of(memory, memory.loaded_at_start(harness)), tokens(text)
        if shared <= budget < shared + own:
            found.append(
                f"{harness.title} always loads {shared + own:,} tokens, over the budget of {budget:,}. "
                f"{own:,} of them are its automatic memory on this machine"
            )
    return found


def mark_answered(settings: Settings, agent: Agent, note: Note) -> None:
    """Record that the person has decided about a note. This stays out of the database, which may be shared."""
    file = settings.state_folder() / _ANSWERED
    try:
        with file.open("a", encoding="ascii") as out:
            out.write(f"{_key(agent, note)}\n")
    except OSError as error:
        raise CuratorError(f"Cannot write {file}: {error.strerror}. Check its permissions.") from error


def _answered(settings: Settings) -> set[str]:
    try:
        return set((settings.home / _ANSWERED).read_text(encoding="ascii", errors="ignore").split())
    except OSError:
        return set()


def _key(agent: Agent, note: Note) -> str:
    return digest(agent.folder, " ".join(note.text.split()))


def _personal_tokens(folder: Path, harness: Harness) -> tuple[int, list[str]]:
    """Return the size of the person's files that a harness always loads here, and why any could not be read."""
    local = personal.local_file(folder) if harness.loads_local_file else None
    named = [path for path in (personal.file_for_all_projects(harness), local) if path]
    files, problems = personal.read([*named, *personal.loaded_in_all_projects([harness])], {})
    # The others are in the harness's own rule folder, and may have patterns as a project's do.
    as_rule = f"{CLAUDE_RULES.path}/own{CLAUDE_RULES.suffix}"
    loaded = [text for path, text in files.items() if path in named or rule_files.reach(as_rule, text).is_always]
    return sum(map(tokens, loaded)), problems
