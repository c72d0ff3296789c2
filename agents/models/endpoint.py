"""A chat model's settings and its account. Cheap to import."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from memcurator.storage.text import counted

DEFAULT_BASE_URL = "https://api.openai.com/v1"


@dataclass(frozen=True)
class Endpoint:
    model: str
    base_url: str
    api_key: str | None = field(repr=False)
    timeout: float
    context: int
    concurrency: int
    token_limit: int
    requests_per_minute: int
    daily_tokens: int

    @property
    def address(self) -> str:
        """The base URL without any credentials in it."""
        parts = urlsplit(self.base_url)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()


@dataclass
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __str__(self) -> str:
        return f"{counted(self.calls, 'model call')}: {self.input_tokens:,} tokens in, {self.output_tokens:,} out"
