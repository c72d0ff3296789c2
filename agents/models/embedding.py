"""Turns texts into vectors, through the endpoint or with a model that runs here."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

from memcurator.agents.models.endpoint import Embedding, Endpoint
from memcurator.agents.models.errors import ModelError
from memcurator.agents.models.failures import BadReply, RequestFailed, explain
from memcurator.storage.base.text import shorten

Embed = Callable[[list[str]], Sequence[Sequence[float]]]


def embedder(embedding: Embedding) -> tuple[str, Embed]:
    """Return a name for the embedding model, and a function that embeds texts.

    The name tells its vectors from another model's. Raises ModelError where no model is available.
    """
    if isinstance(embedding, Endpoint):
        return f"{embedding.model} at {embedding.address}", partial(_through, embedding)
    if not find_spec("sentence_transformers"):
        raise ModelError(
            "To search by meaning too, install memcurator's `search` extra or set MEMCURATOR_EMBEDDING_MODEL."
        )
    return embedding, lambda texts: _local(embedding).encode(texts, show_progress_bar=False)


def _through(endpoint: Endpoint, texts: list[str]) -> list[list[float]]:
    """Ask the endpoint for one vector for each text."""
    from langchain_openai import OpenAIEmbeddings

    from memcurator.agents.models import http, replies
    from memcurator.agents.models.providers.openai import client_options

    try:
        with http.client(endpoint, replies.check_embeddings) as client, http.raising_failures():
            # Checking the length would send token numbers, which only OpenAI takes.
            model = OpenAIEmbeddings(
                **client_options(endpoint),
                http_client=client,
                http_async_client=http.async_client(endpoint, replies.check_embeddings),
                check_embedding_ctx_length=False,
            )
            vectors = model.embed_documents(texts)
        if len(vectors) != len(texts) or len({len(vector) for vector in vectors}) > 1:
            raise BadReply
    except RequestFailed as error:
        raise ModelError(str(explain(error, endpoint))) from error
    return vectors


@cache
def _local(name: str) -> Any:
    """Load a sentence-transformers model, once for each process."""
    from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(name)
    except (OSError, ValueError) as error:
        raise ModelError(
            f"Cannot load the model {name!r}: {shorten(str(error), 160)} Check MEMCURATOR_LOCAL_EMBEDDING_MODEL."
        ) from error
