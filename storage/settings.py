"""The settings that the daemon and the Python API share, and how all settings are loaded."""

import os
import re
import tomllib
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Self

import platformdirs
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, DotEnvSettingsSource, EnvSettingsSource, NoDecode, SettingsConfigDict

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.redaction import environment_secrets
from memcurator.storage.database.connection import Database
from memcurator.storage.transcripts.remembering import REMEMBER_PHRASES


class StorageSettings(BaseSettings):
    """Where the state is kept, and the other settings that every user of the database needs."""

    model_config = SettingsConfigDict(
        env_prefix="MEMCURATOR_", env_ignore_empty=True, str_strip_whitespace=True, extra="ignore", allow_inf_nan=False
    )

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("memcurator"))
    database_url: SecretStr | None = None
    idle_minutes: float = Field(30, ge=0, le=10**6)
    learn_from_programs: bool = False
    remember_phrases: Annotated[list[str], NoDecode] = list(REMEMBER_PHRASES)

    @field_validator("remember_phrases", mode="before")
    @classmethod
    def _listed(cls, phrases: object) -> object:
        return re.split("[,，]", phrases) if isinstance(phrases, str) else phrases

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        try:
            return home.expanduser().resolve()
        except RuntimeError as error:  # `~name` with an unknown user, or a loop of links.
            raise ValueError(f"{home} leads to no folder") from error

    @classmethod
    def load(cls, config: Path | None = None, env_file: Path | None = None, **flags: object) -> Self:
        """Load the settings. Flags win, then the environment, a named `.env` file, and the config file.

        No file in the current folder is read unless it is named: a cloned repository could redirect the transcripts.
        """
        path, values = _config_values(config)
        cls._check_keys(path, values)
        if env_file:
            try:
                env_file.read_text(encoding="utf-8")
            except (OSError, ValueError) as error:
                raise CuratorError(f"Cannot read {env_file}: {error}. Check --env-file.") from error
            values |= DotEnvSettingsSource(cls, env_file=env_file, env_file_encoding="utf-8-sig")()
        values |= EnvSettingsSource(cls)() | {name: value for name, value in flags.items() if value is not None}
        try:
            return cls(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0])
            why = fault["msg"].removeprefix("Value error, ")
            raise CuratorError(f"The setting {name} ({variable(name)}) is wrong: {why}. Correct it.") from None

    @classmethod
    def _check_keys(cls, path: Path, values: dict[str, Any]) -> None:
        """Let a subclass refuse unknown keys in the config file.

        Nothing is refused here, because the file also holds the daemon's settings, which this class does not know.
        """

    @property
    def secrets(self) -> frozenset[str]:
        """The secret values to redact wherever they appear."""
        return frozenset(environment_secrets())

    @property
    def idle(self) -> timedelta:
        """How long a conversation must be quiet to count as finished."""
        return timedelta(minutes=self.idle_minutes)

    def database(self, client: str = "memcurator") -> Database:
        """Return the configured database, or by default the SQLite file in the state folder."""
        if self.database_url:
            return Database(self.database_url.get_secret_value(), client)
        return Database.in_file(self.state_folder() / "memcurator.db")

    def state_folder(self) -> Path:
        """Return the state folder, and make it if it is missing."""
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise CuratorError(
                f"Cannot make the state folder {self.home}: {error.strerror}. Set MEMCURATOR_HOME."
            ) from error
        return self.home

    def check_apart_from(self, folder: Path) -> None:
        """Raise CuratorError if the database file would be inside this project folder."""
        if not self.database_url and self.home.is_relative_to(folder.resolve()):
            raise CuratorError(
                f"The state folder {self.home} is inside {folder.resolve()}, where private transcripts could be "
                "committed. Name a project's folder, or set MEMCURATOR_HOME to a place outside it."
            )


def variable(setting: str) -> str:
    """Return the name of the environment variable for a setting."""
    is_vendors = setting.startswith(("openai_", "azure_", "anthropic_", "google_", "gemini_"))
    return (setting if is_vendors else f"memcurator_{setting}").upper()


def _config_values(named: Path | None) -> tuple[Path, dict[str, Any]]:
    """Return the config file's path and values. Only the default file may be missing."""
    if not named and (from_environment := os.environ.get("MEMCURATOR_CONFIG")):
        named = Path(from_environment)
    default = platformdirs.user_config_path("memcurator") / "config.toml"
    path = Path(os.path.expanduser(named or default))  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    if not named and not path.exists():
        return path, {}
    try:
        return path, tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise CuratorError(f"Cannot read the config file {path}: {error}. It must be TOML, saved as UTF-8.") from error
