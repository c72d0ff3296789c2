import random
import time

import pytest

from benchmarks.nights import START, simulate
from memcurator.agents.language import words
from memcurator.storage.agents import agent_around
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Base
from memcurator.storage.inbox import proposals
from memcurator.storage.inbox.approval import approve_all
from memcurator.storage.memory.diff import diff
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import Create
from support.model import operation
from support.project import memcurator

pytestmark = pytest.mark.usefixtures("database", "no_replay")
RULES = "# Rules\n\n- Keep logs for 7 days.\n"
NOUNS = ["sign commits", "sort imports", "wrap lines", "tag releases", "pin versions", "squash merges", "test edges"]
MANY = [f"Always {noun}." for noun in NOUNS] + [
    f"Never {noun}." for noun in ("skip hooks", "edit history", "log users", "guess paths", "hide errors")
]


def anew():
    return time.time() + 60


def test_the_inbox_is_bounded_and_ordered_by_worth(project):
    project.write(RULES)
    project.talk(*MANY, "We keep logs for 30 days now.")
    result = project.curate()
    assert (len(result["proposals"]), result["deferred"]) == (10, 3)
    assert project.inbox()[0]["kind"] == "replace"
    assert [lesson["why"] for lesson in project.lessons()] == ["waits for room in the inbox"] * 3
    project.json("proposals", "reject", project.inbox()[0]["id"])
    assert len(project.inbox()) == 10
    assert [lesson["status"] for lesson in project.lessons()] == ["deferred", "deferred", "dropped"]


def test_yes_approves_however_many(project):
    project.talk(*MANY)
    assert len(project.curate("--yes")["proposals"]) == len(MANY)


def test_promoting_a_deferred_lesson_brings_it_in(project):
    project.talk(*MANY[:2])
    project.curate()
    project.json("agents", "set", "--inbox", 1)
    project.json("lessons", "promote", project.lessons()[0]["id"])
    assert ["sort imports" in proposal["diff"] for proposal in project.inbox()] == [True]


def test_new_evidence_joins_and_a_retraction_withdraws(project):
    project.propose("Always sort imports.")
    project.talk("From now on, sort the imports.")
    assert project.curate()["proposals"] == []
    assert len(project.inbox()[0]["evidence"]) == 2
    project.talk("You no longer need to sort imports.")
    project.curate()
    assert project.inbox() == []


def test_a_changed_rule_does_not_wait_behind_a_proposal_that_tidies_it(project):
    project.write("".join(f"- Keep {kind} for 7 days.\n" for kind in ("logs", "traces", "dumps", "backups")))
    assert project.propose()["kind"] == "generalize"
    project.propose("We keep traces for 30 days now.")
    assert [proposal["kind"] for proposal in project.inbox()] == ["replace"]


@pytest.mark.parametrize("flags", [[], ["--yes"]])
def test_an_old_conversation_that_is_read_late_does_not_beat_a_newer_one(project, flags):
    project.talk("Always keep logs for 30 days.")
    project.curate(*flags)
    project.talk("Always keep logs for 7 days.", ended_at=1_600_000_000)
    project.curate("--yes")
    assert project.read().endswith("\n\n- Always keep logs for 30 days.\n")


def test_a_model_that_repeats_a_pending_proposal_only_adds_evidence(project, model):
    model.teaches("Sort imports.")
    model.plans(lambda asked: [operation("add", "Sort imports.", lessons=[1])])
    for _ in range(2):
        project.talk("Sort imports.")
        project.curate()
    assert [len(proposal["evidence"]) for proposal in project.inbox()] == [2]


def test_a_rule_that_only_resembles_a_pending_one_is_proposed(project, model):
    for rule in ("Tag branches with 'a'.", "Tag branches with 'i'.", "Tag release branches with 'a'."):
        model.teaches(rule)
        model.plans(lambda asked, rule=rule: [operation("add", rule, lessons=[1])])
        assert project.propose(rule)["status"] == "open"


def test_a_model_withdraws_what_a_later_lesson_changes(project, model):
    project.write(RULES)
    model.teaches("logs stay 30 days", "logs stay 60 days")
    for days in (30, 60):
        plan = [operation("replace", f"Keep logs for {days} days.", [2], [1])]
        model.plans(lambda asked, plan=plan: plan, withdraw=[{"proposal": 1, "lesson": 1}])
        project.propose(f"logs stay {days} days")
    assert ["60 days" in proposal["diff"] for proposal in project.inbox()] == [True]


