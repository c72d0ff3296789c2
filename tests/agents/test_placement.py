"""Where new lines go, and how much of the memory a model is sent to place them."""

import pytest

from support.history import code
from support.model import operation, probe
from support.project import memcurator

pytestmark = pytest.mark.usefixtures("no_replay")
FILLER = "".join(f"- Filler number {number} says nothing much.\n" for number in range(700))
STEPS = ["Tag the commit.", "Sign the archive."]


def to_skill(text, lesson):
    return operation("add", text, lessons=[lesson], file="skills/release/SKILL.md", description="Use to release.")


def test_lessons_for_one_new_skill_are_one_proposal(project, model):
    model.teaches(*STEPS)
    model.plans(lambda asked: [to_skill(step, place) for place, step in enumerate(STEPS, 1)])
    project.json("proposals", "approve", project.propose(*STEPS)["id"])
    assert project.read("skills/release/SKILL.md").endswith("# Release\n\nTag the commit.\n\nSign the archive.\n")


def test_two_proposals_that_create_one_skill_both_apply(project, model):
    for step in STEPS:
        model.teaches(step)
        model.plans(lambda asked, step=step: [to_skill(step, 1)])
        project.propose(step)
    for number in (1, 2):
        project.json("proposals", "approve", number)
    assert all(step in project.read("skills/release/SKILL.md") for step in STEPS)


@pytest.mark.parametrize("order", [(1, 2, 3), (3, 2, 1)])
def test_proposals_that_need_one_new_heading_all_apply_under_it(project, model, order):
    project.write("# Rules\n\n## Style\n\n- Be brief.\n")
    rules = {STEPS[0]: "Releases", "Wrap lines.": "Layout", STEPS[1]: "releases"}
    model.teaches(*rules)
    model.plans(
        lambda asked: [operation("add", rule, lessons=[n], heading=rules[rule]) for n, rule in enumerate(rules, 1)]
    )
    project.talk(*rules)
    project.curate()
    for number in order:
        project.json("proposals", "approve", number)
    (section,) = [part for part in project.read().split("## ") if part.lower().startswith("releases")]
    assert all(step in section for step in STEPS)


def test_a_partial_view_keeps_the_lead_in_of_a_list(project, model):
    project.write(f"# Rules\n\n{FILLER}\n## Limits\n\nYou CAN:\n\n- Rotate the logs.\n")
    project.curate()
    model.teaches("never rotate keys")
    project.talk("never rotate keys")
    project.curate()
    shown = model.asked("consolidate")[-1].text
    assert "(in part)" in shown and "You CAN:" in shown


def test_a_subagents_file_is_not_sent_with_every_lesson(project, model):
    project.write("- Be brief.\n")
    project.write(
        f"---\nname: auditor\ndescription: Audits.\n---\n\n- Sort reports.\n{FILLER}", ".claude/agents/auditor.md"
    )
    model.teaches("Sort imports.")
    project.talk("Sort imports.")
    project.curate()
    with_lesson, tidying = model.asked("consolidate")
    assert "auditor" not in with_lesson.text and "Sort reports." in tidying.text


def test_only_the_operation_that_failed_is_repaired(project, model):
    project.write(FILLER)
    model.teaches("Sort imports.", "wait a bit")

    def plan(asked):
        if "failed their checks" in asked.text:
            return [operation("add", "Wait a bit.", lessons=[2])]
        return [operation("add", "Sort imports.", lessons=[1]), operation("add", "Wait 9999 seconds.", lessons=[2])]

    model.plans(plan)
    project.talk("Sort imports.", "wait a bit")
    project.curate("--yes")
    first, repair = model.asked("consolidate")
    assert project.read().endswith("- Sort imports.\n- Wait a bit.\n")
    assert "Sort imports" not in repair.text and len(repair.text) < len(first.text) / 3


def test_an_addition_is_replayed_on_an_excerpt_of_the_new_memory_alone(project, model, monkeypatch):
    monkeypatch.delenv("MEMCURATOR_REPLAY")
    project.write(FILLER)
    model.teaches("Sort imports.")
    model.plans(lambda asked: [operation("add", "Sort imports.", lessons=[1])] if "[L1]" in asked.text else [])
    model.probes(probe("moment", "Put them in order?", "yes"))
    model.answers(lambda memory, question: "yes" if "Sort imports." in memory else "unsaid")
    assert project.propose("Sort imports.")["probes"][0]["new"]["answer"] == "yes"
    (asked,) = model.asked("answer")
    assert len(asked.text) < len(FILLER) / 5


@pytest.mark.parametrize("text", ["Start branches with quill/ here.", "Notes are in /home/quill/notes here."])
def test_an_account_name_does_not_go_into_a_shared_file(project, model, text):
    model.teaches(text)
    model.plans(lambda asked: [operation("add", text, lessons=[1])])
    code(project, text, cwd="/home/quill/repo")
    project.curate("--yes")
    assert project.files() == {} and "account name" in memcurator("proposals", "show", 1).out


@pytest.mark.parametrize(
    "entries",
    [
        ["Get approval from Dana or Lee.", "Get approval from Dana and Lee."],
        ["Copy data from staging to production.", "Copy data from production to staging."],
        ["You may squash commits.", "You must squash commits."],
    ],
)
def test_a_models_merge_of_entries_that_differ_in_a_small_word_is_held(project, model, entries):
    project.write(memory := "".join(f"- {entry}\n" for entry in entries))
    model.plans(lambda asked: [operation("merge", entries[0], [1, 2])])
    (proposal,) = project.curate("--yes")["proposals"]
    assert (proposal["status"], project.read()) == ("held", memory)
