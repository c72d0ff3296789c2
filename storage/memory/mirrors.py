"""Carries a change over to the files that hold the same text: copies, a generator's sources and its other outputs."""

from collections.abc import Sequence

from memcurator.storage.memory import generated
from memcurator.storage.memory.diff import changed_paths
from memcurator.storage.memory.edits import Edit, Files, Import
from memcurator.storage.memory.layout import LOADED_ROLES, is_personal, originals, role

_OUTPUT_ROLES = (*LOADED_ROLES, None)
"""What a generator may write. A file with no role is one that another imports."""


def mirrored(before: Files, after: Files, edits: Sequence[Edit]) -> dict[str, str]:
    """Return `after`, with the change that these edits made also in every file that goes with an edited one."""
    result = dict(after)
    named = {edit.path for edit in edits}
    # An import says what one harness loads. In the imported file it would name that file itself.
    edited = [path for path in _edited(before, after) if not any(_imports_in(edit, path) for edit in edits)]
    edited = [path for path in edited if not is_personal(path)]  # No text passes between them and a project's files.
    sources = generated.bodies(before)
    changed: dict[str, str] = {}
    for path in edited:
        changed |= generated.new_bodies(before[path], after[path], sources)
    if changed:
        for path in before.keys() - named:
            if role(path) in (*_OUTPUT_ROLES, "source") and not is_personal(path):
                result[path] = generated.with_bodies(path, before[path], sources, changed)
    equal = [(path, copy) for path in edited for copy in before.keys() - named if before[copy] == before[path]]
    original = originals(before) if equal else {}
    for path, copy in equal:
        if original.get(copy, copy) == original.get(path, path):
            result[copy] = after[path]
    return result


def would_be_undone(before: Files, after: Files) -> list[str]:
    """Return a fault for each generated file whose change does not reach its source."""
    sources, new_sources = generated.bodies(before), generated.bodies(after)
    faults = []
    for path in _edited(before, after):
        needed = generated.new_bodies(before[path], after[path], sources)
        if needed and needed.items() <= new_sources.items():
            continue
        if origin := generated.origin(before[path], sources):
            faults.append(f"{path} is generated {origin}, so the next build would undo this. Change its source.")
    return faults


def _edited(before: Files, after: Files) -> list[str]:
    changed = (path for path in changed_paths(before, after) if path in before and path in after)
    return [path for path in changed if role(path) in _OUTPUT_ROLES]


def _imports_in(edit: Edit, path: str) -> bool:
    return isinstance(edit, Import) and edit.path == path
