"""The tokens of the HTTP API: the named ones, and the daemon's own, which has the role admin."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import filelock

from memcurator.daemon.settings import Settings
from memcurator.storage.access import tokens
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Token, TokenRole

_SHORTEST = 16
_FILE = "token"


def create(db: Database, name: str, role: TokenRole, agents: Iterable[str]) -> tuple[Token, str]:
    """Make a named token. Return its row, and the token itself, which is not stored."""
    return tokens.create(db, name, role, agents)


def listed(db: Database) -> list[Token]:
    return tokens.listed(db)


def revoke(db: Database, name: str) -> Token:
    return tokens.revoke(db, name)


def with_digest(db: Database, digest: str) -> Token | None:
    return tokens.with_digest(db, digest)


def configured_secrets(settings: Settings) -> frozenset[str]:
    """Return the values that must never be stored: the secrets in the settings, and the daemon's token file."""
    with suppress(OSError):  # There is no file until a daemon has started.
        token = (settings.home / _FILE).read_text(encoding="utf-8", errors="replace").strip()
        if len(token) >= _SHORTEST:
            return settings.secrets | {token}
    return settings.secrets


def default_token(settings: Settings) -> str:
    """Return the daemon's own token: the setting, or else the file `token`, which the first start makes."""
    if settings.token:
        return settings.token.get_secret_value().strip()
    path = settings.state_folder() / _FILE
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
