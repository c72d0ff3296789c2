"""A scratch project, driven through the real command line."""

import io
import json
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest

from memcurator.daemon.cli.app import main

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT.parent / "shared" / "samples"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="the public samples are not beside the repository")


@dataclass
class Result:
    code: int
    out: str
    err: str


def memcurator(*arguments, stdin="", terminal=False):
    typed = io.StringIO(stdin)
    typed.isatty = lambda: terminal
    out, err = io.StringIO(), io.StringIO()
    with (
        redirect_stdout(out),
        redirect_stderr(err),
        mock.patch.object(sys, "stdin", typed),
        pytest.raises(SystemExit) as ended,
    ):
        main([str(argument) for argument in arguments])
    return Result(ended.value.code, out.getvalue(), err.getvalue())


def write_lines(path, records, *, idle=True):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    if idle:
        long_ago = path.stat().st_mtime - 86400
        os.utime(path, (long_ago, long_ago))
    return path


def claude(content, kind="user", **fields):
    message = {"role": kind, "content": content}
    return {"type": kind, "sessionId": "s1", "cwd": "/repo", "message": message, **fields}


def codex(kind, **payload):
    return {"timestamp": "2026-01-01T00:00:00Z", "type": kind, "payload": payload}


class Project:
    def __init__(self, root):
        self.folder = root / "project"
        self.folder.mkdir()
        self.transcripts = root / "transcripts"
        self.transcripts.mkdir()
        self.count = 0

    def write(self, text, path="AGENTS.md"):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_bytes(text.encode())

    def read(self, path="AGENTS.md"):
        return (self.folder / path).read_bytes().decode()

    def files(self):
        found = (path for path in self.folder.rglob("*") if path.is_file())
        return {path.relative_to(self.folder).as_posix(): path.read_bytes().decode() for path in found}

    def talk(self, *turns, name=None, ended_at=None):
        """A conversation in which the person says these things. Each one is later than the last."""
        self.count += 1
        name, messages = name or f"c{self.count}", []
        for turn in turns:
            reply = {"role": "assistant", "content": f"Done ({name})."}
            messages += [turn] if isinstance(turn, dict) else [{"role": "user", "content": turn}, reply]
        record = {"id": name, "ended_at": ended_at or 1_700_000_000 + self.count, "messages": messages}
        return write_lines(self.transcripts / f"{name}.jsonl", [record])

    def json(self, *arguments):
        result = memcurator(*arguments, "--json")
        assert result.code == 0, result.err
        return json.loads(result.out)

    def try_curate(self, *flags):
        return memcurator("curate", self.folder, "--from", self.transcripts, *flags)

    def curate(self, *flags):
        return self.json("curate", self.folder, "--from", self.transcripts, *flags)

    def propose(self, *turns):
        """The one proposal that comes of this conversation."""
        if turns:
            self.talk(*turns)
        (proposal,) = self.curate()["proposals"]
        return proposal

    def inbox(self):
        return self.json("proposals", "list")

    def lessons(self):
        return self.json("lessons", "list")
