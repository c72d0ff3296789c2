"""The real daemon, in a process of its own, with this test's environment."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import httpx

from support import forks

BIN = Path(sys.executable).parent
TOKEN = "a-token-for-tests-only"


def until(holds, patience=90):
    """Its first true value. The patience only keeps a broken test from hanging."""
    deadline = time.monotonic() + patience
    while not (value := holds()):
        assert time.monotonic() < deadline, "it never came to hold"
        time.sleep(0.05)
    return value


class Daemon:
    def __init__(self, log, *, installed=False, **environment):
        """Start it as a fork. With `installed`, run the installed script, which takes some seconds longer."""
        self.log = log
        arguments = ["serve", "--port", "0"]
        env = {**os.environ, "MEMCURATOR_TOKEN": TOKEN, **environment}
        with log.open("w") as out:
            if installed:
                command = [BIN / "memcurator", *arguments]
                self.process = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=out)
            else:
                self.process = forks.Fork(forks.command, *arguments, env=env, stdout=log, stderr=log)

    def ready(self):
        until(lambda: self.events("started") or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        (started,) = self.events("started")
        self.address, self.host = started["address"], started["host"]
        self.http = httpx.Client(base_url=self.address, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60)
        return self

    def events(self, name):
        lines = self.log.read_text().split("\n")[:-1]
        return [event for line in lines if line.startswith("{") and (event := json.loads(line))["event"] == name]

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)

    def kill(self):
        self.process.kill()
        self.process.wait()
