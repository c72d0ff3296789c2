"""A proposal that is live for a share of the threads."""

import json
import re

import pytest
from starlette.testclient import TestClient

from memcurator.daemon.service.notifier import Notifier
from memcurator.daemon.settings import Settings
from memcurator.storage.database.tables import now
from memcurator.storage.inbox import approval, proposals
from memcurator.storage.inbox.sync import sync_memory
from memcurator.storage.memory.edits import Append, Create
from memcurator.storage.runs import agent_runs, trials
from support.agent import tools_json
from support.hand import Hand
from support.model import call
from support.project import memcurator
from support.receiver import Receiver

RULE = "- Answer in bullet points."


def propose(api, edit):
    files = sync_memory(api.db, api.agent).files
    with api.db.transaction() as session:
        return proposals.store(session, api.agent, "chat", proposals.Draft("add", "Why.", [edit]), files).id


@pytest.fixture
def tried(api):
    """The address of a proposal that is live for half of the threads."""
    path = f"proposals/{propose(api, Append('AGENTS.md', None, RULE))}"
    assert api.review.post(f"{path}/try", json={"share": 50}).json()["trial"]["verdict"] == "too few to tell"
    return path


@pytest.fixture
def told(api):
    """Returns the lines on trials that are sent out now."""
    with Receiver() as receiver:
        notifier = Notifier(Settings.load(notify=receiver.url.replace("http", "json")))

        def told():
            before = len(receiver.bodies)
            notifier.tell(api.db, "http://inbox", now())
            sent = "\n".join(json.loads(body)["message"] for body in receiver.bodies[before:])
            return re.findall(r"the trial .*", sent)

        assert told() == []
        yield told


def begin(api, threads, *, scores=(None, None), fails_with_it=False):
    """Store an ended job on each thread, with no model, and return the memory that each got.

    `scores` are for a thread with the rule, and for one without.
    """
    memory = sync_memory(api.db, api.agent)
    texts = []
    with api.db.transaction() as session:
        for thread in threads:
            job = agent_runs.submit(session, api.agent, agent_runs.RunRequest("Go.", f"t{thread}"), by="test")
            texts.append(trials.memory_for(session, job, memory).files["AGENTS.md"])
            agent_runs.begin(session, job, memory.revision)
            job.status = "failed" if fails_with_it and RULE in texts[-1] else "done"
            job.run.score = scores[0 if RULE in texts[-1] else 1]
    return texts


def sides(api, threads):
    return [RULE in text for text in begin(api, threads)]


def test_a_threads_jobs_get_its_side_on_any_host_and_the_files_stay(database, model, api, tried):
    model.acts(lambda asked: "With." if RULE in asked.system else "Without.")
    before = api.project.files()
    had_it = sides(api, range(6))
    for reply, thread in (("With.", had_it.index(True)), ("Without.", had_it.index(False))):
        api.submit.post("jobs", json={"text": "Go.", "thread": f"t{thread}"})
        job = Hand(api.db, f"host-{thread}").work()
        assert job.run.reply == reply
        api.submit.post(f"jobs/{job.id}/feedback", json={"score": int(reply == "With.")})
    (trial,) = [proposal["trial"] for proposal in api.items("proposals")]
    assert [trial["with_proposal"][name] for name in ("threads", "rated", "score")] == [sum(had_it), 1, 1]
    assert [trial["without_proposal"][name] for name in ("threads", "rated", "score")] == [6 - sum(had_it), 1, 0]
    assert api.review.get("report").json()["revisions"][0]["jobs"] == 7 - sum(had_it)
    assert api.project.files() == before


def test_a_job_that_began_before_the_trial_takes_no_side(model, api):
    model.acts(call("ask_user", question="Now?"), lambda asked: "With." if RULE in asked.system else "Without.")
    hand = Hand(api.db)
    job = api.submit.post("jobs", json={"text": "Go."}).json()["id"]
    hand.work()
    api.project.json("proposals", "try", propose(api, Append("AGENTS.md", None, RULE)), "--share", 99)
    api.submit.post(f"jobs/{job}/answer", json={"decision": "reply", "text": "Yes."})
    assert hand.work().run.reply == "Without."
    assert api.review.get("proposals/1").json()["trial"]["with_proposal"]["threads"] == 0


def test_a_larger_share_only_adds_threads_and_counts_afresh(api, tried):
    before = sides(api, range(40))
    assert 12 <= sum(before) <= 28
    assert api.review.post(f"{tried}/try", json={"share": 50}).json()["trial"]["with_proposal"]["threads"] == sum(
        before
    )
    assert api.review.post(f"{tried}/try", json={"share": 80}).json()["trial"]["with_proposal"]["threads"] == 0
    after = sides(api, range(40))
    assert sum(after) > sum(before) and all(has for had, has in zip(before, after, strict=True) if had)
    assert api.review.post(f"{tried}/try", json={"share": 0}).json()["trial"]["ending"] == "stopped"
    assert not any(sides(api, range(10)))


