"""The example agents do what the manual says, with a scripted model."""

import json
import sys

import pytest

from support.model import call, operation, teaching
from support.project import ROOT, memcurator

EXAMPLES = ROOT / "examples"


def submit(agent, text, *flags):
    result = memcurator("jobs", "submit", agent, text, "--wait", "--json", *flags)
    assert result.code == 0, result.err
    return json.loads(result.out)


@pytest.mark.parametrize(
    "corrections", [("Use bullet points.", "List action items at the end."), ("请用要点列表。", "把待办事项列在最后。")]
)
def test_the_summarizer_learns_two_corrections_and_takes_a_hand_edit(project, model, no_replay, corrections):
    project.write((EXAMPLES / "meeting-summarizer" / "agent" / "AGENTS.md").read_text())
    project.json("agents", "add", "summarizer", project.folder)
    rules = [*corrections, "End with the date."]
    model.acts(lambda asked: "Following: " + " ".join(rule for rule in rules if rule in asked.system))
    model.teaches(*map(teaching, corrections))

    def summary(number):
        notes = (EXAMPLES / "meeting-summarizer" / f"notes-{number}.txt").read_text()
        return submit("summarizer", notes)["run"]

    for number, correction in enumerate(corrections):
        run = summary(number + 1)
        assert run["reply"] == " ".join(["Following:", *corrections[:number]])
        submit("summarizer", correction, "--thread", run["thread"])
        model.plans(lambda asked, text=correction: [operation("add", text, lessons=[1])])
        (proposal,) = project.json("curate")["proposals"]
        assert correction not in summary(3)["reply"]
        project.json("proposals", "approve", proposal["id"])
    assert summary(3)["reply"] == " ".join(["Following:", *corrections])
    project.write(f"{project.read()}- {rules[-1]}\n")
    assert summary(3)["reply"] == " ".join(["Following:", *rules])


def test_the_hosted_recruiter_screens_asks_and_sends(database, project, model, monkeypatch):
    monkeypatch.setenv("PYTHON", sys.executable)
    monkeypatch.setenv("CANDIDATES_SERVER", str(EXAMPLES / "recruiter" / "server.py"))
    project.json("agents", "add", "recruiter", EXAMPLES / "recruiter", "--hosted")
    model.acts(call("get_candidate", candidate_id="C-101"), lambda asked: f"Fits: {asked.said('tool')[0]}")
    model.acts(
        call("search_candidates", skill="PostgreSQL") + call("delete_candidate", candidate_id="C-101"),
        call("task", subagent_type="screener", description="Judge C-101."),
        call("read_file", file_path="/memory/skills/outreach/SKILL.md"),
        call("send_message", candidate_id="C-101", text="Shall we talk?"),
        "Sent.",
        on="Find",
    )
    job = submit("recruiter", "Find a backend engineer.")
    assert job["status"] == "paused"
    assert memcurator("jobs", "answer", job["id"], "--approve", "--wait").out == "Sent.\n"
    found, deleted, screened, skill, sent = model.results
    assert (found, sent) == ("C-101", "Sent 3 words to C-101.")
    assert "not a valid tool" in deleted and "Six years" in screened and "80 words" in skill
    assert not any("delete_candidate" in asked.tools for asked in model.requests)
    assert not any("send_message" in asked.tools for asked in model.requests if "Judge" in asked.said("user")[0])


@pytest.mark.parametrize("how", ["/remember Always sign as Ada.", "Please remember that I sign as Ada."])
def test_asking_a_job_to_remember_queues_a_curation(agent, model, how):
    model.acts(call("remember"), "Noted.")
    agent.done(how)
    queued = agent.project.json("jobs", "list", "--status", "queued")
    assert [(job["kind"], job["trigger"]) for job in queued] == [("curation", "remember")]
