import json
import shutil
import stat
import subprocess
from pathlib import Path

import pytest
import skills_ref
from hypothesis import given
from hypothesis import strategies as st

from memcurator.daemon.harnesses import hook_settings
from memcurator.daemon.harnesses.programs import program
from memcurator.storage.memory.harnesses import CLAUDE_CODE
from support.project import ROOT, memcurator

PLACES = {
    "claude-code": (".claude/settings.json", ".claude/skills"),
    "codex": (".codex/hooks.json", ".agents/skills"),
    "deepagents": (".deepagents/hooks.json", ".agents/skills"),
}
THEIRS = {"hooks": [{"type": "command", "command": "say 再见"}]}
BUSY = {"model": "opus", "hooks": {"SessionEnd": [THEIRS], "Stop": [THEIRS]}, "env": {"A": "1"}}


@pytest.fixture(autouse=True)
def no_other_home(monkeypatch):
    monkeypatch.delenv("DEEPAGENTS_HOME", raising=False)


@pytest.fixture
def settings(home):
    (home / ".claude").mkdir()
    return home / ".claude" / "settings.json"


def setup(*arguments):
    result = memcurator("setup", *arguments, "--yes")
    assert result.code == 0, result.err
    return result


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def commands(path):
    groups = json.loads(path.read_bytes())["hooks"]["SessionEnd"]
    return [handler["command"] for group in groups for handler in group["hooks"]]


def end_a_session(command):
    done = subprocess.run(command, shell=True, input=b'{"cwd": "/repo"}', capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_remember_is_a_valid_agent_skill():
    assert skills_ref.validate(ROOT / "skills" / "remember") == []


@pytest.mark.parametrize("harness", PLACES)
def test_setup_installs_the_skill_and_a_working_hook_and_undo_leaves_no_file(harness, home, tmp_path):
    settings, skills = (home / place for place in PLACES[harness])
    setup(harness)
    assert skills_ref.validate(skills / "remember") == []
    (command,) = commands(settings)
    end_a_session(command)
    assert len(files(tmp_path / "state" / "ended")) == 1
    installed = files(home)
    assert "already set up" in setup(harness).out
    assert files(home) == installed
    setup(harness, "--undo")
    assert files(home) == {}
    assert not skills.exists()
    assert "nothing to undo" in setup(harness, "--undo").out


@pytest.mark.parametrize(
    ("harness", "variable"),
    [("claude-code", "CLAUDE_CONFIG_DIR"), ("codex", "CODEX_HOME"), ("deepagents", "DEEPAGENTS_HOME")],
)
def test_a_moved_harness_folder_is_followed(harness, variable, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    setup(harness)
    assert commands(next((tmp_path / "moved").glob("*.json")))


def test_the_change_is_shown_and_waits_for_a_yes(home):
    declined, unanswered = (memcurator("setup", "codex", stdin=answer) for answer in ("n\n", ""))
    assert '+    "SessionEnd": [' in declined.out
    assert "+name: remember" in declined.out
    assert unanswered.code == 1
    assert "--yes" in unanswered.err
    assert list(home.iterdir()) == []
    assert "/hooks" in memcurator("setup", "codex", stdin="y\n").out
    assert commands(home / ".codex" / "hooks.json")


def test_the_diff_shows_no_key_from_the_settings(settings):
    key = "sk-ant-" + "a1B2c3D4" * 5
    settings.write_text(json.dumps({"env": {"ANTHROPIC_API_KEY": key}}))
    assert key not in setup("claude-code").out
    assert key in settings.read_text()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{}",
        "{\n}\n",
        '{"hooks": { }}',
        '{\n  "hooks": {\n    "SessionEnd": []\n  }\n}\n',
        '{"hooks": {"Stop": []}}',
        '{"n": 1.50, "s": "\\u00e9 }\\"", "hooks": 1, "hooks": {"SessionEnd": [{"hooks": []}]}}',
        json.dumps(BUSY, separators=(",", ":")),
        json.dumps(BUSY, indent="\t", ensure_ascii=False),
        "\ufeff" + json.dumps(BUSY, indent=4).replace("\n", "\r\n") + "\r\n",
    ],
)
def test_undo_gives_the_settings_back_byte_for_byte(settings, tmp_path, text):
    settings.write_bytes(text.encode())
    setup("claude-code")
    assert "memcurator-hook" in commands(settings)[-1]
    setup("claude-code", "--undo")
    assert settings.read_bytes() == text.encode()
    assert files(tmp_path / "state") == {}


