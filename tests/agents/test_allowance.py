"""The words that lessons may add belong to the whole history, and not to each night. The model is scripted."""

import re

import pytest

from support.history import code
from support.model import operation, teaching
from support.project import memcurator

pytestmark = pytest.mark.usefixtures("no_replay")
RULE = "Update the glossary when you rename a term, and look through the guides and the examples for its old name."


def night(project, model, quote, *, others=0):
    """Curate a conversation that states a rule, and return the allowance that the model was given."""
    model.teaches(teaching(quote))
    code(project, "Rename it.", quote)
    for number in range(others):
        code(project, f"Task {number}.")
    project.curate()
    return int(re.search(r"ALLOWANCE: (\d+) words", model.asked("consolidate")[-1].text)[1])


def test_the_allowance_grows_with_the_root_of_the_history(project, model):
    assert night(project, model, "Mind the glossary.", others=3) == 90
    assert night(project, model, "Mind the index.", others=11) == 180


@pytest.mark.parametrize(("decision", "left"), [(None, 70), ("approve", 70), ("reject", 90)])
def test_what_an_earlier_night_added_or_proposed_is_taken_from_it(project, model, decision, left):
    model.plans(lambda asked: [operation("add", RULE, lessons=[1])] if "quote: Mind the glossary" in asked.text else [])
    night(project, model, "Mind the glossary.")
    if decision:
        assert memcurator("proposals", decision, 1).code == 0
    assert night(project, model, "Mind the index.", others=2) == left


def test_a_line_that_was_deleted_by_hand_gives_its_words_back(project, model):
    model.plans(lambda asked: [operation("add", RULE, lessons=[1])] if "quote: Mind the glossary" in asked.text else [])
    night(project, model, "Mind the glossary.")
    assert memcurator("proposals", "approve", 1).code == 0
    project.write("- Be brief.\n")
    assert night(project, model, "Mind the index.", others=2) == 90


def test_a_lesson_without_room_says_that_it_waits_and_is_marked_once_promoted(project, model):
    model.plans(lambda asked: [], set_aside=[{"lesson": 1, "outcome": "waits"}])
    night(project, model, "Mind the glossary.")
    assert "to be remembered" not in model.asked("consolidate")[-1].text.partition("ALLOWANCE: ")[2]
    assert "Waiting for more evidence" in memcurator("lessons", "list").out
    assert memcurator("lessons", "promote", 1).code == 0
    project.curate()
    assert "(stated rule, to be remembered)" in model.asked("consolidate")[-1].text