def test_a_rejected_rule_stays_away_when_read_again_or_reworded(project, model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("MEMCURATOR_MODEL")
        project.json("proposals", "reject", project.propose("Always sort imports.")["id"], "--reason", "isort does it")
        project.talk("From now on sort the imports alphabetically.")
        assert project.curate()["proposals"] == []
    model.teaches("Always sort imports.")
    model.plans(lambda asked: [operation("add", "Keep the top of each module in order.", lessons=[1])])
    assert project.curate()["proposals"] == []
    assert "reason: isort does it" in model.asked("consolidate")[0].text
    model.teaches("order the includes")
    model.plans(lambda asked: [operation("add", "Order the includes.", lessons=[1], rejected=1)])
    project.talk("order the includes")
    assert project.curate()["proposals"] == []


def test_a_rejected_rule_comes_back_once_when_taught_anew(project):
    project.json("proposals", "reject", project.propose("Always sort imports.")["id"])
    project.talk("Always sort imports.", ended_at=anew())
    again = project.propose()
    assert "You rejected this as proposal 1" in again["notes"][0]
    project.json("proposals", "reject", again["id"])
    project.talk("Always sort imports.", ended_at=anew())
    assert project.curate()["proposals"] == []


def test_the_persons_wording_guides_later_proposals(project, model):
    model.teaches("Sort imports.", "Sign commits.")
    model.plans(lambda asked: [operation("add", "Sort imports.", lessons=[1])])
    project.json("proposals", "approve", project.propose("Sort imports.")["id"], "--text", "Imports: sorted.")
    project.talk("Sign commits.")
    project.curate()
    assert "became: Imports: sorted." in model.asked("consolidate")[1].text


def test_auto_approval_is_per_kind_and_never_takes_what_is_held(project):
    project.write(RULES)
    project.curate()
    assert project.json("agents", "set")["auto_approve"] == []
    project.json("agents", "set", "--auto-approve", "add")
    project.talk("Always sort imports.", "We keep logs for 30 days now.", "Always name tests like this.")
    found = {(proposal["kind"], proposal["status"]) for proposal in project.curate()["proposals"]}
    assert found == {("add", "approved"), ("replace", "open"), ("add", "held")}
    assert memcurator("agents", "set", "--auto-approve", "write").code == 2


def test_tools_json_is_never_approved_in_bulk(project, database):
    project.curate()
    with Database(database) as db:
        agent = agent_around(db, project.folder)
        with db.transaction() as session:
            draft = proposals.Draft("add", "Why.", [Create("tools.json", '{"mcpServers": {}}')])
            proposals.store(session, agent, "chat", draft, {})
        assert approve_all(db, agent, by="test") == []


def test_blame_follows_a_rule_through_a_merge_and_a_generalization(project):
    teams = ["Sales", "Legal", "Field", "Design"]
    project.write("".join(f"- Archive weekly status reports from {team}.\n" for team in teams[:2]))
    project.json("remember", "Always sign commits.", "--yes")
    project.json(
        "proposals", "approve", project.propose(f"/remember Archive weekly status reports from {teams[2]}.")["id"]
    )
    for line in (teams[2], teams[3]):
        project.write(project.read() + f"- Archive {'the ' * (line == teams[2])}weekly status reports from {line}.\n")
        project.curate("--yes")
    rule = project.json("blame", "AGENTS.md")[0]
    assert len(rule["sources"]) == 4
    taught, repeat = rule["sources"][2]["sources"]
    assert (taught["evidence"][0]["quote"], repeat["cause"]) == ("Archive weekly status reports from Field.", "outside")


def test_forgetting_erases_a_conversation_and_undoes_what_rested_on_it_alone(project, database):
    project.write(RULES)
    project.talk("Always sort imports.", "We keep logs for 30 days now.", "Never skip hooks.", "my dentist is Zebulon")
    project.talk("Never skip hooks.")
    project.curate("--yes")
    path = project.talk("Always greet Zebulon first.", name="c9")
    project.curate()
    assert project.json("conversations", "forget", "c9")["proposals"] == []
    made = project.json("conversations", "forget", "c1")["proposals"]
    assert [proposal["kind"] for proposal in made] == ["retire", "replace"]
    path.touch()
    project.curate("--yes")
    assert project.read() == RULES + "- Never skip hooks.\n"
    assert [conversation["id"] for conversation in project.json("conversations", "list")] == ["c2"]
    assert project.json("proposals", "list", "--all")
    with Database(database) as db, db.engine.connect() as connection:
        assert "Zebulon" not in repr(
            [tuple(row) for t in Base.metadata.sorted_tables for row in connection.execute(t.select())]
        )


def edit_by_hand(project, dice):
    lines = project.read().splitlines(keepends=True)
    at = dice.randrange(len(lines))
    pending = [line[1:] + "\n" for p in project.inbox() for line in p["diff"].splitlines() if line.startswith("+- ")]
    lines[at : at + 1] = dice.choice(
        [
            [] if len(lines) > 3 else [lines[at]],
            [lines[at], lines[at]],
            [lines[at].rstrip() + " (checked)\n"],
            [lines[at], f"\n## Part {dice.random():.3f}\n\n"],
            [lines[at], *pending[-1:]],
            [lines[at], *pending[:1]],
        ]
    )
    project.write("".join(lines))


@pytest.mark.slow
@pytest.mark.once_in_ci("sqlite")
def test_sixty_unreviewed_nights_leave_a_small_and_valid_inbox(project, database):
    dice, sizes = random.Random(3), []
    project.write(START)
    for said, *_ in simulate(60):
        project.talk(*said)
        project.curate("--budget", 80)
        edit_by_hand(project, dice)
        sizes.append(len(project.inbox()))
        with Database(database) as db, db.transaction() as session:
            pending = proposals.pending(session, session.get_one(proposals.Agent, 1))
        assert len({(proposal.kind, words.gist(proposal.gist)) for proposal in pending}) == len(pending)
        for proposal in pending:
            assert proposal.diff == diff(project.files(), apply(project.files(), proposal.edits)) != ""
    assert max(sizes) == 10
    for _ in range(10):
        project.json("proposals", "approve", project.inbox()[0]["id"])
