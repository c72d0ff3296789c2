"""Learning across conversations: notice, gather and worth. The model is scripted."""

import pytest

from support.history import code
from support.model import operation, teaching
from support.project import memcurator

pytestmark = pytest.mark.usefixtures("no_replay")
RULE = "Update the glossary when you rename a term."


@pytest.fixture
def glossary(model):
    """The model groups all that is said of the glossary, and adds a rule for the first lesson."""
    model.gathers("glossary", statement=RULE)
    model.plans(lambda asked: [operation("add", RULE, lessons=[1])] if "[L1]" in asked.text else [])


def says(project, model, kind, *quotes):
    model.teaches(*(teaching(quote, kind=kind) for quote in quotes))
    for quote in quotes:
        code(project, "Rename it.", quote)


def test_several_conversations_are_read_in_one_call(project, model):
    for number in range(5):
        code(project, f"Task {number}.")
    assert project.curate()["read"]["conversations"] == 5
    (asked,) = model.asked("notice")
    assert asked.text.index("Task 0.") < asked.text.index("Task 4.")


def test_a_proposal_says_how_often_it_was_corrected_and_shows_three_quotes(project, model, glossary):
    says(project, model, "correction", *(f"and the glossary, part {letter}?" for letter in "abcde"))
    proposal = project.propose()
    assert (proposal["support"], len(proposal["evidence"])) == ("corrected in 5 conversations since 5 January", 5)
    shown = memcurator("proposals", "show", proposal["id"]).out
    assert "Corrected in 5 conversations since 5 January" in shown
    assert shown.count("You said") == 5
    assert project.try_curate().out.count("You said") == 0
    assert memcurator("review", stdin="q\n").out.count("You said") == 3


def test_a_request_is_learnt_on_the_night_that_it_comes_a_third_time(project, model, glossary, database):
    nights = []
    for letter in "abc":
        says(project, model, "request", f"update the glossary {letter}")
        nights.append(project.curate()["proposals"])
    assert [len(proposals) for proposals in nights] == [0, 0, 1]
    assert nights[2][0]["support"].startswith("asked for in 3 conversations")
    assert len(model.asked("consolidate")) == 1


def test_more_evidence_joins_a_pending_proposal_and_moves_it_up(project, model):
    model.gathers("glossary")
    model.plans(
        lambda asked: [
            operation("add", f"Mind the {w}.", lessons=[1]) for w in ("glossary", "index") if f") the {w}" in asked.text
        ]
    )
    says(project, model, "rule", "the index is sorted")
    project.curate()
    says(project, model, "correction", "the glossary a", "the glossary b")
    project.curate()
    says(project, model, "correction", "the glossary c")
    model.requests.clear()
    curation = project.curate()
    assert (curation["proposals"], curation["supported"]) == ([], ["2"])
    assert [len(proposal["evidence"]) for proposal in project.inbox()] == [3, 1]
    assert model.asked("consolidate") == []


def test_a_remark_about_one_feature_is_listed_and_not_proposed(project, model, glossary):
    model.gathers("glossary", lasting=False)
    says(project, model, "rule", "the glossary page is always blue", "the glossary page is never red")
    assert project.curate()["proposals"] == []
    (lesson,) = project.lessons()
    assert (lesson["status"], lesson["why"]) == ("dropped", "not lasting")
    assert len(project.json("lessons", "promote", lesson["id"])["proposals"]) == 1


def test_what_the_person_asks_to_remember_is_proposed_whatever_its_theme_is_worth(project, model, glossary):
    model.gathers("glossary", lasting=False)
    says(project, model, "request", "see the glossary")
    code(project, "/remember keep the glossary current")
    assert len(project.curate()["proposals"]) == 1


@pytest.mark.parametrize(("winner", "lessons"), [(2, ["use spaces"]), (1, ["use tabs", "use spaces"])])
def test_only_later_evidence_overrules_a_theme(project, model, winner, lessons):
    says(project, model, "rule", "use tabs", "use spaces")
    model.script["gather"] = {"groups": [{"sightings": [winner], "overrules_sightings": [3 - winner]}]}
    project.curate()
    shown = model.asked("consolidate")[0].text
    assert [said for said in ("use tabs", "use spaces") if said in shown] == lessons


