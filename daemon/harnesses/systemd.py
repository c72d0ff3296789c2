"""Plans the systemd user unit. It names only files and folders, so it can hold no secret."""

import os
import re
from importlib.resources import files
from pathlib import Path

from memcurator.agents.models import programs
from memcurator.daemon.harnesses.changes import FileChange, current
from memcurator.daemon.harnesses.programs import program
from memcurator.daemon.settings import Settings
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.memory.harnesses import HARNESSES
from memcurator.storage.settings import variable

_UNIT = "memcurator.service"
_MARK = "# The memcurator user unit."
# A service does not inherit the shell's variables, and would look in other places without these.
_PLACES = ("MEMCURATOR_CONFIG", "XDG_CONFIG_HOME", *(harness.home_variable for harness in HARNESSES))


def config_home() -> Path:
    """Return the person's XDG config folder."""
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def install(state: Path, config: Path | None, env_file: Path | None) -> list[FileChange]:
    """Return the change that writes the unit. Raise CuratorError if the person has a unit of that name."""
    path = _unit_path()
    before = current(path)
    if before is not None and _MARK not in before:
        raise CuratorError(f"{path} is a unit that you wrote. Rename or remove it, and run this again.")
    places = {variable("home"): state} | {name: Path(os.environ[name]) for name in _PLACES if os.environ.get(name)}
    lines = [_exec_start(config, env_file)]
    lines += [f"Environment={_quoted(f'{name}={_absolute(place)}')}" for name, place in places.items()]
    if programs.installed():  # A harness that is the model must be found, and must find Node.
        lines.append(f"Environment={_quoted(f'PATH={programs.search_path()}')}")
    template = files(__package__).joinpath(_UNIT).read_text(encoding="utf-8")
    return [FileChange(path, before, re.sub(r"(?m)^ExecStart=.*", lambda _: "\n".join(lines), template))]


def undo() -> list[FileChange]:
    """Return the change that deletes the unit, if we wrote it."""
    path = _unit_path()
    before = current(path)
    return [FileChange(path, before, None)] if before and _MARK in before else []


def enabling_link() -> Path:
    """Return the link that `systemctl enable` makes. `disable` may refuse to remove it once the unit is gone."""
    return _unit_path().parent / "default.target.wants" / _UNIT


def left_out() -> list[str]:
    """Return the names of the settings in this shell's variables that the service will not see."""
    return [name for name in map(variable, Settings.model_fields) if os.environ.get(name) and name != variable("home")]


def _unit_path() -> Path:
    return config_home() / "systemd" / "user" / _UNIT


def _exec_start(config: Path | None, env_file: Path | None) -> str:
    command = [str(program("memcurator"))]
    if re.search(r"""["'\\$]""", command[0]):
        # systemd takes these characters in an argument, but not in the name of the program.
        command.insert(0, "/usr/bin/env")
    command += [f"{flag}={_absolute(file)}" for flag, file in (("--config", config), ("--env-file", env_file)) if file]
    return f"ExecStart={' '.join(_quoted(word.replace('$', '$$')) for word in command)} serve"


def _absolute(path: Path) -> Path:
    return path.expanduser().absolute()


def _quoted(word: str) -> str:
    """Quote one word for a unit file."""
    escaped = re.sub(r'["\\\x00-\x1f]', lambda found: f"\\x{ord(found[0]):02x}", word)
    return f'"{escaped.replace("%", "%%")}"'