VALUES = st.recursive(
    st.none() | st.integers() | st.text(' ,:"\\{}[]中\n'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('a,:"}'), inner, max_size=3),
    max_leaves=6,
)


@given(
    others=st.dictionaries(st.text("ab"), VALUES, max_size=3),
    hooks=st.none() | st.dictionaries(st.sampled_from(["SessionEnd", "Stop"]), st.lists(VALUES, max_size=2)),
    indent=st.sampled_from([None, 0, 2, "\t"]),
)
def test_any_settings_gain_the_hook_and_nothing_else(others, hooks, indent):
    document = others if hooks is None else {"hooks": hooks, **others}
    text = json.dumps(document, indent=indent)
    hook_settings.check(CLAUDE_CODE, text)
    installed = hook_settings.with_hook(text, CLAUDE_CODE, "ended", program("memcurator-hook"), Path("/state"))
    changed = json.loads(installed)
    assert "memcurator-hook" in changed["hooks"]["SessionEnd"].pop()["hooks"][0]["command"]
    assert changed == {**others, "hooks": {"SessionEnd": [], **(hooks or {})}}
    assert hook_settings.without_hooks(installed, hook_settings.empties(text)) == text


@pytest.mark.parametrize(("indent", "newline"), [(2, "\n"), (4, "\r\n"), ("\t", "\n")])
def test_the_hook_is_written_in_the_files_own_layout(settings, indent, newline):
    def written(document):
        return json.dumps(document, indent=indent, ensure_ascii=False).replace("\n", newline).encode()

    for document in (BUSY, {"model": "opus"}, {"model": "opus", "hooks": {}}):
        settings.write_bytes(written(document))
        setup("claude-code")
        assert settings.read_bytes() == written(json.loads(settings.read_bytes()))


def test_undo_works_with_a_damaged_receipt(settings, tmp_path):
    settings.write_text('{"model": "opus", "hooks": {}}')
    setup("claude-code")
    (tmp_path / "state" / "setup" / "claude-code.json").write_text("{")
    setup("claude-code", "--undo")
    assert json.loads(settings.read_text()) == {"model": "opus"}


def test_undo_keeps_what_the_person_added_later(settings):
    setup("claude-code")
    document = json.loads(settings.read_text())
    document["hooks"]["SessionEnd"][0]["hooks"] += THEIRS["hooks"]
    settings.write_text(json.dumps({**document, "model": "opus"}))
    setup("claude-code", "--undo")
    assert json.loads(settings.read_text()) == {"hooks": {"SessionEnd": [THEIRS]}, "model": "opus"}


def test_a_new_state_folder_replaces_the_old_in_the_hook(settings, tmp_path, monkeypatch):
    setup("claude-code")
    monkeypatch.setenv("MEMCURATOR_HOME", str(tmp_path / "other"))
    setup("claude-code")
    (command,) = commands(settings)
    assert str(tmp_path / "other") in command


def test_odd_paths_work_and_an_uninstalled_hook_fails_nothing(settings, tmp_path, monkeypatch):
    odd = tmp_path / """it's "我的" $HOME `x` 100%"""
    odd.mkdir()
    for name in ("memcurator", "memcurator-hook"):
        shutil.copy(program(name), odd)
    monkeypatch.setattr("sysconfig.get_path", lambda *_: str(odd))
    monkeypatch.setenv("MEMCURATOR_HOME", str(odd / "状态"))
    setup("claude-code")
    (command,) = commands(settings)
    (odd / "memcurator-hook").rename(tmp_path / "away")
    end_a_session(command)
    assert list(files(odd)) == [odd / "memcurator"]
    (tmp_path / "away").rename(odd / "memcurator-hook")
    end_a_session(command)
    assert len(files(odd / "状态" / "ended")) == 1
    setup("claude-code", "--undo")
    assert not settings.exists()


