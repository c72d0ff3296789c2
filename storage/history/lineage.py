"""Traces why each entry is in the memory: the revision that added it, and the entries that it replaced."""

from dataclasses import dataclass
from functools import cache

from sqlalchemy.orm import Session

from memcurator.storage.base.text import digest
from memcurator.storage.database.tables import Agent, Lesson, Proposal, Revision
from memcurator.storage.history import revisions
from memcurator.storage.memory.edits import Replace, named_entries
from memcurator.storage.memory.entries import Ref, parse
from memcurator.storage.memory.links import without_targets


def entry_key(text: str) -> str:
    """Return a short key for an entry's text. It is the same in whichever file the entry stands."""
    return digest(without_targets(text))[:12]


@dataclass(frozen=True)
class Origin:
    """Where an entry came from: the revision that added it, and the origins of the entries that it replaced."""

    text: str
    revision: Revision
    sources: tuple["Origin", ...]

    @property
    def lessons(self) -> list[Lesson]:
        """The lessons behind the approved proposal that added the entry, if there was one."""
        return self.revision.proposal.lessons if self.revision.proposal and self.revision.cause == "approval" else []


class Lineage:
    """Traces entries back through one agent's revisions."""

    def __init__(self, session: Session, agent: Agent) -> None:
        self.session = session
        self.history = revisions.history(session, agent)
        self._contents = cache(self._read_contents)
        self._texts: dict[str, set[str]] = {}

    def origin(self, path: str, text: str, before: int | None = None) -> Origin:
        """Return where an entry of the latest revision came from.

        With `before`, an index into the history, only the revisions before that one are searched.
        """
        earlier = range(len(self.history) if before is None else before)
        arrivals = [at for at in earlier if self._has(at, path, text) and not self._has(at - 1, path, text)]
        # An entry that a revert or a switch of branch brought back is there for its first reason.
        at = next((at for at in reversed(arrivals) if self.history[at].cause == "approval"), arrivals[0])
        # A merge that keeps one entry's words leaves no arrival.
        at = next((later for later in reversed(earlier[at:]) if self._absorbs(later, path, text)), at)
        revision = self.history[at]
        sources = _sources(revision.proposal, text) if revision.proposal and revision.cause == "approval" else []
        return Origin(text, revision, tuple(self.origin(ref.path, ref.text, at) for ref in sources))

    def _absorbs(self, at: int, path: str, text: str) -> bool:
        """Return whether the revision at this index merged other entries into this one."""
        proposal = self.history[at].proposal
        if not proposal or proposal.status != "approved" or proposal.kind not in ("merge", "generalize"):
            return False
        return any(isinstance(e, Replace) and (e.path, e.text) == (path, text) for e in proposal.edits)

    def _has(self, at: int, path: str, text: str) -> bool:
        """Return whether the revision at this index has the entry."""
        digest = self.history[at].digests.get(path) if at >= 0 else None
        if digest is None:
            return False
        if digest not in self._texts:
            content = self._contents(path)[digest]
            if text.partition("\n")[0] not in content:  # Parsing costs a thousand times as much.
                return False
            self._texts[digest] = {entry.text for entry in parse(path, content).entries}
        return text in self._texts[digest]

    def _read_contents(self, path: str) -> dict[str, str]:
        """Return every version of a file, by its digest."""
        digests = (revision.digests[path] for revision in self.history if path in revision.digests)
        return revisions.files_of(self.session, {digest: digest for digest in digests})


def _sources(proposal: Proposal, text: str) -> list[Ref]:
    """Return the entries that a proposal turned into the entry with this text."""
    named = named_entries(proposal.edits)
    if proposal.kind in ("merge", "generalize"):
        return named
    rewritten = [edit.entry for edit in proposal.edits if isinstance(edit, Replace) and text in edit.text]
    return rewritten[:1] or [ref for ref in named if without_targets(ref.text) == without_targets(text)][:1]
