"""Traces why each entry is in the memory: the revision that added it, and the entries that it replaced.

An entry keeps its identity through moves, merges and small hand edits: each earlier form is among its origin's sources.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from sqlalchemy.orm import Session

from memcurator.storage.base.text import digest
from memcurator.storage.database.tables import Agent, Lesson, Proposal, RepositoryPlace, Revision
from memcurator.storage.history import revisions
from memcurator.storage.history.hand_edits import earlier_forms
from memcurator.storage.memory.diff import changed_paths
from memcurator.storage.memory.edits import Replace, named_entries
from memcurator.storage.memory.entries import Ref, parse
from memcurator.storage.memory.links import without_targets

_DEEPEST = 50
"""How many earlier forms are followed. A line that a program rewrites every day has no end of them."""


def entry_key(text: str) -> str:
    """Return a short key for an entry's text. It is the same in whichever file the entry stands."""
    return digest(without_targets(text))[:12]


@dataclass(frozen=True)
class Origin:
    """Where an entry came from: the revision that added it, and the origins of the entries that it replaced."""

    path: str
    text: str
    revision: Revision
    sources: tuple["Origin", ...]

    @property
    def lessons(self) -> list[Lesson]:
        """The lessons behind the approved proposal that added the entry, if there was one."""
        proposal = _approved_in(self.revision)
        return proposal.lessons if proposal else []

    @property
    def places(self) -> list[RepositoryPlace]:
        """The evidence from the repository, where the entry is an approved correction."""
        proposal = _approved_in(self.revision)
        return proposal.places if proposal else []

    def forms(self) -> Iterator["Origin"]:
        """Yield this origin, and those of all the entry's earlier forms."""
        yield self
        for source in self.sources:
            yield from source.forms()


class Lineage:
    """Traces entries back through one agent's revisions, from the one with the number `upto`."""

    def __init__(self, session: Session, agent: Agent, upto: int) -> None:
        self.session = session
        self.history = [revision for revision in revisions.history(session, agent) if revision.number <= upto]
        self._hand_edits = cache(self._match_hand_edits)
        self._contents = cache(self._read_contents)
        self._texts: dict[str, set[str]] = {}

    def origin(self, path: str, text: str, before: int | None = None, depth: int = 0) -> Origin:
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
        sources = self._earlier_forms(at, path, text) if depth < _DEEPEST else []
        return Origin(path, text, revision, tuple(self.origin(ref.path, ref.text, at, depth + 1) for ref in sources))

    def _earlier_forms(self, at: int, path: str, text: str) -> list[Ref]:
        """Return the entries that the revision at this index turned into this one."""
        proposal = _approved_in(self.history[at])
        if proposal:
            sources = _sources(proposal, text)
            # An agent's own write may replace a whole file, and is then as silent as a hand edit.
            if sources or proposal.kind != "write":
                return sources
        return self._hand_edits(at).get(Ref(path, text), [])

    def _match_hand_edits(self, at: int) -> dict[Ref, list[Ref]]:
        """Return the earlier forms of the entries that came with the revision at this index."""
        if at == 0:
            return {}
        paths = changed_paths(self.history[at - 1].digests, self.history[at].digests)
        old, new = (self._content_entries(index, paths) for index in (at - 1, at))
        return earlier_forms([ref for ref in old if ref not in new], [ref for ref in new if ref not in old])

    def _content_entries(self, at: int, paths: list[str]) -> dict[Ref, None]:
        """Return the entries of these files at a revision, in order. Twins count as one."""
        digests = self.history[at].digests
        documents = (parse(path, self._contents(path)[digests[path]]) for path in paths if path in digests)
        return dict.fromkeys(Ref(one.path, e.text) for one in documents for e in one.entries if e.is_content)

    def _absorbs(self, at: int, path: str, text: str) -> bool:
        """Return whether the revision at this index merged other entries into this one."""
        proposal = _approved_in(self.history[at])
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


def _approved_in(revision: Revision) -> Proposal | None:
    return revision.proposal if revision.cause == "approval" else None


def _sources(proposal: Proposal, text: str) -> list[Ref]:
    """Return the entries that a proposal turned into the entry with this text."""
    named = named_entries(proposal.edits)
    if proposal.kind in ("merge", "generalize"):
        return named
    rewritten = [edit.entry for edit in proposal.edits if isinstance(edit, Replace) and text in edit.text]
    return rewritten[:1] or [ref for ref in named if without_targets(ref.text) == without_targets(text)][:1]
