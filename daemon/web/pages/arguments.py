"""A tool call's arguments as the fields of a form. A text is shown as it is, and any other value as JSON."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import storable


@dataclass(frozen=True)
class Field:
    name: str
    text: str
    is_json: bool


def fields(arguments: dict[str, Any]) -> list[Field]:
    """Return a field for each argument, in order."""
    return [Field(name, _as_text(value), not isinstance(value, str)) for name, value in arguments.items()]


def changes(arguments: dict[str, Any], typed: Sequence[str], left_out: Collection[int]) -> dict[str, Any]:
    """Return the arguments that a person changed, with None for those left out. `typed` has a text for each field."""
    if len(typed) != len(arguments):
        raise CuratorError("The form does not fit this call. Load the page again.")
    changed: dict[str, Any] = {}
    for position, (field, sent) in enumerate(zip(fields(arguments), typed, strict=True)):
        text = _with_newlines(storable(sent))
        if position in left_out:
            changed[field.name] = None
        elif text != _with_newlines(field.text):
            changed[field.name] = _parsed(field.name, text) if field.is_json else text
    return changed


def _as_text(value: Any) -> str:
    return storable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2))


def _with_newlines(text: str) -> str:
    """Return the text with one kind of line end. A browser sends every kind as CRLF."""
    return re.sub(r"\r\n?", "\n", text)


def _parsed(name: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise CuratorError(f'The value of `{name}` is not JSON. Write it like 3, true or ["a", "b"].') from None
