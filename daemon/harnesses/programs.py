"""Where this installation's commands are. Hooks and units name them in full, since neither has the shell's PATH."""

import shutil
import sysconfig
from pathlib import Path

from memcurator.storage.base.errors import CuratorError


def program(name: str) -> Path:
    folders = sysconfig.get_path("scripts"), sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user")), None
    found = next(filter(None, (shutil.which(name, path=folder) for folder in folders)), None)
    if not found:
        raise CuratorError(f"The command {name} is not in {folders[0]} or on PATH. Install memcurator again.")
    return Path(found).absolute()
