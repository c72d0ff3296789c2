"""Plans the file changes that set up a harness, and those that undo the setup."""

import json
import shlex
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from memcurator.daemon.harnesses import hook_settings
from memcurator.daemon.harnesses.changes import FileChange, current
from memcurator.daemon.harnesses.programs import program
from memcurator.daemon.hook import ENDED, GUARD, REMEMBER, WAITING
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.memory.harnesses import WITH_HOOKS, Harness

_SKILL = "remember/SKILL.md"
_MARK = "installed-by: memcurator"


def install(harness: Harness, state: Path, *, reminder: bool, guards: bool) -> list[FileChange]:
    """Return the changes that install the remember skill and the hooks.

    `reminder` adds the session-start hook, and `guards` the hook that checks guards.
    """
    path = harness.personal_skills() / _SKILL
    skill = current(path)
    if skill is not None and _MARK not in skill:
        raise CuratorError(f"{path} is another skill of the same name. Rename or remove it, and run this again.")
    before = _settings(harness)
    after = before or ""
    verbs = [ENDED, WAITING] if reminder else [ENDED]
    if harness.sandbox_variable:
        verbs.append(REMEMBER)
    if guards:
        verbs.append(GUARD)
    for verb in verbs:
        after = hook_settings.with_hook(after, harness, verb, program(hook_settings.PROGRAM), state)
    changes = [
        FileChange(path, skill, _skill_text()),
        FileChange(harness.settings_file(), before, after),
    ]
    if before is not None and not hook_settings.is_installed(before):
        receipt = _receipt(harness, state)
        empties = hook_settings.empties(before)
        changes.append(FileChange(receipt, current(receipt), json.dumps(empties) + "\n" if empties else None))
    return changes


def undo(harness: Harness, state: Path) -> list[FileChange]:
    """Return the changes that remove our hooks, and the skill unless another harness still uses it."""
    path = harness.personal_skills() / _SKILL
    receipt = _receipt(harness, state)
    skill = current(path)
    before = _settings(harness)
    noted = current(receipt)
    changes = [FileChange(receipt, noted, None, own_folders=1)]
    if before is not None:
        # A link is the person's, so the file behind it stays.
        were_empty = {"": "{}\n"} if harness.settings_file().is_symlink() else {}
        with suppress(ValueError, TypeError):  # Without the receipt, containers that were empty before go too.
            were_empty |= json.loads(noted or "{}")
        changes.insert(0, FileChange(harness.settings_file(), before, hook_settings.without_hooks(before, were_empty)))
    if skill is not None and _MARK in skill and not _skill_is_shared(harness):
        changes.insert(0, FileChange(path, skill, None, own_folders=2))
    return changes


def _skill_text() -> str:
    """Return the skill, with the command's full path. A harness's shell may have another PATH than the person's."""
    text = files("memcurator.skills").joinpath(_SKILL).read_text(encoding="utf-8")
    command = f"{shlex.quote(str(program('memcurator')))} remember"
    text = text.replace("   memcurator remember", f"   {command}")
    return text.replace("Bash(memcurator remember)", json.dumps(f"Bash({command})", ensure_ascii=False))


def _settings(harness: Harness) -> str | None:
    """Return the checked text of the harness's settings file, or None if there is none."""
    if (text := current(harness.settings_file())) is not None:
        hook_settings.check(harness, text)
    return text


def _receipt(harness: Harness, state: Path) -> Path:
    """Return the file that records which objects and lists in the settings were empty before the setup.

    An undo keeps those, and removes the ones that came with the hook.
    """
    return state / "setup" / f"{harness.name}.json"


def _skill_is_shared(harness: Harness) -> bool:
    """Return whether another harness that is set up reads the same skills folder."""
    others = (other for other in WITH_HOOKS if other != harness)
    sharing = (other for other in others if other.personal_skills().resolve() == harness.personal_skills().resolve())
    return any(hook_settings.is_installed(current(other.settings_file()) or "") for other in sharing)
