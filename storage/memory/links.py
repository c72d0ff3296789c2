"""Finds links in Markdown, and adjusts them when their text moves to another file."""

import posixpath
import re
from collections.abc import Callable, Set
from urllib.parse import unquote

from memcurator.storage.memory.entries import title

# Code comes first, so that what looks like a link inside it is passed over.
_LINK = re.compile(
    r"""^[ \t]*(?P<fence>```+|~~~+).*?^[ \t]*(?P=fence)|`[^`\n]*`
    |(?P<lead>\]\(<?|^[ ]{0,3}\[[^\]^\n]+\]:[ \t]*<?|\b(?:href|src)=")
     (?P<target>(?<=<)[^>\n]+|(?:[^\s()<>"]|\([^\s()]*\))+)""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_DEFINITION = re.compile(r"^ {0,3}(\[[^\]\n]+\]):[ \t]*\S[^\r\n]*", re.MULTILINE)
_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]*:|[/~${]", re.IGNORECASE)


def targets(text: str) -> list[str]:
    """Return the targets of a text's relative links: to a file, to a heading, or both."""
    return [link["target"] for link in _LINK.finditer(text) if link["target"] and not _ELSEWHERE.match(link["target"])]


def resolved(source: str, target: str) -> tuple[str, str]:
    """Return the file and the anchor that a link in the file `source` leads to."""
    path, _, fragment = unquote(target).partition("#")
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), path)) if path else source, fragment.lower()


def anchor(heading: str) -> str:
    """Return the anchor that GitHub gives a heading."""
    return re.sub(r"[^\w\- ]", "", title(heading).lower()).replace(" ", "-")


def definitions(text: str, used_in: str) -> list[str]:
    """Return the `[name]: target` lines of `text` that the text `used_in` refers to and lacks."""
    return [
        line[0] for line in _DEFINITION.finditer(text) if line[1].lower() in used_in.lower() and line[0] not in used_in
    ]


def relocated(text: str, source: str, destination: str, own_anchors: Set[str]) -> str:
    """Rewrite a text's relative links so that they still work after it moves from `source` to `destination`.

    `own_anchors` are the headings that move with the text. Links to them stay as they are.
    """

    def moved(target: str) -> str:
        path, mark, fragment = target.partition("#")
        if not path and unquote(fragment).lower() in own_anchors:
            return target
        full = posixpath.join(posixpath.dirname(source), path) if path else source
        new_path = "../" * destination.count("/") + posixpath.normpath(full)
        if path.endswith("/"):
            new_path += "/"
        return new_path + mark + fragment

    return _rewritten(text, moved)


def without_targets(text: str) -> str:
    """Remove the targets of relative links, so that a text compares equal before and after a move."""
    return _rewritten(text, lambda _: "")


def _rewritten(text: str, change: Callable[[str], str]) -> str:
    def rewrite(link: re.Match[str]) -> str:
        if link["target"] and not _ELSEWHERE.match(link["target"]):
            return link["lead"] + change(link["target"])
        return link[0]

    return _LINK.sub(rewrite, text)
