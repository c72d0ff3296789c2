"""An entry's subject is the lines of code that it depends on, and the names that it has and the repository lacks."""

from collections.abc import Iterable, Mapping

from memcurator.agents.repository.lookup import Findings, Lookup
from memcurator.agents.repository.names import names_in
from memcurator.agents.repository.tracked import Line, Repository
from memcurator.storage.base.text import digest
from memcurator.storage.database.tables import Anchor, EntryCheck
from memcurator.storage.memory.entries import Entry


def anchors(repository: Repository, lines: Iterable[Line]) -> list[Anchor]:
    found = (Anchor(line.file, repository.blobs[line.file].id, _digest(line.text)) for line in lines)
    return list(dict.fromkeys(found))


def missing_names(findings: Findings) -> list[str]:
    return sorted(one.name.text for one in findings.missing)


def unchanged(checks: Mapping[Entry, EntryCheck], lookup: Lookup) -> set[Entry]:
    """Return the entries whose subject is as it was when they were checked, and bring their checks up to this commit.

    Of the anchors' files, only those that changed are read.
    """
    repository = lookup.repository
    older = {entry: check for entry, check in checks.items() if check.commit != repository.commit}
    if not older:
        return set(checks)
    blobs = {path: blob.id for path, blob in repository.blobs.items()}
    edited = {one.file for check in older.values() for one in check.anchors if blobs.get(one.file) != one.blob}
    lines = {path: set(map(_digest, text.split("\n"))) for path, text in repository.texts(sorted(edited))}
    changed = {
        entry
        for entry, check in older.items()
        if any(one.file in edited and one.line_digest not in lines.get(one.file, ()) for one in check.anchors)
    }
    # A path has no anchor, and a missing name may have come back.
    unsure = [entry for entry in older if entry not in changed and (older[entry].missing or _lost_path(entry, lookup))]
    findings = lookup.findings(unsure)
    changed |= {entry for entry in unsure if missing_names(findings[entry.ref]) != older[entry].missing}
    for check in (check for entry, check in older.items() if entry not in changed):
        check.commit = repository.commit
        check.anchors = [Anchor(one.file, blobs[one.file], one.line_digest) for one in check.anchors]
    return set(checks) - changed


def _lost_path(entry: Entry, lookup: Lookup) -> bool:
    return any(name.kind in ("path", "link") and not lookup.has_path(name, entry) for name in names_in(entry))


def _digest(line: str) -> str:
    return digest(line.split())[:16]
