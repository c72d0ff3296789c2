"""Each provider's API, spoken by its own package to a mock."""

import base64
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from memcurator.agents.models.prices import cost
from memcurator.agents.models.providers import Reply
from memcurator.daemon.settings import Settings
from memcurator.storage.base.errors import CuratorError
from support.model import Events, Raw, call, error
from support.project import memcurator

KEY = "key-" + "Zz9" * 8
SIGNATURE = base64.b64encode(b"what the model thought").decode()
WORDS = '{"words": [{"word": "otter", "kind": "animal"}]}'


def anthropic(text=None, tool=None, ending="end_turn"):
    said = (
        {"type": "tool_use", "id": "t1", "name": tool, "input": {"path": "/"}}
        if tool
        else {"type": "text", "text": text}
    )
    content = [{"type": "thinking", "thinking": "Secretly.", "signature": SIGNATURE}, said]
    message = {"id": "m", "type": "message", "role": "assistant", "model": "scripted", "content": content}
    return Raw(200, {**message, "stop_reason": ending, "usage": {"input_tokens": 7, "output_tokens": 3}})


def google(text=None, tool=None, ending="STOP"):
    said = {"functionCall": {"name": tool, "args": {"path": "/"}}} if tool else {"text": text}
    parts = [{"text": "Secretly.", "thought": True}, {**said, "thoughtSignature": SIGNATURE}]
    usage = {"promptTokenCount": 7, "candidatesTokenCount": 3, "totalTokenCount": 10}
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": ending}
    return Raw(200, {"candidates": [candidate], "usageMetadata": usage})


def responses(text=None, tool=None, ending=None):
    said = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
    said["content"] = [{"type": "output_text", "text": text, "annotations": []}]
    if tool:
        said = {"type": "function_call", "id": "f", "call_id": "t1", "name": tool, "arguments": '{"path": "/"}'}
    thought = {"type": "reasoning", "id": "r", "encrypted_content": SIGNATURE}
    thought["summary"] = [{"type": "summary_text", "text": "Secretly."}]
    body = {"id": "resp_1", "object": "response", "model": "scripted", "output": [thought, said]}
    body["usage"] = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}
    return Raw(200, {**body, "incomplete_details": ending and {"reason": ending}})


