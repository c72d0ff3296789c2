import shutil
import subprocess

import pytest

from memcurator.daemon.harnesses.programs import program
from support.project import ROOT, memcurator

pytestmark = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")

UNITS = ROOT / "deploy" / "systemd"


@pytest.fixture(autouse=True)
def runtime_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))


def analyze(*arguments):
    return subprocess.run(["systemd-analyze", "--man=no", *arguments], capture_output=True, text=True)


def verify(unit, scope):
    """An unknown key or a bad value is only a warning to systemd."""
    done = analyze(f"--{scope}", "verify", unit)
    assert done.returncode == 0, done.stderr
    assert "memcurator" not in done.stderr
    assert {"Type=notify", "WatchdogSec=60"} <= set(unit.read_text().splitlines())


@pytest.mark.parametrize(
    ("scope", "command"), [("system", "/opt/memcurator/bin/memcurator"), ("user", "%h/.local/bin/memcurator")]
)
def test_systemd_accepts_the_unit(tmp_path, scope, command):
    unit = tmp_path / "memcurator.service"
    unit.write_text((UNITS / scope / unit.name).read_text().replace(command, str(program("memcurator"))))
    verify(unit, scope)


@pytest.mark.parametrize("name", ["my 程序 100%", """it's "$HOME" \\ %h"""])
def test_systemd_accepts_the_unit_that_setup_writes_for_odd_paths(home, tmp_path, monkeypatch, name):
    (odd := tmp_path / name).mkdir()
    shutil.copy(program("memcurator"), odd)
    monkeypatch.setattr("sysconfig.get_path", lambda *_: str(odd))
    monkeypatch.setenv("MEMCURATOR_HOME", str(odd / "state"))
    assert memcurator("setup", "systemd", "--yes").code == 0
    verify(home / ".config/systemd/user/memcurator.service", "user")


def test_the_system_unit_stays_hardened():
    done = analyze("security", "--offline=true", "--threshold=20", UNITS / "system" / "memcurator.service")
    assert done.returncode == 0, done.stdout + done.stderr
