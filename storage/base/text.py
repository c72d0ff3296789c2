"""Small functions that hash, measure, shorten and clean text, so that every layer does it the same way."""

import hashlib
import json
import re
import unicodedata

UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def digest(*parts: object) -> str:
    """Return the SHA-256 of these values, written as JSON."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def tokens(text: str) -> int:
    """Estimate a text's tokens without a tokenizer: one token for four bytes of UTF-8."""
    return (len(text.encode()) + 3) // 4


def shorten(text: str, width: int) -> str:
    """Return the text on one line, cut to `width` characters with an ellipsis."""
    line = " ".join(text.split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun, as in "1 file" or "2 files"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def normalized(text: str) -> str:
    """Return a file's text without its byte order mark, and with LF line endings."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def storable(text: str) -> str:
    """Return the text without what a database would refuse.

    Both databases refuse half a surrogate pair, and PostgreSQL refuses NUL.
    """
    text = text.replace("\0", "")
    return text if text.isascii() else text.encode(errors="replace").decode()


def is_invisible(character: str) -> bool:
    """Return whether a reader would not see this character. Tabs and newlines do not count."""
    category = unicodedata.category(character)
    is_filler = character in "\u115f\u1160\u3164\uffa0\u034f" or "\U000e0100" <= character <= "\U000e01ef"
    return character not in "\n\t" and (category in ("Cc", "Cf", "Co", "Cs", "Zl", "Zp") or is_filler)


def visible(text: str) -> str:
    """Escape each character that could move the cursor, reorder a line or hide in it."""
    return UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def dollars(amount: float) -> str:
    """Write an amount of US dollars, to the cent or, if it is small, to a hundredth of one."""
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.4f}"
