import re
import time

import pytest

from memcurator.daemon.hook import HANDED_OVER
from support.harnesses.wire import Call
from support.project import memcurator

RULE = "Always sort imports."
FACT = "Staging resets on Mondays."
SKILL_COMMAND = re.compile(r"```sh\s+(.*memcurator'? remember)\n")


@pytest.fixture(autouse=True)
def _set_up(harness, project):
    assert memcurator("setup", harness.name, "--yes").code == 0
    project.json("curate")


def wait_for_the_hook(tmp_path):
    deadline = time.monotonic() + 60
    while not list(tmp_path.glob("state/ended/*.json")):
        assert time.monotonic() < deadline, "The hook left no note."
        time.sleep(0.1)


def quotes(proposals):
    return [evidence["quote"] for proposal in proposals for evidence in proposal["evidence"]]


def test_a_typed_rule_is_read_once_when_the_hook_fires_and_then_reaches_the_model(
    harness, project, tmp_path, monkeypatch
):
    harness.talk(RULE)
    wait_for_the_hook(tmp_path)
    curation = project.json("curate")
    assert (curation["read"]["human_turns"], quotes(curation["proposals"])) == (1, [RULE])

    project.json("proposals", "approve", curation["proposals"][0]["id"])
    assert any(f"- {RULE}" in request.text for request in harness.talk("Look around."))

    # The second conversation holds the rule too, as memory.
    monkeypatch.setenv("MEMCURATOR_IDLE_MINUTES", "0")
    curation = project.json("curate")
    assert (curation["read"]["human_turns"], curation["proposals"]) == (1, [])


def test_remember_works_as_the_first_prompt(harness, mock, project, tmp_path):
    # The model does what the skill says, and knows the command from it alone.
    mock.when("Remember this:", Call("activate_skill", {"name": "remember"}))
    mock.when(SKILL_COMMAND.pattern, lambda request: harness.shell_call(SKILL_COMMAND.search(request.latest)[1]))
    requests = harness.talk(f"{harness.remember_command} {FACT}")
    assert any("Proposal 1" in request.latest for request in requests)
    assert quotes(project.inbox()) == [FACT]
    if harness.name == "codex":
        assert any(HANDED_OVER in request.latest for request in requests), "The command ran outside the sandbox."

    wait_for_the_hook(tmp_path)
    assert project.json("curate")["read"]["human_turns"] == 0
    assert quotes(project.inbox()) == [FACT]


@pytest.mark.parametrize(
    ("harness", "arguments"),
    [
        ("claude-code", ("--continue", "--fork-session")),
        ("codex", ("resume", "--last")),
        ("gemini-cli", ("--resume",)),
        ("deepagents", ("-r",)),
    ],
    indirect=["harness"],
)
def test_going_on_with_a_conversation_repeats_none_of_it(harness, arguments, project, monkeypatch):
    monkeypatch.setenv("MEMCURATOR_IDLE_MINUTES", "0")
    harness.talk(RULE)
    project.json("curate")
    harness.talk("Never push tags.", arguments=arguments)
    assert project.json("curate")["read"]["human_turns"] == 1
    assert sorted(quotes(project.inbox())) == [RULE, "Never push tags."]


@pytest.mark.parametrize("harness", ["claude-code"], indirect=True)
def test_a_rule_reaches_claude_code_where_a_local_file_hides_a_lone_agents_file(harness, project, tmp_path):
    project.write("- Be brief.\n", "CLAUDE.local.md")
    harness.talk(RULE)
    wait_for_the_hook(tmp_path)
    project.json("curate", "--yes")
    assert any(f"- {RULE}" in request.text for request in harness.talk("Look around."))
