"""The commands, the API and the pages follow the same rules, and each words an error's next step its own way."""

import re
from html import unescape

import pytest
from starlette.testclient import TestClient

from memcurator.storage.base.text import digest
from support.project import memcurator

# It looks like no key, so only the configuration says that it is a secret.
SECRET = "correct horse battery"


class Browser:
    def __init__(self, api):
        self.client = TestClient(api.app, "http://localhost")
        inbox = self.client.post("/ui/sign-in", data={"token": api.admin.token}).text
        self.csrf = re.search(r'name="csrf" value="(\w+)"', inbox)[1]

    def post(self, path, **fields):
        return self.client.post(f"/ui/agents/mail/{path}", data={"csrf": self.csrf, **fields})


def alert(response):
    return unescape(re.search(r'role="alert">(.*?)</p>', response.text, re.DOTALL)[1])


def approve_by_command(api, proposal, text):
    return memcurator("proposals", "approve", proposal["id"], "--text", text).err


def approve_in_review(api, proposal, text):
    return memcurator("review", stdin=f"e\n{text}\n").err


def approve_by_api(api, proposal, text):
    return api.review.post(f"proposals/{proposal['id']}/approve", json={"text": text}).json()["message"]


def approve_on_page(api, proposal, text):
    return alert(Browser(api).post(f"proposals/{proposal['id']}/approve", text=text, seen=digest(proposal["diff"])))


@pytest.mark.parametrize("approve", [approve_by_command, approve_in_review, approve_by_api, approve_on_page])
def test_a_new_wording_brings_no_secret_or_invisible_character_into_the_memory(api, approve, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    monkeypatch.delenv("EDITOR", raising=False)
    monkeypatch.delenv("VISUAL", raising=False)
    own_token = "the daemon's own words"
    (tmp_path / "state" / "token").write_text(own_token)
    proposal, before = api.propose(), api.project.read()

    assert "secret" in approve(api, proposal, f"Say {SECRET} at the start.")
    assert "secret" in approve(api, proposal, f"Say {own_token} at the start.")
    assert "U+202E" in approve(api, proposal, "Answer in \u202estsil.")
    assert api.project.read() == before


@pytest.mark.parametrize(
    "reject",
    [
        lambda api, reason: memcurator("proposals", "reject", "1", "--reason", reason),
        lambda api, reason: memcurator("review", stdin=f"r\n{reason}\n"),
        lambda api, reason: api.review.post("proposals/1/reject", json={"reason": reason}),
        lambda api, reason: Browser(api).post("proposals/1/reject", reason=reason),
    ],
    ids=["command", "review", "api", "page"],
)
def test_the_reason_for_a_rejection_is_stored_without_secrets(api, reject, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    api.propose()
    reject(api, f" It names {SECRET}. ")
    assert api.review.get("proposals/1").json()["closed_because"] == "It names [REDACTED]."
    assert SECRET not in api.stored_text()


def test_the_next_step_is_a_command_a_request_or_a_link(api):
    api.propose("From now on, always answer in bullet points.")
    api.review.post("proposals/1/approve")
    api.propose("From now on, never answer in bullet points.")
    api.review.post("proposals/2/approve")

    assert "Run `memcurator revert 2` first." in memcurator("revert", "1").err
    message = api.review.post("proposals/1/revert").json()["message"]
    assert message.endswith(
        "Send `POST /api/agents/mail/proposals/2/revert` first. See `GET /api/agents/mail/proposals/1`."
    )
    shown = alert(Browser(api).post("proposals/1/revert"))
    assert '<a href="/ui/agents/mail/proposals/2">Revert proposal 2 first.</a>' in shown
    assert "memcurator" not in shown


def test_a_missing_thing_points_to_its_list(api):
    assert api.submit.get("jobs/7").json()["message"] == "There is no job 7. See `GET /api/agents/mail/jobs`."
    page = Browser(api).client.get("/ui/jobs/7")
    assert page.text.count('role="alert"') == 1
    assert alert(page) == 'There is no job 7. <a href="/ui/jobs">See the jobs.</a>'


def test_a_deferred_proposal_is_shown_as_deferred_everywhere(api):
    memcurator("agents", "set", "--inbox", "1")
    api.post("From now on, always answer in bullet points.", finished=True)
    api.post("From now on, never use emoji.", finished=True)
    assert api.curate()["deferred"] == 1

    (deferred,) = api.items("proposals?status=deferred")
    assert api.project.json("status")["proposals"] == {"open": 1, "held": 0, "deferred": 1}
    assert api.project.json("proposals", "show", deferred["id"])["status"] == "deferred"
    assert api.review.get(f"proposals/{deferred['id']}").json()["status"] == "deferred"
    assert "deferred" in Browser(api).client.get(f"/ui/agents/mail/proposals/{deferred['id']}").text
    assert [lesson["status"] for lesson in api.project.json("lessons", "list")] == ["deferred"]
