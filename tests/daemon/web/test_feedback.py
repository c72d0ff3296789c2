"""Feedback on runs: who may give it, what it teaches, and where it is added up."""

import re
from datetime import timedelta

import pytest
from starlette.testclient import TestClient

from memcurator.storage.conversations import retention
from memcurator.storage.database.tables import now
from support.hand import Hand
from support.model import error, operation, teaching
from support.project import memcurator

WORDS = "You left out when the marzipan refund arrives."


@pytest.fixture
def run(model, api):
    model.acts("It is refunded.")
    hand = Hand(api.db)

    def run(**fields):
        api.submit.post("jobs", json={"text": "Refund me.", **fields})
        return hand.work().id

    return run


def test_a_submit_token_speaks_only_for_the_jobs_user_and_reads_no_feedback(run, api):
    path = f"jobs/{run(user='ann')}/feedback"
    assert api.submit.post(path, json={"score": 1, "user": "bob"}).status_code == 404
    assert api.submit.post(path, json={"score": 1, "user": "ann", "source": "supervisor"}).status_code == 403
    for _ in range(2):
        given = api.submit.post(path, json={"score": 1, "user": "ann"}, headers={"Idempotency-Key": "k"})
        assert given.status_code == 201
    assert api.submit.get(path).status_code == 403
    assert [(one["source"], one["score"]) for one in api.items(path)] == [("user", 1)]


def test_a_supervisors_latest_score_wins_over_the_users(run, api):
    job = run()
    scores = []
    for flags in (["good", "--from-user"], ["0.5"], ["bad"], ["good", "--from-user"]):
        api.project.json("jobs", "feedback", job, "--score", *flags)
        scores.append(api.project.json("jobs", "show", job)["run"]["score"])
    assert scores == [1, 0.5, 0, 0]


def test_the_same_feedback_twice_in_a_row_is_stored_once(database, run, api):
    path = f"jobs/{run()}/feedback"
    for score in (1, 1, 0, 1):
        api.review.post(path, json={"score": score, "comment": WORDS, "source": "supervisor"})
    api.review.post(path, json={"score": 0})
    assert [one["score"] for one in api.items(path)] == [0, 1, 0, 1]
    assert (len(api.items("conversations")), api.items("jobs")[0]["run"]["score"]) == (4, 1)


def test_a_wrong_value_is_invalid_and_another_agents_job_is_not_found(run, api):
    path = f"jobs/{run()}/feedback"
    for body in ("{}", '{"comment": " "}', '{"score": NaN}', '{"score": 1e999}', '{"score": -1}'):
        assert api.submit.post(path, content=body, headers={"Content-Type": "application/json"}).status_code == 422
    assert api.submit.post("jobs", json={"text": "Go.", "metadata": {"a": "word " * 1000}}).status_code == 422
    api.other_agent("shop")
    assert api.admin.post(api.url(f"/api/agents/shop/{path}"), json={"score": 1}).status_code == 404
    assert api.items(path) == []


def test_feedback_that_cannot_be_used_is_refused_with_its_cause(run, api):
    job = run()
    queued = api.submit.post("jobs", json={"text": "Go."}).json()["id"]
    curation = api.submit.post("curations").json()["id"]
    for arguments, cause in (
        ([job, "--comment", " "], "is empty"),
        ([job, "--score", "5"], "not a score"),
        ([job, "--score", "nan"], "not a score"),
        ([queued, "--score", "1"], "is queued"),
        ([curation, "--score", "1"], "is a curation"),
    ):
        assert cause in memcurator("jobs", "feedback", *arguments).err


