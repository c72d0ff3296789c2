"""What answers model requests: one interface, and a module for each provider.

A provider sends one request once. Deadlines, retries, the fallback and metering are in `calls.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Literal, Protocol

from pydantic import BaseModel

from memcurator.agents.models.endpoint import PROVIDERS, Endpoint

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage

Message = tuple[str, str]
"""A role and its text."""
Ending = Literal["done", "cut", "refused"]


@dataclass(frozen=True)
class Reply:
    """What a model said, without its thoughts. A count of tokens is 0 where the provider gave none."""

    text: str
    ending: Ending = "done"
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    message: "AIMessage | None" = field(default=None, repr=False)
    """The whole message, with its tool calls, from a provider that runs jobs."""


class Provider(Protocol):
    """Sends requests to one endpoint. A request that fails raises `RequestFailed` or a `CuratorError`."""

    async def answer(self, messages: Sequence[Message], shape: type[BaseModel]) -> Reply:
        """Ask for JSON of this shape. The caller finds it in the reply's text, and checks it."""

    async def aclose(self) -> None: ...


def connect(endpoint: Endpoint) -> Provider:
    """Make the provider for an endpoint. Its module is imported only now, since each takes a second."""
    module = import_module(f"{__name__}.{PROVIDERS[endpoint.provider].module}")
    provider: Provider = module.connect(endpoint)
    return provider
