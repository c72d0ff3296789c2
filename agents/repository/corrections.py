"""Turns a sure rename, or what a model claims, into a correction whose evidence code has confirmed."""

import re
from collections.abc import Sequence

from memcurator.agents.curator.plan import Correction
from memcurator.agents.repository import injection
from memcurator.agents.repository.investigation import Judgement
from memcurator.agents.repository.lookup import Findings, Lookup, Missing
from memcurator.agents.repository.names import SPAN
from memcurator.agents.repository.reading import Reader
from memcurator.storage.database.tables import RepositoryPlace
from memcurator.storage.memory.entries import Entry

_PLAIN_PATH = re.compile(r"[\w./@%#-]+")
_MOST_LINES = 3


def of_renames(entry: Entry, findings: Findings) -> Correction | None:
    """Return the entry with each path that git has seen renamed under its new name."""
    text, places, renames = entry.text, [], []
    for missing in findings.missing:
        if (new := missing.renamed_to) and _PLAIN_PATH.fullmatch(new):
            whole = rf"(?:(?<=[^\w./-]\./)|(?<![\w./-])){re.escape(missing.name.text)}(?![\w/-]|\.\w)"
            text = re.sub(whole, new, text)
            places.append(_place_of(entry, missing))
            renames.append(f"`{missing.name.text}` is now `{new}`")
    if text == entry.text:
        return None
    return Correction(kind="replace", text=text, reason=f"{', and '.join(renames)}.", places=places)


def of_judgement(
    entry: Entry, judgement: Judgement, findings: Findings, lookup: Lookup, reader: Reader
) -> Correction | None:
    """Return a model's correction, or None if it made none or code can confirm none of its proof."""
    claimed = judgement.correction
    if claimed is None:
        return None
    text = (claimed.text or "").strip()
    dropped = [one for one in findings.missing if one.name.text not in text]
    spans = {span.removesuffix("()") for span in SPAN.findall(entry.text)} - {one.name.text for one in findings.missing}
    said = {name.strip("`").removesuffix("()") for name in claimed.absent}
    absent = _absent(sorted(name for name in spans & said if name not in text), lookup)
    lines = judgement.lines[:_MOST_LINES]
    places = [RepositoryPlace(line.file, line.number, reader.redacted(line)) for line in lines]
    places += [
        RepositoryPlace(entry.ref.path, None, f"It names `{name}`, which the repository lacks.") for name in absent
    ]
    places += [_place_of(entry, one) for one in dropped]
    if not places:
        return None
    faults = list(dict.fromkeys(injection.faults(entry.text, text, lines, dropped, lookup)))
    kind = "replace" if text else "retire"
    return Correction(kind=kind, text=text, reason=claimed.reason, places=places, faults=faults)


def _place_of(entry: Entry, missing: Missing) -> RepositoryPlace:
    return RepositoryPlace(entry.ref.path, None, f"It {missing.message}.")


def _absent(names: Sequence[str], lookup: Lookup) -> list[str]:
    """Return the names that are neither a path nor a word of the code."""
    names = [name for name in names if _PLAIN_PATH.fullmatch(name) and not lookup.paths.is_present(name)]
    found = lookup.repository.first_lines(names, lookup.repository.code)
    return [name for name in names if name not in found and not lookup.repository.checkout_has(name)]
