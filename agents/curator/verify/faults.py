"""What a check finds, in words that both the model and the person can act on."""

from collections.abc import Iterable
from dataclasses import dataclass

from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import shorten


@dataclass(frozen=True)
class Doubt:
    """A fault that rests on a comparison of words. A replay that tests the meaning can lift it."""

    text: str


Fault = str | Doubt
"""A plain text is certain, and holds the proposal whatever a replay shows."""


def listed(values: Iterable[str]) -> str:
    """Return the first few values as code spans, for a fault's text."""
    return ", ".join(f"`{shorten(redact(value), 60)}`" for value in sorted(values)[:5])


def named(text: str) -> str:
    """Return the start of an entry in quotes, for a fault's text. A secret would not be found once it is cut."""
    return repr(shorten(redact(text), 60))
