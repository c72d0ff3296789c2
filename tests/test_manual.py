"""The manual's examples name only what exists, and its first ones run."""

import json
import re
import shlex
import shutil

import pytest
import typer.main

from memcurator.daemon.cli.app import app
from support.model import operation
from support.project import ROOT, memcurator

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "examples/bike-rental/README.md"]


def block(page, holding):
    blocks = re.findall(r"```\w*\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    return next(text for text in blocks if holding in text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_flag_that_a_page_names_exists(page):
    root = typer.main.get_command(app)
    for line in re.findall(
        r"(?:^|`|\$ |\$\()memcurator ([a-z][^`\n#|)]*)",
        "".join(re.findall(r"```.*?```|`.*?`", page.read_text(), re.DOTALL)),
        re.MULTILINE,
    ):
        command, words = root, line.split()
        while words and hasattr(command, "commands") and words[0][0].isalpha():
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        known = {"--help", *(flag for parameter in command.params for flag in parameter.opts)}
        assert {word for word in words if word.startswith("--")} <= known, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], anchor


def test_the_manual_shows_a_proposal_of_the_demo(project, monkeypatch):
    example = ROOT / "examples" / "email-assistant"
    shutil.copytree(example / "memory", project.folder, dirs_exist_ok=True)
    shown = memcurator("curate", "--from", example / "conversations.jsonl").out
    lines = [line.partition("  (")[0] for line in block("docs/curating.md", "Proposal ").splitlines()]
    assert [line for line in lines if line not in shown] == []


def test_the_readme_only_shortens_the_recorded_run():
    recorded = iter(block("examples/bike-rental/README.md", "Proposal ").splitlines())
    assert [line for line in block("README.md", "Proposal ").splitlines() if line not in recorded] == []


def test_the_recorded_run_quotes_the_example_conversations():
    lines = (ROOT / "examples/bike-rental/conversations.jsonl").read_text().splitlines()
    messages = {conversation["id"]: conversation["messages"] for conversation in map(json.loads, lines)}
    quotes = re.findall(r"“(.*)”  \(([\w-]+),", block("examples/bike-rental/README.md", "Proposal "))
    assert quotes
    for quote, name in quotes:
        assert any(message["role"] == "user" and quote in message["content"] for message in messages[name]), quote


def test_the_loop_of_the_jobs_page_runs(project, model, no_replay, home):
    model.acts(lambda asked: "- Bullets." if "bullet points" in asked.system else "Prose.")
    model.teaches("Use bullet points.")
    model.plans(lambda asked: [operation("add", "Use bullet points.", lessons=[1])])
    copying, *commands = block("docs/jobs.md", "meeting-summarizer").replace("~", str(home)).splitlines()
    shutil.copytree(ROOT / copying.split()[2], copying.split()[3])
    for line in commands:
        command, _, given = line.partition("#")[0].partition("<")
        result = memcurator(*shlex.split(command)[1:], stdin=(ROOT / given.strip()).read_text() if given else "a\n")
        assert result.code == 0, result.err
    assert result.out == "- Bullets.\n"
