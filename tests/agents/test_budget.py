import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.budget import faults, merged_entries
from memcurator.storage.base.text import tokens
from memcurator.storage.memory.edits import named_entries
from memcurator.storage.memory.links import without_targets
from support.curation import curate_and_approve
from support.markdown import documents
from support.model import operation, probe
from support.project import SAMPLES, Project, needs_samples

TABLE = "| Route | Purpose |\n|---|---|\n" + "".join(f"| /v1/thing{n} | Gives thing {n} |\n" for n in range(40))
STEPS = "".join(f"{n}. Turn dial {chr(96 + n)} to the left until it clicks into place.\n" for n in range(1, 13))
MEMORY = f"""# App

Keep changes small. See [errors](#errors).

## API reference

See [the schema](docs/schema.md), [the top](#app) and [the guide][guide], not `[x](y.md)`.

{TABLE}
### Errors

- Never return stack traces.
- Codes are numbers. Do not reuse one.

## Releasing

{STEPS}
## Safety

- Ask before deleting data, since the nightly backup only covers the main database and takes a day to restore.

[guide]: docs/guide.md
"""


def fit(project, budget=160, memory=MEMORY):
    project.write(memory)
    return project.curate("--budget", budget, "--yes")


def test_reference_goes_to_knowledge_and_a_procedure_to_a_skill(project):
    result = fit(project)
    assert (result["over_budget"], tokens(project.read()) <= 160) == (0, True)
    assert TABLE in project.read("knowledge/api-reference.md")
    assert STEPS in project.read(".agents/skills/releasing/SKILL.md")
    assert "Read `knowledge/api-reference.md` when the task involves: API reference" in project.read()
    assert [file["problems"] for file in project.json("status")["files"]] == [[], [], []]
    assert project.curate("--budget", 160)["proposals"] == []


def test_prohibitions_and_safety_rules_stay_under_their_headings(project):
    fit(project)
    assert "### Errors\n\n- Never return stack traces.\n- Codes are numbers. Do not reuse one.\n" in project.read()
    assert "Ask before deleting data" in project.read()


def test_a_list_of_things_never_to_do_stays(project):
    fit(project, 100, f"# App\n\n## Git\n\n**Never:**\n\n- rebase main\n- delete tags\n\n{TABLE}")
    assert "**Never:**\n\n- rebase main\n- delete tags\n" in project.read()
    assert "thing1" not in project.read()


@pytest.mark.parametrize(
    "rule",
    [
        "Never run this:\n\n```sh\nmake wipe\n```\n",
        "On release branches only:\n\n- Do not rebase.\n",
        "The file gen/api.py is generated.\n\nNever edit it.\n",
        "- Never deploy on Friday.\n- Exception: hotfixes may go out any day.\n",
        "- No force pushes.\n- Avoid global state.\n- You may not rename tables.\n",
        "[^1]: A footnote that the rest of the file may need.\n",
    ],
)
def test_a_prohibition_stays_with_what_gives_it_its_meaning(project, rule):
    fit(project, 100, f"# App\n\n## Git\n\n{TABLE}\n{rule}")
    assert rule in project.read()
    assert "thing1" not in project.read()


def test_relative_links_keep_working(project):
    for path in ("docs/schema.md", "docs/guide.md"):
        project.write("x\n", path)
    fit(project)
    moved = project.read("knowledge/api-reference.md")
    assert (
        "[the schema](../docs/schema.md), [the top](../AGENTS.md#app) and [the guide][guide], not `[x](y.md)`" in moved
    )
    assert "[guide]: ../docs/guide.md" in moved
    assert project.json("check")["problems"] == []


def test_only_as_much_moves_as_must(project):
    assert len(fit(project, tokens(MEMORY) - 20)["proposals"]) == 1


def test_a_budget_that_cannot_be_met_says_by_how_much_and_why(project):
    result = fit(project, 50)
    assert result["over_budget"] == tokens(project.read()) - 50
    assert f"{result['over_budget']} are left over: prohibitions" in result["warnings"][0]


