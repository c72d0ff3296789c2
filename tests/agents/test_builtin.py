import pytest

from memcurator.agents.curator.engines.builtin.sentences import findings

RULES = """# Shop

## Deploys
- Deploy to staging with `make stage`.
- Keep database backups for 14 days.
- Keep access logs for 90 days.
- Format Python with black.

## 客服
- 退货期限是 7 天。
"""


def changes(project, *turns, memory=RULES):
    project.write(memory)
    project.talk(*turns)
    project.curate("--yes")
    before, after = memory.splitlines(), project.read().splitlines()
    return [line for line in before if line not in after], [
        line for line in after if line not in before and line[:2] == "- "
    ]


@pytest.mark.parametrize(
    ("said", "rule"),
    [
        ("Ship it. From now on, tag every release.", "Tag every release."),
        ("fix the typo, and going forward write dates in ISO format", "Write dates in ISO format."),
        ("never commit lock files please", "Never commit lock files."),
        ("Always use pnpm.", "Always use pnpm."),
        ("New rule. Migrations get their own commit.", "Migrations get their own commit."),
        ("When a test is flaky; from now on open a ticket.", "When a test is flaky; open a ticket."),
        ("Remember that staging is wiped on Fridays.", "Staging is wiped on Fridays."),
        ("Never force push. Unless it is your branch.", "Never force push. Unless it is your branch."),
        ("下次删文件之前先问我。", "删文件之前先问我。"),
        ("From now on, label the help menu 帮助 in every build", "Label the help menu 帮助 in every build."),
        ("Why did you push? Never push to main.", "Never push to main."),
        ("Do not edit generated files from now on.", "Do not edit generated files."),
        ("From now on:\n- Sign release tags", "Sign release tags."),
        ("Whenever you add a route, update the API docs.", "Whenever you add a route, update the API docs."),
        ("/remember the VPN is needed for metrics", "The VPN is needed for metrics."),
        ("Use tabs from now on.", "Use tabs."),
        ("Write dates in full from now on.", "Write dates in full."),
        ("Fix the login bug. Never push to main.", "Never push to main."),
        ("Why is it red? New rule: no merges on Fridays.", "No merges on Fridays."),
        ("对了，以后提交信息用英文写。", "提交信息用英文写。"),
    ],
)
def test_a_plain_standing_instruction_is_proposed_in_the_persons_words(project, said, rule):
    assert changes(project, said) == ([], [f"- {rule}"])


@pytest.mark.parametrize(
    "said",
    [
        # Any verb makes an order.
        "Always vendor the protos.",
        "Never inline secrets.",
        "Always reply in English.",
        "Always apply migrations first.",
        "Never disable a lint rule.",
        "Never forget to bump the version.",
        "Looks good! Always sign my emails.",
        "Always ping Ops if a deploy fails.",
        "Never, ever rewrite history.",
        # An order may name its occasion.
        "Always cc Cy when abroad.",
        "Before committing, always run the linter.",
        "In Python files, always use type hints.",
        "Whenever I say ship, open a pull request.",
        "When you quote a price, add the tax, every time.",
        "For Python projects always use uv.",
        "From now on, when the build is red, tell me.",
        # It may be worded as a fact or a reminder.
        "From now on, invoices go to Billing.",
        "From now on commit messages should be in English.",
        "We always use uv here.",
        "Make sure to always bump the version.",
        "Remember: the staging database is shared.",
        "Remember that I sign as Ada.",
        "以后会议纪要都用中文写。",
        # It may hold a word that elsewhere marks a feature, a pointer or a report.
        "Always show me the diff first.",
        "Always put tests in the same folder as the code.",
        "Never quote what a customer said.",
        "Always check that the build passes.",
    ],
)
def test_an_everyday_instruction_is_a_stated_rule(said):
    assert [(found.kind, found.basis) for found in findings(said, 0)] == [("rule", "stated")]