def test_one_correction_that_reverses_a_pending_rule_is_heard(project, model):
    says(project, model, "rule", "use tabs")
    model.plans(lambda asked: [operation("add", "Use tabs.", lessons=[1])])
    project.propose()
    says(project, model, "correction", "spaces after all")
    model.script["gather"] = {"groups": [{"sightings": [1], "overrules_themes": [1]}]}
    model.plans(lambda asked: [], withdraw=[{"proposal": 1, "lesson": 1}])
    project.curate()
    assert project.inbox() == []


def test_a_rule_that_is_broken_after_its_approval_is_sharpened_in_place(project, model, glossary):
    says(project, model, "correction", "the glossary a", "the glossary b")
    project.curate("--yes")
    says(project, model, "correction", "the glossary c", "the glossary d")
    assert project.curate()["proposals"] == []  # These are from before the approval.
    model.teaches(teaching("you forgot the glossary in the same commit", kind="correction"))
    for day in (36_000, 36_001):
        code(project, "you forgot the glossary in the same commit", day=day)
    sharper = "Update the glossary in the same commit when you rename a term."
    model.plans(lambda asked: [operation("replace", sharper, [asked.number(RULE)], [1])])
    project.curate("--yes")
    assert project.read().endswith(f"\n- {sharper}\n") and RULE not in project.read()


def test_a_rule_that_the_memory_states_is_kept_as_broken(project, model, glossary):
    project.write(f"- {RULE}\n")
    says(project, model, "correction", "the glossary a", "the glossary b")
    model.plans(lambda asked: [], set_aside=[{"lesson": 1, "outcome": "known", "entry": 99}])
    project.curate()
    assert "that rule is being broken" in project.lessons()[0]["why"]


def test_a_night_is_not_shown_every_stored_theme(project, model):
    points = [f"topic{number}x" + " needs care and more care" * 4 for number in range(300)]
    model.teaches(*(teaching(point, kind="request") for point in points))
    code(project, *points)
    project.curate()
    code(project, points[7])
    project.curate()
    night = model.asked("gather")[-1].text
    assert "topic7x" in night.partition("NEW SIGHTINGS")[0]
    assert night.count("[T") < 100


def test_numbers_that_name_nothing_lose_no_sighting(project, model):
    says(project, model, "rule", "use tabs", "sign commits")
    model.script["gather"] = {"groups": [{"theme": 9, "sightings": [0, 7], "overrules_themes": [4]}]}
    project.curate()
    assert [lesson["statement"] for lesson in project.lessons()] == ["use tabs", "sign commits"]


def test_an_invented_quote_is_never_shown_as_the_persons(project, model):
    model.script["notice"] = {"sightings": [teaching("I insist on haiku", "Write haiku.")]}
    model.plans(lambda asked: [operation("add", "Write haiku.", lessons=[1])])
    code(project, "Hello.")
    project.curate()
    shown = memcurator("lessons", "list").out + memcurator("lessons", "promote", 1).out
    project.json("proposals", "approve", 1)
    shown += memcurator("blame", "AGENTS.md").out + str(project.json("proposals", "show", 1))
    assert "No words of yours were found" in shown
    assert "You said" not in shown and "insist" not in shown


def test_forgetting_one_conversation_leaves_a_rule_that_others_support(project, model, glossary, database):
    says(project, model, "correction", "the glossary a", "the glossary b", "the glossary zebra")
    project.curate("--yes")
    assert project.json("conversations", "forget", "session3")["proposals"] == []
    proposal = project.json("proposals", "show", 1)
    assert [one["quote"] for one in proposal["evidence"]] == ["the glossary a", "the glossary b"]
    assert "zebra" not in str(project.json("lessons", "list", "--all"))
    project.json("conversations", "forget", "session2")
    assert [one["kind"] for one in project.json("conversations", "forget", "session1")["proposals"]] == ["retire"]


def test_a_long_paste_is_trimmed_and_the_words_around_it_are_not(project, model):
    code(project, "Why this?\n```\n" + "a line of a log\n" * 500 + "```\nAnd never guess.")
    project.curate()
    (asked,) = model.asked("notice")
    assert "Why this?" in asked.text and "And never guess." in asked.text and len(asked.text) < 1000
