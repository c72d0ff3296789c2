"""The daemon's own token, which is an admin's."""

import os
import tempfile
from pathlib import Path

import filelock

from memcurator.daemon.settings import Settings
from memcurator.storage.access import tokens
from memcurator.storage.base.errors import CuratorError

_SHORTEST = 16


def default_token(settings: Settings) -> str:
    """The setting, or else the file `token` in the state folder, which the first start makes."""
    if settings.token:
        return settings.token.get_secret_value().strip()
    path = settings.state_folder() / "token"
    try:
        with filelock.FileLock(path.with_suffix(".lock")):
            if not path.exists():
                _write(path, tokens.generate())
            if path.stat().st_mode & 0o077:
                path.chmod(0o600)
            token = path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError as error:
        raise CuratorError(f"Cannot keep a token in {path}: {error.strerror}. Set MEMCURATOR_TOKEN.") from error
    if len(token) < _SHORTEST or not token.isprintable():
        raise CuratorError(f"{path} is not one line of {_SHORTEST} characters or more. Delete it to get a new token.")
    return token


def _write(path: Path, token: str) -> None:
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".token")
    with os.fdopen(descriptor, "w") as out:
        print(token, file=out, flush=True)
        os.fsync(descriptor)
    Path(temporary).replace(path)
