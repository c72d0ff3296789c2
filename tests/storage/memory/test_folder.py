import pytest

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.memory.folder import read_memory, write_file


def test_memory_is_the_files_that_harnesses_load(project):
    ours = ["agents.md", "knowledge/a b/价格.md", "skills/x/SKILL.md", ".claude/skills/y/SKILL.md", "subagents/z.md"]
    ours += ["tools.json", "api/AGENTS.md", "docs/style.md"]
    others = ["README.md", "node_modules/p/AGENTS.md", "clone/AGENTS.md", "clone/.git/HEAD", "docs/unused.md"]
    for path in ours + others:
        project.write("x\n", path)
    project.write("See @docs/style.md, not `@docs/unused.md`.\n", "agents.md")
    memory = read_memory(project.folder)
    assert sorted(memory.files) == sorted(ours)
    assert memory.always_loaded() == ["agents.md", "docs/style.md"]


def test_a_cloned_repository_cannot_pull_in_private_files(project, home):
    (home / "private.md").write_text("private\n")
    (home / "id_rsa").write_text("private\n")
    project.write(f"@../home/private.md @{home}/private.md @~/private.md\n")
    (project.folder / "knowledge").mkdir()
    (project.folder / "knowledge" / "a.md").symlink_to(home / "private.md")
    (project.folder / "CLAUDE.md").symlink_to(home / "id_rsa")
    assert list(read_memory(project.folder).files) == ["AGENTS.md"]


def test_nothing_is_written_outside_the_folder(project, home):
    (project.folder / "knowledge").symlink_to(home)
    with pytest.raises(CuratorError, match="leads outside"):
        write_file(project.folder, "knowledge/new.md", "x", replacing=None)
    assert not list(home.iterdir())


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named(project, encoding):
    (project.folder / "AGENTS.md").write_bytes("- café\n".encode(encoding))
    with pytest.raises(CuratorError, match=r"AGENTS\.md is not UTF-8"):
        read_memory(project.folder)
