"""Measures of text that must agree everywhere."""

import hashlib
import json
import re
import unicodedata

UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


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


def normalized(text: str) -> str:
    """A file's text without its byte order mark, and with plain line endings."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def storable(text: str) -> str:
    """Both databases refuse half a surrogate pair, and PostgreSQL refuses NUL."""
    text = text.replace("\0", "")
    return text if text.isascii() else text.encode(errors="replace").decode()


def is_invisible(character: str) -> bool:
    category = unicodedata.category(character)
    is_filler = character in "\u115f\u1160\u3164\uffa0\u034f" or "\U000e0100" <= character <= "\U000e01ef"
    return character not in "\n\t" and (category in ("Cc", "Cf", "Co", "Cs", "Zl", "Zp") or is_filler)


def visible(text: str) -> str:
    """With an escape for each character that could move the cursor, reorder a line or hide in it."""
    return UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
