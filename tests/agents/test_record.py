"""Each rule's record: `report`, an entry's identity, and what disuse does to a budget."""

from datetime import UTC, datetime

import pytest

from memcurator.agents.curator.touch import Subjects
from memcurator.agents.record.rates import Rate, trend
from memcurator.storage.history.hand_edits import earlier_forms
from memcurator.storage.memory.entries import Ref
from memcurator.storage.transcripts.turns import ToolCall, Turn
from support.history import code, ran
from support.model import operation, teaching
from support.project import memcurator, write_lines
from support.repository import commit, git

pytestmark = pytest.mark.usefixtures("no_replay")
RULE = "Update the glossary when you rename a term."
FUTURE = 36_000
"""A day that is after any approval."""


def corrects(project, model, *quotes, day=None, kind="correction"):
    model.teaches(*(teaching(quote, kind=kind) for quote in quotes))
    for number, quote in enumerate(quotes):
        code(project, "Rename it.", quote, day=day and day + number)


@pytest.fixture
def approved(project, model):
    """The rule is approved, on two corrections in three conversations."""
    model.gathers("glossary", statement=RULE)
    model.plans(lambda asked: [operation("add", RULE, lessons=[1])] if "[L1]" in asked.text else [])
    corrects(project, model, "the glossary a", "the glossary b")
    code(project, "Hello.")
    project.curate("--yes")
    model.plans(lambda asked: [])


def record(project):
    """The one rule's status, and for each period its conversations with a sighting and all its conversations."""
    (rule,) = project.json("report")["rules"]
    periods = (rule["before"], rule["read_later"], rule["after"])
    return rule["status"], *((period["came_up"], period["conversations"]) for period in periods)


def test_only_a_conversation_that_began_with_the_rule_can_break_it(database, project, model, approved):
    assert record(project) == ("quiet", (2, 3), (0, 0), (0, 0))
    assert f"2 of 3 (67%) no conversations too few to tell {RULE}" in " ".join(memcurator("report").out.split())
    corrects(project, model, "the glossary c")
    project.curate()
    assert record(project) == ("came up again", (2, 3), (1, 1), (0, 0))
    corrects(project, model, "the glossary zebra", day=FUTURE)
    code(project, "Hello again.", day=FUTURE + 1)
    project.curate()
    assert record(project) == ("broken", (2, 3), (1, 1), (1, 2))
    shown = memcurator("report").out
    assert all(part in shown for part in ("Still being broken", RULE, "1 of 2 (50%)", "too few to tell", "zebra"))

    project.json("conversations", "forget", "session5")
    assert record(project) == ("quiet", (2, 3), (1, 1), (0, 1))
    assert "zebra" not in str(project.json("report"))


def test_a_conversation_that_goes_on_after_the_approval_does_not_break_the_rule(project, model, approved):
    model.teaches(teaching("the glossary c", kind="correction"))
    late = {"type": "user", "sessionId": "session3", "timestamp": "2124-01-01T00:00:00Z"}
    more = write_lines(
        project.folder.parent / "more", [late | {"message": {"role": "user", "content": "the glossary c"}}]
    )
    with (project.transcripts / "session3.jsonl").open("a") as transcript:
        transcript.write(more.read_text())
    project.curate()
    assert record(project) == ("came up again", (2, 3), (1, 1), (0, 0))


def test_a_request_is_counted_apart_and_breaks_no_rule(project, model, approved):
    corrects(project, model, "open the glossary", day=FUTURE, kind="request")
    project.curate()
    assert record(project) == ("quiet", (2, 3), (0, 0), (0, 1))
    assert project.json("report")["rules"][0]["after"]["asked_for"] == 1
    assert "0 of 1 (0%), asked for in 1" in memcurator("report").out


def test_an_old_conversation_that_is_read_late_is_no_repeat(project, model, approved):
    corrects(project, model, "the glossary of last year", day=-30)
    project.curate()
    assert record(project) == ("quiet", (3, 4), (0, 0), (0, 0))


def test_a_rule_that_is_reversed_by_hand_starts_a_new_record(project, approved):
    project.write("- Never update the glossary when you rename a term.\n")
    assert project.json("report")["rules"] == []


def test_a_sharpened_rule_keeps_its_record(project, model, approved):
    sharper = "Update the glossary in the same commit when you rename a term."
    model.plans(lambda asked: [operation("replace", sharper, [asked.number(RULE)], [1])])
    corrects(project, model, "the glossary in the same commit", "glossary, same commit!", day=FUTURE)
    project.curate("--yes")
    (rule,) = project.json("report")["rules"]
    assert (rule["text"], rule["since"]["proposal"], rule["after"]["came_up"]) == (sharper, "1", 2)
    assert rule["reworded_at"]


