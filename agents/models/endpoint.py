"""A model endpoint's settings, and the count of what it has used. This module is quick to import."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self
from urllib.parse import urlsplit

from memcurator.storage.base.text import counted, dollars
from memcurator.storage.memory import harnesses

DEFAULT_BASE_URL = "https://api.openai.com/v1"
_SHORTEST_KEY = 12


ProviderName = Literal["openai", "azure", "anthropic", "google", "claude-code", "codex", "gemini-cli"]
ModelRole = Literal["default", "run", "reflect", "consolidate", "replay", "fallback"]


@dataclass(frozen=True)
class Names:
    """The names of the variables that set an endpoint. Its error messages tell the person to check them."""

    model: str = "MEMCURATOR_MODEL"
    base_url: str = "OPENAI_BASE_URL"
    api_key: str = "OPENAI_API_KEY"


@dataclass(frozen=True)
class ProviderKind:
    """What is known of a provider without importing it."""

    module: str
    """Its module in `providers/`."""
    names: Names = Names()
    default_url: str = ""
    program: str = ""
    """The command, where the provider is an installed harness."""

    @property
    def is_harness(self) -> bool:
        return bool(self.program)


PROVIDERS: dict[str, ProviderKind] = {
    "openai": ProviderKind("openai", Names(), DEFAULT_BASE_URL),
    "azure": ProviderKind("openai", Names(base_url="AZURE_OPENAI_ENDPOINT", api_key="AZURE_OPENAI_API_KEY")),
    "anthropic": ProviderKind(
        "anthropic", Names(base_url="ANTHROPIC_BASE_URL", api_key="ANTHROPIC_API_KEY"), "https://api.anthropic.com"
    ),
    "google": ProviderKind(
        "google",
        Names(base_url="GOOGLE_GEMINI_BASE_URL", api_key="GOOGLE_API_KEY"),
        "https://generativelanguage.googleapis.com",
    ),
    "claude-code": ProviderKind("claude_code", program="claude"),
    "codex": ProviderKind("codex", program="codex"),
    "gemini-cli": ProviderKind("gemini_cli", program="gemini"),
}


@dataclass(frozen=True)
class Endpoint:
    """A model at a provider, with its address, key, options and limits."""

    model: str
    base_url: str
    api_key: str | None = field(repr=False)
    timeout: float
    context: int
    concurrency: int
    token_limit: int
    requests_per_minute: int
    daily_tokens: int
    names: Names = Names()
    models: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The names of the agent's own models, by role."""
    fallback: "Endpoint | None" = None
    provider: str = "openai"
    temperature: float | None = None
    reasoning_effort: str | None = None
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    price: tuple[float, float] | None = None
    """US dollars for a million tokens in, and out, where a setting gives them."""
    streams: bool = True
    """Whether a job asks for its replies as streams."""

    def for_role(self, role: ModelRole) -> Self:
        """Return this endpoint with the model that the agent has set for a role, if it has set one."""
        if role not in self.models:
            return self
        return self.with_model(self.models[role], named_in="`memcurator agents set --model`")

    def with_model(self, model: str, *, named_in: str) -> Self:
        """Return this endpoint with another model. The price in the settings is not that model's."""
        price = self.price if model == self.model else None
        return replace(self, model=model, names=replace(self.names, model=named_in), price=price)

    @property
    def label(self) -> str:
        """The model's name, or the provider's where the provider chooses the model."""
        return self.model or self.provider

    @property
    def is_harness(self) -> bool:
        return PROVIDERS[self.provider].is_harness

    @property
    def secret_headers(self) -> list[str]:
        """The words of the extra headers that may be keys."""
        return secret_words(value for _, value in self.headers)

    @property
    def address(self) -> str:
        """The base URL without any credentials in it, or the harness's name."""
        if self.is_harness:
            return harnesses.BY_NAME[self.provider].title
        parts = urlsplit(self.base_url)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()


def secret_words(values: Iterable[str]) -> list[str]:
    """Return the words of some settings that are long enough for a key. A shorter one is a placeholder or a name."""
    return [word for value in values for word in value.split() if len(word) >= _SHORTEST_KEY]


Embedding = Endpoint | str
"""An endpoint that embeds, or the name or folder of a model to run here."""


@dataclass
class Usage:
    """A count of model calls, their tokens and their cost."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """In US dollars. None unless the price of every call is known."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def add(self, more: "Usage") -> None:
        if not more.tokens:
            return
        if more.cost is None or (self.tokens and self.cost is None):
            self.cost = None
        else:
            self.cost = (self.cost or 0) + more.cost
        self.calls += more.calls
        self.input_tokens += more.input_tokens
        self.output_tokens += more.output_tokens

    def __str__(self) -> str:
        spent = f"{counted(self.calls, 'model call')}: {self.input_tokens:,} tokens in, {self.output_tokens:,} out"
        return spent if self.cost is None else f"{spent}, about {dollars(self.cost)}"
