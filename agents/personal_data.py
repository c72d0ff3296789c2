"""Masks or blocks personal data in the texts and replies of jobs, with the rules of LangChain's PIIMiddleware.

They are applied before a text is stored. Inside the agent's graph, the middleware would change what the model reads,
and leave the data in the job, its steps and its thread, from which a curation would send it to a model.
"""

import re
from collections.abc import Mapping
from typing import Any

from memcurator.storage.base.errors import CuratorError

KINDS = {
    "url": "a URL",
    "email": "an email address",
    "credit_card": "a card number",
    "mac_address": "a MAC address",
    "ip": "an IP address",
}
"""In the order in which they are looked for, since a URL may hold the others."""
STRATEGIES = ("redact", "mask", "hash", "block")

# The detectors look for the edge of a word, and these scripts put no space there.
_UNSPACED = re.compile("[\u0e00-\u0eff\u2e80-\uffef]")


class Blocked(CuratorError):
    """A text holds personal data of a kind that the agent blocks."""


def screened(text: str, rules: Mapping[str, Any], what: str = "The text") -> str:
    """Return a text with each kind of personal data treated as `rules` say, or raise Blocked. `what` names the text."""
    if not rules:
        return text
    # LangChain takes a second to import.
    from langchain.agents.middleware import PIIDetectionError, RedactionRule

    blocking_first = sorted((kind for kind in KINDS if kind in rules), key=lambda kind: rules[kind] != "block")
    for kind in blocking_first:
        try:
            text, _ = RedactionRule(kind, rules[kind], _detector(kind)).resolve().apply(text)
        except PIIDetectionError:
            raise Blocked(f"{what} holds {KINDS[kind]}, which this agent blocks. Ask again without it.") from None
    return text


def _detector(kind: str) -> Any:
    from langchain.agents.middleware import PIIMiddleware

    detect = PIIMiddleware(kind).detector
    return lambda text: detect(_UNSPACED.sub(" ", text))
