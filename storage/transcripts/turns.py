"""A transcript in one shape, whichever tool wrote it."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, Self

from memcurator.storage.base.redaction import find_secrets, without
from memcurator.storage.base.text import storable

Role = Literal["human", "assistant", "tool", "injected"]
Record = dict[str, Any]

REMEMBER = "/remember"
# Only human turns teach. The others are context, so their start and end are enough.
_KEPT: dict[Role, int] = {"assistant": 1500, "tool": 400, "injected": 400}
# A secret that straddles a cut is still seen whole.
_MARGIN = 300
_LOOKED_AT = 2500
_as_json = json.JSONEncoder(ensure_ascii=False).encode


class Turn(NamedTuple):
    role: Role
    text: str
    at: datetime | None = None
    speaker: str | None = None


@dataclass
class Conversation:
    id: str
    format: str
    cwd: str | None = None
    ended_at: datetime | None = None
    turns: list[Turn] = field(default_factory=list)
    delegated: bool = False
    """Another agent wrote its prompts, so no human turn is expected."""
    user: str | None = None
    _secrets: set[str] = field(default_factory=set, repr=False)

    def add(self, role: Role, text: str, at: datetime | None = None, speaker: str | None = None) -> None:
        if not text:
            return
        half = _KEPT.get(role, 0) // 2
        if half and len(text := text.strip()) > 2 * _LOOKED_AT:
            text = text[:_LOOKED_AT] + text[-_LOOKED_AT:]
        if not (text := storable(text).replace("\r\n", "\n").strip()):
            return
        if half and len(text) > 2 * half:
            head, tail = text[: half + _MARGIN], text[-half - _MARGIN :]
            found = find_secrets(head) | find_secrets(tail)
            text = f"{without(head, found)[:half]} […] {without(tail, found)[-half:]}"
        else:
            found = find_secrets(text)
        self._secrets |= found
        self.turns.append(Turn(role, text, at, speaker))
        self.ended_at = at or self.ended_at

    def redact(self, known: set[str]) -> None:
        """A secret that is named in one turn also goes from those where it stands bare."""
        whole = "\0".join([turn.text for turn in self.turns])
        secrets, self._secrets = [secret for secret in self._secrets | known if secret in whole], set()
        for at, turn in enumerate(self.turns if secrets else ()):
            if (text := without(turn.text, secrets)) != turn.text:
                self.turns[at] = turn._replace(text=text)

    def taught_by(self, teachers: Collection[str]) -> Self:
        """Where there are teachers, what anybody else says is only context. A turn that names nobody is its user's."""
        if not teachers:
            return self
        turns = [
            turn._replace(role="injected")
            if turn.role == "human" and (turn.speaker or self.user) not in teachers
            else turn
            for turn in self.turns
        ]
        return replace(self, turns=turns)

    def last_human(self) -> str | None:
        return next((turn.text for turn in reversed(self.turns) if turn.role == "human"), None)


def text_parts(content: object) -> list[str]:
    """The text of a message's content, which is a string, a list of parts, or null."""
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return [text for text in texts if isinstance(text, str)]


def tool_call(name: object, arguments: object) -> str:
    shown = arguments if isinstance(arguments, str) else _as_json(arguments)
    return f"[calls {name}] {shown}"


def mapping(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def moment(value: object) -> datetime | None:
    """An ISO 8601 or Unix time. One without a zone is taken as UTC."""
    try:
        if isinstance(value, int | float):
            return datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
        parsed = datetime.fromisoformat(str(value))
        return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError):
        return None