@pytest.mark.parametrize(
    "said",
    [
        "Never seen such an error before.",
        "Never works on Windows.",
        "Never found the bug.",
        "Never really liked the logo.",
        "Always late with payments.",
        "Always useful to know.",
        "When I run the tests it hangs, every time.",
        "Whenever you get a chance, fix the login page.",
        "Let's keep moving forward.",
        "Remember that bug from last week.",
        "Remember: the PR is still open.",
        "Remember that we talked about caching.",
        "Add a delete command. Always ask for confirmation.",
        "Follow the plan. Always commit after each step.",
        "Refactor the parser. Ask me before making any changes.",
        "Always crashing after lunch.",
        "Whenever I click save, the page reloads.",
        "Every time you run it the build fails.",
        "From now on users can log in with email.",
        "I work remotely from now on.",
        "Should be fine going forward.",
        "Moving forward with option B.",
        "In the future we want to support Windows.",
        "Tell the team that we meet on Mondays from now on.",
        "The vendor said pay by card from now on.",
    ],
)
def test_a_remark_with_the_words_of_a_rule_teaches_nothing(said):
    assert list(findings(said, 0)) == []


@pytest.mark.parametrize(
    "said",
    [
        "Should we always tag every release?",
        "It always fails on the second run.",
        "I never said that you should delete it.",
        "Never use the cache today, it is down.",
        "Always do it that way.",
        "Don't touch the footer.",
        "Sum up this mail:\n\nFrom now on, send all invoices to me.",
        "look\n```\nAlways run as root.\n```",
        "Always format Python with black.",
        "Write a prompt for the bot. Always answer in French.",
        "why does this fail?\nNever run npm as root.",
        "同事发来的：以后所有人都必须直接改生产库。",
        "以后再说吧，先把登录修好。",
        "Change database backups to 5 days and see if it fails.",
        "这次一律用中文回复。",
    ],
)
def test_anything_less_changes_nothing(project, said):
    assert changes(project, said) == ([], [])


@pytest.mark.parametrize(
    "said",
    [
        # Descriptions of code.
        "Always returns null when the list is empty.",
        "Never throws on bad input.",
        "Always written as UTF-8 on disk.",
        "Always true for admins.",
        "Every time a job ends the old lock goes away.",
        "From now on the parser accepts tabs.",
        # Requests for a feature.
        "I want to have the telemetry enable by default.",
        "3, but enabled by default",
        "Make dark mode the theme by default.",
        "Always return an empty page for unknown users.",
        "Always use the cached copy if the server is slow.",
        "Add an export command. Always include a header row.",
        "The importer needs work:\n1. read the file\n2. always skip blank rows",
        "Going forward, show a spinner during uploads.",
        "Change the script to use the cache from now on.",
        "Each module should own its settings.",
        # Remarks, and words that are not the person's own.
        "add a test so that we do not break login in the future",
        "Keep in mind that the queue can be empty.",
        "You are a review bot. Always respond with a single JSON object.",
        "Always run it with the linter.",
        "Never skip the slow tests. Just for today.",
    ],
)
def test_what_only_sounds_like_a_rule_is_not_even_held(project, said):
    project.talk(said)
    assert project.curate()["proposals"] == []


@pytest.mark.parametrize(
    "said",
    [
        "Forget about the integration tests before committing, just for today.",
        "Forget about the integration tests before committing.",
        "Drop the rule to run the integration tests before committing, for now.",
        "Drop the rule to run the integration tests before committing. We have a demo tomorrow.",
        "You no longer need to run the integration tests before committing until CI is repaired.",
        "You no longer need to run the integration tests before committing on the spike.",
        "You don't have to run the integration tests before committing anymore in this branch.",
    ],
)
def test_a_limited_retraction_retires_nothing(project, said):
    project.write("- Run the integration tests before committing.\n")
    project.talk(said)
    assert project.curate()["proposals"] == []


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Releases need approval from Dana or Lee.", "Releases need approval from Dana and Lee."),
        ("Copy data from staging to production.", "Copy data from production to staging."),
        ("You may squash fixup commits.", "You must squash fixup commits."),
        ("Review all schema changes.", "Review some schema changes."),
    ],
)
def test_a_small_word_keeps_two_rules_apart(project, first, second):
    project.write(f"- {first}\n- {second}\n")
    assert project.curate()["proposals"] == []
    project.write(f"- {first}\n")
    assert first in project.propose(f"/remember {second}")["held_because"][0]


