"""Sets up LangChain's OpenAI client, for the curator, an agent's runs and embeddings."""

import os
import ssl
from functools import cache, partial
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai
from pydantic import BaseModel, SecretStr

from memcurator.agents.models import replies
from memcurator.agents.models.endpoint import DEFAULT_BASE_URL, Endpoint
from memcurator.agents.models.errors import ModelError
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import shorten


def options(endpoint: Endpoint, expected: type[BaseModel]) -> dict[str, Any]:
    """Return the arguments of a client that never retries by itself. The caller closes the two HTTP clients.

    A reply that lacks the `expected` shape raises `BadReply`, so every failure of the endpoint is an `OpenAIError`.
    """
    _check_settings(endpoint)
    try:
        context = _tls(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
        # LangChain's own clients are shared by the process, and their socket options bypass the proxy variables.
        sync_client = openai.DefaultHttpxClient(verify=context)
        async_client = openai.DefaultAsyncHttpxClient(verify=context)
    except Exception as error:  # The HTTP client parses the proxy variables here, with errors of its own types.
        suspects = ", ".join(name for name in os.environ if name.lower().endswith("_proxy")) or "SSL_CERT_FILE"
        raise ModelError(
            f"Cannot set up a connection: {redact(shorten(str(error), 160))}. Check or unset {suspects}."
        ) from error
    sync_client.event_hooks["response"].append(partial(replies.check, expected))
    async_client.event_hooks["response"].append(partial(replies.acheck, expected))
    return {
        "model": endpoint.model,
        "base_url": endpoint.base_url,
        "api_key": SecretStr(endpoint.api_key or "not-needed"),
        "timeout": endpoint.timeout,
        "max_retries": 0,
        "http_client": sync_client,
        "http_async_client": async_client,
    }


def chat_options(endpoint: Endpoint) -> dict[str, Any]:
    """Return the arguments of a `ChatOpenAI` for this endpoint."""
    return options(endpoint, replies.ChatCompletion) | {"use_responses_api": False, "http_socket_options": ()}


def _check_settings(endpoint: Endpoint) -> None:
    """Raise ModelError for settings with which no request can be sent."""
    names = endpoint.names
    if not endpoint.api_key and endpoint.base_url == DEFAULT_BASE_URL:
        raise ModelError(
            f"{names.model} is set without a key. Set {names.api_key}, or {names.base_url} for a local server."
        )
    if endpoint.api_key and not endpoint.api_key.isascii():
        raise ModelError(f"The API key holds a character that is not ASCII. Check {names.api_key}.")
    try:
        (urlsplit(endpoint.base_url).hostname or "").encode("idna")
    except UnicodeError:
        raise ModelError(f"{endpoint.address} has no valid host name. Check {names.base_url}.") from None


@cache
def _tls(*_: str | None) -> ssl.SSLContext:
    """Return the TLS context, cached by the certificate variables. Making one takes longer than a short job."""
    return httpx2.create_ssl_context()
