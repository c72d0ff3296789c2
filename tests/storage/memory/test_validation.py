import pytest
import skills_ref

from memcurator.storage.memory.validation import new_problems, problems, skill_text
from support.project import ROOT

SKILL = "skills/deploy/SKILL.md"


@pytest.mark.parametrize(
    ("path", "text", "problem"),
    [
        (SKILL, "# Deploy\n", "front matter"),
        (SKILL, "---\nname: deploy\n---\n", "`description`"),
        (SKILL, "---\nname: other\ndescription: x\n---\n", "folder's name"),
        ("skills/a--b/SKILL.md", "---\nname: a--b\ndescription: x\n---\n", "single hyphens"),
        (SKILL, "---\nname: [\n---\n", "not YAML"),
        (SKILL, f"---\nname: deploy\ndescription: {'x' * 1025}\n---\n", "over 1024"),
        (".claude/agents/helper.md", "---\ndescription: x\n---\n", "`name`"),
        ("subagents/helper.md", "", "empty"),
        ("tools.json", "{", "not JSON"),
        ("tools.json", "[]", "mcpServers"),
        ("tools.json", '{"mcpServers": {"a": {}}}', "`command` or a `url`"),
        ("tools.json", '{"mcpServers": {"a": {"command": "x", "allowedTools": "all"}}}', "list of strings"),
    ],
)
def test_an_invalid_file_names_its_problem(path, text, problem):
    assert problem in problems(path, text)[0]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (SKILL, "\ufeff---\r\nname: deploy\r\ndescription: x\r\nargument-hint: y\r\n---\r\nBody"),
        ("subagents/helper.md", "You help.\n"),
        ("tools.json", '\ufeff{"mcpServers": {"a": {"url": "http://localhost", "allowedTools": ["x"]}}}'),
    ],
)
def test_files_as_people_save_them_are_valid(path, text):
    assert problems(path, text) == []


def test_a_fault_that_a_file_already_had_does_not_block_a_change():
    old = "---\nname: bad_name\ndescription: x\n---\n"
    assert new_problems({SKILL: old}, {SKILL: old + "More.\n"}) == []
    assert new_problems({}, {SKILL: old})


def test_the_skills_that_we_write_and_ship_pass_the_reference_validator(tmp_path):
    (tmp_path / "deploy").mkdir()
    (tmp_path / "deploy" / "SKILL.md").write_text(skill_text("deploy", "Use when: 'shipping' #1", "Steps."))
    for folder in [tmp_path / "deploy", *(path.parent for path in ROOT.glob("skills/*/SKILL.md"))]:
        assert skills_ref.validate(folder) == []


@pytest.mark.parametrize("path", ["tools.json", ".agents/guards/a.json"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('// mine\n{"a": 1}', "line 1 has a comment"),
        ('```json\n{"a": 1}\n```', "line 1 has a Markdown code fence"),
        ('{\n"a": 1,\n}', "trailing comma"),
        ('{\n\xa0"a": 1}', "line 2 has a no-break space"),
        ("\n", "it is empty"),
    ],
)
def test_a_common_mistake_in_json_is_named(path, text, cause):
    assert cause in problems(path, text)[0]


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("name: a\ndescription:\xa0Use it.", "line 3 has a no-break space"),
        ("name:\xa0a\ndescription:\xa0Use it.", "line 2 has a no-break space"),
        ("name: a\ndescription: a: b", "on line 3"),
    ],
)
def test_a_fault_in_front_matter_is_named_with_its_line(header, cause):
    assert cause in problems(SKILL, f"---\n{header}\n---\n")[0]
