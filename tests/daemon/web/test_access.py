import re

import anyio
import pytest
from fastapi.routing import iter_route_contexts

from memcurator.daemon.settings import Settings
from memcurator.daemon.web.auth import keys
from memcurator.storage.access import tokens
from memcurator.storage.base.errors import CuratorError, TransientError
from memcurator.storage.runs import agent_runs
from support.project import ROOT

ROLES = ("submit", "review", "admin")


def routes(api):
    found = iter_route_contexts(api.app.routes)
    return sorted((method, route.path_format) for route in found for method in route.methods if method != "HEAD")


def documented_roles():
    """The manual's table is the expectation, so a new route fails here until it has a row."""
    rows = re.findall(r"^\| `([A-Z]+) (\S+)` \| (\w+) \|", (ROOT / "docs" / "api.md").read_text(), re.MULTILINE)
    return {(method, path.replace("…", "/api/agents/{agent}")): role for method, path, role in rows}


def call(api, client, method, path, agent="mail"):
    bodies = {"answer": {"decision": "reject"}, "feedback": {"score": 1}, "scope": {"scope": "project"}}
    body = bodies.get(path.rpartition("/")[2])
    return client.request(method, api.url(re.sub(r"\{\w+\}", "1", path.replace("{agent}", agent))), json=body)


def test_every_route_is_in_the_manual(api):
    assert routes(api) == sorted(documented_roles())


@pytest.mark.parametrize("token", [None, "wrong", tokens.PREFIX + "0" * 48])
def test_without_a_token_only_the_two_probes_answer(api, token):
    statuses = {path: call(api, api.client(token), method, path).status_code for method, path in routes(api)}
    assert {path: status for path, status in statuses.items() if status != 401} == {"/healthz": 200, "/readyz": 200}


def test_every_route_refuses_the_roles_below_its_own_and_no_other(api):
    needed = documented_roles()
    with api.db.transaction() as session:  # Job 1 is the submit token's own, which it may cancel.
        agent_runs.submit(session, api.agent, agent_runs.RunRequest("Go."), by="submit")
    assert api.submit.post("jobs/1/cancel").is_success  # The events of a job that waits would never end.
    for method, path in routes(api):
        least = 0 if needed[method, path] == "none" else ROLES.index(needed[method, path])
        for rank, role in enumerate(ROLES):
            status = call(api, getattr(api, role), method, path).status_code
            assert (status == 403) == (rank < least), (method, path, role, status)
            assert status != 401 and status < 500


def test_a_token_learns_nothing_of_the_agents_beyond_it(api):
    api.propose(id="1")
    api.post("From now on, always answer in French.", user="ann", finished=True)
    assert api.curate()["preferences"] == 1
    api.submit.post("curations")
    api.other_agent("sales")
    stranger = api.holder("stranger", "admin", "sales")
    stranger.get(api.url("/api/agents/sales/memory"))  # The first look at a memory records it.
    before = api.stored_text()
    for method, path in routes(api):
        theirs, nobodys = (call(api, stranger, method, path, agent) for agent in ("mail", "nobody"))
        assert "mail" not in theirs.text
        if "{agent}" in path:
            assert (theirs.status_code, theirs.text) == (404, nobodys.text), path
        if re.search(r"\{(job|proposal|preference)\}", path):
            assert call(api, stranger, method, path, "sales").status_code == 404, path
    assert api.stored_text() == before
    assert stranger.get(api.url("/metrics")).status_code == 403
    assert 'memcurator_open_proposals{agent="mail"} 1' in api.submit.get(api.url("/metrics")).text


def test_a_route_that_is_added_later_is_closed(api):
    api.app.get("/later")(lambda: "private")
    for path in ("/later", "/nothing", "/healthz/", "/docs"):
        assert api.client().get(api.url(path)).status_code == 401
    assert api.admin.get(api.url("/docs")).status_code == 404


def test_a_stranger_is_refused_before_the_body_is_read(api):
    sent = []

    async def receive():
        raise AssertionError("the body was read")

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": "POST", "path": "/api/agents/mail/transcripts", "query_string": b""}
    anyio.run(api.app, scope | {"headers": [(b"authorization", b"Bearer \xff\x00")]}, receive, send)
    assert sent[0]["status"] == 401


def test_a_revoked_token_is_refused_at_once(api):
    assert api.review.get("jobs").is_success
    tokens.revoke(api.db, "review")
    assert api.review.get("jobs").status_code == 401


def test_the_first_start_makes_a_private_admin_token_and_later_ones_keep_it(api):
    file = Settings.load().home / "token"
    assert file.stat().st_mode & 0o777 == 0o600
    client = api.client(file.read_text().strip(), api.new_host())
    assert client.post(f"proposals/{api.propose(id='t')['id']}/approve").json()["decided_by"] == "default"
    assert client.delete("conversations/t").is_success


def test_the_setting_takes_the_place_of_the_token_file(api, monkeypatch):
    monkeypatch.setenv("MEMCURATOR_TOKEN", "a" * 16)
    host, in_file = api.new_host(), (Settings.load().home / "token").read_text().strip()
    assert [api.client(token, host).get("jobs").status_code for token in ("a" * 16, in_file)] == [200, 401]


def test_an_empty_token_file_stops_the_start(api):
    (Settings.load().home / "token").write_text("\n")
    with pytest.raises(CuratorError, match="Delete it"):
        api.new_host()


def test_a_flood_from_one_token_stops_no_other(api, monkeypatch):
    monkeypatch.setattr(keys, "REQUESTS_PER_MINUTE", 3)
    responses = [api.submit.get("jobs") for _ in range(4)]
    assert [response.status_code for response in responses] == [200, 200, 200, 429]
    assert 1 <= int(responses[-1].headers["Retry-After"]) <= 60
    assert api.review.get("jobs").is_success


def test_failed_authentications_lock_out_neither_a_valid_token_nor_another_address(api):
    responses = [api.client("wrong").get("jobs") for _ in range(61)]
    assert [response.status_code for response in responses] == [401] * 60 + [429]
    assert "Retry-After" in responses[-1].headers
    assert api.submit.get("jobs").is_success
    assert api.client("wrong", client=("192.0.2.1", 1)).get("jobs").status_code == 401


def test_a_stranger_is_not_told_where_the_failing_database_is(api, monkeypatch):
    def fail():
        raise TransientError("Cannot use the database postgresql://db.internal.")

    monkeypatch.setattr(api.db, "transaction", fail)
    response = api.submit.get("jobs")
    assert (response.status_code, "db.internal" in response.text) == (503, False)
    assert api.client((Settings.load().home / "token").read_text().strip()).get("jobs").status_code == 503


def test_a_daemon_that_is_not_ready_is_still_alive(api):
    api.is_ready = False
    assert [api.client().get(api.url(path)).status_code for path in ("/healthz", "/readyz")] == [200, 503]
