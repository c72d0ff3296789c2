import socket

import pytest

from support.model import HANG, Raw, error, operation
from support.project import memcurator

RULES = "- Be brief.\n"
KEY = "sk-" + "Zz9" * 8


@pytest.fixture(autouse=True)
def taught(project, model, waits, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    project.write(RULES)
    project.talk("Sort imports.")
    model.teaches("Sort imports.")
    model.plans(lambda asked: [operation("add", "Sort imports.", lessons=[1])])


@pytest.fixture
def closed_port():
    """Ours, so that nothing else answers there."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def fails_cleanly(project, *words):
    result = project.try_curate("--yes")
    assert (result.code, result.out, project.files()) == (1, "", {"AGENTS.md": RULES})
    assert len(result.err.splitlines()) == 1
    assert all(word in result.err for word in words), result.err
    assert KEY not in result.err


def recovers(project):
    assert [proposal["status"] for proposal in project.curate("--yes")["proposals"]] == ["approved"]


@pytest.mark.parametrize("stage", ["notice", "consolidate"])
@pytest.mark.parametrize(
    ("reply", "words", "attempts"),
    [
        (error(401, f"Incorrect API key: {KEY}"), ["401", "OPENAI_API_KEY"], 1),
        (error(404, "The model `x` does not exist", "model_not_found"), ["'scripted'", "MEMCURATOR_MODEL"], 1),
        (error(429, "You exceeded your current quota", "insufficient_quota"), ["quota", "credit"], 1),
        (Raw(200, "<html>Welcome</html>"), ["HTML", "OPENAI_BASE_URL"], 1),
        (Raw(404, "<html>Not found</html>"), ["404", "OPENAI_BASE_URL"], 1),
        (Raw(200, {"status": "ok"}), ["OPENAI_BASE_URL"], 1),
        (error(503, "overloaded"), ["503", "later"], 4),
        (error(429, "slow down", Retry_After="86400"), ["429", "later"], 1),
        ("I would rather chat.", ["cannot be used", "MEMCURATOR_MODEL"], 2),
    ],
)
def test_a_failure_gives_one_message_and_loses_nothing(project, model, stage, reply, words, attempts):
    model.before = lambda asked: reply if asked.stage == stage else None
    fails_cleanly(project, *words)
    assert len(model.asked(stage)) == attempts
    assert words[0] in project.json("status")["failure"]
    model.before = lambda asked: None
    recovers(project)
    assert stage == "notice" or len(model.asked("notice")) == 1


def test_a_timeout_is_named(project, model, monkeypatch):
    monkeypatch.setenv("MEMCURATOR_MODEL_TIMEOUT", "0.2")
    model.before = lambda asked: HANG
    fails_cleanly(project, "timed out", "MEMCURATOR_MODEL_TIMEOUT")


@pytest.mark.parametrize("scheme", ["http", "socks9"])
def test_a_stale_proxy_is_named(project, monkeypatch, closed_port, scheme):
    monkeypatch.setenv("HTTP_PROXY", f"{scheme}://127.0.0.1:{closed_port}")
    fails_cleanly(project, "HTTP_PROXY")
    monkeypatch.delenv("HTTP_PROXY")
    recovers(project)


def test_a_server_that_is_down_is_named(project, monkeypatch, closed_port):
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{closed_port}/v1")
    fails_cleanly(project, "Cannot connect", "OPENAI_BASE_URL")


def test_an_unreachable_database_is_named_without_its_password(project, monkeypatch, closed_port):
    monkeypatch.setenv("MEMCURATOR_DATABASE_URL", f"postgresql://me:{KEY}@127.0.0.1:{closed_port}/db")
    fails_cleanly(project, "database", "MEMCURATOR_DATABASE_URL")


def test_retry_after_is_honoured(project, model, waits):
    model.before = lambda asked: error(429, "slow down", Retry_After="7") if len(model.requests) == 1 else None
    recovers(project)
    assert waits == [7]


def test_a_trailing_slash_just_works(project, model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url + "/")
    recovers(project)
    assert {request.path for request in model.requests} == {"/v1/chat/completions"}


@pytest.mark.parametrize(("status", "refused"), [(400, ["response_format"]), (500, ["response_format", "tools"])])
def test_a_server_without_json_schema_is_asked_another_way_once(project, model, status, refused):
    model.before = lambda asked: next((error(status, f"no {name}") for name in refused if name in asked.body), None)
    recovers(project)
    assert sum(any(name in request.body for name in refused) for request in model.requests) == len(refused)


def test_json_is_found_among_fences_and_thoughts(project, model):
    lesson = '{"sightings": [{"quote": "sort imports", "point": "Sort imports.", "kind": "rule"}]}'
    model.script["notice"] = f"<think>{{hm}}</think>Sure!\n```json\n{lesson}\n```"
    recovers(project)


def test_a_request_that_overflows_is_split(project, model):
    project.talk(*(f"filler {number} " * 100 for number in range(30)))
    too_long = error(400, "This model's maximum context length is 4096 tokens")
    model.before = lambda asked: too_long if len(asked.text) > 12_000 else None
    recovers(project)
    assert project.json("status")["conversations"]["unread"] == 0


def test_a_key_that_lies_in_the_environment_sends_nothing(project, model, monkeypatch):
    monkeypatch.delenv("MEMCURATOR_MODEL")
    assert project.curate()["engine"] == "builtin"
    assert model.requests == []


def test_doctor_checks_in_order_and_names_the_fault(project, model):
    assert [(f["check"], f["status"]) for f in project.json("doctor")] == [
        (check, "ok") for check in ("endpoint", "settings", "files", "database")
    ]
    model.before = lambda asked: error(401, "no")
    result = memcurator("doctor")
    assert result.code == 1
    assert "OPENAI_API_KEY" in result.out.splitlines()[0]
