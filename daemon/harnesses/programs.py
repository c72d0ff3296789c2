"""Finds this installation's commands. Hooks and units need their full paths, since neither has the shell's PATH."""

import shutil
import sysconfig
from pathlib import Path

from memcurator.storage.base.errors import CuratorError


def program(name: str) -> Path:
    """Return the full path of one of our commands, or raise CuratorError."""
    scripts = sysconfig.get_path("scripts")
    user_scripts = sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    found = shutil.which(name, path=scripts) or shutil.which(name, path=user_scripts) or shutil.which(name)
    if not found:
        raise CuratorError(f"The command {name} is not in {scripts} or on PATH. Install memcurator again.")
    return Path(found).absolute()
