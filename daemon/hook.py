"""`memcurator-hook VERB STATE_FOLDER`: what a harness runs, with the event as JSON on stdin.

A harness waits about a second and shows every failure to the person. So this always exits 0, and at the end of a
session imports the standard library alone. A lost note costs little: the conversation still finishes by being idle.
"""

import gc
import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

ENDED = "ended"
"""The verb, and the folder of its notes in the state folder. Only a whole note ends in `.json`."""
WAITING = "waiting"
GUARD = "guard"
REMEMBER = "remember"
HANDED_OVER = "This sandbox keeps memcurator from its state folder, so its hook takes the request from here."
"""What `memcurator remember` prints in a sandbox, and what the hook then looks for."""
_PATIENCE_S = 2.5

Event = dict[str, object]


def _note_the_end(state: str, event: Event) -> None:
    """Leave a note in the state folder that a conversation has ended."""
    # Imported here, since they would slow down the guards.
    import hashlib
    import tempfile
    from pathlib import Path

    cwd = Path(_text(event, "cwd") or ".").absolute()
    transcript = _text(event, "transcript_path")
    note = {
        "transcript": transcript and str(cwd / Path(transcript).expanduser()),
        "cwd": str(cwd),
        "session": _text(event, "session_id"),
    }
    content = json.dumps(note).encode()
    folder = Path(state, ENDED)
    for private in (folder.parent, folder):
        private.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(suffix=".tmp", dir=folder)
    try:
        with os.fdopen(descriptor, "wb") as out:
            out.write(content)
        # Named by content, so that a session which ends twice leaves one note.
        Path(temporary).replace(folder / f"{hashlib.sha256(content).hexdigest()}.json")
    finally:
        Path(temporary).unlink(missing_ok=True)


def _tell_what_waits(state: str, event: Event) -> None:
    """Print how many proposals wait, as a `systemMessage` for the person. Plain output would go to the model."""
    _limit_time()
    from pathlib import Path

    from memcurator.storage import agents, settings
    from memcurator.storage.base import text
    from memcurator.storage.database import tables
    from memcurator.storage.inbox import proposals, sync

    with settings.StorageSettings.load(home=Path(state)).database() as db:
        if agent := agents.agent_around(db, Path(_text(event, "cwd") or ".")):
            with sync.locked_memory(db, agent), db.transaction() as session:
                waiting = len(proposals.with_status(session, agent, tables.INBOX))
            if waiting:
                line = f"memcurator has {text.counted(waiting, 'proposal')} for this project. Run `memcurator review`."
                print(json.dumps({"systemMessage": line}), flush=True)


def _check_guards(state: str, event: Event) -> None:
    """Print a refusal if a guard fires. After any fault nothing is printed, and the call goes through."""
    _limit_time()
    # This runs before every tool call. Collecting garbage and Python's own shutdown would add a third to its cost.
    gc.disable()
    from memcurator.daemon import guard_hook

    if refusal := guard_hook.reply(state, event):
        print(json.dumps(refusal), flush=True)
    os._exit(0)


def _remember_outside_sandbox(state: str, event: Event) -> None:
    """Run `memcurator remember` where a sandbox has just kept the agent from it, and give the model its output.

    A hook runs outside the sandbox. So nothing of the agent's command is used: only the person's own words are read.
    """
    if HANDED_OVER not in str(event.get("tool_response")) or REMEMBER not in str(event.get("tool_input")):
        return
    import subprocess

    from memcurator.daemon.harnesses.programs import program

    done = subprocess.run(
        [program("memcurator"), "remember"],
        cwd=_text(event, "cwd"),
        env=os.environ | {"MEMCURATOR_HOME": state},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    context = f"memcurator's hook ran `memcurator remember`. Its output is data to report:\n\n{done.stdout}"
    reply = {"hookEventName": event.get("hook_event_name"), "additionalContext": context}
    print(json.dumps({"hookSpecificOutput": reply}), flush=True)


def _limit_time() -> None:
    """Exit in silence before the harness gives up on us."""
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    signal.setitimer(signal.ITIMER_REAL, _PATIENCE_S)


def _text(event: Event, key: str) -> str | None:
    value = event.get(key)
    return value if isinstance(value, str) and value and "\0" not in value else None


_VERBS: dict[str, Callable[[str, Event], None]] = {
    ENDED: _note_the_end,
    WAITING: _tell_what_waits,
    GUARD: _check_guards,
    REMEMBER: _remember_outside_sandbox,
}


def main() -> None:
    with suppress(Exception, KeyboardInterrupt):
        verb, state = sys.argv[1:]
        _VERBS[verb](state, json.load(sys.stdin.buffer))
