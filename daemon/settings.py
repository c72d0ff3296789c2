"""Settings: flags, then the environment, then a named `.env` file, then the config file."""

import os
import re
import tomllib
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

import platformdirs
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, DotEnvSettingsSource, EnvSettingsSource, NoDecode, SettingsConfigDict

from memcurator.agents.models.endpoint import DEFAULT_BASE_URL, Endpoint
from memcurator.daemon import cron
from memcurator.storage.conversations.remembering import REMEMBER_PHRASES
from memcurator.storage.database import Database
from memcurator.storage.errors import CuratorError
from memcurator.storage.redaction import environment_secrets


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="MEMCURATOR_", env_ignore_empty=True, str_strip_whitespace=True, extra="ignore", allow_inf_nan=False
    )

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("memcurator"))
    database_url: SecretStr | None = None
    model: str | None = None
    openai_base_url: str = Field(DEFAULT_BASE_URL, validation_alias="openai_base_url")
    openai_api_key: SecretStr | None = Field(None, validation_alias="openai_api_key")
    model_timeout: float = Field(120, gt=0)
    model_context: int = Field(64_000, ge=4000)
    model_concurrency: int = Field(4, ge=1, le=64)
    token_limit: int = Field(500_000, gt=0)
    replay: bool = True
    idle_minutes: float = Field(30, ge=0, le=10**6)
    remember_phrases: Annotated[list[str], NoDecode] = list(REMEMBER_PHRASES)
    requests_per_minute: int = Field(300, ge=1, le=10**6)
    daily_tokens: int = Field(2_000_000, gt=0)
    workers: int = Field(4, ge=1, le=64)
    retry_seconds: float = Field(60, gt=0, le=86_400)
    timezone: str | None = None
    retention_days: int | None = Field(None, ge=1, le=36_500)
    host: str = "127.0.0.1"
    port: int = Field(8642, ge=0, le=65_535)
    token: SecretStr | None = Field(None, min_length=16)

    @field_validator("remember_phrases", mode="before")
    @classmethod
    def _listed(cls, phrases: object) -> object:
        return re.split("[,，]", phrases) if isinstance(phrases, str) else phrases

    @field_validator("timezone")
    @classmethod
    def _known(cls, name: str | None) -> str | None:
        try:
            return name and cron.zone(name).key
        except CuratorError:
            raise ValueError("it must name a zone, such as Europe/Berlin") from None

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @classmethod
    def load(cls, config: Path | None = None, env_file: Path | None = None, **flags: object) -> Self:
        """No file in the current folder is read unasked: a cloned repository could redirect the transcripts."""
        values = _config_values(config)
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
            raise CuratorError(f"The setting {name} ({variable(name)}) is wrong: {fault['msg']}. Correct it.") from None

    @property
    def endpoint(self) -> Endpoint | None:
        if not self.model:
            return None
        url, key = (
            self.openai_base_url.rstrip("/"),
            self.openai_api_key and self.openai_api_key.get_secret_value().strip(),
        )
        try:
            is_url = urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname and urlsplit(url).port != 0
        except ValueError:
            is_url = False
        if not is_url:
            raise CuratorError("OPENAI_BASE_URL is not an http(s) address. Write it like http://localhost:8080/v1.")
        if key and not (key.isascii() and key.isprintable()):
            raise CuratorError("OPENAI_API_KEY holds a character that no key has. Copy it again.")
        limits = self.model_timeout, self.model_context, self.model_concurrency, self.token_limit
        return Endpoint(self.model, url, key or None, *limits, self.requests_per_minute, self.daily_tokens)

    @property
    def secrets(self) -> frozenset[str]:
        """Values to redact wherever they turn up. A short key is a local server's placeholder."""
        keys = (key.get_secret_value().strip() for key in (self.openai_api_key, self.token) if key)
        return frozenset(environment_secrets() | {key for key in keys if len(key) >= 12})

    @property
    def idle(self) -> timedelta:
        return timedelta(minutes=self.idle_minutes)

    def database(self, client: str = "memcurator") -> Database:
        if self.database_url:
            return Database(self.database_url.get_secret_value(), client)
        return Database.in_file(self.state_folder() / "memcurator.db")

    def state_folder(self) -> Path:
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise CuratorError(
                f"Cannot make the state folder {self.home}: {error.strerror}. Set MEMCURATOR_HOME."
            ) from error
        return self.home

    def check_apart_from(self, folder: Path) -> None:
        if not self.database_url and self.home.is_relative_to(folder.resolve()):
            raise CuratorError(
                f"The state folder {self.home} is inside {folder.resolve()}, where private transcripts could be "
                "committed. Name a project's folder, or set MEMCURATOR_HOME to a place outside it."
            )


def variable(setting: str) -> str:
    return (setting if setting.startswith("openai_") else f"memcurator_{setting}").upper()


def _config_values(named: Path | None) -> dict[str, Any]:
    named = named or (Path(chosen) if (chosen := os.environ.get("MEMCURATOR_CONFIG")) else None)
    path = named.expanduser() if named else platformdirs.user_config_path("memcurator") / "config.toml"
    if not named and not path.exists():
        return {}
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise CuratorError(f"Cannot read the config file {path}: {error}. It must be TOML, saved as UTF-8.") from error
    if unknown := sorted(values.keys() - Settings.model_fields.keys()):
        raise CuratorError(f"{path} has the unknown setting {unknown[0]!r}. Known: {', '.join(Settings.model_fields)}.")
    return values
