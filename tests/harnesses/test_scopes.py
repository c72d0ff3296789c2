"""The real harnesses load an approved rule in its scope, and nowhere else."""

import pytest

from support.harnesses.wire import Call
from support.history import code
from support.project import memcurator
from support.repository import git
from support.scopes import in_codex

RULES = {
    "project": "Always sort imports.",
    "path": "Always take colours from the theme.",
    "person": "Never use emoji in replies.",
    "person-everywhere": "Always answer in French.",
}


def approve(project, says, scope):
    says(project, RULES[scope])
    (proposal,) = project.curate()["proposals"]
    project.json("proposals", "scope", proposal["id"], scope, *(["web/"] if scope == "path" else []))
    assert memcurator("proposals", "approve", proposal["id"]).code == 0


def loaded(harness, folder, reading=None):
    """The scopes whose rules reach the model, when the harness starts in a folder and perhaps reads a file."""
    harness.folder = folder
    before = len(harness.mock.requests)
    prompt = f"Look at {reading}." if reading else "Look around."
    if reading:
        harness.mock.when(prompt, Call("Read", {"file_path": str(folder / reading)}))
    done = harness.run("-p" if harness.name == "claude-code" else "exec", prompt)
    assert done.returncode == 0, done.stderr
    sent = "\n".join(request.text for request in harness.mock.requests[before:])
    return {scope for scope, rule in RULES.items() if rule in sent}


@pytest.fixture
def elsewhere(project, tmp_path):
    """Another project. This one gets two folders."""
    project.write("a {}\n", "web/app.css")
    project.write("select 1;\n", "db/one.sql")
    git("init", tmp_path / "elsewhere")
    return tmp_path / "elsewhere"


@pytest.mark.parametrize("harness", ["claude-code"], indirect=True)
@pytest.mark.parametrize(("main", "with_codex"), [("CLAUDE.md", False), ("AGENTS.md", True)])
def test_claude_code_loads_each_scope_where_it_should(harness, project, elsewhere, main, with_codex):
    project.write("# Rules\n\n- Be brief.\n", main)
    if with_codex:
        in_codex(project, "Look around.")
    for scope in RULES:
        approve(project, code, scope)
    assert loaded(harness, project.folder, "web/app.css") == set(RULES)
    assert loaded(harness, project.folder, "db/one.sql") == set(RULES) - {"path"}
    assert loaded(harness, elsewhere) == {"person-everywhere"}


@pytest.mark.parametrize("harness", ["claude-code"], indirect=True)
def test_claude_code_loads_a_nested_agents_file_where_it_has_no_file_of_its_own(harness, project, elsewhere):
    project.write("# Rules\n\n- Be brief.\n")
    in_codex(project, "Look around.")
    for scope in ("project", "path"):
        approve(project, code, scope)
    assert loaded(harness, project.folder, "web/app.css") == {"project", "path"}
    assert loaded(harness, project.folder / "web") == {"project", "path"}


@pytest.mark.parametrize("harness", ["codex"], indirect=True)
def test_codex_loads_each_scope_where_it_should(harness, project, elsewhere):
    project.write("# Rules\n\n- Be brief.\n")
    for scope in ("project", "path", "person-everywhere"):
        approve(project, in_codex, scope)
    assert loaded(harness, project.folder / "web") == {"project", "path", "person-everywhere"}
    assert loaded(harness, project.folder / "db") == {"project", "person-everywhere"}
    assert loaded(harness, elsewhere) == {"person-everywhere"}
