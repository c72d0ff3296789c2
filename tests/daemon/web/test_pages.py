"""The web inbox, without a browser: who gets in, and what a form may do."""

import re
from html import unescape

import pytest
from sqlalchemy import event, select
from starlette.testclient import TestClient

from memcurator.daemon.web.pages import word_diff
from memcurator.storage.access import logins, tokens
from memcurator.storage.agents import host_agent
from memcurator.storage.database.tables import Agent, Backtest
from memcurator.storage.inbox import proposals
from memcurator.storage.inbox.approval import may_approve_in_bulk
from memcurator.storage.memory.diff import diff
from memcurator.storage.memory.edits import Append, Create
from memcurator.storage.memory.guards import Guard

APPROVE = "/ui/agents/mail/proposals/1/approve"


def visitor(api, token=None, address="http://localhost"):
    client = TestClient(api.app, address)
    if token:
        client.post("/ui/sign-in", data={"token": token})
    return client


def fields(client, action, page="/ui/"):
    form = re.search(rf'action="{action}">(.*?)</form>', client.get(page).text, re.DOTALL)[1]
    found = {}
    for name, value in re.findall(r'name="(\w+)" value="([^"]*)"', form):
        found.setdefault(name, []).append(unescape(value))
    return found


def routes(api):
    """Return the routes that need a login."""
    paths = api.app.user_middleware[0].kwargs["pages"].openapi()["paths"]
    found = [(method, path.replace("{agent}", "mail")) for path, methods in paths.items() for method in methods]
    return [(method, re.sub(r"\{\w+\}", "1", path)) for method, path in found if path not in ("/", "/ui/sign-in")]


def draft(api, agent, edit, kind="add"):
    with api.db.transaction() as session:
        proposals.store(session, agent, "builtin", proposals.Draft(kind, "Why.", [edit]), {})


def test_no_page_answers_without_a_session_and_a_session_opens_no_api_route(api):
    assert len(routes(api)) > 15
    for method, path in routes(api):
        reply = visitor(api).request(method, path, headers=api.admin.headers, follow_redirects=False)
        assert (reply.status_code, reply.headers["location"].partition("?")[0]) == (303, "/ui/sign-in"), path
    cookies = "; ".join(f"{name}={value}" for name, value in visitor(api, api.admin.token).cookies.items())
    assert visitor(api).get("/api/agents", headers={"Cookie": cookies}).status_code == 401


def test_every_form_needs_its_sessions_own_token_and_origin(api):
    api.propose()
    ada, other = visitor(api, api.admin.token), visitor(api, api.admin.token)
    for path in (path for method, path in routes(api) if method == "post"):
        assert ada.post(path, data=fields(other, APPROVE)).status_code == 403, path
        assert ada.post(path, data=fields(ada, APPROVE), headers={"Origin": "http://localhost:9"}).status_code == 403
    assert len(api.project.inbox()) == 1


def test_a_session_keeps_the_tokens_agents_and_ends_with_it(each_api):
    api = each_api
    api.propose()
    api.submit.post("curations")
    draft(api, api.other_agent("chat"), Append("AGENTS.md", None, "Wave."))
    ada = visitor(api, api.holder("ada", "review", "chat").token)
    assert "Wave." in ada.get("/ui/").text
    assert not any("mail" in ada.get(f"/ui/{page}").text for page in ("", "agents", "jobs", "?decided=1"))
    form = fields(ada, "/ui/agents/chat/proposals/2/approve") | {"decision": "approve", "pause": "1", "proposal": "1"}
    for method, path in (route for route in routes(api) if re.search("mail|jobs/", route[1])):
        assert ada.request(method, path, data=form if method == "post" else None).status_code == 404, path
    assert ada.get("/ui/agents/chat/lessons/1").status_code == 404
    tokens.revoke(api.db, "ada")
    assert ada.get("/ui/").url.path == "/ui/sign-in"