def test_pending_moves_count_and_a_rejected_one_is_not_repeated(project):
    project.write(MEMORY)
    first, _ = project.curate("--budget", 160)["proposals"]
    assert project.curate("--budget", 160)["proposals"] == []
    project.json("proposals", "reject", first["id"])
    again = project.curate("--budget", 160)
    assert (again["proposals"], "1 move rejected" in again["warnings"][0]) == ([], True)


def test_a_list_that_keeps_growing_overflows_into_one_file(project):
    rules = [f"- Client {n} is billed on day {n + 1}.\n" for n in range(60)]
    fit(project, 300, "# Billing\n\n" + "".join(rules[:40]))
    fit(project, 300, project.read() + "".join(rules[40:]))
    assert sorted(project.files()) == ["AGENTS.md", "knowledge/billing.md"]
    assert 250 < tokens(project.read()) <= 300
    assert all("".join(project.files().values()).count(rule) == 1 for rule in rules)


def test_a_pointer_under_a_heading_that_says_nothing_names_the_subjects(project):
    notes = [
        f"- The {name} service restarts at night, after its queue has been drained.\n"
        for name in ("mailer", "search", "billing")
    ]
    fit(project, 35, "# Notes\n\n" + "".join(notes))
    assert "when the task involves: Notes (mailer, search, billing)." in project.read()


def test_files_that_no_harness_loads_together_are_measured_apart(project):
    project.write(MEMORY, "CLAUDE.md")
    assert fit(project, tokens(MEMORY))["proposals"] == []


def test_steps_keep_their_numbers_and_line_endings_through_a_move_and_its_revert(project):
    memory = f"# App\n\n## Releasing\n\n{STEPS}13. Never skip the last dial.\n".replace("\n", "\r\n")
    fit(project, 80, memory)
    assert "13. Never skip" in project.read()
    assert all("\n" not in text.replace("\r\n", "") for text in project.files().values())
    project.write("By hand.\r\n\r\n" + project.read())
    project.json("revert", 1)
    assert project.files() == {"AGENTS.md": "By hand.\r\n\r\n" + memory}


def test_blame_and_revert_follow_a_move(project):
    fit(project)
    row = next(line for line in project.json("blame", "knowledge/api-reference.md") if "schema" in line["text"])
    assert row["sources"][0]["cause"] == "first"
    project.json("revert", 1)
    project.json("revert", 2)
    assert project.files() == {"AGENTS.md": MEMORY}


@pytest.mark.parametrize(("opens", "status"), [("knowledge/api-reference.md", "open"), ("unsaid", "held")])
def test_a_chat_model_writes_the_pointer_and_replay_asks_which_file_it_would_open(project, model, opens, status):
    model.script["point"] = {"pointers": [{"section": 1, "when": "before adding a route", "tasks": ["Add /v1/new."]}]}
    model.answers(lambda memory, question: opens if "thing1" not in memory else "it saw the moved text")
    project.write(MEMORY)
    (proposal,) = project.curate("--budget", 400)["proposals"]
    assert proposal["status"] == status
    assert "+Read `knowledge/api-reference.md` before adding a route." in proposal["diff"]
    assert len(model.asked("point")) == 1 + (status == "held")
    second = project.curate("--budget", 400)
    assert (second["proposals"], second["usage"]["calls"]) == ([], 0)


def test_a_chat_model_condenses_where_that_closes_the_gap(project, model):
    wordy = "It would be very much appreciated if you could take care to run `make lint` every time before you commit."
    model.script["condense"] = lambda asked: {
        "operations": [operation("condense", "Run `make lint` before you commit.", [asked.number("appreciated")])]
    }
    model.probes(probe("case", "Lint first?", "yes", 1), probe("near_miss", "Lint to read?", "no"))
    model.answers(lambda memory, question: "yes" if "first" in question else "no")
    memory = f"- {wordy}\n\n{TABLE}"
    (proposal,) = fit(project, tokens(memory) - 10, memory)["proposals"]
    assert (proposal["kind"], proposal["status"]) == ("condense", "approved")


