import json
import shutil
import subprocess

import pytest

from support.project import ROOT


def _compose():
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]) and not subprocess.run([*command, "version"], capture_output=True).returncode:
            return command
    return pytest.skip("Docker Compose is not installed")


@pytest.fixture
def config(tmp_path, monkeypatch):
    """Runs on a copy, away from any `.env` that lies in the checkout."""
    command, file = _compose(), shutil.copy(ROOT / "deploy" / "compose.yaml", tmp_path)
    monkeypatch.delenv("POSTGRES_PASSWORD", raising=False)
    return lambda: subprocess.run([*command, "-f", file, "config", "--format=json"], capture_output=True, text=True)


def test_compose_has_no_default_password(config):
    done = config()
    assert done.returncode
    assert "POSTGRES_PASSWORD" in done.stderr


def test_compose_publishes_the_daemon_alone_and_on_loopback(config, monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "p@ss/word")
    done = config()
    assert (done.returncode, done.stderr) == (0, "")
    daemon, postgres = (json.loads(done.stdout)["services"][name] for name in ("memcurator", "postgres"))
    assert [(port["host_ip"], port["target"]) for port in daemon["ports"]] == [("127.0.0.1", 8642)]
    assert "ports" not in postgres
    assert daemon["environment"]["PGPASSWORD"] == postgres["environment"]["POSTGRES_PASSWORD"]
    assert (ROOT / daemon["build"]["dockerfile"]).is_file()
