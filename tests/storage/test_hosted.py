"""A hosted agent's memory is in the database, and comes back out as files."""

import json

import pytest
import skills_ref

from memcurator.storage.memory.export import exported
from memcurator.storage.memory.layout import Memory
from support.agent import tools_json
from support.project import ROOT, Project, memcurator

FILES = {
    "AGENTS.md": "\ufeff# Rules\r\n\r\n* Use `skills/sum.md`.",
    "knowledge/茶 叶.md": "- Green.\n",
    "skills/sum.md": "Add the numbers.\n",
    "subagents/Checker.md": "You check sums.\n",
    "tools.json": tools_json(allowedTools=["echo", "send"], requireApproval=["send"], env={"KEY": "${KEY}"}),
}


@pytest.fixture
def hosted(project):
    for path, text in FILES.items():
        project.write(text, path)
    project.json("agents", "add", "team", project.folder, "--hosted")
    return project


def export(project, layout="memcurator"):
    (root := project.folder.with_name(f"{layout}-{project.count}")).mkdir()
    project.count += 1
    out = Project(root)
    project.json("agents", "export", out.folder, "--agent", "team", "--layout", layout)
    return out


def test_export_gives_the_same_files_back(database, hosted):
    assert export(hosted).files() == FILES


def test_curation_changes_the_hosted_memory_and_not_the_folder_that_it_came_from(database, hosted):
    hosted.talk("From now on, always answer in French.")
    (proposal,) = hosted.json("curate", "--agent", "team", "--from", hosted.transcripts)["proposals"]
    hosted.json("proposals", "approve", proposal["id"], "--agent", "team")
    assert "French" in export(hosted).read() and hosted.files() == FILES
    hosted.json("revert", proposal["id"], "--agent", "team")
    assert export(hosted).files() == FILES


def test_a_hosted_memory_is_edited_by_export_and_import(hosted):
    out = export(hosted)
    out.write("- Black.\n", "knowledge/茶 叶.md")
    assert memcurator("agents", "import", out.folder, "--agent", "team").code == 1
    assert export(hosted).files() == FILES
    assert "+- Black." in memcurator("agents", "import", out.folder, "--agent", "team", "--yes").out
    assert export(hosted).files() == out.files()


@pytest.mark.parametrize(
    ("layout", "skill", "subagent"),
    [
        ("claude-code", ".claude/skills/sum", ".claude/agents/checker.md"),
        ("deepagents", ".deepagents/skills/sum", ".deepagents/agents/checker/AGENTS.md"),
    ],
)
def test_a_harness_layout_has_valid_skills_subagents_and_servers(hosted, layout, skill, subagent):
    out = export(hosted, layout)
    assert skills_ref.validate(out.folder / skill) == []
    assert f"`{skill}/SKILL.md`" in out.read()
    assert out.read(subagent).startswith("---\nname: checker\n")
    assert json.loads(out.read(".mcp.json"))["mcpServers"]["trial"]["env"] == {"KEY": "${KEY}"}
    assert layout != "claude-code" or out.read("CLAUDE.md") == "@AGENTS.md\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"mcpServers": {},}', "trailing comma"),
        ('{"servers": {}}', "`mcpServers`"),
        (tools_json(requireAproval=["send"]), "unknown key 'requireAproval'"),
        (tools_json(allowedTools="echo"), "a list of strings"),
        (tools_json(env={"KEY": "ghp_" + "a1B2" * 9}), "seems to hold a secret"),
    ],
)
def test_a_faulty_tools_file_is_refused_with_its_cause(project, text, cause):
    project.write(text, "tools.json")
    assert cause in memcurator("agents", "add", "team", project.folder, "--hosted").err
    assert project.json("agents", "list") == []


@pytest.mark.parametrize("example", ["recruiter", "meeting-summarizer/agent"])
def test_the_examples_pass_the_check(project, example):
    result = memcurator("check", ROOT / "examples" / example)
    assert result.code == 0, result.out


def test_a_skill_that_was_saved_with_a_byte_order_mark_keeps_its_fields_in_an_export():
    text = "---\nname: sum\ndescription: Adds.\nallowed-tools: Read\n---\nAdd the numbers.\n"
    result = exported(Memory({"skills/sum/SKILL.md": f"\ufeff{text}"}), "claude-code", {})
    assert result.files == {".claude/skills/sum/SKILL.md": text}
