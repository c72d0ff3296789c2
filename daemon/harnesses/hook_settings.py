"""Adds our hooks to a harness's settings file, and removes them.

The file's shape is `{"hooks": {EVENT: [{"hooks": [{"type", "command", "timeout"}]}]}}`.
"""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memcurator.daemon.harnesses import json_text
from memcurator.daemon.harnesses.json_text import Place
from memcurator.daemon.hook import ENDED, GUARD, REMEMBER, WAITING
from memcurator.storage.base import json_errors
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.memory.harnesses import HARNESSES, Harness
from memcurator.storage.transcripts.fields import mapping

PROGRAM = "memcurator-hook"
EVENTS = {ENDED: "SessionEnd", WAITING: "SessionStart", REMEMBER: "PostToolUse"}
"""The event that runs each of these verbs, in all the harnesses. The events of the guards differ by harness."""
_CURATION_TIMEOUT_S = 600
_OURS = re.compile(rf"(?:^|/){PROGRAM}'? \w+ ")

Empties = dict[str, str]
"""The text of each container that was empty before a hook went in, by its dotted place. The file's place is ""."""


def check(harness: Harness, text: str) -> None:
    """Raise CuratorError unless the settings are valid JSON, in a shape that can take our hooks."""
    try:
        document = _load(text)
    except (ValueError, RecursionError) as error:
        raise CuratorError(
            f"{harness.settings_file()} is not valid JSON ({json_errors.describe(error)}), so nothing was changed. "
            "Fix it, and run this again."
        ) from error
    for place in _containers():
        kind = list if len(place) == 2 else dict
        if _has(document, place) and not isinstance(_at(document, place), kind):
            shape = "a list" if kind is list else "an object"
            raise CuratorError(
                f"In {harness.settings_file()}, {_dotted(place) or 'the whole file'} is not {shape}, "
                "so nothing was changed. "
                'Write hooks as {"hooks": {"EVENT": [...]}}, and run this again.'
            )


def is_installed(text: str) -> bool:
    """Return whether the settings name our hook program."""
    return PROGRAM in text


def empties(text: str) -> Empties:
    """Return the containers that are empty before our hooks go in, so that an undo can restore them exactly."""
    document = _load(text)
    if not document:
        return {"": text}
    places = [place for place in _containers() if _has(document, place) and not _at(document, place)]
    return {_dotted(place): json_text.source(text, place) for place in places}


def with_hook(text: str, harness: Harness, verb: str, program: Path, state: Path) -> str:
    """Return the settings with our hook for this verb added, or brought up to date."""
    # Once the program is uninstalled, `cat` takes the event in its place and the harness sees success.
    command = f"{shlex.join([str(program), verb, str(state)])} 2>/dev/null || cat >/dev/null"
    text = text if text.strip("\ufeff \t\r\n") else "{}\n"
    if verb == REMEMBER:
        return _with_command(text, EVENTS[verb], "Bash", command, _CURATION_TIMEOUT_S)
    events = harness.guard_events if verb == GUARD else ((EVENTS[verb], ""),)
    for event, tools in events:
        text = _with_command(text, event, tools, command, harness.hook_timeout)
    return text


def _with_command(text: str, event: str, tools: str, command: str, timeout: int) -> str:
    document = _load(text)
    if place := next((place for place in _our_hooks(document) if place[1] == event), None):
        if _at(document, place)["command"] == command:
            return text
        return json_text.replace(text, (*place, "command"), json.dumps(command, ensure_ascii=False))
    group: dict[str, object] = {"matcher": tools} if tools else {}
    group["hooks"] = [{"type": "command", "command": command, "timeout": timeout}]
    if "hooks" not in document:
        return json_text.append(text, (), "hooks", {event: [group]})
    if event not in document["hooks"]:
        return json_text.append(text, ("hooks",), event, [group])
    return json_text.append(text, ("hooks", event), None, group)


def without_hooks(text: str, were_empty: Empties) -> str | None:
    """Return the settings with our hooks removed.

    Returns None if the file should be deleted: it holds nothing else, and was not there before.
    """
    while place := next(_our_hooks(_load(text)), None):
        text = json_text.remove(text, place)
        # Upwards, through the containers that this leaves empty.
        place = place[:-1]
        while _is_empty(_load(text), place):
            if not place:
                return were_empty.get("")
            if _dotted(place) in were_empty:
                text = json_text.replace(text, place, were_empty[_dotted(place)])
                break
            text = json_text.remove(text, place)
            place = place[:-1]
    return text


def _is_empty(document: Any, place: Place) -> bool:
    """Say whether a container holds nothing. A group of hooks that has only its matcher left is empty too."""
    container = _at(document, place)
    return not container or (len(place) == 3 and list(container) == ["matcher"])


def _our_hooks(document: Any) -> Iterator[Place]:
    """Yield the place of each of our hooks in the parsed settings."""
    for event, groups in document.get("hooks", {}).items():
        for number, group in _items(groups):
            for at, handler in _items(mapping(group).get("hooks")):
                if _OURS.search(str(mapping(handler).get("command"))):
                    yield "hooks", event, number, "hooks", at


def _items(value: object) -> Iterator[tuple[int, object]]:
    if isinstance(value, list):
        yield from enumerate(value)


def _containers() -> list[Place]:
    """Return the places of the objects and lists that our hooks go into, outermost first."""
    guard_events = sorted({event for harness in HARNESSES for event, _ in harness.guard_events})
    return [(), ("hooks",), *(("hooks", event) for event in (*EVENTS.values(), *guard_events))]


def _load(text: str) -> Any:
    return json.loads(text.removeprefix("\ufeff").rstrip(" \t\r\n") or "{}")


def _has(document: Any, place: Place) -> bool:
    return not place or (_has(document, place[:-1]) and place[-1] in _at(document, place[:-1]))


def _at(document: Any, place: Place) -> Any:
    return _at(document[place[0]], place[1:]) if place else document


def _dotted(place: Place) -> str:
    return ".".join(map(str, place))
