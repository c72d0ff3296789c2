"""Real processes that start in milliseconds: each is forked from one server that has the product imported."""

import gc
import io
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

# The test process itself is not forked: it has threads, and open SQLite files whose locks a child would misjudge.
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        "memcurator.daemon.cli.app",
        *(f"memcurator.daemon.cli.{name}" for name in ("curate", "proposals", "serve")),
        "memcurator.daemon.service.server",
        "memcurator.agents.curator.graph",
        "memcurator.agents.curator.stages",
        "memcurator.agents.runner.run",
        "memcurator.agents.runner.servers",
        "alembic.command",
        "apscheduler.triggers.cron",
        "deepagents",
        "langchain_openai",
        "openai.resources",
        "psycopg",
        "sqlalchemy.dialects.postgresql.psycopg",
    ]
)


class Fork:
    """Runs `function(*arguments)` in the current folder. It has the methods of `subprocess.Popen` that tests use."""

    def __init__(self, function, *arguments, env, stdout, stderr):
        """`stdout` and `stderr` are the paths of files to append to."""
        self._process = _CONTEXT.Process(target=_enter, args=(function, arguments, dict(env), stdout, stderr))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        assert self.poll() is not None, "the process did not end"
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run(function, *arguments):
    """Run `function(*arguments)` to its end in a new process, and return its exit code and its output."""
    with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
        code = Fork(function, *arguments, env=os.environ, stdout=out.name, stderr=err.name).wait()
        return subprocess.CompletedProcess(arguments, code, out.read(), err.read())


def command(*arguments):
    """Do what the `memcurator` script does."""
    from memcurator.daemon.cli.app import main

    main([str(argument) for argument in arguments])


def patient_hook(event, *arguments):
    """Do what the `memcurator-hook` script does, without its time limit, which would make a test a timed one."""
    from memcurator.daemon import hook

    hook._PATIENCE_S = 600
    sys.argv[1:] = map(str, arguments)
    sys.stdin = io.TextIOWrapper(io.BytesIO(json.dumps(event).encode()))
    hook.main()


def killed_command(last_step, *arguments):
    """Run a command that dies, as by a power cut, just before its Nth step that changes the disk or commits."""
    from sqlalchemy import Engine, event

    steps_left = iter(range(last_step, -1, -1))

    def step(*_):
        if next(steps_left) == 0:
            os.kill(os.getpid(), signal.SIGKILL)

    def counted(function):
        def call(*given):
            step()
            return function(*given)

        return call

    os.replace = counted(os.replace)
    os.fsync = counted(os.fsync)
    event.listen(Engine, "commit", step)
    command(*arguments)


def _enter(function, arguments, environment, stdout, stderr):
    gc.freeze()  # A collection would touch, and so copy, every page that is shared with the server.
    os.environ.clear()
    os.environ.update(environment)
    for number, path, mode in ((0, os.devnull, "r"), (1, stdout, "a"), (2, stderr, "a")):
        with Path(path).open(mode) as file:
            os.dup2(file.fileno(), number)
    function(*arguments)
