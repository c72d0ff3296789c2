"""What can be checked of the image and the database's setup without a Docker engine."""

import os
import re
import subprocess
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support import cluster
from support.agent import Agent
from support.project import ROOT

PINS = (ROOT / "deploy" / "requirements.txt").read_text()


def test_the_pins_meet_every_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wanted = [*project["project"]["dependencies"], *project["project"]["optional-dependencies"]["otel"]]
    pinned = dict(re.findall(r"^(\S+)==(\S+)", PINS, re.MULTILINE))
    for requirement in map(Requirement, [*wanted, *project["build-system"]["requires"], "uv"]):
        version = pinned.get(canonicalize_name(requirement.name))
        assert version and version in requirement.specifier, f"{requirement} is not pinned. Run `make pins`."


def test_the_pins_are_versions_and_hashes_and_name_no_registry():
    assert re.fullmatch(r"(?:[\w.-]+==[\w.]+(?: \\\n +--hash=sha256:[0-9a-f]{64})+\n)+", PINS)


@pytest.mark.skipif(not cluster.binaries(), reason="no PostgreSQL binaries: install them to test the database's setup")
@pytest.mark.slow
@pytest.mark.migrates
def test_a_daemon_works_with_the_role_that_compose_makes_and_is_no_superuser(project, model, serve, monkeypatch):
    with cluster.Cluster() as server:

        def psql(*arguments):
            command = [cluster.binaries() / "psql", server.url, "-At", "-v", "ON_ERROR_STOP=1", *arguments]
            environment = os.environ | {"POSTGRES_PASSWORD": "p@ss/'word"}
            return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout

        psql("-c", "ALTER ROLE postgres PASSWORD 'as the image sets it'", "-f", ROOT / "deploy" / "postgres-init.sql")
        roles = "SELECT rolname, rolsuper, rolpassword IS NULL FROM pg_authid WHERE rolcanlogin ORDER BY 1"
        assert psql("-c", roles).split() == ["memcurator|f|f", "postgres|t|t"]
        monkeypatch.setenv("MEMCURATOR_DATABASE_URL", f"postgresql://memcurator@/memcurator?host={server.data}")
        agent = Agent(project)
        model.acts("Done.")
        daemon = serve()
        assert agent.done()["host"] == daemon.host
        daemon.stop()