@pytest.mark.slow
def test_no_budget_loses_a_line_of_any_file(db, tmp_path_factory):
    @given(documents(), documents(), st.integers(10, 300))
    @settings(max_examples=40)
    def check(top, bottom, budget):
        project = Project(tmp_path_factory.mktemp("budget"))
        text = f"{top}\n\n{TABLE}\n{bottom}"
        project.write(text)
        _, result, made = curate_and_approve(db, project, budget)
        compacting = [edit for proposal in made if proposal.kind != "move" for edit in proposal.edits]
        merged = [without_targets(ref.text) for ref in named_entries(compacting)]
        assert faults(text.lstrip("\ufeff"), project.folder, "AGENTS.md", 10**6, merged) == []
        assert bool(result.over_budget) == (tokens(project.read()) > budget)

    check()


@pytest.mark.slow
@needs_samples
@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("memory/bloated/*/*.txt")), ids=lambda path: path.parent.name)
def test_real_bloated_files_come_within_the_budget(project, sample):
    project.write(sample.read_text(), sample.stem)
    result = project.curate("--budget", 3000, "--yes")
    assert faults(sample.read_text(), project.folder, sample.stem, 3000, merged_entries(result)) == []
    assert result["warnings"] == []


def test_a_sentence_stays_or_moves_whole(project):
    link = "[the guide v2. Intro](docs/billing/how-we-charge-customers.md)"
    first = f"Before you touch the billing code, always read {link} and follow it."
    why = "It was written after the outage, and has the history of each table."
    fit(project, memory=MEMORY.replace("### Errors", f"{first} {why} Never round a price.\n\n### Errors"), budget=220)
    assert f"{first} Never round a price." in project.read()


@pytest.mark.parametrize(
    ("title", "heading", "ending"),
    [
        ("このアプリについて", "設定一覧", "を読むこと。"),
        ("앱 소개", "설정 목록", "파일을 읽으세요."),
        ("应用简介", "配置列表", "请先阅读"),
    ],
)
def test_a_pointer_is_in_the_files_language_and_is_found_again(project, title, heading, ending):
    fit(project, memory=f"# {title}\n\n## {heading}\n\n{TABLE}")
    assert ending in project.read()
    fit(project, memory=f"{project.read()}\n{TABLE.replace('v1', 'v2')}")
    assert project.read().count(ending) == 1 and len(project.files()) == 2


def test_a_budget_that_a_second_run_would_meet_is_met_by_the_first(project):
    prices = "".join(
        f"- The price list of depot {chr(97 + n) * 3} changes on day {n} of each month.\n" for n in range(12)
    )
    result = fit(project, budget=60, memory=f"# Shop\n\n## Prices\n\n{prices}{prices}")
    assert {proposal["kind"] for proposal in result["proposals"]} == {"merge", "move"}
    assert (result["over_budget"], result["warnings"], tokens(project.read()) <= 60) == (0, [], True)


def test_no_part_of_a_secret_is_sent_where_an_entry_is_cut_short(project, model, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "tangerine-walrus-paddles-north")
    project.write(f"# App\n\n## API\n\n- {'word ' * 20}tangerine-walrus-paddles-north\n\n{TABLE}")
    project.curate("--budget", 100)
    assert "word word" in str(model.requests)
    assert "tangerine" not in str(model.requests)


def test_a_prohibition_keeps_every_heading_above_it(project):
    web = "### Web\n\n#### Data\n\n- Never use mocks.\n"
    long = "The web part is a thing that is long. " * 8
    fit(project, 50, f"# A\n\n## API\n\n{TABLE}\n## Parts\n\n{web}\n{long}\n\n### Server\n\n{long}\n")
    assert web in project.read() and "knowledge/parts.md" in project.read()
