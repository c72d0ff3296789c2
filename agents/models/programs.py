"""Finds the harnesses that the person has installed, and runs one as a process."""

import asyncio
import json
import os
import re
import shutil
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from memcurator.agents.models.endpoint import PROVIDERS

# Our own settings, and what a harness tells the commands that it runs. With those, another would join its session.
_NOT_INHERITED = re.compile(
    r"MEMCURATOR_.*|OLDPWD|CLAUDECODE|CLAUDE_(PID|ENV_FILE|PROJECT_DIR)"
    r"|CLAUDE_CODE_(ENTRYPOINT|SSE_PORT|SESSION_.*|CHILD_SESSION|MESSAGING_.*)"
    r"|CODEX_(THREAD_ID|SESSION_ID|SANDBOX.*)|GEMINI_(CLI|CLI_IDE_.*|SESSION_ID|WRITE_SYSTEM_MD)"
)


@dataclass(frozen=True)
class Output:
    """How a process ended, and what it printed."""

    code: int
    stdout: str
    stderr: str

    @property
    def events(self) -> list[dict[str, Any]]:
        """The JSON objects on stdout, one to a line. Any other line is passed over."""
        found = []
        for line in self.stdout.split("\n"):
            with suppress(ValueError):
                if isinstance(event := json.loads(line), dict):
                    found.append(event)
        return found


def search_path() -> str:
    """Return PATH without its relative folders, in which a cloned repository could put a program."""
    return os.pathsep.join(folder for folder in os.get_exec_path() if Path(folder).is_absolute())


def find(provider: str) -> str | None:
    """Return the path of a provider's program, or None if it has none or that is not installed."""
    program = PROVIDERS[provider].program
    return shutil.which(program, path=search_path()) if program else None


def installed() -> list[str]:
    """Return the providers whose programs are installed."""
    return [provider for provider in PROVIDERS if find(provider)]


async def run(command: Sequence[str], folder: Path, variables: Mapping[str, str], stdin: str = "") -> Output:
    """Run a command to its end. Then, or when this is cancelled, kill every process that it started."""
    inherited = {name: value for name, value in os.environ.items() if not _NOT_INHERITED.fullmatch(name)}
    environment = {**inherited, "PWD": str(folder), "NO_COLOR": "1", **variables}
    # Files, since a child that is left behind would keep a pipe open.
    with TemporaryFile() as given, TemporaryFile() as out, TemporaryFile() as err:
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        process = await asyncio.create_subprocess_exec(
            *command, cwd=folder, env=environment, stdin=given, stdout=out, stderr=err, start_new_session=True
        )
        try:
            code = await process.wait()
        finally:
            with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group that has ended.
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
        return Output(code, _text(out), _text(err))


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")
