import json

import pytest

from support.model import operation, probe
from support.project import memcurator

CASES = ["Mute Adwick ads.", "Mute Boxly ads.", "Mute Clickr ads."]
MEMORY = "".join(f"- {line}\n" for line in [*CASES, "Show customers' mail."])
PROBES = [
    *(probe("case", f"Mute {case.split()[1]}?", "yes", entry) for entry, case in enumerate(CASES, 1)),
    probe("unseen", "Mute Dockly?", "yes"),
    probe("near_miss", "Mute a customer who writes like a vendor?", "no"),
]


def obedient(memory, question):
    if "everything" in memory:
        return "yes"
    if "customer" in question:
        return "no"
    return "yes" if "vendor ads" in memory or question.split()[1].strip("?") in memory else "unsaid"


@pytest.fixture(autouse=True)
def generalizing(project, model):
    project.write(MEMORY)
    model.probes(*PROBES)
    model.answers(obedient)
    says(model, "Mute vendor ads.")


def says(model, first, repaired=None):
    def plan(asked):
        text = repaired if repaired and "failed their checks" in asked.text else first
        return [operation("generalize", text, [1, 2, 3])] * ("Adwick" in asked.text)

    model.plans(plan)


def test_a_proposal_shows_its_replay_and_opens_to_each_probe(project):
    proposal = project.propose()
    assert (proposal["status"], proposal["replay"]) == ("open", "4 of 4 kept, 1 newly right, 0 broken")
    shown = memcurator("proposals", "show", proposal["id"]).out
    assert (
        "newly right: Mute Dockly?\n      expected: yes\n      old memory: unsaid (Because.)\n      new memory: yes"
        in shown
    )


def test_probes_are_batched_and_answered_blind(project, model):
    project.curate()
    old, new = model.asked("answer")
    assert ("vendor ads" in old.text, "vendor ads" in new.text, "Adwick ads" in new.text) == (False, True, False)
    assert old.text.partition("QUESTIONS")[2] == new.text.partition("QUESTIONS")[2]
    assert not any(word in old.text for word in ("yes", "expected", "near_miss", "unseen"))


def test_a_probe_that_stays_broken_holds_the_proposal(project, model):
    says(model, "Mute ads, everything.")
    (proposal,) = project.curate("--yes")["proposals"]
    assert (proposal["status"], project.read()) == ("held", MEMORY)
    assert proposal["replay"] == "3 of 4 kept, 1 newly right, 1 broken"
    _, again = model.asked("consolidate")
    assert "a customer who writes like a vendor" in again.text
    assert (len(model.asked("probe")), len(model.asked("answer"))) == (1, 2)


@pytest.mark.parametrize(("repaired", "status"), [("Mute vendor ads.", "open"), ("Mute everything, ads.", "held")])
def test_a_repaired_proposal_faces_the_probe_that_it_broke(project, model, repaired, status):
    says(model, "Mute ads, everything.", repaired)
    easy = {
        "probes": [
            {"change": 1, **one}
            for one in [*PROBES[:4], probe("exception", "A customer?", "no")][: 4 + (status == "open")]
        ]
    }
    model.before = lambda asked: easy if asked.stage == "probe" and repaired in asked.text else None
    proposal = project.propose()
    assert proposal["status"] == status
    assert PROBES[-1]["question"] in [one["question"] for one in proposal["probes"]]


@pytest.mark.parametrize("weakness", ["agrees", "skips a case", "answers nothing"])
def test_a_replay_that_proves_nothing_holds_a_compaction(project, model, weakness):
    if weakness == "agrees":
        model.answers(lambda memory, question: "yes")
    elif weakness == "skips a case":
        model.probes(*PROBES[1:])
    else:
        model.script["answer"] = {"answers": []}
    assert project.propose()["status"] == "held"


def test_a_replay_lifts_a_doubt_about_words_and_never_a_lost_value(project, model):
    model.answers(lambda memory, question: "no" if "customer" in question else "yes")
    says(model, "Silence vendors.")
    assert project.propose()["status"] == "open"
    project.write(MEMORY.replace("ads", "with `hush`"))
    assert "drops `hush`" in " ".join(project.propose()["held_because"])