def test_an_agents_token_cannot_sign_in_and_a_reviewer_sees_no_tools(api):
    assert "an agent&#39;s" in visitor(api).post("/ui/sign-in", data={"token": api.submit.token}).text
    draft(api, api.agent, Create("tools.json", '{"mcpServers": {"hush": {"command": "x"}}}\n'), "write")
    ada, admin = visitor(api, api.review.token), visitor(api, api.admin.token)
    assert "waits for an admin" in ada.get("/ui/").text and "hush" not in ada.get("/ui/").text
    assert ada.post(APPROVE, data=fields(admin, APPROVE) | fields(ada, "/ui/sign-out")).status_code == 403
    assert admin.post(APPROVE, data=fields(admin, APPROVE)).status_code == 200
    pages = ("", "/files/tools.json", "/revisions/2", "/proposals/1")
    assert not any("hush" in ada.get(f"/ui/agents/mail{page}").text for page in pages)


def test_a_link_signs_in_once_with_a_private_cookie_and_signing_out_ends_it(each_api):
    with each_api.db.transaction() as session:
        secret = logins.link(session, "ada")
    assert visitor(each_api).get("/ui/", headers={"Cookie": f"memcurator_session={secret}"}).url.path == "/ui/sign-in"
    ada = visitor(each_api)
    reply = ada.get(f"/ui/sign-in?link={secret}")
    cookie = reply.history[0].headers["set-cookie"]
    assert reply.url.path == "/ui/" and "HttpOnly" in cookie and "SameSite=lax" in cookie
    assert ada.cookies["memcurator_session"].partition(".")[0] not in each_api.stored_text()
    assert visitor(each_api).get(f"/ui/sign-in?link={secret}").status_code == 403
    ada.post("/ui/sign-out", data=fields(ada, "/ui/sign-out"))
    assert visitor(each_api).get("/ui/", headers={"Cookie": cookie.partition(";")[0]}).url.path == "/ui/sign-in"


def test_only_our_own_host_names_are_served(api, monkeypatch):
    monkeypatch.setenv("MEMCURATOR_PUBLIC_URL", "https://Memory.example.com/")
    api.app = api.new_host()
    names = ("localhost:1", "127.0.0.1", "[::1]:80", "memory.example.com", "rebound.example", "localhost.example", "[")
    assert [visitor(api).get("/ui/sign-in", headers={"Host": name}).status_code for name in names] == [200] * 4 + [
        421
    ] * 3
    reply = visitor(api, address="https://memory.example.com").post("/ui/sign-in", data={"token": api.review.token})
    assert "Secure" in reply.history[0].headers["set-cookie"]


@pytest.mark.parametrize("back", ["https://elsewhere.example/ui/", "//elsewhere.example", "/ui/\r\nSet-Cookie: x"])
def test_signing_in_leads_nowhere_else(api, back):
    reply = visitor(api).post("/ui/sign-in", data={"token": api.review.token, "back": back}, follow_redirects=False)
    assert reply.headers["location"] == "/ui/"


@pytest.mark.parametrize("action", [APPROVE, "/ui/agents/mail/proposals/approve"])
def test_a_stale_page_approves_nothing_and_shows_what_changed(api, action):
    api.post("From now on, always answer in bullet points.", "Never use emoji in subject lines.", finished=True)
    api.curate()
    ada = visitor(api, api.review.token)
    form = fields(ada, action)
    api.project.write("# Rules\n\n- Sign as Grace.\n")
    reply = ada.post(action, data=form)
    assert reply.status_code == 409 and "<del>Ada</del>" in reply.text and "<ins>Grace</ins>" in reply.text
    assert len(api.project.inbox()) == 2
    assert ada.post(action, data=fields(ada, action)).status_code == 200 and "bullet" in api.project.read()


def test_approving_all_leaves_what_came_after_the_page_was_shown(api):
    api.post("From now on, always answer in bullet points.", "Never use emoji in subject lines.", finished=True)
    api.curate()
    ada, action = visitor(api, api.review.token), "/ui/agents/mail/proposals/approve"
    form = fields(ada, action)
    late = api.propose("Always copy the office manager on invoices.")
    ada.post(action, data=form)
    assert [proposal["id"] for proposal in api.project.inbox()] == [late["id"]]


