"""Tests of the real harnesses. `make test-harnesses` installs them, and runs these with no network."""

import os
import socket
from contextlib import closing
from pathlib import Path

import pytest

from support.harnesses.launchers import LAUNCHERS
from support.harnesses.mock import Mock
from support.repository import git

PROGRAMS = Path(os.environ.get("HARNESS_PROGRAMS", ".harnesses")).resolve()


@pytest.fixture(scope="session", autouse=True)
def _no_network():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("The real harnesses must not reach a network. Run `make test-harnesses`.", returncode=1)


@pytest.fixture
def mock():
    with closing(Mock()) as mock:
        yield mock


@pytest.fixture(params=LAUNCHERS)
def harness(request, mock, home, project):
    """Runs a test with each harness, in a repository. Parametrize it indirectly, by name, to choose some."""
    git("init", folder=project.folder)
    with closing(LAUNCHERS[request.param](PROGRAMS, mock, home, project.folder)) as launcher:
        yield launcher