def test_trying_again_without_a_share_keeps_the_running_trial(api, tried):
    begin(api, range(4))
    assert "live for 50%" in memcurator("proposals", "try", 1).out
    trial = api.review.post(f"{tried}/try").json()["trial"]
    assert (trial["share"], trial["with_proposal"]["threads"] + trial["without_proposal"]["threads"]) == (50, 4)
    api.project.json("proposals", "try", 1, "--share", 0)
    assert api.project.json("proposals", "try", 1)["trial"]["share"] == 5


def test_a_hand_edit_and_another_approval_reach_both_sides(api, tried):
    before = sides(api, range(8))
    api.project.write(api.project.read() + "- Be kind.\n")
    other = propose(api, Append("AGENTS.md", None, "- Be quick."))
    assert approval.approve_all(api.db, api.agent, by="auto") == [other]
    texts = begin(api, range(8))
    assert [RULE in text for text in texts] == before
    assert all("Be kind." in text and "Be quick." in text for text in texts)


def test_a_hand_edit_that_withdraws_the_proposal_ends_the_trial_and_notifies(api, tried, told):
    (api.project.folder / "AGENTS.md").write_text("# Rules\n\n- Answer in bullet points.\n- Be kind.\n")
    assert api.review.get(tried).json()["trial"]["ending"] == "decided"
    assert told() == []
    number = propose(api, Create("knowledge/prices.md", "Tea costs 3.\n"))
    api.project.json("proposals", "try", number)
    api.project.write("Tea is free.\n", "knowledge/prices.md")
    assert api.review.get(f"proposals/{number}").json()["trial"]["ending"] == "withdrawn"
    assert len(told()) == 1


@pytest.mark.parametrize(("jobs", "ending"), [({"scores": (0, 1)}, "worse"), ({"fails_with_it": True}, "failing")])
def test_a_clearly_worse_proposal_is_taken_off_held_and_told_once(database, api, tried, told, jobs, ending):
    begin(api, range(30), **jobs)
    api.submit.post("jobs/1/feedback", json={"score": 0.5})
    assert not any(sides(api, range(10)))
    proposal = api.review.get(tried).json()
    assert (proposal["status"], proposal["trial"]["ending"], proposal["trial"]["verdict"]) == ("held", ending, "worse")
    (line,) = told()
    assert "has ended" in line and "bullet" not in line
    assert told() == []


def test_a_clearly_better_proposal_stays_on_trial_until_a_person_approves(api, tried, told):
    begin(api, range(30), scores=(1, 0))
    assert "Better. With it, the score differs by +100 points" in memcurator("proposals", "show", 1).out
    assert ["clearly better" in line for line in told()] == [True]
    assert not all(sides(api, range(10)))
    assert api.review.post(f"{tried}/approve").json()["trial"]["ending"] == "decided"
    assert [text.count(RULE) for text in begin(api, range(10))] == [1] * 10
    assert told() == []


def test_a_busy_thread_counts_once(api, tried):
    begin(api, [1] * 20, scores=(0, 0))
    trial = api.review.get(tried).json()["trial"]
    assert trial["with_proposal"]["rated"] + trial["without_proposal"]["rated"] == 1


def test_what_cannot_be_tried_is_refused_with_its_cause(api, tried):
    tools = propose(api, Create("tools.json", tools_json()))
    assert "Proposal 1 is on trial" in memcurator("proposals", "try", tools).err
    assert "Stop the trial" in memcurator("proposals", "scope", 1, "path", "docs").err
    api.review.post(f"{tried}/reject")
    assert "changes tools or a guard" in memcurator("proposals", "try", tools).err
    assert "already rejected" in memcurator("proposals", "try", 1).err


def test_the_proposals_page_shows_both_sides_and_stops_the_trial(api, tried):
    begin(api, range(6), scores=(1, 0))
    page = f"/ui/agents/mail/{tried}"
    browser = TestClient(api.app, "http://localhost")
    browser.post("/ui/sign-in", data={"token": api.review.token})
    shown = browser.get(page).text
    assert "Too few to tell." in shown and "<td>100%</td>" in shown
    form = {"csrf": re.search(r'name="csrf" value="(.*?)"', shown)[1], "back": page, "share": 50, "stop": "true"}
    assert "A person stopped it." in browser.post(f"{page}/try", data=form).text
