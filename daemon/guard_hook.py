"""`memcurator-hook guard`: checks a tool call, or the end of a turn, against the project's guards.

It runs before every command and edit, so it imports little, opens no database and starts no program.
It uses `os.path`, since to import `pathlib` would take a fifth of its time.
"""

import fcntl
import json
import os
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from memcurator.storage.guards.steps import Step, steps_of
from memcurator.storage.guards.watch import Watch
from memcurator.storage.memory.guards import FOLDER, MARK, MOST_CHARACTERS, Guard, parse

_MOST_GUARDS = 100
_KEPT_S = 30 * 86400
_BEFORE_CALL = ("PreToolUse", "BeforeTool")
_END_OF_TURN = ("Stop", "AfterAgent")
_ARGUMENTS = ("command", "file_path", "notebook_path")
_OWN_FILES = Guard("guards", "protect", "Only a person changes the guards. Tell them what you need.", paths=(FOLDER,))


def reply(state: str, event: Mapping[str, Any]) -> dict[str, object] | None:
    """Return the reply that stops the call or reminds the agent. None lets it go on."""
    cwd = os.path.realpath(event.get("cwd") or ".")
    project = _project_around(cwd)
    if project is None or not (guards := _read_guards(project)):
        return None
    name = event["hook_event_name"]
    with _session_note(state, f"{project}\0{event.get('session_id')}") as note:
        watch = Watch([*guards, _OWN_FILES], note.get("due", ()))
        fired = []
        if name in _BEFORE_CALL:
            fired = watch.call(_steps(event, cwd, project))
        elif name in _END_OF_TURN:
            # The end that follows a reminder always passes, even if the harness does not mark it.
            if not (event.get("stop_hook_active") or note.get("reminded")):
                fired = watch.end_turn()
            note["reminded"] = bool(fired)
        note["due"] = sorted(watch.due)
    return _refusal(name, "\n".join(map(_explain, fired))) if fired else None


def _project_around(folder: str) -> str | None:
    """Return the nearest folder with guards. The search ends at the top of a repository."""
    while not os.path.isdir(os.path.join(folder, FOLDER)):
        parent = os.path.dirname(folder)
        if parent == folder or os.path.exists(os.path.join(folder, ".git")):
            return None
        folder = parent
    return folder


def _read_guards(project: str) -> list[Guard]:
    """Read the project's guards. An invalid one is passed over: `memcurator check` reports it."""
    guards = []
    folder = os.path.join(project, FOLDER)
    for name in sorted(os.listdir(folder))[:_MOST_GUARDS]:
        path = os.path.join(folder, name)
        if name.endswith(".json") and os.path.isfile(path):
            with suppress(OSError, ValueError), open(path, encoding="utf-8") as file:
                guards.append(parse(name, file.read(MOST_CHARACTERS + 1)))
    return guards


def _steps(event: Mapping[str, Any], cwd: str, project: str) -> list[Step]:
    given = event["tool_input"]
    argument = next((given[key] for key in _ARGUMENTS if given.get(key)), "")
    if "command" not in given and argument:
        # The project's path has no links in it, so the file's must have none either.
        argument = os.path.realpath(os.path.join(cwd, argument))
    return steps_of(event["tool_name"], argument, os.path.join(cwd, given.get("dir_path") or ""), project)


@contextmanager
def _session_note(state: str, session: str) -> Iterator[dict[str, Any]]:
    """Lock and read what the hook remembers of a session, and save it afterwards.

    If it cannot be kept, the note is empty. Then no command is required, and the other guards still work.
    """
    path = os.path.join(state, "guards", f"{zlib.crc32(session.encode(errors='replace')):08x}.json")
    try:
        if not os.path.exists(path):
            _prepare(os.path.dirname(path))
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError:
        yield {}
        return
    with os.fdopen(descriptor, "r+", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # A harness may make several calls at once.
        note = {}
        with suppress(ValueError, TypeError):
            note = dict(json.load(file))
        yield note
        file.seek(0)
        file.truncate()
        json.dump(note, file)


def _prepare(folder: str) -> None:
    """Make the private folder of the notes, and delete those of sessions that are long over."""
    for private in (os.path.dirname(folder), folder):
        os.makedirs(private, mode=0o700, exist_ok=True)
    for note in list(os.scandir(folder)):
        with suppress(FileNotFoundError):
            if note.stat().st_mtime < time.time() - _KEPT_S:
                os.unlink(note)


def _explain(guard: Guard) -> str:
    text = f"{MARK}{guard.name}: {guard.reason}"
    if guard.kind == "require":
        text += f" (`{guard.commands[0]}` has not run since the last edit.)"
    return text


def _refusal(event_name: str, reason: str) -> dict[str, object]:
    """Word a refusal for the harness that has this event."""
    if event_name == "PreToolUse":
        decision = {"hookEventName": event_name, "permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": decision}
    return {"decision": "block" if event_name == "Stop" else "deny", "reason": reason}