def streamed(provider, reply):
    """A whole reply as the events that its API sends for it, with each text in two pieces."""
    body = reply.body
    if provider == "openai":
        texts = [part["text"] for item in body["output"] for part in item.get("content", ())]
        deltas = [{"type": "response.output_text.delta", "delta": text} for text in texts]
        return Events([*deltas, {"type": "response.completed", "response": body}])
    if provider == "google":
        (candidate,) = body["candidates"]
        thought, said = candidate["content"]["parts"]
        pieces = (
            [{"text": said["text"][:2]}, {"text": said["text"][2:]}, said | {"text": ""}] if "text" in said else [said]
        )
        events = [{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in (thought, *pieces)]
        return Events([*events, body | {"candidates": [{"finishReason": candidate["finishReason"]}]}])
    events = [{"type": "message_start", "message": body | {"content": [], "stop_reason": None}}, {"type": "ping"}]
    for index, block in enumerate(body["content"]):
        texts = {name: block[name] for name in ("thinking", "signature", "text") if name in block}
        empty = block | dict.fromkeys(texts, "")
        if "input" in block:
            empty["input"] = {}
            texts["partial_json"] = json.dumps(block["input"])
        events.append({"type": "content_block_start", "index": index, "content_block": empty})
        deltas = [{name: piece} for name, text in texts.items() for piece in (text[:2], text[2:])]
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
    ending = {"type": "message_delta", "delta": {"stop_reason": body["stop_reason"]}, "usage": {"output_tokens": 3}}
    return Events([*events, ending, {"type": "message_stop"}])


SPEAKS = {"anthropic": anthropic, "google": google, "openai": responses}
CUT = {"anthropic": "max_tokens", "google": "MAX_TOKENS", "openai": "max_output_tokens"}
REFUSED = {"anthropic": "refusal", "google": "SAFETY", "openai": "content_filter"}
VARIABLES = {
    "anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    "google": ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
    "azure": ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"),
}


def use(name, model, monkeypatch):
    monkeypatch.setenv("MEMCURATOR_PROVIDER", name)
    if name in VARIABLES:
        monkeypatch.setenv(VARIABLES[name][0], model.url.removesuffix("/v1"))
        monkeypatch.setenv(VARIABLES[name][1], KEY)


@pytest.fixture(params=SPEAKS)
def provider(request, model, monkeypatch):
    """A provider with an API of its own. OpenAI's model here is one that only the Responses API serves."""
    use(request.param, model, monkeypatch)
    only_responses = error(404, "This model is only supported in v1/responses and not in v1/chat/completions.")
    model.before = lambda asked: only_responses if "/chat/completions" in asked.path else None
    return request.param


def test_a_job_sends_the_models_thoughts_back_and_shows_none(agent, model, provider):
    speak = SPEAKS[provider]
    model.script["native"] = lambda asked: speak("Listed.") if SIGNATURE in json.dumps(asked.body) else speak(tool="ls")
    job = agent.done()
    assert (job["run"]["reply"], job["run"]["usage"]["input_tokens"]) == ("Listed.", 14)
    assert "Secretly" not in json.dumps(job)


def test_a_streamed_job_keeps_its_calls_thoughts_counts_and_endings(agent, model, provider):
    def speak(*text, **more):
        return streamed(provider, SPEAKS[provider](*text, **more))

    model.script["native"] = lambda asked: speak("Listed.") if SIGNATURE in json.dumps(asked.body) else speak(tool="ls")
    job = agent.done()
    assert (job["run"]["reply"], job["run"]["usage"]["input_tokens"]) == ("Listed.", 14)
    assert job["steps"][1]["given"] == '{"path": "/"}' and "Secretly" not in json.dumps(job)
    assert all(asked.body.get("stream") or "streamGenerateContent?alt=sse" in asked.path for asked in model.requests)
    model.script["native"] = speak("Half", ending=CUT[provider])
    assert "was cut off" in agent.failure()


def test_a_schema_and_the_settings_reach_the_provider(project, model, provider, monkeypatch):
    monkeypatch.setenv("MEMCURATOR_REASONING_EFFORT", "Low")
    monkeypatch.setenv("MEMCURATOR_TEMPERATURE", "0.25")
    monkeypatch.setenv("MEMCURATOR_MODEL_HEADERS", "X-Team: blue; X-Trace: a;b")
    model.script["native"] = SPEAKS[provider](WORDS)
    assert project.json("doctor")[0]["status"] == "ok"
    asked = model.asked("native")[0]
    body = json.dumps(asked.body).lower()
    assert '["animal", "plant"]' in body and '"low"' in body and '"temperature": 0.25' in body
    assert (asked.headers["X-Team"], asked.headers["X-Trace"]) == ("blue", "a;b")
    assert provider == "openai" or KEY in str(asked.headers)


@pytest.mark.parametrize(("endings", "words"), [(CUT, "was cut off"), (REFUSED, "refused to answer")])
def test_each_providers_word_for_a_broken_reply_fails_the_job(agent, model, provider, endings, words):
    model.script["native"] = SPEAKS[provider]("Half", ending=endings[provider])
    assert words in agent.failure()


@pytest.mark.parametrize(
    ("reply", "words", "attempts"),
    [
        (error(401, f"Bad key {KEY}"), "_API_KEY", 1),
        (error(529, "Overloaded"), "Try again later", 4),
        (Raw(200, "<html>Welcome</html>"), "not a chat completion", 1),
    ],
)
def test_every_provider_fails_and_retries_alike(project, model, provider, waits, reply, words, attempts):
    model.script["native"] = reply
    result = memcurator("doctor")
    assert words in result.out and KEY not in result.out
    assert len(model.asked("native")) == attempts


def test_googles_limit_per_minute_is_waited_for_and_its_block_is_named(agent, model, monkeypatch, waits):
    use("google", model, monkeypatch)
    limited = {"code": 429, "message": "You exceeded your current quota", "details": [{"retryDelay": "17s"}]}
    blocked = Raw(200, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}})
    model.script["native"] = lambda asked: blocked if waits else Raw(429, {"error": limited})
    assert "content filter" in agent.failure()
    assert waits == [17]


