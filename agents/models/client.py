"""How LangChain's OpenAI client is set up, for the curator and for an agent's run alike."""

import os
import ssl
from functools import cache
from typing import Any

import httpx2
import openai
from pydantic import SecretStr

from memcurator.agents.models.endpoint import DEFAULT_BASE_URL, Endpoint
from memcurator.agents.models.errors import ModelError
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import shorten

FAULTS = (openai.OpenAIError, AttributeError, LookupError, TypeError, ValueError)
"""What a call raises. A reply that is no chat completion surfaces as whatever it breaks first."""


def options(endpoint: Endpoint) -> dict[str, Any]:
    """The arguments of a client that never retries by itself. Its owner closes the two HTTP clients."""
    names = endpoint.names
    if not endpoint.api_key and endpoint.base_url == DEFAULT_BASE_URL:
        raise ModelError(
            f"{names.model} is set without a key. Set {names.api_key}, or {names.base_url} for a local server."
        )
    try:
        context = _tls(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
        # LangChain's own clients are shared by the process, and their socket options bypass the proxy variables.
        clients = openai.DefaultHttpxClient(verify=context), openai.DefaultAsyncHttpxClient(verify=context)
    except Exception as error:  # The HTTP client parses the proxy variables here, with errors of its own types.
        suspects = ", ".join(name for name in os.environ if name.lower().endswith("_proxy")) or "SSL_CERT_FILE"
        raise ModelError(
            f"Cannot set up a connection: {redact(shorten(str(error), 160))}. Check or unset {suspects}."
        ) from error
    return {
        "model": endpoint.model,
        "base_url": endpoint.base_url,
        "api_key": SecretStr(endpoint.api_key or "not-needed"),
        "timeout": endpoint.timeout,
        "max_retries": 0,
        "http_client": clients[0],
        "http_async_client": clients[1],
    }


def chat_options(endpoint: Endpoint) -> dict[str, Any]:
    return options(endpoint) | {"use_responses_api": False, "http_socket_options": ()}


@cache
def _tls(*_: str | None) -> ssl.SSLContext:
    """Reading the certificates takes longer than the rest of a short job."""
    return httpx2.create_ssl_context()
