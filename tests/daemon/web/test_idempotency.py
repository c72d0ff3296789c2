from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

from sqlalchemy import func, select, update

from memcurator.storage.database.tables import IdempotencyKey, now

KEY = {"Idempotency-Key": "one"}


def at_once(api, token, path, body, headers=KEY):
    """The same request, twice at each of two hosts."""
    clients, barrier = [api.client(token, host) for host in (api.app, api.new_host()) * 2], Barrier(4)

    def send(client):
        barrier.wait()
        return client.post(path, json=body, headers=headers)

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(send, clients))


def test_twins_at_two_hosts_make_one_conversation(each_api):
    api = each_api
    responses = at_once(api, api.submit.token, "conversations", api.said("/remember Be brief."))
    assert {(response.status_code, response.text) for response in responses} == {(201, responses[0].text)}
    assert len(api.items("conversations")) == len(api.items("jobs")) == 1


def test_turns_that_arrive_together_are_all_kept_unless_they_are_twins(each_api):
    api = each_api
    api.post("Hello.", id="t")
    twins = at_once(api, api.submit.token, "conversations/t/turns", api.said("More."))
    assert [response.json()["turns"] for response in twins] == [2] * 4
    others = at_once(api, api.submit.token, "conversations/t/turns", api.said("More."), {})
    assert sorted(response.json()["turns"] for response in others) == [3, 4, 5, 6]


def test_twin_decisions_both_succeed_and_rivals_do_not(each_api):
    api = each_api
    path = f"proposals/{api.propose()['id']}"
    assert [r.status_code for r in at_once(api, api.review.token, f"{path}/approve", None)] == [200] * 4
    assert sorted(r.status_code for r in at_once(api, api.review.token, f"{path}/revert", None, {})) == [
        200,
        409,
        409,
        409,
    ]
    assert len(api.items("history")) == 3


def test_a_repeated_request_gives_its_job_even_after_that_has_ended(api):
    job = api.submit.post("remember", json={"text": "Be brief."}, headers=KEY).json()["id"]
    api.review.post(f"jobs/{job}/cancel")
    again = api.submit.post("remember", json={"text": "Be brief."}, headers=KEY).json()
    assert (again["id"], again["status"], len(api.items("conversations"))) == (job, "cancelled", 1)


def test_a_key_is_refused_with_another_body_or_route(api):
    assert api.submit.post("conversations", json=api.said("One."), headers=KEY).is_success
    assert api.submit.post("conversations", json=api.said("Two."), headers=KEY).status_code == 409
    assert api.submit.post("transcripts", json=api.said("One."), headers=KEY).status_code == 409


def test_a_refused_request_does_not_use_up_its_key(api):
    assert api.submit.post("conversations/t/turns", json=api.said("More."), headers=KEY).status_code == 404
    api.post("Hello.", id="t")
    assert api.submit.post("conversations/t/turns", json=api.said("More."), headers=KEY).json()["turns"] == 2


def test_keys_are_per_token_and_last_a_day(each_api):
    api = each_api

    def post(client):
        return client.post("conversations", json=api.said("Hello."), headers=KEY).json()["id"]

    first = post(api.submit)
    assert post(api.review) != first == post(api.submit)
    with api.db.transaction() as session:
        session.execute(update(IdempotencyKey).values(created_at=now() - timedelta(days=1)))
    assert first != post(api.submit) == post(api.submit)
    with api.db.transaction() as session:
        assert session.scalar(select(func.count()).select_from(IdempotencyKey)) == 1


def test_every_post_takes_a_key(api):
    paths = api.submit.get(api.url("/api/openapi.json")).json()["paths"]
    for path, methods in paths.items():
        if "post" in methods:
            assert "idempotency-key" in [one["name"] for one in methods["post"]["parameters"]], path


def test_a_repeated_approval_of_a_preference_does_not_undo_a_later_rejection(api):
    api.post("From now on, always answer in French.", user="ann", finished=True)
    api.curate()
    assert api.review.post("preferences/1/approve", headers=KEY).json()["status"] == "approved"
    api.review.post("preferences/1/reject")
    assert api.review.post("preferences/1/approve", headers=KEY).json()["status"] == "rejected"
