"""Runs through the HTTP API."""

import pytest

from support.agent import tools_json
from support.hand import Hand
from support.model import call
from support.project import memcurator


@pytest.fixture
def work(model, api):
    model.acts("Done.")
    return Hand(api.db).work


def test_a_run_is_hidden_from_a_submit_token_that_names_another_user(work, api):
    job = api.submit.post("jobs", json={"text": "My pay is low.", "user": "ann"}).json()
    work()
    for path in ("", "/steps", "/events"):
        asked = [
            api.submit.get(f"jobs/{job['id']}{path}", params=who) for who in ({"user": "ann"}, {"user": "bob"}, {})
        ]
        assert [reply.status_code for reply in asked] == [200, 404, 404]
    assert "My pay" not in api.submit.get("jobs").text + api.submit.get("conversations").text
    assert api.review.get(f"jobs/{job['id']}").json()["run"]["reply"] == "Done."


def test_a_reviewers_token_that_names_a_user_gets_no_run_of_another(work, api):
    job = f"jobs/{api.submit.post('jobs', json={'text': 'Go.', 'user': 'ann'}).json()['id']}"
    assert api.review.post(f"{job}/cancel?user=bob").status_code == 404
    work()
    for path in ("", "/steps", "/events"):
        assert [api.review.get(f"{job}{path}?user={user}").status_code for user in ("ann", "bob")] == [200, 404]
    assert api.review.post(f"{job}/feedback", json={"score": 0, "user": "bob"}).status_code == 404


def test_an_agents_own_token_may_reply_but_not_approve_its_tools(work, api, model):
    api.project.write(tools_json(requireApproval=["send"]), "tools.json")
    memcurator("agents", "approve-tools", "--yes")
    model.acts(call("ask_user", question="To whom?"), call("send", to="ann"), "Done.")
    answer = f"jobs/{api.submit.post('jobs', json={'text': 'Go.'}).json()['id']}/answer"
    assert work().status == "paused"
    assert api.submit.post(answer, json={"decision": "reply", "text": "Ann."}).is_success
    assert work().status == "paused"
    assert api.submit.post(answer, json={"decision": "approve"}).status_code == 403
    assert api.review.post(answer, json={"decision": "approve"}).json()["run"]["pauses"][1]["answered_by"] == "review"
    assert work().status == "done"


def test_only_an_admin_approves_a_change_to_the_tools(work, api, model):
    model.acts(call("write_file", file_path="/memory/tools.json", content=tools_json()), "Done.")
    api.submit.post("jobs", json={"text": "Go."})
    (number,) = work().run.proposals
    assert api.review.post(f"proposals/{number}/approve", json={}).status_code == 403
    assert "tools.json" not in api.project.files()
    assert api.admin.post(f"proposals/{number}/approve", json={}).is_success


def test_a_job_that_is_posted_twice_with_one_key_is_queued_once(work, api):
    posts = [api.submit.post("jobs", json={"text": "Go."}, headers={"Idempotency-Key": "k"}) for _ in range(2)]
    assert posts[0].json()["id"] == posts[1].json()["id"]
    assert len(api.items("jobs")) == 1


def test_forgetting_a_thread_erases_every_copy_of_its_text(database, work, api, model):
    model.acts(call("write_file", file_path="/note", content="marzipan"), "I noted marzipan.")
    api.submit.post("jobs", json={"text": "I like marzipan.", "thread": "t"})
    assert work().status == "done" and "marzipan" in api.stored_text()
    api.project.json("conversations", "forget", "t")
    assert "marzipan" not in api.stored_text()


@pytest.mark.parametrize("decision", [None, "reject"])
def test_forgetting_a_thread_erases_what_the_agent_wanted_to_write(database, work, api, model, decision):
    model.acts(call("write_file", file_path="/memory/knowledge/marzipan.md", content="- Likes marzipan.\n"), "Done.")
    api.submit.post("jobs", json={"text": "Note it.", "thread": "t"})
    assert work().status == "done" and "marzipan" in api.stored_text()
    if decision:
        api.project.json("proposals", decision, "1", "--reason", "No marzipan.")
    api.project.json("conversations", "forget", "t")
    assert "marzipan" not in api.stored_text() and api.project.inbox() == []