def test_a_hand_written_rule_is_broken_while_its_sharpening_waits_and_then_dates_from_the_approval(project, model):
    sharper = "Update the glossary in the same commit when you rename a term."
    project.write(f"- {RULE}\n")
    model.gathers("glossary", statement=sharper)
    model.plans(lambda asked: [operation("replace", sharper, [1], [1])] if "[L1]" in asked.text else [])
    corrects(project, model, "the glossary in the same commit", "glossary, same commit!")
    project.curate()
    assert record(project) == ("came up again", (0, 0), (2, 2), (0, 0))
    project.json("proposals", "approve", "1")
    assert record(project) == ("quiet", (2, 2), (0, 0), (0, 0))

    model.plans(lambda asked: [], set_aside=[{"lesson": 1, "outcome": "known", "entry": 1}])
    corrects(project, model, "the glossary c", "the glossary d", day=FUTURE)
    project.curate()
    assert record(project) == ("broken", (2, 2), (0, 0), (2, 2))


def test_a_rule_that_a_proposal_would_change_is_not_broken(project, model):
    other = "Update the index when you rename a term."
    project.write(f"- {RULE}\n")
    model.gathers("index", statement=other)
    model.plans(lambda asked: [operation("replace", other, [1], [1])] if "[L1]" in asked.text else [])
    corrects(project, model, "the index, not the glossary", "the index!")
    project.curate()
    assert len(project.inbox()) == 1 and project.json("report")["rules"] == []


def test_a_record_and_blame_follow_an_entry_through_hand_edits(project, approved):
    edited = "Always update the glossary when you rename any term."
    project.write(f"- {edited}\n")
    assert record(project)[1] == (2, 3)
    project.write("- Something else.\n")
    project.write(f"\ufeff# Terms\r\n\r\n* {edited}\r\n", "knowledge/terms.md")
    (rule,) = project.json("report")["rules"]
    assert (rule["file"], rule["line"], rule["since"]["proposal"]) == ("knowledge/terms.md", 3, "1")
    assert "the glossary a" in memcurator("blame", "knowledge/terms.md").out
    assert "glossary" not in memcurator("blame", "AGENTS.md").out


def test_a_hand_written_rule_counts_each_sighting_once_it_is_known(project, model):
    project.write(f"- Sign commits.\n- {RULE}\n")
    model.gathers("glossary", statement=RULE)
    model.plans(lambda asked: [], set_aside=[{"lesson": 1, "outcome": "known", "entry": 2}])
    corrects(project, model, "the glossary a", "the glossary b")
    project.curate()
    model.requests.clear()
    corrects(project, model, "the glossary c", day=FUTURE)
    project.curate()
    assert model.asked("consolidate") == []
    assert record(project) == ("broken", (0, 0), (2, 2), (1, 1))
    assert project.json("report")["rules"][0]["text"] == RULE


@pytest.mark.parametrize(
    ("committed", "expected"),
    [
        ("2026-01-05T20:00:00Z", ("broken", (1, 1), (0, 0), (1, 1))),
        ("2026-01-09T20:00:00Z", ("came up again", (0, 0), (2, 2), (0, 0))),
    ],
)
def test_git_dates_a_hand_written_rule(project, model, monkeypatch, committed, expected):
    for text, date in (("- Sign commits.\n", "2025-01-01T00:00:00Z"), (f"- Sign commits.\n- {RULE}\n", committed)):
        monkeypatch.setenv("GIT_COMMITTER_DATE", date)
        commit(project, {"AGENTS.md": text})
    model.gathers("glossary", statement=RULE)
    model.plans(lambda asked: [], set_aside=[{"lesson": 1, "outcome": "known", "entry": 2}])
    corrects(project, model, "the glossary a", "the glossary b")
    project.curate()
    project.write(f"- {RULE.replace('a term', 'any term')}\n")
    assert record(project) == expected


def test_the_builtin_engine_records_a_rule_that_is_said_again(project):
    project.write("- Always sign commits.\n")
    code(project, "From now on, always sign commits.", day=FUTURE)
    project.curate()
    assert record(project) == ("broken", (0, 0), (0, 0), (1, 1))


def test_a_record_follows_an_entry_through_an_approved_rename_merge_and_move(project):
    rule = "Always list the jobs in `lib/jobs/queue.py`."
    commit(project, {"lib/jobs/queue.py": "QUEUE = 1\n", "AGENTS.md": f"# App\n\n## Jobs\n\n- {rule}\n"})
    code(project, f"From now on, {rule}", day=FUTURE)
    project.curate()
    expected = ("broken", (0, 0), (0, 0), (1, 1))
    assert record(project) == expected

    git("mv", "lib/jobs", "lib/work")
    commit(project)
    project.curate("--yes")
    rule = rule.replace("lib/jobs", "lib/work")
    assert rule in project.read() and record(project) == expected

    project.write(f"{project.read()}- {rule}\n\n| Route | Purpose |\n|---|---|\n{ROUTES}")
    assert [one["kind"] for one in project.curate("--yes")["proposals"]] == ["merge"]
    assert record(project) == expected

    project.curate("--budget", 100, "--yes")
    assert project.json("report")["rules"][0]["file"] == "knowledge/jobs.md"
    assert record(project) == expected


