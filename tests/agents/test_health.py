import json
import subprocess

from support.project import memcurator


def test_check_without_a_model_reports_what_code_can_see(project):
    subprocess.run(["git", "init", "-q"], check=True)
    project.write("dist/\n", ".gitignore")
    project.write("", "pkg/src/here.py")
    project.write("# No front matter\n", "skills/x/SKILL.md")
    fine = "- Edit `src/here.py`, build `dist/app.js`, rebase on `origin/main`.\n- Never create `old/x.js`.\n"
    project.write(
        f"- Sign commits.\n- Always sign commits.\n- See `src/gone.py`.\n- [Docs](docs/a.md#b)\n{fine}\n@missing.md\n"
    )
    result = memcurator("check", "--budget", 10, "--json")
    found = [(problem["kind"], problem["line"]) for problem in json.loads(result.out)["problems"]]
    assert result.code == 1
    assert found == [("invalid", None), ("size", None), ("repeat", 2), ("import", 8), ("path", 3), ("path", 4)]


def test_a_sound_memory_passes(project):
    project.write("", "docs/a (1).md")
    project.write("", "docs/a(1).md")
    project.write("- See [this](<docs/a (1).md>) and [that](docs/a(1).md).\n")
    result = memcurator("check")
    assert (result.code, result.out.startswith("0 problems in 1 file.")) == (0, True)


def test_a_file_that_outgrows_its_harness_is_reported(project):
    project.write("".join(f"- Rule {number} {'x' * 100}\n" for number in range(400)))
    assert "32,768 bytes that Codex allows; past that the rest is dropped" in memcurator("check").out
    project.json("agents", "add", "big", ".")
    project.json("agents", "set", "--budget", 3000)
    shown = memcurator("status").out
    assert "of a budget of 3,000" in shown
    assert "32,768 bytes that Codex allows" in shown
