import shutil

import pytest

from memcurator.storage.database.tables import Job
from memcurator.storage.inbox import proposals, sync
from memcurator.storage.memory.edits import Create
from memcurator.storage.queue import jobs


def test_a_reworded_approval_can_be_reverted(each_api):
    api, before = each_api, each_api.project.read()
    path = f"proposals/{api.propose()['id']}"
    assert api.review.post(f"{path}/approve", json={"text": "Prefer lists."}).is_success
    assert "- Prefer lists.\n" in api.project.read()
    assert api.admin.post(f"{path}/revert").json()["status"] == "reverted"
    assert api.project.read() == before
    assert [(r["cause"], r["by"]) for r in api.items("history")] == [
        ("revert", "admin"),
        ("approval", "review"),
        ("first", None),
    ]


def test_a_rejection_keeps_its_reason_and_a_second_decision_is_told_where_to_look(api):
    path = f"proposals/{api.propose()['id']}"
    assert api.review.post(f"{path}/reject", json={"reason": "Too broad."}).json()["closed_because"] == "Too broad."
    assert api.items("proposals") == []
    assert len(api.items("proposals?status=rejected&status=approved")) == 1
    second = api.review.post(f"{path}/approve")
    assert (second.status_code, second.json()["error"]) == (409, "conflict")
    assert second.json()["message"].endswith("See `GET /api/agents/mail/proposals`.")


def test_a_diff_that_has_changed_since_it_was_seen_is_not_approved(api):
    proposal = api.propose()
    api.project.write(edited := api.project.read() + "- Be brief.\n")
    path = f"proposals/{proposal['id']}/approve"
    assert api.review.post(path, json={"seen": proposal["diff"]}).status_code == 409
    assert api.review.post(path, json={"sean": proposal["diff"]}).status_code == 422
    assert api.project.read() == edited


def test_only_an_admin_sees_or_changes_tools_json(api):
    files = sync.sync_memory(api.db, api.agent).files
    draft = proposals.Draft("add", "A server.", [Create("tools.json", '{"mcpServers": {}}\n')])
    with api.db.transaction() as session:
        path = f"proposals/{proposals.store(session, api.agent, 'chat', draft, files).id}"
    assert api.review.get("proposals").json()["items"] == []
    assert api.review.get(path).status_code == 403
    assert {api.review.post(f"{path}/{verb}").status_code for verb in ("approve", "reject", "revert")} == {403}

    assert api.admin.post(f"{path}/approve").is_success
    assert [file["path"] for file in api.review.get("memory").json()["items"]] == ["AGENTS.md"]
    assert (api.review.get("memory/tools.json").status_code, api.admin.get("memory/tools.json").status_code) == (
        403,
        200,
    )


@pytest.mark.parametrize("path", ["notes.txt", "README.md", "..%2Fstate%2Ftoken", "%2Fetc%2Fhostname", ""])
def test_no_file_outside_the_memory_is_served(api, path):
    api.project.write("private", "notes.txt")
    api.project.write("private", "README.md")
    assert api.admin.get(f"memory/{path}").status_code == 404


def test_a_host_without_the_folder_shows_proposals_but_decides_none(api):
    proposal = api.propose()
    shutil.rmtree(api.project.folder)
    assert api.items("proposals") == [proposal]
    assert api.review.post(f"proposals/{proposal['id']}/approve").status_code == 409


def test_a_job_is_queued_once_and_can_be_cancelled_and_retried(each_api):
    api = each_api
    job = api.submit.post("curations").json()
    assert api.submit.post("curations").json()["id"] == job["id"]
    path = f"jobs/{job['id']}"
    assert api.review.post(f"{path}/cancel").json()["status"] == "cancelled"
    assert api.review.post(f"{path}/cancel").status_code == 409
    assert (api.items("jobs?status=queued"), api.wakes) == ([], 2)
    assert api.review.post(f"{path}/retry").json()["status"] == api.submit.get(path).json()["status"] == "queued"
    assert api.wakes == 3


def test_workers_are_woken_only_after_the_job_is_committed(each_api):
    api, seen = each_api, []

    def look():
        with api.db.transaction() as session:
            seen.append(len(jobs.listed(session, limit=9)))

    api._wake = look
    api.client(api.submit.token, api.new_host()).post("conversations", json=api.said("/remember Be brief."))
    assert seen == [1]


def test_a_submit_token_is_not_shown_what_a_model_wrote_into_a_job(api):
    job = api.submit.post("curations").json()["id"]
    with api.db.transaction() as session:
        row = session.get_one(Job, int(job))
        row.failure, row.result = "zebra", {"proposals": [], "warnings": ["zebra"], "unproposed_lessons": {"zebra": 1}}
    shown = api.submit.get(f"jobs/{job}"), api.submit.get("jobs"), api.submit.post("curations")
    assert "zebra" not in str([response.text for response in shown]) + str(api.post("/remember"))
    assert api.review.get(f"jobs/{job}").text.count("zebra") == 3


def test_pages_give_each_item_once(each_api):
    api = each_api
    for number, rule in enumerate(("never use emoji", "always cite sources", "always use metric units")):
        api.other_agent(f"代理{number}")
        api.project.write("A fact.\n", f"knowledge/事实 {number}.md")
        api.propose(f"From now on, {rule}.")
        api.review.post(f"jobs/{api.submit.post('curations').json()['id']}/cancel")
    for path in (api.url("/api/agents"), "conversations", "jobs", "proposals", "memory", "history"):
        whole, walked, cursor = api.items(path), [], ""
        while cursor is not None:
            page = api.admin.get(path, params={"limit": 2, "cursor": cursor}).json()
            walked, cursor = walked + page["items"], page["next"]
        assert len(whole) > 2
        assert walked == whole


def test_a_new_item_shifts_no_page(api):
    for name in "abc":
        api.post("Hello.", id=name)
    cursor = api.review.get("conversations?limit=2").json()["next"]
    api.post("Hello.", id="d")
    api.post("More.", to="conversations/a/turns")
    assert [item["id"] for item in api.items(f"conversations?cursor={cursor}")] == ["a"]