def test_linked_settings_are_written_through_with_their_mode(settings, tmp_path):
    real = tmp_path / "dotfiles.json"
    real.write_text("{}")
    real.chmod(0o600)
    settings.symlink_to(real)
    setup("claude-code")
    assert commands(real)
    setup("claude-code", "--undo")
    assert (settings.is_symlink(), real.read_text(), stat.S_IMODE(real.stat().st_mode)) == (True, "{}", 0o600)


@pytest.mark.parametrize("flags", [[], ["--undo"]])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n  // mine\n  "a": 1\n}', "line 2 has a comment"),
        (b'{\n  "a": 1,\n}', "trailing comma"),
        (b"```json\n{}\n```", "line 1 has a Markdown code fence"),
        (b'{\n  "a" 1\n}', "line 2 column 7"),
        (b"[]", "the whole file is not an object"),
        (b'{"hooks": []}', "hooks is not an object"),
        (b'{"hooks": {"SessionEnd": {}}}', "hooks.SessionEnd is not a list"),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_broken_settings_are_refused_with_the_cause(settings, home, content, cause, flags):
    settings.write_bytes(content)
    result = memcurator("setup", "claude-code", "--yes", *flags)
    assert result.code == 1
    assert str(settings) in result.err
    assert cause in result.err
    assert files(home) == {settings: content}


def test_read_only_settings_stop_the_whole_change(settings, home):
    settings.write_text("{}")
    settings.chmod(0o444)
    assert "read-only" in memcurator("setup", "claude-code", "--yes").err
    assert files(home) == {settings: b"{}"}


def test_settings_saved_during_the_question_are_not_overwritten(settings, home, monkeypatch):
    monkeypatch.setattr("typer.confirm", lambda *_, **__: settings.write_text('{"a": 1}'))
    assert "changed meanwhile" in memcurator("setup", "claude-code").err
    assert files(home) == {settings: b'{"a": 1}'}


def test_the_persons_own_remember_skill_is_left_alone(home):
    skill = home / ".claude/skills/remember/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("mine")
    assert "another skill" in memcurator("setup", "claude-code", "--yes").err
    setup("claude-code", "--undo")
    assert files(home) == {skill: b"mine"}


def test_a_shared_skill_stays_until_its_last_harness_is_undone(home):
    setup("codex")
    setup("deepagents")
    setup("codex", "--undo")
    assert (home / ".agents/skills/remember/SKILL.md").exists()
    setup("deepagents", "--undo")
    assert files(home) == {}


def test_the_user_unit_names_places_and_no_secret(home, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", "/data/codex")
    monkeypatch.setenv("OPENAI_API_KEY", "hush-key")
    monkeypatch.setenv("MEMCURATOR_DATABASE_URL", "postgresql://me:hush-word@db/memory")
    (tmp_path / "my.toml").touch()
    result = memcurator("--config", tmp_path / "my.toml", "setup", "systemd", "--yes")
    unit = (home / ".config/systemd/user/memcurator.service").read_text()
    assert f'ExecStart="{program("memcurator")}" "--config={tmp_path}/my.toml" serve\n' in unit
    assert f'Environment="MEMCURATOR_HOME={tmp_path}/state"\nEnvironment="CODEX_HOME=/data/codex"\n' in unit
    assert "hush" not in unit + result.out + result.err
    assert "MEMCURATOR_DATABASE_URL, OPENAI_API_KEY" in result.err
    assert "systemctl --user enable memcurator" in result.out
    assert "systemctl --user stop memcurator" in setup("systemd", "--undo").out
    assert files(home) == {}


def test_the_persons_own_unit_is_left_alone(home):
    unit = home / ".config/systemd/user/memcurator.service"
    unit.parent.mkdir(parents=True)
    unit.write_text("[Service]\n")
    assert memcurator("setup", "systemd", "--yes").code == 1
    setup("systemd", "--undo")
    assert unit.read_text() == "[Service]\n"