def test_one_correction_by_a_supervisor_teaches_and_a_users_comment_does_not(run, api, model, no_replay):
    api.project.json("agents", "set", "--teacher", "somebody-else")
    job = run(user="ann")
    model.teaches(teaching(WORDS, "Say when a refund arrives.", "correction"))
    model.plans(lambda asked: [operation("add", "Say when a refund arrives.", lessons=[1])])
    api.review.post(f"jobs/{job}/feedback", json={"comment": WORDS})
    assert api.curate()["proposals"] == []
    api.review.post(f"jobs/{job}/feedback", json={"comment": WORDS, "source": "supervisor"})
    (proposal,) = api.curate()["proposals"]
    assert (proposal["status"], proposal["evidence"][0]["quote"]) == ("open", WORDS)
    assert "It is refunded." in model.asked("notice")[-1].text
    for user in ([], ["--user", "ann"]):
        assert "marzipan" not in memcurator("search", "marzipan refund", *user, "--json").out


def test_forgetting_a_thread_erases_its_feedback_and_what_that_taught(database, run, api, model, no_replay):
    job = run(thread="t")
    api.project.json("jobs", "feedback", job, "--comment", "I like marzipan.", "--from-user")
    api.project.json("jobs", "feedback", job, "--comment", WORDS, "--corrected-reply", "More marzipan.")
    model.teaches(WORDS)
    model.plans(lambda asked: [operation("add", "Say when the marzipan refund arrives.", lessons=[1])])
    assert api.curate()["proposals"]
    assert api.admin.delete("conversations/t").is_success
    assert not re.search("marzipan|refunded", api.stored_text())
    assert "was erased" in memcurator("jobs", "feedback", job, "--comment", "Late.").err


def test_feedback_is_screened_for_personal_data_like_its_job(run, api):
    job = run()
    api.project.json("agents", "set", "--pii", "email=redact", "--pii", "credit_card=block")
    api.project.json(
        "jobs", "feedback", job, "--comment", "Ask ann@example.com.", "--corrected-reply", "bo@example.com"
    )
    refused = api.submit.post(f"jobs/{job}/feedback", json={"comment": "Use 4111 1111 1111 1111."})
    assert refused.status_code == 422 and "card number" in refused.text
    assert len(api.items(f"jobs/{job}/feedback")) == 1
    assert not re.search("@example.com|4111 1111", api.stored_text())


def test_retention_erases_the_words_of_feedback(run, api):
    api.project.json("jobs", "feedback", run(), "--comment", WORDS, "--score", "bad")
    api.curate()
    retention.erase_text(api.db, now() + timedelta(days=1))
    assert "marzipan" not in api.stored_text()


def test_outcomes_are_grouped_by_revision_and_by_day(database, run, api, model):
    for score in ("good", "bad"):
        api.project.json("jobs", "feedback", run(), "--score", score)
    api.project.write("- Be kind.\n")
    model.acts(error(403, "No."))
    run()
    report = api.review.get("report").json()
    figures = [[row[name] for name in ("revision", "jobs", "failed", "rated", "score")] for row in report["revisions"]]
    assert figures == [[2, 1, 1, 0, None], [1, 2, 0, 2, 0.5]]
    assert sum(day["jobs"] for day in report["days"]) == 3
    assert re.search(r"^1 +2 +0 +2 +50% +1.0 ", memcurator("report").out, re.MULTILINE)
    assert 'memcurator_revision_score{agent="mail",revision="1"} 0.5' in api.admin.get(api.url("/metrics")).text


def test_the_jobs_page_takes_feedback_and_shows_it_as_text(run, api):
    page = f"/ui/jobs/{run()}"
    browser = TestClient(api.app, "http://localhost")
    browser.post("/ui/sign-in", data={"token": api.review.token})
    csrf = re.search(r'name="csrf" value="(.*?)"', browser.get(page).text)[1]
    assert browser.post(f"{page}/feedback", data={"csrf": csrf}).status_code == 409
    shown = browser.post(f"{page}/feedback", data={"csrf": csrf, "score": "0", "comment": "<b>No</b>"}).text
    assert "&lt;b&gt;No" in shown
    assert "<td>0%</td>" in browser.get("/ui/agents/mail/report").text
