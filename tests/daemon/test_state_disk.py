"""A state folder on a disk that is full or read-only."""

import errno
import os
from pathlib import Path

import pytest

from memcurator.daemon.service.heartbeat import Heartbeat
from memcurator.storage.base.errors import CuratorError
from support.project import memcurator


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
@pytest.mark.parametrize(("owner", "name"), [(os, "open"), (Path, "chmod")])
@pytest.mark.migrates
def test_a_command_names_the_cause(project, monkeypatch, code, owner, name):
    def refuse(path, *_, **__):
        raise OSError(code, os.strerror(code), str(path))

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, refuse)
        result = memcurator("agents", "list")
    said = " ".join(result.err.split())
    assert result.code == 1 and os.strerror(code) in said and "disk has room" in said


def test_a_daemon_is_not_ready_while_it_cannot_write(db):
    heartbeat = Heartbeat(db, "here", "")
    heartbeat.beat()
    assert heartbeat.is_stored()
    with db.transaction() as session:
        session.connection().exec_driver_sql("PRAGMA query_only = ON")
    with pytest.raises(CuratorError, match="readonly database"):
        heartbeat.beat()
    assert not heartbeat.is_stored()
