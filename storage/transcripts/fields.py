"""Reads the fields of a JSON record that another program wrote. A value of the wrong type counts as missing."""

from datetime import UTC, datetime
from typing import Any

Record = dict[str, Any]


def mapping(value: object) -> Record:
    """Return the value if it is an object, and else an empty one."""
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[Record]:
    """Return the objects in a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: object) -> str | None:
    """Return the value if it is a string that is not empty."""
    return value if isinstance(value, str) and value else None


def moment(value: object) -> datetime | None:
    """Parse an ISO 8601 or Unix time. One without a zone is taken as UTC."""
    try:
        if isinstance(value, int | float):
            return datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
        parsed = datetime.fromisoformat(str(value))
        return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError):
        return None


def text_parts(content: object) -> list[str]:
    """Return the texts of a message's content, which is a string, a list of parts, or null."""
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return [text for text in texts if isinstance(text, str)]
