"""Recognizes `/remember`, and the phrases that count as it, in a human turn."""

import re
from collections.abc import Iterable

from memcurator.storage.transcripts.pasted import own_words
from memcurator.storage.transcripts.turns import REMEMBER

REMEMBER_PHRASES = ("remember this", "记住这次的经验")

_OPENING = r"(?:^|(?<=[.!?,;] )|(?<=[。！？，；]))\s*(?:(?:please|and|also|now|ok|okay)[ ,]+|请|麻烦)*"
# "Remember this file is generated" and "Remember this?" ask for nothing.
_CLOSING = (
    r"(?:,? (?:please|for (?:the )?(?:future|next time|later))|[吧哦啊])*"
    r"[ \t]*(?:(?:[:：,，]|[-–—] )\s*(?P<said>.+)|[.!。！:：]|$)"
)


def asked_to_remember(turn: str, phrases: Iterable[str]) -> str | None:
    """Return what the person wants remembered: "" for the conversation so far, and None if they did not ask."""
    command, *said = turn.split(maxsplit=1) or [""]
    if command == REMEMBER:
        return "".join(said)
    wanted = "|".join(re.escape(phrase.strip()) for phrase in phrases if phrase.strip())
    if not wanted or not re.search(wanted, turn, re.IGNORECASE):
        return None
    found = re.search(f"{_OPENING}(?:{wanted}){_CLOSING}", own_words(turn), re.IGNORECASE | re.MULTILINE)
    if found is None or (found["said"] or "").rstrip().endswith(("?", "？")):
        return None
    return (found["said"] or "").strip()
