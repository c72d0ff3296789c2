"""A service does not inherit the shell's variables, so its unit must name each harness's folder."""

import pytest

from support.project import memcurator


@pytest.mark.parametrize("variable", ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "DEEPAGENTS_HOME"])
def test_the_unit_keeps_the_variable_that_moves_a_harness(variable, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    assert memcurator("setup", "systemd", "--yes").code == 0
    unit = (tmp_path / "config/systemd/user/memcurator.service").read_text()
    assert f'Environment="{variable}={tmp_path}/moved"\n' in unit
