"""The settings of the command line and the daemon."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource

from memcurator.agents.models.endpoint import secret_words
from memcurator.daemon import cron
from memcurator.daemon.model_settings import ModelSettings
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.queue import hosts


class Settings(ModelSettings):
    replay: bool = True
    read_repository: bool | None = None
    workers: int = Field(4, ge=1, le=64)
    retry_seconds: float = Field(60, gt=0, le=86_400)
    heartbeat_seconds: float = Field(hosts.LONGEST_BEAT_S, ge=0.1, le=hosts.LONGEST_BEAT_S)
    timezone: str | None = None
    retention_days: int | None = Field(None, ge=1, le=36_500)
    host: str = "127.0.0.1"
    port: int = Field(8642, ge=0, le=65_535)
    token: SecretStr | None = Field(None, min_length=16)
    public_url: str | None = None
    notify: Annotated[list[SecretStr], NoDecode] = Field(default_factory=list)

    @field_validator("notify", mode="before")
    @classmethod
    def _split_urls(cls, urls: object) -> object:
        return urls.split() if isinstance(urls, str) else urls

    @field_validator("public_url")
    @classmethod
    def _check_public_url(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"https?://[\w.:\[\]-]+/?", url, re.IGNORECASE):
            raise ValueError("it must be an address with no path, such as https://memory.example.com")
        return url and url.rstrip("/").lower()

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str | None) -> str | None:
        try:
            return name and cron.zone(name).key
        except CuratorError:
            raise ValueError("it must name a zone, such as Europe/Berlin") from None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """Use only the values that `load` passes. It has read the environment and the files already."""
        return (init_settings,)

    @classmethod
    def _check_keys(cls, path: Path, values: dict[str, Any]) -> None:
        if unknown := sorted(values.keys() - cls.model_fields.keys()):
            raise CuratorError(f"{path} has the unknown setting {unknown[0]!r}. Known: {', '.join(cls.model_fields)}.")

    @property
    def secrets(self) -> frozenset[str]:
        """Return the values to redact. A short key is left out: it is a placeholder for a local server."""
        own = (key.get_secret_value() for key in (self.token, *self.notify) if key)
        return super().secrets | set(secret_words([*own, *self.model_secrets()]))