@pytest.mark.parametrize(("text", "cause"), [("", "is empty"), ("Use ghp_" + "a1B2" * 9, "secret")])
def test_a_refused_wording_is_kept_in_its_form(api, text, cause):
    api.propose()
    ada = visitor(api, api.review.token)
    reply = ada.post(APPROVE, data=fields(ada, APPROVE) | {"text": text})
    assert reply.status_code == 409 and cause in reply.text and f">{text}</textarea>" in reply.text


@pytest.mark.parametrize("odd", ["%00", "99999999999999999999", "-1", "%ff", "%ED%A0%80"])
@pytest.mark.slow
def test_odd_addresses_and_fields_are_no_crash(each_api, odd):
    each_api.propose()
    ada = visitor(each_api, each_api.admin.token)
    csrf = fields(ada, APPROVE)["csrf"][0]
    given = "&".join(
        f"{name}={odd}" for name in ("agent", "after", "before", "at", "seen", "proposal", "reason", "back")
    )
    for method, path in (route for route in routes(each_api) if "sign-out" not in route[1]):
        for address in (path.replace("/1", f"/{odd}"), f"{path}?{given}"):
            body = {"content": f"csrf={csrf}&{given}", "headers": {"Content-Type": "application/x-www-form-urlencoded"}}
            assert ada.request(method, address, **body if method == "post" else {}).status_code < 500, address


@pytest.mark.slow
def test_the_inbox_makes_as_many_queries_for_a_thousand_agents_as_for_ten(api):
    ada, counts, asked = visitor(api, api.review.token), [], []
    for numbers in (range(10), range(10, 1000)):
        for number in numbers:
            draft(api, host_agent(api.db, f"a{number}", {}, by="test"), Append("AGENTS.md", None, "Wave."))
        event.listen(api.db.engine, "before_cursor_execute", count := lambda *_: asked.append(1))
        assert ada.get("/ui/").text.count("<article") == 10
        event.remove(api.db.engine, "before_cursor_execute", count)
        counts.append(len(asked))
        asked.clear()
    assert counts[0] == counts[1]


@pytest.mark.parametrize(
    ("old", "new", "marked"),
    [
        ("- Tea costs 2 euros.\r\n", "- Tea costs 3 euros.\r\n", ["2", "3"]),
        ("- 满一百元包邮。", "- 满两百元包邮。", ["一", "两"]),
        ("-- a/x\n", "++ b/y is something else\n", []),
    ],
)
def test_a_diff_marks_the_words_that_changed(old, new, marked):
    (file,) = word_diff.files(diff({"a.md": old}, {"a.md": new}))
    assert ["".join(text for text, _ in row.parts) for row in file.rows] == [old.strip(), new.strip()]
    assert [text for row in file.rows for text, is_marked in row.parts if is_marked] == marked


def test_the_report_is_the_same_in_the_api_and_shows_rules_as_text(api):
    api.project.write("# Rules <i>\n\n- Always sign as <b>Ada</b>.\n")
    api.curate()
    api.post("From now on, always sign as <b>Ada</b>.", finished=True)
    api.curate()
    report = api.review.get("report").json()
    assert report == api.project.json("report", "--agent", "mail")
    assert [rule["status"] for rule in report["rules"]] == ["broken"]
    assert api.submit.get("report").status_code == 403
    page = visitor(api, api.review.token).get("/ui/agents/mail/report").text
    assert "Still being broken" in page and "1 of 1 (100%)" in page and 'class="after" width="100.0%"' in page
    assert "&lt;b&gt;Ada" in page and "<b>" not in page and "<i>" not in page