def test_a_taught_change_that_the_model_gives_up_on_is_held(project, model):
    model.teaches("mute everything")
    model.plans(lambda asked: [operation("add", "Mute everything.", lessons=[1])] * ("failed" not in asked.text))
    assert project.propose("mute everything")["status"] == "held"


def test_additions_share_their_calls(project, model):
    rules = ["Sort imports.", "Sign commits.", "Wrap lines."]
    model.teaches(*rules)
    model.plans(lambda asked: [operation("add", rule, lessons=[place]) for place, rule in enumerate(rules, 1)])
    project.talk(*rules)
    assert len(project.curate()["proposals"]) == 3
    assert (len(model.asked("probe")), len(model.asked("answer"))) == (1, 1)


def test_a_proposal_that_was_not_replayed_says_so(project, no_replay):
    project.curate()
    assert "Replay: not replayed" in memcurator("proposals", "show", 1).out


def test_check_names_the_rule_that_a_hand_edit_broke(project, model, database):
    project.curate("--yes")
    assert project.json("check")["replayed"] == 5
    project.write("- Show customers' mail.\n")
    result = memcurator("check")
    assert (result.code, result.out.count("Stopped working: Mute vendor ads.")) == (1, 1)
    assert memcurator("check", "--drop", 1).code == 0


def test_check_asks_another_model_anew(project, model):
    project.curate("--yes")
    assert project.json("check")["usage"]["calls"] == 0
    model.answers(lambda memory, question: "unsaid")
    assert memcurator("check", "--model", "another").code == 1


def test_exported_probes_work_without_the_database(project, tmp_path, monkeypatch):
    project.curate("--yes")
    project.json("check", "--export", "probes.json")
    project.write("\ufeff" + project.read("probes.json").replace("\n", "\r\n"), "probes.json")
    monkeypatch.setenv("MEMCURATOR_HOME", str(tmp_path / "ci"))
    assert project.json("check", "--probes", "probes.json")["replayed"] == 5
    project.write("- Mute everything.\n")
    (broken,) = json.loads(memcurator("check", "--probes", "probes.json", "--json").out)["broken"]
    assert (broken["rule"], broken["answer"]) == ("Mute vendor ads.", "yes")
    project.write("[]", "probes.json")
    assert "not a probe file" in memcurator("check", "--probes", "probes.json").err


def test_probes_end_with_their_rule(project, model):
    project.curate("--yes")
    model.probes(probe("moment", "Mute a customer?", "no"))
    model.answers(lambda memory, question: "no" if "vendor" in memory else "unsaid")
    model.teaches("do not mute vendor ads")
    model.plans(lambda asked: [operation("retire", None, [1], [1])])
    project.talk("do not mute vendor ads")
    retired = project.curate("--yes")["proposals"][0]["id"]
    assert project.json("check")["probes"] == 1
    project.json("revert", retired)
    assert project.json("check")["probes"] == 5


def test_reverting_a_generalization_brings_its_cases_back(project):
    project.curate("--yes")
    project.write(project.read() + "- By hand.\n")
    project.json("revert", 1)
    assert project.read() == MEMORY + "- By hand.\n"
    assert project.curate()["proposals"] == []


def test_a_rule_that_broke_a_probe_stays_held_when_its_new_wording_cannot_be_replayed(project, model):
    model.teaches("Mute noisy mail.")
    wordings = iter(["Mute everything noisy.", "Mute noisy mail."])
    model.plans(lambda asked: [operation("add", next(wordings), lessons=[1])] if "noisy" in asked.text else [])
    model.probes(probe("near_miss", "Mute a customer?", "no"))
    model.before = lambda asked: asked.stage == "probe" and len(model.asked("probe")) > 1 and "No JSON."
    proposal = project.propose("Mute noisy mail.")
    assert proposal["status"] == "held" and "could not be replayed" in proposal["held_because"][0]
