"""Tells the reviewer where the repository disagrees with a lesson. The code may have changed since it was taught.

These are notes and no faults: a rule may rightly name what belongs to a library, or retire what the code still has.
"""

from collections.abc import Iterator, Sequence

from memcurator.agents.curator.verify.faults import listed
from memcurator.agents.curator.view import View
from memcurator.agents.repository.lookup import LINTING, Findings
from memcurator.agents.repository.names import names_in
from memcurator.storage.inbox.proposals import Draft
from memcurator.storage.memory.edits import Append, Insert, Remove, Replace, named_entries
from memcurator.storage.memory.entries import Entry, Ref, parse


def add_notes(view: View, drafts: Sequence[Draft]) -> None:
    """Note the new names that the repository lacks, and the retired ones that the code still has."""
    taught = [draft for draft in drafts if draft.lessons]
    if not taught or not view.lookup or not view.lookup.repository.commit:
        return
    added = {draft: _added(draft, view) for draft in taught}
    retired = {draft: _retired(draft) for draft in taught}
    findings = view.lookup.findings([entry for draft in taught for entry in added[draft] + retired[draft]])
    for draft in taught:
        old = "\n".join(ref.text for ref in named_entries(draft.edits))
        lacking = {one.name.text for entry in added[draft] for one in findings[entry.ref].missing}
        if new_names := [name for name in lacking if name not in old]:
            draft.notes.append(f"The repository has no {listed(new_names)}; check it.")
        draft.notes += dict.fromkeys(_still_there(retired[draft], findings))


def _added(draft: Draft, view: View) -> list[Entry]:
    """Return the entries that a draft writes. The names of lint rules belong to the linter, so those are left out."""
    found: list[Entry] = []
    for edit in draft.edits:
        if isinstance(edit, Append | Insert | Replace) and not LINTING.search(edit.text):
            path = view.memory.main_file() if draft.is_personal else edit.path
            found += parse(path, edit.text).entries
    return found


def _retired(draft: Draft) -> list[Entry]:
    if draft.kind != "retire":
        return []
    refs = [edit.entry for edit in draft.edits if isinstance(edit, Remove)]
    return [entry for ref in refs for entry in parse(ref.path, ref.text).entries]


def _still_there(retired: list[Entry], findings: dict[Ref, Findings]) -> Iterator[str]:
    for entry in retired:
        for name in names_in(entry):
            if line := next((line for line in findings[entry.ref].lines if name.text in line.text), None):
                yield f"The code still has `{name.text}`, at {line.file}:{line.number}; check it."
