"""Links in Markdown, and how they change when their text moves to another file."""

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
    """The relative links: to a file, to a heading, or both."""
    return [link["target"] for link in _LINK.finditer(text) if link["target"] and not _ELSEWHERE.match(link["target"])]


def resolved(source: str, target: str) -> tuple[str, str]:
    """The file and the anchor that a link in `source` leads to."""
    path, _, fragment = unquote(target).partition("#")
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), path)) if path else source, fragment.lower()


def anchor(heading: str) -> str:
    """As GitHub makes it."""
    return re.sub(r"[^\w\- ]", "", title(heading).lower()).replace(" ", "-")


def definitions(text: str, used_in: str) -> list[str]:
    """The `[name]: target` lines of `text` that another text refers to and lacks."""
    return [
        line[0] for line in _DEFINITION.finditer(text) if line[1].lower() in used_in.lower() and line[0] not in used_in
    ]


def relocated(text: str, source: str, destination: str, own_anchors: Set[str]) -> str:
    def moved(target: str) -> str:
        path, mark, fragment = target.partition("#")
        if not path and unquote(fragment).lower() in own_anchors:
            return target
        full = posixpath.join(posixpath.dirname(source), path) if path else source
        return "../" * destination.count("/") + posixpath.normpath(full) + "/" * path.endswith("/") + mark + fragment

    return _rewritten(text, moved)


def without_targets(text: str) -> str:
    """Equal for a text before and after it was relocated."""
    return _rewritten(text, lambda _: "")


def _rewritten(text: str, change: Callable[[str], str]) -> str:
    def rewrite(link: re.Match[str]) -> str:
        return (
            link["lead"] + change(link["target"])
            if link["target"] and not _ELSEWHERE.match(link["target"])
            else link[0]
        )

    return _LINK.sub(rewrite, text)