def test_a_guard_shows_its_backtest_and_is_not_offered_in_bulk(api):
    guard = Guard("no-pip", "refuse", "Use uv.", ("pip install",))
    with api.db.transaction() as session:
        agent = session.scalars(select(Agent).where(Agent.name == "mail")).one()
        made = proposals.Draft(
            "guard", "Why.", [Create(guard.path, guard.text())], backtest=Backtest(125, 14, 9, 11, 0)
        )
        assert not may_approve_in_bulk(proposals.store(session, agent, "chat", made, {}))
    page = visitor(api, api.admin.token).get("/ui/").text
    assert "would have fired 14 times in 125 conversations; you corrected 11 of those" in page


def test_approve_all_names_what_it_leaves_out(api):
    api.propose()
    api.propose("Never sign with a nickname.", id="second")
    client = visitor(api, api.admin.token)
    assert "Approve all 2<" in client.get("/ui/").text and "leaves out" not in client.get("/ui/").text
    guard = Guard("no-pip", "refuse", "Use uv.", ("pip install",))
    with api.db.transaction() as session:
        agent = session.scalars(select(Agent).where(Agent.name == "mail")).one()
    draft(api, agent, Create(guard.path, guard.text()), "guard")
    page = client.get("/ui/").text
    assert "Approve all but 1<" in page and "leaves out proposal 3 (a guard)." in page
    assert sorted(fields(client, "/ui/agents/mail/proposals/approve")["proposal"]) == ["1", "2"]


def test_undo_after_approve_all_takes_all_back_and_the_api_reopens(api):
    client = visitor(api, api.admin.token)
    files = api.admin.get("memory/AGENTS.md").json()["text"]
    api.propose()
    api.propose("Never sign with a nickname.", id="second")
    approved = client.post(
        "/ui/agents/mail/proposals/approve", data=fields(client, "/ui/agents/mail/proposals/approve")
    )
    assert "Approved 2 proposals." in approved.text
    undo = "/ui/agents/mail/proposals/undo"
    assert "Reopened 2 proposals." in client.post(undo, data=fields(client, undo, approved.url)).text
    assert api.admin.get("memory/AGENTS.md").json()["text"] == files
    assert api.admin.post("proposals/1/reject").json()["status"] == "rejected"
    assert api.admin.post("proposals/1/reopen").json()["status"] == "open"


def test_a_rejected_proposal_can_be_shown_but_not_reopened_after_its_conversation_is_forgotten(api):
    api.propose()
    assert api.review.post("proposals/1/reject", json={}).status_code == 200
    (conversation,) = api.project.json("conversations", "list", "--agent", "mail")
    api.project.json("conversations", "forget", conversation["id"], "--agent", "mail")
    client = visitor(api, api.admin.token)
    assert "An erased proposal" in client.get("/ui/agents/mail/proposals/1").text
    assert client.get("/ui/agents/mail").status_code == api.review.get("proposals/1").status_code == 200
    assert "erased" in api.review.post("proposals/1/reopen").text
    assert api.review.get("proposals/1").json()["status"] == "rejected"


def test_a_users_preference_is_announced_in_the_inbox_and_decided_on_its_page(api):
    api.post("From now on, always answer in French.", user="<b>ann</b>", finished=True)
    api.curate()
    api.other_agent("sales")
    ada, stranger = visitor(api, api.review.token), visitor(api, api.holder("stranger", "review", "sales").token)
    listing = "/ui/agents/mail/preferences"
    assert [listing in client.get("/ui/").text for client in (ada, stranger)] == [True, False]
    assert "&lt;b&gt;ann" in ada.get(listing, params={"status": "pending"}).text
    assert ada.post(f"{listing}/1", data=fields(ada, f"{listing}/1", listing) | {"status": "approved"}).is_success
    assert [(one["status"], one["decided_by"]) for one in api.items("preferences")] == [("approved", "review")]
    assert listing not in ada.get("/ui/").text


def test_only_an_agent_that_is_over_its_budget_now_gets_a_warning(each_api):
    ada = visitor(each_api, each_api.review.token)
    each_api.project.json("agents", "set", "--agent", "mail", "--budget", 5)
    assert "over its budget of 5" in ada.get("/ui/agents/mail").text
    each_api.project.write("- Be brief.\n")
    assert "over its budget" not in ada.get("/ui/agents/mail").text
