"""A model endpoint's settings, and the count of what it has used. This module is quick to import."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self
from urllib.parse import urlsplit

from memcurator.storage.base.text import counted

DEFAULT_BASE_URL = "https://api.openai.com/v1"


ModelRole = Literal["default", "run", "reflect", "consolidate", "replay", "fallback"]


@dataclass(frozen=True)
class Names:
    """The names of the variables that set an endpoint. Its error messages tell the person to check them."""

    model: str = "MEMCURATOR_MODEL"
    base_url: str = "OPENAI_BASE_URL"
    api_key: str = "OPENAI_API_KEY"


@dataclass(frozen=True)
class Endpoint:
    """A model at an OpenAI-compatible URL, with its key and its limits."""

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

    def for_role(self, role: ModelRole) -> Self:
        """Return this endpoint with the model that the agent has set for a role, if it has set one."""
        if role not in self.models:
            return self
        return replace(
            self, model=self.models[role], names=replace(self.names, model="`memcurator agents set --model`")
        )

    @property
    def address(self) -> str:
        """The base URL without any credentials in it."""
        parts = urlsplit(self.base_url)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()


Embedding = Endpoint | str
"""An endpoint that embeds, or the name or folder of a model to run here."""


@dataclass
class Usage:
    """A count of model calls and their tokens."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __str__(self) -> str:
        return f"{counted(self.calls, 'model call')}: {self.input_tokens:,} tokens in, {self.output_tokens:,} out"
