"""`FUZZ_EXAMPLES=500` makes the schemathesis run a long one."""

import json
import os

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis.strategies import booleans
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance
from structlog.testing import capture_logs

from memcurator.daemon.web.auth import keys
from memcurator.storage.queue import jobs

JSON = {"Content-Type": "application/json"}
ODD_VALUES = [
    r'"a\u0000b"',
    r'"\u0000"',
    r'"a\ud800"',
    "9" * 30,
    "9" * 400,
    "9" * 5000,
    "-1e999",
    "NaN",
    '"0001-01-01T00:00:00+23:00"',
    *("[" * depth + "]" * depth for depth in (300, 900, 1400, 100_000)),
]
MESSAGES = [
    '{"role": X, "content": "a"}',
    '{"role": "user", "content": X}',
    '{"role": "user", "content": [{"text": X}], "name": X}',
    '{"role": "user", "content": "/remember a", "timestamp": X}',
    '{"role": "assistant", "tool_calls": [{"function": {"name": X, "arguments": X}}]}',
]
HELLO = '"messages": [{"role": "user", "content": "a"}]'


@pytest.fixture(autouse=True)
def no_rate_limit(monkeypatch):
    monkeypatch.setattr(keys, "REQUESTS_PER_MINUTE", 10**6)


@pytest.mark.slow
def test_odd_values_are_cleaned_or_refused(each_api):
    api = each_api
    proposal = f"proposals/{api.propose()['id']}"
    bodies = [f'{{"messages": [{message}]}}' for message in MESSAGES]
    bodies += [f'{{{HELLO}, "{name}": X}}' for name in ("id", "user", "cwd", "ended_at")] + [f"{{{HELLO}, X: 1}}"]
    cases = [(path, body) for path in ("conversations", "transcripts") for body in bodies]
    cases += [("remember", f'{{"{name}": X}}') for name in ("text", "name", "conversation")]
    cases += [(f"{proposal}/approve", '{"seen": X}')]
    for value in ODD_VALUES:
        for path, body in cases:
            response = api.admin.post(path, content=body.replace("X", value), headers=JSON)
            assert response.status_code < 500, (path, body, value[:20])
    assert api.admin.post(f"{proposal}/approve", content=r'{"text": "Be\u0000 \ud800"}', headers=JSON).is_success
    other = f"proposals/{api.curate()['proposals'][0]['id']}"
    assert api.admin.post(f"{other}/reject", content=r'{"reason": "\u0000\ud800"}', headers=JSON).is_success
    assert api.admin.get("conversations").is_success


def test_odd_addresses_are_refused(each_api):
    paths = [f"{noun}/{part}" for noun in ("jobs", "proposals", "memory") for part in ("%00", "%ED%A0%80", "9" * 5000)]
    paths += ["jobs/" + "9" * 30, "../%00/jobs", "jobs?limit=" + "9" * 30, "jobs?status=%00"]
    paths += [f"history?cursor={cursor}" for cursor in ("!", "%ff", "AA", "OTk5OTk5OTk5OQ", "wrI")]
    for path in paths:
        assert each_api.admin.get(path).status_code in (404, 422), path[:40]
    assert each_api.admin.delete("conversations/%00").status_code == 404


@pytest.mark.parametrize("path", ["conversations", "transcripts"])
@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_over_16_mib_is_refused(api, path, chunked):
    whole = json.dumps(api.said("Hello.")).encode().ljust(16 * 2**20)
    for body, status in ((whole, 201), (whole + b" ", 413)):
        response = api.submit.post(path, content=iter([body]) if chunked else body, headers=JSON)
        assert response.status_code == status
    assert response.json()["error"] == "too_large"


@pytest.mark.parametrize(
    "body",
    [
        '{"messages": [{"content": "my zebra"}]}',
        '{"messages": [{"role": "user", "content": {"my zebra": 1}}]}',
        '{"messages": "my zebra"}',
        '{"messages": [{"role": "user", "content": "my zebra"',
        f'{{{HELLO}, "my zebra": 1}}',
        f'{{{HELLO}, "id": "my zebra"}}',
        '"my zebra"',
    ],
)
def test_an_error_repeats_no_text(api, body):
    response = api.submit.post("conversations", content=body, headers=JSON)
    assert (response.status_code, list(response.json())) == (422, ["error", "message"])
    assert "zebra" not in response.text


def test_a_forgotten_content_type_is_named(api):
    assert "Content-Type" in api.submit.post("conversations", content=json.dumps(api.said("Hello."))).json()["message"]


def test_a_bug_is_logged_and_its_message_kept_from_the_client(api, monkeypatch):
    monkeypatch.setattr(jobs, "listed", lambda *_, **__: int("my zebra"))
    with capture_logs() as logged:
        response = api.submit.get("jobs")
    assert (response.status_code, response.json()["error"], "zebra" in response.text) == (500, "internal", False)
    assert [entry["event"] for entry in logged] == ["request_crashed"]


@pytest.mark.slow
@pytest.mark.once_in_ci("postgresql")
def test_schemathesis_finds_no_server_error(each_api):
    api, headers = each_api, {"Authorization": f"Bearer {each_api.admin.token}"}
    api.propose(id="1")
    api.submit.post("curations")
    schema = schemathesis.openapi.from_asgi("/api/openapi.json", api.app, headers=headers)
    checks = [not_a_server_error, status_code_conformance, response_schema_conformance]
    # Random names would get no further than a 404.
    real = {"agent": "mail", "conversation": "1", "job": 1, "proposal": 1}
    examples = int(os.environ.get("FUZZ_EXAMPLES", "5"))
    for operation in (result.ok() for result in schema.get_all_operations()):
        for mode in GenerationMode:
            if mode is GenerationMode.NEGATIVE and not (operation.body or operation.query):
                continue

            @settings(max_examples=examples, phases=[Phase.generate])
            @given(operation.as_strategy(generation_mode=mode), booleans())
            def holds(case, is_aimed):
                aimed = real if is_aimed and case.method != "DELETE" else {"agent": "mail"}
                case.path_parameters = {name: aimed.get(name, drawn) for name, drawn in case.path_parameters.items()}
                case.call_and_validate(headers=headers, checks=checks)

            holds()
