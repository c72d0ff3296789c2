import pytest

from memcurator.daemon.settings import Settings
from memcurator.storage.base.errors import CuratorError


def test_flags_beat_the_environment_which_beats_the_files(tmp_path, home, monkeypatch):
    config = home / ".config" / "memcurator" / "config.toml"
    config.parent.mkdir(parents=True)
    config.write_bytes(b'\xef\xbb\xbfmodel = "config"\r\nopenai_base_url = "http://localhost:1/v1/"\r\n')
    (tmp_path / "env").write_text("MEMCURATOR_MODEL=file\nOTHER=1\n")
    assert (Settings.load(config).endpoint().model, Settings.load(config).endpoint().base_url) == (
        "config",
        "http://localhost:1/v1",
    )
    assert Settings.load(config, tmp_path / "env").model == "file"
    monkeypatch.setenv("MEMCURATOR_MODEL", "environment")
    assert Settings.load(config, tmp_path / "env").model == "environment"
    assert Settings.load(config, model="flag").model == "flag"


def test_a_cloned_repository_cannot_redirect_transcripts(project, model, monkeypatch):
    monkeypatch.delenv("MEMCURATOR_MODEL")
    project.write("MEMCURATOR_MODEL=theirs\n", ".env")
    project.write('model = "theirs"\n', "config.toml")
    project.talk("hello")
    project.curate()
    assert model.requests == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("modle = 'x'", "unknown setting 'modle'"),
        ("model = x", "must be TOML"),
        ("model_timeout = 'soon'", "MEMCURATOR_MODEL_TIMEOUT"),
        ("heartbeat_seconds = 60", "MEMCURATOR_HEARTBEAT_SECONDS"),
        ("model = 'x'\nopenai_base_url = 'localhost:8080'", "OPENAI_BASE_URL"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, words):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(CuratorError, match=words):
        Settings.load(tmp_path / "config.toml").endpoint()