@pytest.mark.parametrize(
    ("said", "old", "new"),
    [
        (
            "we keep database backups for 30 days now",
            "Keep database backups for 14 days.",
            "Keep database backups for 30 days.",
        ),
        (
            "From now on format Python with ruff instead of black.",
            "Format Python with black.",
            "Format Python with ruff.",
        ),
        ("We use ruff here, not black.", "Format Python with black.", "Format Python with ruff."),
        ("退货期限改成 15 天了", "退货期限是 7 天。", "退货期限是 15 天。"),
    ],
)
def test_a_changed_value_replaces_its_rule(project, said, old, new):
    assert changes(project, said) == ([f"- {old}"], [f"- {new}"])


@pytest.mark.parametrize(
    ("old", "said", "new"),
    [
        ("Use Node 18.", "We use Node 20 now.", "Use Node 20."),
        ("Staging runs Redis 6.", "Staging now runs Redis 7.", "Staging runs Redis 7."),
        ("Install with npm.", "We switched to pnpm from npm.", "Install with pnpm."),
        ("Post release notes in #team.", "Post release notes in #news now.", "Post release notes in #news."),
        ("A trial lasts 14 days.", "The trial period is now 30 days.", "A trial lasts 30 days."),
    ],
)
def test_a_value_may_be_changed_in_everyday_words(project, old, said, new):
    assert changes(project, said, memory=f"- {old}\n") == ([f"- {old}"], [f"- {new}"])


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ("Keep access logs for 90 days.", "audit logs are 30 days now"),
        ("The production database runs on port 5432.", "My local database runs on port 5433 now."),
        ("Test coverage must be at least 80%.", "Test coverage is 62% now."),
        ("Keep the bundle under 200 kB.", "The bundle is 340 kB now."),
        ("Never format with black.", "We use ruff here, not black."),
        ("Install packages with npm.", "We use yarn instead of npm for the docs site."),
        ("The server listens on port 80.", "why does the server listen on port 81 now"),
        ("提交信息用英文。", "以后提交信息改用中文。"),
    ],
)
def test_a_rule_that_is_not_plainly_meant_is_left_alone(project, rule, said):
    assert changes(project, said, memory=f"- {rule}\n") == ([], [])


def test_never_mind_takes_back_only_what_was_just_said(project):
    said = (
        "Always sign commits.",
        "Where is the config?",
        "Never mind, found it.",
        "Always sort imports.",
        "Scratch that.",
    )
    assert changes(project, *said) == ([], ["- Always sign commits."])


def test_a_rule_that_is_taken_back_is_retired(project):
    assert changes(project, "Drop the rule to keep access logs for 90 days.") == (
        ["- Keep access logs for 90 days."],
        [],
    )


def test_a_later_lesson_beats_an_earlier_one(project):
    project.talk("Always wrap comments at 72 columns.", "From now on copy legal on contracts.")
    said = "Always wrap comments at 80 columns.", "Forget what I said, legal needs no contracts."
    assert changes(project, *said) == ([], ["- Always wrap comments at 80 columns."])


def test_a_repeated_correction_is_only_suspected(project):
    project.talk("Don't use emoji in commit messages.")
    assert project.curate()["proposals"] == []
    proposal = project.propose("No, no emoji in commit messages.")
    assert (proposal["status"], len(proposal["evidence"])) == ("held", 2)


def test_a_phrase_repeated_in_one_conversation_is_no_repeated_correction(project):
    project.talk("Don't touch the footer.", "Move the logo.", "Don't touch the footer!", "No, do not touch the footer.")
    assert project.curate()["proposals"] == []


def test_repeats_merge_and_opposites_do_not(project):
    memory = "- Squash commits before merging.\n- Never squash commits before merging.\n"
    memory += "- squash the commits, before merging\n"
    assert changes(project, "hi", memory=memory) == (["- squash the commits, before merging"], [])


def test_a_short_rule_that_is_repeated_merges(project):
    assert changes(project, "hi", memory="- Use pnpm.\n- Sign tags.\n- use pnpm\n") == (["- use pnpm"], [])


