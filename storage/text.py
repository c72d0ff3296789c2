"""Measures of text that must agree everywhere."""

import hashlib
import json


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def tokens(text: str) -> int:
    """An estimate that needs no tokenizer: four bytes of UTF-8 to a token."""
    return (len(text.encode()) + 3) // 4


def shorten(text: str, width: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
