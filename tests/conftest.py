import gc
import os
import re
import uuid
from contextlib import contextmanager
from functools import partial

import psycopg
import pytest
import structlog
from hypothesis import HealthCheck, settings
from sqlalchemy import make_url

from memcurator.agents.models import programs
from memcurator.daemon.settings import Settings
from memcurator.storage.database.connection import Database
from support import shortcuts
from support.agent import Agent
from support.daemon import Daemon
from support.fake_harness import FakeHarness
from support.hand import Hand
from support.model import Model
from support.project import Project

settings.register_profile("ci", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("ci")

# With every library loaded, the default has the collector take a good part of the run.
gc.set_threshold(50_000)

# `make test-harnesses` runs these, with the real programs and no network.
collect_ignore = [] if os.environ.get("HARNESS_PROGRAMS") else ["harnesses"]

POSTGRES = os.environ.get("TEST_POSTGRES_URL")
_OURS = re.compile(
    r"(MEMCURATOR|OPENAI|AZURE|ANTHROPIC|GOOGLE|XDG|LANGSMITH|LANGCHAIN|OTEL|CLAUDE|CODEX|GEMINI|DEEPAGENTS|COPILOT|QWEN|PI)_"
    r"|.*_proxy$|(VISUAL|EDITOR|\w*COLOR)$",
    re.I,
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Start with the slow tests, and leave the second database of a long test to `make test-long`."""
    items.sort(key=lambda item: not item.get_closest_marker("slow"))
    for item in items:
        if (once := item.get_closest_marker("once_in_ci")) and item.callspec.params["database"] != once.args[0]:
            item.add_marker(pytest.mark.long)


def pytest_collection_finish():
    gc.freeze()  # What is imported by now stays to the end, so no later collection needs to walk it.


@pytest.fixture(scope="session", autouse=True)
def _shortcuts():
    with pytest.MonkeyPatch.context() as patch:
        shortcuts.build_commands_once(patch)
        shortcuts.analyse_routes_once(patch)
        shortcuts.compile_statements_once(patch)
        shortcuts.never_wait_for_the_disk(patch)
        yield


@pytest.fixture(scope="session")
def _sqlite_template(tmp_path_factory):
    with Database.in_file(tmp_path_factory.mktemp("template") / "template.db") as db:
        return db.file


@pytest.fixture(scope="session")
def _postgres_template():
    with _postgres_database("template1") as url:
        with Database(url):
            pass
        yield make_url(url).database


@contextmanager
def _postgres_database(template):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(POSTGRES, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        try:
            yield make_url(POSTGRES).set(database=name).render_as_string(hide_password=False)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(autouse=True)
def _migrated_already(request, _sqlite_template, monkeypatch):
    if not request.node.get_closest_marker("migrates"):
        shortcuts.copy_new_databases_from(_sqlite_template, monkeypatch)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees this machine's settings or agent logs."""
    for name in filter(_OURS.match, list(os.environ)):
        monkeypatch.delenv(name)
    structlog.reset_defaults()
    (tmp_path / "home").mkdir()
    monkeypatch.setattr(programs, "find", partial(_find_test_program, programs.find, tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MEMCURATOR_HOME", str(tmp_path / "state"))
    return tmp_path / "home"


def _find_test_program(find, scratch, provider):
    """Find a harness only where tests install them, so that none runs the developer's own."""
    path = find(provider)
    return path if path and (path.startswith(str(scratch)) or "HARNESS_PROGRAMS" in os.environ) else None


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path)
    monkeypatch.chdir(project.folder)
    return project


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def database(request, tmp_path, monkeypatch):
    """Runs a test on each database, and gives its URL."""
    if request.param == "sqlite":
        url = f"sqlite:///{tmp_path}/test.db"
        monkeypatch.setenv("MEMCURATOR_DATABASE_URL", url)
        yield url
        return
    if not POSTGRES:
        pytest.skip("no PostgreSQL: set TEST_POSTGRES_URL to run the storage tests on it too")
    migrates = request.node.get_closest_marker("migrates")
    with _postgres_database("template1" if migrates else request.getfixturevalue("_postgres_template")) as url:
        monkeypatch.setenv("MEMCURATOR_DATABASE_URL", url)
        yield url


@pytest.fixture
def model(monkeypatch):
    model = Model()
    monkeypatch.setenv("MEMCURATOR_MODEL", "scripted")
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    yield model
    model.close()


@pytest.fixture
def install_harness(tmp_path, model, monkeypatch):
    """Installs a fake program for a provider, which `model` answers. No chat model is set."""
    (folder := tmp_path / "programs").mkdir()
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.delenv("MEMCURATOR_MODEL")
    return lambda provider: FakeHarness(provider, folder, model.url)


@pytest.fixture
def agent(project, model):
    """Name it after `database` to have it on each."""
    model.acts("Done.")
    return Agent(project)


@pytest.fixture
def serve(tmp_path):
    """Starts a daemon, with these further variables. Name it after `database` and `model`, so that it ends first."""
    started = []

    def start(**environment):
        started.append(Daemon(tmp_path / f"daemon-{len(started)}.log", **environment))
        return started[-1].ready()

    yield start
    for daemon in started:
        daemon.kill()


@pytest.fixture
def db():
    """Name it after `database` to have it on each."""
    with Settings.load().database() as db:
        yield db


@pytest.fixture
def hand(db):
    return Hand(db)


@pytest.fixture
def no_replay(monkeypatch):
    monkeypatch.setenv("MEMCURATOR_REPLAY", "false")


@pytest.fixture
def waits(monkeypatch):
    """The pauses between retries, which are recorded and not slept."""
    recorded = []

    async def sleep(seconds):
        recorded.append(seconds)

    monkeypatch.setattr("memcurator.agents.models.calls.sleep", sleep)
    return recorded