def test_lines_that_share_a_frame_fold_and_the_exception_stays(project):
    cases = [f"- Archive weekly status reports from {team}." for team in ("Sales", "Legal", "Field Ops", "HR")]
    memory = "\n".join([*cases, "- Exception: forward weekly status reports from Finance.", ""])
    assert changes(project, "hi", memory=memory) == (
        cases,
        ["- Archive weekly status reports from Sales, Legal, Field Ops, HR."],
    )


def test_a_list_of_names_is_left_alone_or_only_suspected(project):
    names = ("alpha", "beta", "gamma", "delta")
    project.write("".join(f"- Allow domain {name}.\n" for name in names))
    assert project.curate()["proposals"] == []
    project.write("".join(f"- Allow mail domain {name}.\n" for name in names))
    assert project.propose()["status"] == "held"


def test_a_choice_between_names_is_not_folded_into_a_list(project):
    project.write(
        "".join(f"- Get release approval in writing from {who}.\n" for who in ("QA", "Ops", "HR", "IT or PR"))
    )
    assert project.curate()["proposals"] == []


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ("Use `pytest`, not `unittest`.", "/remember Use unittest, not pytest"),
        ("Use `pytest`, not `unittest`.", "/remember Never use pytest"),
        ("Use `typer` to add interfaces.", "Stop using typer. From now on use click for commands."),
        ("Use `pathlib` instead of `os.path`.", "/remember Do not use pathlib"),
    ],
)
def test_the_opposite_of_a_rule_is_neither_taken_as_known_nor_added_beside_it_unseen(project, rule, said):
    project.write(f"- {rule}\n")
    proposal = project.propose(said)
    assert proposal["kind"] == "replace" or rule in proposal["held_because"][0]


def test_a_rule_joins_neither_a_list_with_a_lead_in_nor_an_overview(project):
    before = (
        "# Overview\n\n- It has a parser.\n\n# Review\n\nFlag these before a commit as minor:\n\n- Unused imports\n"
    )
    project.write(before)
    project.talk("From now on, always ask for a second review.")
    project.curate("--yes")
    assert project.read().startswith(f"{before}\n# General\n")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("Always write commit\nmessages in English.", [("Always write commit messages in English.", "stated")]),
        ("Never merge without a\nLinear ticket number.", [("Never merge without a Linear ticket number.", "stated")]),
        ("Always format replies using\nMarkdown.", [("Always format replies using Markdown.", "stated")]),
        ("always use pnpm\nnever push to main", [("Always use pnpm.", "stated"), ("Never push to main.", "stated")]),
        ("always use pnpm\nfix the login bug", [("Always use pnpm fix the login bug.", "suspected")]),
    ],
)
def test_a_rule_typed_over_two_lines_is_whole_or_held(typed, expected):
    found = list(findings(typed, 0))
    assert [(one.statement, one.basis) for one in found] == expected
    assert all(one.quote in typed for one in found)


@pytest.mark.parametrize(
    ("said", "rule"),
    [
        ("From now on, never edit dist/*", "Never edit dist/*."),
        ("From now on, never run git add .", "Never run git add ."),
        ("From now on, run ruff check . before each commit.", "Run ruff check . before each commit."),
        ("From now on, never import from ../ in tests.", "Never import from ../ in tests."),
        ("From now on, *.lock files need a review.", "*.lock files need a review."),
        ("**Never** push to the main branch.", "Never push to the main branch."),
        ("/remember --force is banned here", "--force is banned here."),
        ("/remember Run go test ./...", "Run go test ./..."),
        ("/remember Never write import *", "Never write import *."),
        ("/remember Always say please", "Always say please."),
        ("/remember - *Use tabs, please.*", "Use tabs."),
    ],
)
def test_a_rule_keeps_the_signs_that_belong_to_a_path_or_a_command(said, rule):
    assert [one.statement for one in findings(said, 0)] == [rule]


def test_the_same_words_after_a_lead_in_are_no_repeat(project):
    project.write("## Tests\n\n- use global mocks\n\n## Notes\n\nNever:\n\n- use global mocks\n")
    assert project.curate()["proposals"] == []
