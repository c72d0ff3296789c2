import pytest

from memcurator.storage.memory.harnesses import BY_NAME, CURSOR, RULE_FOLDERS
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.rule_files import Reach, front_matter, reach
from memcurator.storage.memory.sizes import loaded_tokens
from memcurator.storage.memory.validation import problems
from support.project import memcurator

CLAUDE, COPILOT, MDC = ".claude/rules/a/b.md", ".github/instructions/a.instructions.md", ".cursor/rules/a.mdc"
ALWAYS, ON_REQUEST, TWO = Reach(True), Reach(False), Reach(False, ("src/**/*.{ts,tsx}", "*.py"))
LONG = "".join(f"- Module {number} keeps its fixtures beside its tests.\n" for number in range(100))


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("path", "header", "expected"),
    [
        (CLAUDE, "description: x", ALWAYS),
        (CLAUDE, "paths: []", ALWAYS),
        (CLAUDE, 'paths:\n  - "src/**/*.{ts,tsx}"\n  - "*.py"\nother: x', TWO),
        (CLAUDE, "paths:\n- src/**/*.{ts,tsx}\n\n- *.py  # scripts", TWO),
        (CLAUDE, "paths: src/**/*.{ts,tsx}, *.py", TWO),
        (COPILOT, 'applyTo: "**"', ALWAYS),
        (COPILOT, "applyTo: 'src/**/*.{ts,tsx},*.py'", TWO),
        (COPILOT, "description: x", ON_REQUEST),
        (MDC, "description: a: b\nglobs:\nalwaysApply: true", ALWAYS),
        (MDC, "globs: [src/**/*.{ts,tsx}, *.py]\nalwaysApply: false", TWO),
        (MDC, "description: x\nglobs:\nalwaysApply: false", ON_REQUEST),
    ],
)
def test_front_matter_says_when_a_rule_file_is_loaded(path, header, expected, saved):
    text = saved(f"---\n{header}\n---\n- Use tabs.\n")
    assert (reach(path, text), problems(path, text)) == (expected, [])


@pytest.mark.parametrize("folder", RULE_FOLDERS)
def test_written_patterns_are_read_back(folder):
    assert reach(f"{folder.path}/a{folder.suffix}", front_matter(folder, TWO.patterns)) == TWO


def test_front_matter_that_a_harness_would_misread_is_named():
    assert "the field is `paths`" in problems(CLAUDE, "---\nglobs: *.py\n---\n")[0]
    assert "no closing" in problems(MDC, "---\nglobs: *.py\n")[0]


def test_each_harness_loads_its_own_files():
    paths = ["AGENTS.md", "QWEN.md", "MEMORY.md", ".cursorrules", ".github/copilot-instructions.md", CLAUDE]
    memory = Memory(dict.fromkeys(paths, "- x\n") | {COPILOT: "---\napplyTo: a/**\n---\n", MDC: "- x\n"})
    loaded = {name: memory.loaded_at_start(harness)[1:] for name, harness in (BY_NAME | {"cursor": CURSOR}).items()}
    assert {name: paths for name, paths in loaded.items() if paths} == {
        "claude-code": [CLAUDE],
        "copilot-cli": [".github/copilot-instructions.md", CLAUDE],
        "qwen-code": ["QWEN.md"],
        "cursor": [".cursorrules"],
    }
    assert list(memory.core().files) == ["AGENTS.md", "MEMORY.md"]


def test_a_root_memory_md_is_loaded_only_as_the_one_main_file():
    assert loaded_tokens(Memory({"AGENTS.md": "", "MEMORY.md": LONG})) == 0
    assert Memory({"MEMORY.md": LONG}).always_loaded() == ["MEMORY.md"]


@pytest.mark.parametrize(("header", "code"), [("", 1), ("---\npaths: src/**\n---\n", 0)])
def test_rule_files_count_towards_the_budget_unless_they_are_limited(project, header, code):
    project.write("- Be brief.\n", "CLAUDE.md")
    project.write(header + LONG, CLAUDE)
    result = memcurator("check", project.folder, "--budget", 500)
    assert (result.code, "over the budget" in result.out) == (code, bool(code))


@pytest.mark.parametrize("path", [CLAUDE, MDC, ".cursorrules", "QWEN.md"])
def test_a_rule_that_stands_in_another_file_is_not_proposed_again(project, path):
    project.write("- Always run the linter before committing.\n", path)
    project.talk("From now on, always run the linter before committing.")
    assert project.curate()["proposals"] == []


@pytest.mark.parametrize(("path", "code"), [(CLAUDE, 1), (MDC, 0)])
def test_check_finds_a_repeat_only_where_one_harness_loads_both_files(project, path, code):
    for name in ("CLAUDE.md", path):
        project.write("- Run the linter before every commit.\n", name)
    result = memcurator("check", project.folder)
    assert (result.code, f"{path}:1: repeats CLAUDE.md:1" in result.out) == (code, bool(code))


def test_programs_are_given_the_files_that_they_were_before(project):
    for path in ("AGENTS.md", CLAUDE, "QWEN.md", ".ruler/a.md"):
        project.write(f"- See {len(path)}.\n", path)
    project.curate()
    status = project.json("status")
    assert [file["path"] for file in status["files"]] == ["AGENTS.md"]
    assert len(status["rule_files"]) == 3