def test_an_empty_memory_has_an_empty_report(project):
    project.curate()
    assert project.json("report") == {"rules": [], "sections": [], "days": [], "revisions": []}
    assert "No rule has a record yet" in memcurator("report").out


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ((9, 40), (1, 60), "fell"),
        ((1, 60), (9, 40), "rose"),
        ((20, 100), (18, 100), "no clear change"),
        ((5, 5), (0, 5), "fell"),  # One chance in 252.
        ((3, 3), (0, 3), "too few to tell"),  # One in 20.
        ((2, 100), (0, 100), "too few to tell"),
        ((9, 40), (0, 0), "too few to tell"),
        ((0, 0), (9, 40), "too few to tell"),
    ],
)
def test_a_trend_needs_enough_conversations(before, after, expected):
    assert trend(Rate(*before), Rate(*after)) == expected


@pytest.mark.parametrize(
    ("left", "arrived", "expected"),
    [
        (["Sign your commits."], ["Squash your branches."], {}),
        (["提交之前先运行测试。"], ["提交之前要先运行全部测试。"], {0: [0]}),
        (
            ["Run the linter on app.", "Run the linter on lib."],
            ["Run the linter on lib too.", "Run the linter on app too."],
            {0: [1], 1: [0]},
        ),
        (
            ["Run the linter first.", "Then push the whole branch."],
            ["Run the linter first, and then push the whole branch."],
            {0: [0, 1]},
        ),
    ],
)
def test_a_hand_edit_is_matched_by_its_words(left, arrived, expected):
    found = earlier_forms([Ref("a", text) for text in left], [Ref("a", text) for text in arrived])
    assert {arrived.index(new.text): sorted(left.index(old.text) for old in found[new]) for new in found} == expected


@pytest.mark.parametrize(
    ("turn", "is_touch"),
    [
        (Turn("human", "Is the release tagged yet?"), True),
        (Turn("tool", "", call=ToolCall("Bash", "cd app && make ship")), True),
        (Turn("human", "When is the release?"), False),
        (Turn("tool", "Tag a release with `make ship`."), False),
        (Turn("injected", "Tag a release with `make ship`."), False),
    ],
)
def test_reading_the_memory_file_touches_nothing(turn, is_touch):
    assert bool(Subjects(["Tag a release with `make ship`."]).touched_by([turn])) == is_touch


ROUTES = "".join(f"| /v1/thing{n} | Gives thing {n} |\n" for n in range(30))
FAXES = "".join(f"- Always use cover sheet {n} and check the toner twice.\n" for n in range(16))
MEMORY = f"""# App

Keep changes small.

## Routes

| Route | Purpose |
|---|---|
{ROUTES}
## Faxes

{FAXES}- Never fax a password.
"""


def months_of_work(project, conversations=21):
    project.write(MEMORY)
    code(project, "Where is cover sheet 3? Check the toner.", day=1)
    for number in range(conversations):
        code(project, "Go on.", ran("curl localhost/v1/thing7"), day=2 + 4 * number)


def section(project, title):
    return next(one for one in project.json("report")["sections"] if one["title"] == title)


def test_a_section_is_unused_after_months_of_conversations_without_it(project):
    months_of_work(project)
    project.curate()
    faxes, routes = section(project, "Faxes"), section(project, "Routes")
    assert (faxes["state"], faxes["conversations"], routes["state"]) == ("unused", 1, "in use")
    assert datetime.fromisoformat(faxes["last_touched"]) == datetime(2026, 1, 5, 9, tzinfo=UTC)
    assert project.inbox() == []

    project.json("conversations", "forget", "session1")
    project.write(MEMORY.replace("Never fax a", "Never fax a long") + "\n## Pagers\n\n- Charge the pager.\n")
    assert (section(project, "Faxes")["state"], section(project, "Faxes")["last_touched"]) == ("unused", None)
    assert section(project, "Pagers")["state"] == "too few to tell"


@pytest.mark.parametrize(
    ("conversations", "budget", "moved"), [(21, 340, ["faxes"]), (5, 340, ["routes"]), (21, 290, ["faxes", "routes"])]
)
def test_what_is_unused_moves_out_first_and_its_prohibition_stays(project, conversations, budget, moved):
    months_of_work(project, conversations)
    project.curate("--budget", budget, "--yes")
    assert sorted(project.files()) == ["AGENTS.md", *(f"knowledge/{name}.md" for name in moved)]
    assert "- Never fax a password.\n" in project.read()
