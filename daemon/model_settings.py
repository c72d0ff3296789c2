"""The settings that choose a model, and the endpoint that they amount to."""

import re
from dataclasses import replace
from typing import Annotated, Literal, Self
from urllib.parse import urlencode, urlsplit

from pydantic import Field, NonNegativeFloat, SecretStr, field_validator
from pydantic_settings import NoDecode

from memcurator.agents.models.endpoint import DEFAULT_BASE_URL, PROVIDERS, Embedding, Endpoint, Names, ProviderName
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.database.tables import Agent
from memcurator.storage.settings import StorageSettings

_FALLBACK = Names("MEMCURATOR_FALLBACK_MODEL", "MEMCURATOR_FALLBACK_BASE_URL", "MEMCURATOR_FALLBACK_API_KEY")


class ModelSettings(StorageSettings):
    provider: ProviderName = "openai"
    model: str | None = None
    # A vendor's own variables have no prefix.
    openai_base_url: str = Field(DEFAULT_BASE_URL, validation_alias="openai_base_url")
    openai_api_key: SecretStr | None = Field(None, validation_alias="openai_api_key")
    openai_api_version: str | None = Field(None, validation_alias="openai_api_version")
    azure_openai_endpoint: str | None = Field(None, validation_alias="azure_openai_endpoint")
    azure_openai_api_key: SecretStr | None = Field(None, validation_alias="azure_openai_api_key")
    anthropic_base_url: str | None = Field(None, validation_alias="anthropic_base_url")
    anthropic_api_key: SecretStr | None = Field(None, validation_alias="anthropic_api_key")
    google_gemini_base_url: str | None = Field(None, validation_alias="google_gemini_base_url")
    google_api_key: SecretStr | None = Field(None, validation_alias="google_api_key")
    gemini_api_key: SecretStr | None = Field(None, validation_alias="gemini_api_key")
    fallback_model: str | None = None
    fallback_base_url: str | None = None
    fallback_api_key: SecretStr | None = None
    embedding_model: str | None = None
    local_embedding_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    temperature: float | None = Field(None, ge=0, le=2)
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    model_headers: Annotated[dict[str, SecretStr], NoDecode] = Field(default_factory=dict)
    model_price: Annotated[tuple[NonNegativeFloat, NonNegativeFloat] | None, NoDecode] = None
    stream: bool = True
    model_timeout: float = Field(120, gt=0)
    model_context: int = Field(64_000, ge=4000)
    model_concurrency: int = Field(4, ge=1, le=64)
    token_limit: int = Field(500_000, gt=0)
    requests_per_minute: int = Field(300, ge=1, le=10**6)
    daily_tokens: int = Field(2_000_000, gt=0)

    @field_validator("provider", "reasoning_effort", mode="before")
    @classmethod
    def _lowercase(cls, word: object) -> object:
        return word.strip().lower() if isinstance(word, str) else word

    @field_validator("model_headers", mode="before")
    @classmethod
    def _split_headers(cls, headers: object) -> object:
        """Read `Name: value`, separated by line breaks or semicolons. A TOML table is taken as it is."""
        if isinstance(headers, str):
            lines = [line.partition(":") for line in re.split(r"\n|;(?=\s*[\w-]+:)", headers) if line.strip()]
            headers = {name.strip(): value.strip() for name, _, value in lines}
        if isinstance(headers, dict):
            for name, value in headers.items():
                if not re.fullmatch(r"[A-Za-z0-9_-]+", name) or not re.fullmatch(r"[ -~]+", str(value)):
                    raise ValueError("write each header as `Name: value`, in ASCII, with `;` between them")
        return headers

    @field_validator("model_price", mode="before")
    @classmethod
    def _split_price(cls, price: object) -> object:
        parts = re.split(r"[,/\s]+", price.replace("$", "").strip()) if isinstance(price, str) else price
        if isinstance(parts, list) and len(parts) != 2:
            raise ValueError("write the dollars for a million tokens in, and out, such as 3,15")
        return parts

    def chosen(self, provider: str | None, model: str | None) -> Self:
        """Return these settings with the provider and model that a command's flags name."""
        changes: dict[str, object] = {}
        if provider and provider != self.provider:
            changes = {"provider": provider, "model": None, "fallback_model": None, "model_headers": {}}
        if model:
            changes["model"] = model.strip()
        if changes.get("model", self.model) != self.model:
            changes["model_price"] = None
        return self.model_copy(update=changes)

    def model_label(self, agent: Agent | None = None) -> str | None:
        """Return the name of the model or provider that curates for `agent`, or None for the built-in engine.

        Setting a model here, or a provider here or on the agent, is the consent to send text. An agent's models
        alone are not.
        """
        own_provider = agent.provider if agent else None
        if not (self.model or own_provider or self.provider != "openai"):
            return None
        settings = self.chosen(own_provider, None)
        return (agent.models.get("default") if agent else None) or settings.model or settings.provider

    def harness(self, agent: Agent | None = None) -> str | None:
        """Return the provider for `agent` if that is a harness."""
        provider = (agent.provider if agent else None) or self.provider
        return provider if PROVIDERS[provider].is_harness else None

    def attended_only(self, agent: Agent) -> str | None:
        """Return the harness for `agent` if the daemon may not use it, since the person has not allowed that."""
        harness = self.harness(agent)
        return harness if harness != agent.unattended else None

    @property
    def runs_jobs(self) -> bool:
        """Whether these settings name a model at an API, which a job needs."""
        return bool(self.model) and not self.harness()

    def endpoint(self, agent: Agent | None = None) -> Endpoint | None:
        """Return the chat model to use for `agent`, or None for the built-in engine."""
        if not self.model_label(agent):
            return None
        own_provider = agent.provider if agent else None
        settings = self.chosen(own_provider, None)
        models = agent.models if agent else {}
        model = models.get("default") or settings.model
        if not model and not PROVIDERS[settings.provider].is_harness:
            how = "with --model, or set MEMCURATOR_MODEL with MEMCURATOR_PROVIDER"
            if settings.provider != self.provider:
                how = "with `memcurator agents set --model NAME`"
            raise CuratorError(f"The provider {settings.provider} needs a model. Name one {how}.")
        first = replace(
            settings._at_provider(settings.provider, model or ""),
            temperature=self.temperature,
            reasoning_effort=self.reasoning_effort,
            price=self.model_price if model == settings.model else None,
        )
        fallback = None
        if name := models.get("fallback") or settings.fallback_model:
            # The key and the headers of one provider never go to another.
            if self.fallback_base_url:
                fallback = self._checked("openai", name, self.fallback_base_url, self.fallback_api_key, _FALLBACK)
            else:
                fallback = first.with_model(name, named_in=_FALLBACK.model)
        return replace(first, models=models, fallback=fallback, streams=self.stream)

    @property
    def embedding(self) -> Embedding:
        """Return the embedding model at the OpenAI-compatible endpoint if one is set, or else the local one's name."""
        if not self.embedding_model:
            return self.local_embedding_model
        endpoint = self._at_provider("openai", self.embedding_model)
        return endpoint.with_model(self.embedding_model, named_in="MEMCURATOR_EMBEDDING_MODEL")

    def model_secrets(self) -> list[str]:
        """Return the API keys and the values of the extra headers."""
        keys = [getattr(self, name) for name in ModelSettings.model_fields if name.endswith("_api_key")]
        return [secret.get_secret_value() for secret in (*keys, *self.model_headers.values()) if secret]

    def _at_provider(self, provider: str, model: str) -> Endpoint:
        """Return a model at the address, and with the key, that a provider's own variables give."""
        kind = PROVIDERS[provider]
        if kind.is_harness:
            return self._limited(provider, model, "", None, kind.names)
        names = kind.names
        url = getattr(self, names.base_url.lower()) or kind.default_url
        key = getattr(self, names.api_key.lower())
        if provider == "google":
            key = key or self.gemini_api_key
        if provider == "azure" and url and self.openai_api_version and "?" not in url:
            url += "?" + urlencode({"api-version": self.openai_api_version})
        endpoint = self._checked(provider, model, url, key, names)
        if provider != self.provider:
            return endpoint
        headers = tuple((name, value.get_secret_value()) for name, value in self.model_headers.items())
        return replace(endpoint, headers=headers)

    def _checked(self, provider: str, model: str, base_url: str, api_key: SecretStr | None, names: Names) -> Endpoint:
        url = base_url.rstrip("/")
        key = api_key and api_key.get_secret_value().strip()
        try:
            is_url = urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname and urlsplit(url).port != 0
        except ValueError:
            is_url = False
        if not is_url:
            example = "https://NAME.openai.azure.com" if provider == "azure" else "http://localhost:8080/v1"
            raise CuratorError(f"{names.base_url} is not an http(s) address. Write it like {example}.")
        if key and not (key.isascii() and key.isprintable()):
            raise CuratorError(f"{names.api_key} holds a character that no key has. Copy it again.")
        return self._limited(provider, model, url, key or None, names)

    def _limited(self, provider: str, model: str, url: str, key: str | None, names: Names) -> Endpoint:
        limits = self.model_timeout, self.model_context, self.model_concurrency, self.token_limit
        return Endpoint(model, url, key, *limits, self.requests_per_minute, self.daily_tokens, names, provider=provider)
