"""The settings of the command line and the daemon."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource

from memcurator.agents.models.endpoint import DEFAULT_BASE_URL, Embedding, Endpoint, Names
from memcurator.daemon import cron
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.database.tables import Agent
from memcurator.storage.queue import hosts
from memcurator.storage.settings import StorageSettings

_FALLBACK = Names("MEMCURATOR_FALLBACK_MODEL", "MEMCURATOR_FALLBACK_BASE_URL", "MEMCURATOR_FALLBACK_API_KEY")
_EMBEDDING = Names(model="MEMCURATOR_EMBEDDING_MODEL")


class Settings(StorageSettings):
    model: str | None = None
    openai_base_url: str = Field(DEFAULT_BASE_URL, validation_alias="openai_base_url")
    openai_api_key: SecretStr | None = Field(None, validation_alias="openai_api_key")
    fallback_model: str | None = None
    fallback_base_url: str | None = None
    fallback_api_key: SecretStr | None = None
    embedding_model: str | None = None
    local_embedding_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    model_timeout: float = Field(120, gt=0)
    model_context: int = Field(64_000, ge=4000)
    model_concurrency: int = Field(4, ge=1, le=64)
    token_limit: int = Field(500_000, gt=0)
    replay: bool = True
    read_repository: bool | None = None
    requests_per_minute: int = Field(300, ge=1, le=10**6)
    daily_tokens: int = Field(2_000_000, gt=0)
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

    def endpoint(self, agent: Agent | None = None) -> Endpoint | None:
        """Return the chat model to use for `agent`, or None if no model is set.

        An agent's own models count only if a model is set here, because that setting is the consent to send text.
        """
        if not self.model:
            return None
        models = agent.models if agent else {}
        fallback = None
        if name := models.get("fallback") or self.fallback_model:
            # The key of one provider never goes to another.
            if self.fallback_base_url:
                fallback = self._checked_endpoint(name, self.fallback_base_url, self.fallback_api_key, _FALLBACK)
            else:
                fallback = self._checked_endpoint(
                    name, self.openai_base_url, self.openai_api_key, Names(model=_FALLBACK.model)
                )
        first = self._checked_endpoint(
            models.get("default") or self.model, self.openai_base_url, self.openai_api_key, Names()
        )
        return replace(first, models=models, fallback=fallback)

    @property
    def embedding(self) -> Embedding:
        """Return the endpoint's embedding model if one is set, or else the name of the local one."""
        if self.embedding_model:
            return self._checked_endpoint(self.embedding_model, self.openai_base_url, self.openai_api_key, _EMBEDDING)
        return self.local_embedding_model

    @property
    def secrets(self) -> frozenset[str]:
        """Return the values to redact. A short key is left out: it is a placeholder for a local server."""
        own = (self.openai_api_key, self.fallback_api_key, self.token, *self.notify)
        keys = (key.get_secret_value().strip() for key in own if key)
        return super().secrets | {key for key in keys if len(key) >= 12}

    def _checked_endpoint(self, model: str, base_url: str, api_key: SecretStr | None, names: Names) -> Endpoint:
        url = base_url.rstrip("/")
        key = api_key and api_key.get_secret_value().strip()
        try:
            is_url = urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname and urlsplit(url).port != 0
        except ValueError:
            is_url = False
        if not is_url:
            raise CuratorError(f"{names.base_url} is not an http(s) address. Write it like http://localhost:8080/v1.")
        if key and not (key.isascii() and key.isprintable()):
            raise CuratorError(f"{names.api_key} holds a character that no key has. Copy it again.")
        limits = self.model_timeout, self.model_context, self.model_concurrency, self.token_limit
        return Endpoint(model, url, key or None, *limits, self.requests_per_minute, self.daily_tokens, names)
