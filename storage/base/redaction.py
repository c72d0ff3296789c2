"""Finds and removes secrets. Best effort: `key_shapes` knows them by their look, and `passwords` by their place."""

import os
import re
from collections.abc import Iterable, Iterator

from ahocorasick_rs import AhoCorasick, Implementation, MatchKind

from memcurator.storage.base import key_shapes, passwords

REDACTED = "[REDACTED]"

_SECRET_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD)$")
_ORDINARY = re.compile(r"(?:[A-Z]?[a-z]{1,14}|[A-Z]{1,14})(?:[ _-][a-z]{1,14})?|\d{1,7}")
"""A weak password, such as "test", "read-only" or "8080", which means something else in other places."""
_SHORTEST_INSIDE_A_WORD = 8
_SHORTEST_PART = 8
_MOST_SEARCHED_SINGLY = 8
_QUICK_SEARCH = 1_000_000
"""To look through this many characters takes less time than to build an automaton."""


def environment_secrets() -> set[str]:
    """Return the values of the environment variables whose names end in KEY, TOKEN, SECRET or the like."""
    values = (os.environ[name] for name in os.environ if _SECRET_VARIABLE.search(name))
    return {value for value in values if len(value) >= 12 and not value.startswith("/")}


def find_secrets(text: str, *, guess: bool = True) -> set[str]:
    """Return the strings in a text that look like secrets.

    With `guess=False`, a word that only looks random does not count: it may be an id that someone needs.
    """
    found = {text[start:end] for start, end in passwords.places(text)}
    found.update(key_shapes.keys(text, guess=guess))
    return {secret for secret in found if REDACTED[1:-1] not in secret}


def redact(text: str, known: Iterable[str] = (), *, guess: bool = True) -> str:
    """Replace the `known` secrets, and any that are found in the text, with `[REDACTED]`."""
    text, found = without_weak_passwords(without(text, known), guess=guess)
    return without(text, found)


def without_weak_passwords(text: str, *, guess: bool = True) -> tuple[str, set[str]]:
    """Remove each password that is an ordinary word, only where it is named. Also return the text's other secrets."""
    found = key_shapes.keys(text, guess=guess)
    weak = []
    for start, end in passwords.places(text):
        if _ORDINARY.fullmatch(text, start, end) and not text.startswith(REDACTED[1:-1], start):
            weak.append((start, end))
        else:
            found.add(text[start:end])
    if found:
        found = {secret for secret in found if REDACTED[1:-1] not in secret}
    return _blanked(text, weak), found


def without(text: str, secrets: Iterable[str]) -> str:
    """Replace exactly these secrets with `[REDACTED]`, and look for no others."""
    given = list(secrets)
    if len(given) * len(text) < _QUICK_SEARCH:
        given = [secret for secret in given if secret in text]
    return Secrets(given).remove_from(text) if given else text


class Secrets:
    """Strings to remove from texts. The time that it takes does not grow with their number."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = list(filter(None, secrets))
        self._automaton = None
        if len(self._secrets) > _MOST_SEARCHED_SINGLY:
            self._automaton = AhoCorasick(
                map(_encodable, self._secrets), MatchKind.LeftmostLongest, implementation=Implementation.ContiguousNFA
            )

    def are_in(self, text: str) -> bool:
        """Say quickly whether a text holds any of them."""
        if self._automaton:
            return bool(self._automaton.find_matches_as_indexes(_encodable(text)))
        return any(map(text.__contains__, self._secrets))

    def remove_from(self, text: str) -> str:
        """Return the text with `[REDACTED]` for each of them. A short one stays where it is part of a longer word."""
        return _blanked(text, [place for place in self._places(text) if _is_whole(text, *place)])

    def _places(self, text: str) -> Iterator[tuple[int, int]]:
        if self._automaton:
            yield from ((start, end) for _, start, end in self._automaton.find_matches_as_indexes(_encodable(text)))
            return
        for secret in self._secrets:
            end = 0
            while (start := text.find(secret, end)) >= 0:
                end = start + len(secret)
                yield start, end


def without_cut_parts(text: str, secrets: Iterable[str], cut: str) -> str:
    """Remove the start of a secret that stands right before the mark `cut`, and the end of one right after it."""
    head, mark, tail = text.partition(cut)
    if not mark:
        return text
    for secret in secrets:
        if len(secret) <= _SHORTEST_PART:
            continue
        start = head.rfind(secret[:_SHORTEST_PART])
        if start >= 0 and secret.startswith(head[start:]):
            head = head[:start] + REDACTED
        before, end, rest = tail.partition(secret[-_SHORTEST_PART:])
        if end and secret.endswith(before + end):
            tail = REDACTED + rest
    return head + cut + tail


def ends_of(secrets: Iterable[str]) -> set[str]:
    """Return strings of which a text holds one wherever `without_cut_parts` would change it."""
    return {end for secret in secrets for end in (secret[:_SHORTEST_PART], secret[-_SHORTEST_PART:])}


def differ_only_in_secrets(one: str, other: str) -> bool:
    """Say whether two texts may be the same one, redacted in two ways: they agree before and after all removals."""
    if REDACTED not in one and REDACTED not in other:
        return one == other
    before = min(len(text.partition(REDACTED)[0]) for text in (one, other))
    after = min(len(text.rpartition(REDACTED)[2]) for text in (one, other))
    return one[:before] == other[:before] and one[len(one) - after :] == other[len(other) - after :]


def _encodable(text: str) -> str:
    """Return the text with a question mark for each lone surrogate, so that every place stays the same."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _is_whole(text: str, start: int, end: int) -> bool:
    if end - start >= _SHORTEST_INSIDE_A_WORD:
        return True
    before = "" if text.endswith("-p", 0, start) else text[max(start - 1, 0) : start]
    return not any(edge.isascii() and edge.isalnum() for edge in (before, text[end : end + 1]))


def _blanked(text: str, places: list[tuple[int, int]]) -> str:
    """Return the text with `[REDACTED]` in these places. Those that overlap become one."""
    if not places:
        return text
    kept = []
    done = 0
    for start, end in sorted(places):
        if start >= done:
            kept.append(text[done:start])
        done = max(done, end)
    return REDACTED.join([*kept, text[done:]])
