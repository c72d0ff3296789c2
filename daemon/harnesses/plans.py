"""The changes that set a harness up, and those that undo it."""

import json
from importlib.resources import files
from pathlib import Path

from memcurator.daemon.harnesses import hook_settings
from memcurator.daemon.harnesses.changes import FileChange, current
from memcurator.daemon.harnesses.known import Harness, harnesses
from memcurator.daemon.harnesses.programs import program
from memcurator.daemon.hook import WAITING
from memcurator.storage.base.errors import CuratorError

_SKILL = "remember/SKILL.md"
_MARK = "installed-by: memcurator"


def install(harness: Harness, state: Path, *, reminder: bool) -> list[FileChange]:
    path = harness.skills / _SKILL
    skill = current(path)
    if skill is not None and _MARK not in skill:
        raise CuratorError(f"{path} is another skill of the same name. Rename or remove it, and run this again.")
    before = _settings(harness)
    after = before or ""
    for hook in (hook for hook in harness.hooks if reminder or hook.verb != WAITING):
        after = hook_settings.with_hook(after, hook, program(hook_settings.PROGRAM), state)
    changes = [
        FileChange(path, skill, files("memcurator.skills").joinpath(_SKILL).read_text(encoding="utf-8")),
        FileChange(harness.settings, before, after),
    ]
    if before is not None and not hook_settings.is_installed(before):
        receipt, empties = _receipt(harness, state), hook_settings.empties(harness, before)
        changes.append(FileChange(receipt, current(receipt), json.dumps(empties) + "\n" if empties else None))
    return changes


def undo(harness: Harness, state: Path) -> list[FileChange]:
    path, receipt = harness.skills / _SKILL, _receipt(harness, state)
    skill, before, noted = current(path), _settings(harness), current(receipt)
    changes = [FileChange(receipt, noted, None, own_folders=1)]
    if before is not None:
        # A link is the person's, so the file behind it stays.
        were_empty = {"": "{}\n"} if harness.settings.is_symlink() else {}
        were_empty |= json.loads(noted or "{}")
        changes.insert(0, FileChange(harness.settings, before, hook_settings.without_hooks(before, were_empty)))
    if skill is not None and _MARK in skill and not _skill_is_shared(harness):
        changes.insert(0, FileChange(path, skill, None, own_folders=2))
    return changes


def _settings(harness: Harness) -> str | None:
    if (text := current(harness.settings)) is not None:
        hook_settings.check(harness, text)
    return text


def _receipt(harness: Harness, state: Path) -> Path:
    """Lets an undo tell an empty object or list that was the person's from one that came with the hook."""
    return state / "setup" / f"{harness.name}.json"


def _skill_is_shared(harness: Harness) -> bool:
    others = (other for other in harnesses().values() if other != harness)
    sharing = (other for other in others if other.skills.resolve() == harness.skills.resolve())
    return any(hook_settings.is_installed(current(other.settings) or "") for other in sharing)
