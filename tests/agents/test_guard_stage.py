"""Proposing guards for rules that keep being broken. The model is scripted."""

import json

import pytest
from sqlalchemy import update

from memcurator.storage.database.tables import StoredConversation
from support.history import answered, code, ran
from support.model import error, operation, teaching
from support.project import memcurator

pytestmark = pytest.mark.usefixtures("no_replay")
RULE = "Install with uv, never with pip."
PATH = ".agents/guards/no-pip.json"
NO_PIP = {"themes": [1], "name": "no-pip", "kind": "refuse", "commands": ["pip install"], "reason": "Use uv."}
PIP = ran("cd app && pip install x")


def corrected(project, model, *numbers, work=PIP, day=None):
    """One conversation for each number, in which the person corrects this work."""
    model.teaches(*(teaching(f"uv please, take {number}", kind="correction") for number in numbers))
    for number in numbers:
        code(project, "Add x.", work, answered("Done."), f"uv please, take {number}", day=day and day + number)


@pytest.fixture
def broken(project, model):
    """The memory states the rule, and the person has corrected it in two conversations."""
    project.write(f"- {RULE}\n")
    model.gathers("uv", statement=RULE)
    model.plans(lambda asked: [], set_aside=[{"lesson": 1, "outcome": "known"}])
    model.script["guard"] = {"guards": [NO_PIP]}
    corrected(project, model, 1, 2)


def test_a_broken_rule_gets_a_guard_with_its_evidence_and_its_backtest(project, model, broken):
    code(project, "Add y.", PIP)
    code(project, "Say hello.")
    proposal = project.propose()
    said = "would have fired 3 times in 4 conversations; you corrected 2 of those"
    counts = {"conversations": 4, "fired": 3, "fired_in": 3, "corrected": 2, "accepted": 0}
    assert proposal["backtest"] == {"summary": said, **counts}
    assert (proposal["kind"], proposal["status"], proposal["token_change"]) == ("guard", "open", 0)
    assert len(proposal["evidence"]) == 2
    assert said in memcurator("proposals", "show", proposal["id"]).out


def test_only_a_persons_own_approval_writes_a_guard_and_revert_removes_it(project, broken):
    (proposal,) = project.curate("--yes")["proposals"]
    assert PATH not in project.files()
    assert "always needs a person" in memcurator("agents", "set", "--auto-approve", "guard").err
    exported = memcurator("proposals", "export", "--patch")
    assert (exported.out, "approved on its own" in exported.err) == ("", True)
    assert "not JSON" in memcurator("proposals", "approve", proposal["id"], "--text", "No pip.").err
    project.json("proposals", "approve", proposal["id"])
    assert json.loads(project.read(PATH))["commands"] == ["pip install"]
    project.write("- Another rule.\n")
    project.json("revert", proposal["id"])
    assert list(project.files()) == ["AGENTS.md"]


def test_a_guard_that_fires_on_accepted_work_is_held(project, broken):
    code(project, "Add y.", PIP, "Thanks. Now the docs.")
    code(project, "Add z.", ran("pip install z", "error: no network", fails=True), "Leave it.")
    assert project.propose()["held_because"] == ["It would have fired 1 time on work that you accepted."]


def test_a_required_command_is_tested_at_the_end_of_each_finished_turn(project, model, broken):
    lock = {"kind": "require", "commands": ["uv lock"], "paths": ["*.toml"], "before": "end_of_turn"}
    model.script["guard"] = {"guards": [NO_PIP | lock]}
    edit = ran("echo x >> a.toml")
    corrected(project, model, 1, 2, 3, work=edit)
    code(project, "Add y.", edit, "Wait, I interrupt you.", ran("uv lock"), answered("Done."), "Thanks.")
    proposal = project.propose()
    assert (proposal["backtest"]["fired"], proposal["backtest"]["corrected"], proposal["status"]) == (3, 3, "open")


def test_a_required_command_that_never_worked_is_held(project, model, broken):
    model.script["guard"] = {"guards": [NO_PIP | {"kind": "require", "commands": ["./run.sh"], "before": "commit"}]}
    code(project, "Commit.", ran("touch a && git commit"))
    assert project.propose()["held_because"] == ["The agent has never run `./run.sh` with success."]


@pytest.mark.parametrize("change", [{"commands": ["conda"]}, {"themes": [7]}, {"name": "../x"}, {"commands": []}])
def test_a_guard_without_proof_or_with_bad_data_is_not_proposed(project, model, broken, change):
    model.script["guard"] = {"guards": [NO_PIP | change]}
    assert project.curate()["proposals"] == []
    assert project.curate()["usage"]["calls"] == 0


def test_a_theme_is_put_to_the_model_again_only_when_it_gains_evidence(project, model, broken):
    model.script["guard"] = {"guards": []}
    project.curate()
    code(project, "Say hello.")
    project.curate()
    assert len(model.asked("guard")) == 1
    corrected(project, model, 3)
    project.curate()
    assert len(model.asked("guard")) == 2


def test_a_rejected_guard_does_not_come_back_under_another_name(project, model, broken):
    project.json("proposals", "reject", project.propose()["id"])
    model.script["guard"] = {"guards": [NO_PIP | {"name": "uv-only"}]}
    corrected(project, model, 3, 4, day=20_000)
    assert project.curate()["proposals"] == []
    assert "no-pip" in model.asked("guard")[1].text


def test_a_new_rule_gets_a_guard_only_once_it_is_broken_after_its_approval(project, model, broken):
    project.write("- Be brief.\n")
    model.plans(lambda asked: [operation("add", RULE, lessons=[1])])
    assert [proposal["kind"] for proposal in project.curate("--yes")["proposals"]] == ["add"]
    model.plans(lambda asked: [])
    corrected(project, model, 3, 4, day=20_000)
    assert project.propose()["kind"] == "guard"


def test_a_guard_is_offered_for_removal_when_its_rule_is_reversed(project, model, broken):
    project.json("proposals", "approve", project.propose()["id"])
    model.teaches(teaching("pip is fine now"))
    model.script["gather"] = {"groups": [{"sightings": [1], "overrules_themes": [1]}]}
    code(project, "pip is fine now")
    (removal,) = project.curate("--yes")["proposals"]
    assert (removal["kind"], removal["status"]) == ("retire", "open")
    project.json("proposals", "approve", removal["id"])
    assert PATH not in project.files()


def test_forgetting_all_its_conversations_offers_to_remove_a_guard(project, broken):
    project.json("proposals", "approve", project.propose()["id"])
    assert memcurator("conversations", "forget", "session1").code == 0
    assert project.inbox() == []
    memcurator("conversations", "forget", "session2")
    (removal,) = project.inbox()
    assert f"--- a/{PATH}" in removal["diff"]


def test_an_end_users_corrections_give_no_guard(project, model, db):
    project.write(f"- {RULE}\n")
    model.gathers("uv", statement=RULE)
    model.script["guard"] = {"guards": [NO_PIP]}
    corrected(project, model, 1, 2, 3, 4)
    model.before = lambda asked: error(401, "Not yet.") if asked.stage == "gather" else None
    assert project.try_curate().code == 1
    with db.transaction() as session:
        session.execute(update(StoredConversation).values(user="one-customer"))
    model.before = lambda asked: None
    assert (project.curate()["proposals"], model.asked("guard")) == ([], [])
