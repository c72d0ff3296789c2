"""`memcurator-hook guard`: checks a tool call, or the end of a turn, against the project's guards.

It runs before every command and edit, so it imports little, opens no database and starts no program.
"""

import fcntl
import json
import os
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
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


def reply(state: Path, event: Mapping[str, Any]) -> dict[str, object] | None:
    """Return the reply that stops the call or reminds the agent. None lets it go on."""
    cwd = Path(event.get("cwd") or ".").resolve()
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


def _project_around(cwd: Path) -> Path | None:
    """Return the nearest folder with guards. The search ends at the top of a repository."""
    for folder in (cwd, *cwd.parents):
        if (folder / FOLDER).is_dir():
            return folder
        if (folder / ".git").exists():
            break
    return None


def _read_guards(project: Path) -> list[Guard]:
    """Read the project's guards. An invalid one is passed over: `memcurator check` reports it."""
    guards = []
    for path in sorted((project / FOLDER).iterdir())[:_MOST_GUARDS]:
        if path.suffix == ".json" and path.is_file():
            with suppress(OSError, ValueError), path.open(encoding="utf-8") as file:
                guards.append(parse(path.name, file.read(MOST_CHARACTERS + 1)))
    return guards


def _steps(event: Mapping[str, Any], cwd: Path, project: Path) -> list[Step]:
    given = event["tool_input"]
    argument = next((given[key] for key in _ARGUMENTS if given.get(key)), "")
    if "command" not in given and argument:
        # The project's path has no links in it, so the file's must have none either.
        argument = str((cwd / argument).resolve())
    return steps_of(event["tool_name"], argument, str(cwd / (given.get("dir_path") or "")), str(project))


@contextmanager
def _session_note(state: Path, session: str) -> Iterator[dict[str, Any]]:
    """Lock and read what the hook remembers of a session, and save it afterwards.

    If it cannot be kept, the note is empty. Then no command is required, and the other guards still work.
    """
    path = state / "guards" / f"{zlib.crc32(session.encode(errors='replace')):08x}.json"
    try:
        if not path.exists():
            _prepare(path.parent)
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


def _prepare(folder: Path) -> None:
    """Make the private folder of the notes, and delete those of sessions that are long over."""
    for private in (folder.parent, folder):
        private.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in folder.iterdir():
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - _KEPT_S:
                path.unlink()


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
