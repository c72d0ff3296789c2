"""A wrong reply is blamed on the endpoint, and a bug of ours is not."""

import base64
import struct
from dataclasses import replace

import pytest
from pydantic import BaseModel

from memcurator.agents.models.chat import ChatModel
from memcurator.agents.models.embedding import embedder
from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.errors import ModelError
from support.model import Raw

BLAMES_ENDPOINT = "not a chat completion. Check OPENAI_BASE_URL"


class Ready(BaseModel):
    ready: bool


def completion(usage=None, **message):
    return Raw(200, {"choices": [{"message": {"role": "assistant", **message}}], "usage": usage})


def vectors(*embeddings):
    return Raw(200, {"data": [{"embedding": embedding} for embedding in embeddings]})


NO_REPLY = [Raw(200, "<html>Welcome</html>"), Raw(200, ""), Raw(200, {"status": "ok"}), Raw(200, [1]), Raw(200, None)]
NO_COMPLETION = [
    *NO_REPLY,
    Raw(200, {"choices": []}),
    Raw(200, {"choices": None}),
    Raw(200, {"choices": [{"text": "Hello."}]}),
    completion(role="user", content="Hello."),
    completion(content=7),
    completion(content="Hello.", usage={"prompt_tokens": "many"}),
    completion(tool_calls=[{"id": "1"}]),
    completion(tool_calls=[{"id": "1", "function": {"name": "ls", "arguments": "[1]"}}]),
]


@pytest.fixture
def endpoint(model):
    limits = {"token_limit": 10**6, "requests_per_minute": 1000, "daily_tokens": 10**6}
    return Endpoint("scripted", model.url, None, timeout=30, context=8192, concurrency=1, **limits)


def ask(endpoint):
    chat = ChatModel(endpoint)
    try:
        return chat.ask([("user", "Ready?")], Ready)
    finally:
        chat.close()


def embed(endpoint):
    return embedder(endpoint)[1](["one", "two"])


def bug(*_, **__):
    raise TypeError("a bug of ours")


@pytest.mark.parametrize("reply", NO_COMPLETION)
def test_the_curator_blames_the_endpoint_for_what_is_no_completion(endpoint, model, reply):
    model.before = lambda asked: reply
    with pytest.raises(ModelError, match=BLAMES_ENDPOINT):
        ask(endpoint)
    assert len(model.requests) == 1


@pytest.mark.parametrize("reply", [NO_REPLY[0], NO_REPLY[2], Raw(200, {"choices": []})])
def test_a_job_blames_the_endpoint_for_what_is_no_completion(agent, model, reply):
    model.before = lambda asked: reply
    job = agent.run()
    assert BLAMES_ENDPOINT in job["failure"]
    assert [step["failed"] for step in job["steps"]] == [True]


@pytest.mark.parametrize(
    "reply", [*NO_REPLY, vectors(), vectors([1.0]), vectors([1.0], [1.0, 2.0]), vectors("a", "b"), vectors(None, None)]
)
def test_a_search_blames_the_endpoint_for_what_are_no_embeddings(endpoint, model, reply):
    model.before = lambda asked: reply
    with pytest.raises(ModelError, match=BLAMES_ENDPOINT):
        embed(endpoint)


def test_a_reply_needs_only_the_fields_that_are_read(endpoint, model):
    model.before = lambda asked: completion(content='{"ready": true}')
    assert ask(endpoint).ready
    model.before = lambda asked: vectors([1, 2], base64.b64encode(struct.pack("<2f", 3, 4)).decode())
    assert embed(endpoint) == [[1, 2], [3, 4]]


def test_a_failure_that_comes_with_status_200_is_still_named(endpoint, model):
    model.before = lambda asked: Raw(200, {"error": {"message": "You exceeded your current quota"}})
    with pytest.raises(ModelError, match="Add credit"):
        ask(endpoint)


def test_a_key_that_cannot_be_sent_is_named(endpoint):
    with pytest.raises(ModelError, match="Check OPENAI_API_KEY"):
        ask(replace(endpoint, api_key="“pasted”"))


def test_a_mistyped_host_is_named_before_any_request(endpoint):
    with pytest.raises(ModelError, match=r"no valid host name\. Check OPENAI_BASE_URL"):
        ask(replace(endpoint, base_url=endpoint.base_url.replace(".", "..", 1)))


def test_a_bug_in_the_curator_surfaces_as_itself(endpoint, monkeypatch):
    monkeypatch.setattr("memcurator.agents.models.calls.span", bug)
    with pytest.raises(TypeError, match="a bug of ours"):
        ask(endpoint)


def test_a_bug_in_a_job_surfaces_as_itself(agent, monkeypatch):
    monkeypatch.setattr("memcurator.agents.runner.model._step", bug)
    failure = agent.failure()
    assert "TypeError" in failure and "OPENAI_BASE_URL" not in failure


def test_a_bug_in_embedding_surfaces_as_itself(endpoint, monkeypatch):
    monkeypatch.setattr("langchain_openai.OpenAIEmbeddings.embed_documents", bug)
    with pytest.raises(TypeError, match="a bug of ours"):
        embed(endpoint)