@pytest.mark.parametrize(
    ("version", "path"),
    [
        ("", "/openai/v1/chat/completions"),
        ("2024-10-21", "/openai/deployments/scripted/chat/completions?api-version=2024-10-21"),
    ],
)
def test_azure_is_asked_with_or_without_a_version(agent, model, monkeypatch, version, path):
    use("azure", model, monkeypatch)
    monkeypatch.setenv("OPENAI_API_VERSION", version)
    model.acts(call("ls", path="/"), "Listed.")
    assert agent.done()["run"]["reply"] == "Listed."
    assert {request.path for request in model.requests} == {path}
    assert KEY in str(model.requests[0].headers)


def test_a_flag_beats_the_agents_provider_which_beats_the_settings(project, model, monkeypatch):
    project.write("- Be brief.\n")
    project.curate()
    use("google", model, monkeypatch)
    monkeypatch.setenv("MEMCURATOR_MODEL_HEADERS", "X-Key: for-google-alone")
    assert project.json("agents", "set", "--provider", "Anthropic")["provider"] == "anthropic"
    assert "anthropic needs a model" in project.try_curate().err
    project.json("agents", "set", "--model", "its-own")
    assert "api.anthropic.com" in memcurator("curate", "--dry-run").out
    project.talk("Hello.")
    model.requests.clear()
    project.curate("--provider", "openai", "--model", "flagged")
    assert {(asked.body["model"], asked.headers["X-Key"]) for asked in model.requests} == {("flagged", None)}
    assert project.json("agents", "set")["provider"] == "anthropic"


def test_a_price_in_the_settings_gives_the_cost_of_a_job(agent, model, monkeypatch):
    assert agent.done()["run"]["usage"]["cost"] is None
    monkeypatch.setenv("MEMCURATOR_MODEL_PRICE", "$3, $15")
    model.acts(call("ls", path="/"), "Listed.")
    usage = agent.done()["run"]["usage"]
    assert usage["cost"] == pytest.approx((usage["input_tokens"] * 3 + usage["output_tokens"] * 15) / 1e6)


def test_a_curation_says_what_it_cost(project, model, monkeypatch):
    monkeypatch.setenv("MEMCURATOR_MODEL_PRICE", "3,15")
    project.write("- Be brief.\n")
    assert " out, about $0.00" in memcurator("curate").out


def test_a_known_price_holds_only_at_the_vendors_address():
    endpoint = Settings.load(model="gpt-4o-mini").endpoint()
    reply = Reply("", input_tokens=1_000_000)
    assert 0 < cost(endpoint, replace(reply, cache_read_tokens=500_000)) < cost(endpoint, reply) < 1
    assert cost(replace(endpoint, base_url="https://models.example.com/v1"), reply) is None
    assert cost(replace(endpoint, model="unheard-of"), reply) is None


@pytest.mark.parametrize(
    ("name", "value"),
    [("MODEL_PRICE", "3"), ("MODEL_HEADERS", f"Bearer {KEY}"), ("PROVIDER", "claude"), ("TEMPERATURE", "9")],
)
def test_a_wrong_model_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"MEMCURATOR_{name}", value)
    with pytest.raises(CuratorError, match=f"MEMCURATOR_{name}") as raised:
        Settings.load()
    assert KEY not in str(raised.value)


@pytest.mark.slow
def test_the_openai_provider_never_meets_a_half_imported_httpx():
    code = "import sys, memcurator.agents.models.providers.openai; print(sys.modules['httpx'].Response)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
