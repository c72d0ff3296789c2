"""Turns an agent's write to its own memory into a held proposal. The write itself changes nothing."""

from collections.abc import Mapping
from contextlib import suppress

from memcurator.storage.base.redaction import REDACTED, find_secrets
from memcurator.storage.base.text import is_invisible, normalized
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Proposal
from memcurator.storage.inbox import proposals
from memcurator.storage.inbox.sync import locked_memory
from memcurator.storage.memory.diff import diff
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import Create, Edit, EditError, Files, Rewrite, named_entries
from memcurator.storage.memory.entries import Document, parse
from memcurator.storage.memory.folder import MAX_FILE_BYTES
from memcurator.storage.memory.layout import Memory, role
from memcurator.storage.memory.rebase import edits_between, rebase
from memcurator.storage.memory.scopes import leaves_folder
from memcurator.storage.memory.validation import new_problems

MOST_PENDING = 20
_ENGINE = "agent"
_HELD = "The agent wrote this itself. No person taught it, and what the agent had read may have steered it."
_TOOLS = "tools.json starts programs, so only an admin may approve this."
_LONGEST_NAME_BYTES = 200


def propose(
    db: Database,
    agent: Agent,
    seen: Memory,
    changes: Mapping[str, str | None],
    *,
    writer: str,
    user: str | None,
    secrets: frozenset[str],
) -> int:
    """Store an agent's changes as a proposal, and return its id.

    `changes` has the new text of files in `seen`, or None to delete one. An EditError is worded for the agent.
    """
    edits: list[Edit] = []
    for given, text in changes.items():
        path = seen.aliases.get(given, given if given in seen.files else seen.named(given.lower()) or given)
        _check(path, seen.files.get(path), text, secrets)
        edits += _edits(seen.files, path, text)
    with locked_memory(db, agent) as memory, db.transaction() as session:
        edits = rebase(edits, seen.files, memory.files)
        after = apply(memory.files, edits)
        if after == memory.files:
            raise EditError("The memory already says this.")
        if problems := new_problems(memory.files, after):
            raise EditError(f"{'; '.join(problems)}.")
        pending = proposals.pending(session, agent)
        if same := next((other for other in pending if other.diff == diff(memory.files, after)), None):
            return same.id
        _check_room(edits, pending, proposals.with_status(session, agent, ["rejected", "reverted"]), user)
        paths = list(dict.fromkeys(edit.path for edit in edits))
        verb = "delete" if after.keys().isdisjoint(paths) else "change" if paths[0] in memory.files else "create"
        faults = [_HELD]
        if any(role(path) == "tools" for path in paths):
            faults.append(_TOOLS)
        faults += leaves_folder(edits, memory)
        draft = proposals.Draft("write", f"{writer} asked to {verb} {', '.join(paths)}.", edits, faults=faults)
        proposal = proposals.store(session, agent, _ENGINE, draft, memory.files)
        proposal.written_for = user
        return proposal.id


def _check(path: str, old: str | None, text: str | None, secrets: frozenset[str]) -> None:
    """Refuse a path that is not memory, and a text that is too long or holds a secret or an invisible character."""
    if role(path) == "guard":
        raise EditError(f"{path} is a guard, and only a person changes those.")
    if old is None and not _may_be_made(path):
        raise EditError(
            f"{path} cannot be a memory file. A new one is knowledge/NAME.md, skills/NAME/SKILL.md or "
            "subagents/NAME.md. Keep scratch files outside the memory."
        )
    if text is None:
        return
    old = old or ""
    if hidden := next((c for c in set(normalized(text)) if is_invisible(c) and c not in old), None):
        raise EditError(f"The text holds the invisible character U+{ord(hidden):04X}. Leave it out.")
    if len(text.encode()) > MAX_FILE_BYTES:
        raise EditError(f"A memory file may have {MAX_FILE_BYTES >> 20} MiB at most.")
    if any(secret in text and secret not in old for secret in (*find_secrets(text), *secrets, REDACTED)):
        raise EditError("The text seems to hold a secret. Name a variable that holds it instead.")


def _may_be_made(path: str) -> bool:
    """Say whether an agent may create this file. One that a linked folder would not show would vanish once approved."""
    is_plain = not any(map(is_invisible, path)) and len(path.encode(errors="replace")) <= _LONGEST_NAME_BYTES
    return is_plain and role(path) not in (None, "rule", "nested", "source") and "/." not in path


def _edits(files: Files, path: str, text: str | None) -> list[Edit]:
    """Return the edits that give a file this text. Edits of single entries are preferred, since they can be rebased."""
    if path not in files:
        return [] if text is None else [Create(path, normalized(text))]
    old, new = parse(path, files[path]), parse(path, normalized(text or ""))
    if text is not None and normalized(text) == normalized(files[path]):
        return []
    if text is not None and role(path) != "tools":
        with suppress(EditError):
            edits = list(edits_between(old, new))
            if edits and _outline(parse(path, apply(files, edits)[path])) == _outline(new):
                return edits
    return [Rewrite(path, text, tuple(entry.ref for entry in old.entries if entry.ref not in new.by_ref))]


def _outline(document: Document) -> list[tuple[str, str, bool]]:
    return [(entry.kind, entry.text, entry.locked) for entry in document.entries]


def _check_room(edits: list[Edit], pending: list[Proposal], refused: list[Proposal], user: str | None) -> None:
    """Refuse a write that was rejected before, that clashes with a pending proposal, or that is one too many."""
    if earlier := next((other for other in refused if other.edits == edits), None):
        why = earlier.why_closed if earlier.written_for in (None, user) else ""  # It may speak of that other user.
        raise EditError(f"A person refused this as proposal {earlier.id}. {why}".strip())
    named = set(named_entries(edits))
    if other := next((other for other in pending if not named.isdisjoint(named_entries(other.edits))), None):
        raise EditError(f"Proposal {other.id} already changes the same lines, and waits for a person.")
    if sum(other.kind == "write" for other in pending) >= MOST_PENDING:
        raise EditError(f"{MOST_PENDING} earlier writes still wait for a person, so no more are taken.")
