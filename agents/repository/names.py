"""Finds what an entry names that a repository could have: paths, scripts, symbols and versions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from memcurator.agents.language import cues, words
from memcurator.storage.memory import links
from memcurator.storage.memory.entries import Entry

Kind = Literal["path", "link", "script", "symbol", "version"]

SPAN = re.compile(r"`([^`\n]+)`")
# A name with a colon can only be a script, so it needs no `run`.
SCRIPT = re.compile(
    r"(?:^|[;&|]\s*|^\$ )(?P<runner>make|just|mise run|(?:npm|pnpm|yarn|bun) run|(?:pnpm|yarn|bun)(?= [\w-]+:))"
    r" (?P<name>[A-Za-z][\w:-]*)(?=\s|$)"
)
_FENCE = re.compile(r"^[ \t]*(```+|~~~+)[ \t]*(\w*)[^\n]*\n(.*?)^[ \t]*\1", re.DOTALL | re.MULTILINE)
_WEB_LINK = re.compile(r"\[[^\[\]\n]*\]\(https?://[^)\s]*\)")
_SHELLS = ("", "sh", "bash", "shell", "zsh", "console")
# What opens with a host name is an address or a module.
_PATH = re.compile(r"(?!\.\.|(?:[\w-]+\.)+[a-z]{2,4}/)(?:[\w.@-]+/)*[\w.@-]*\w/?")
_ABSOLUTE = re.compile(r"(?<![\w/.:~])/(?:Users|home)/[\w.-]+(?:/[\w.@-]*\w){2,}(?![\w/<{*])")
_PLACEHOLDER = re.compile(
    r"path/to|\.\.\.|(?<![A-Za-z])(?:[A-Z]{4,}/|YYYY|NNN|[Xx]{3}|XX|(?i:foo|bar|baz|my|your|some|xyz)(?![a-z]))"
    r"|(?i:[-_]name)\b|(?:(?<=[a-z])Here|(?i:[-_]here))\b"
)
_SYMBOL = re.compile(r"(?:\w+(?:\.|::))*(?P<name>[A-Za-z_][\w-]*)(?P<call>\([^()]*\))?(?:(?: =|:) .*)?")
_SEVERAL_WORDS = re.compile(r"[a-z][A-Z]|[A-Za-z]_[A-Za-z]|^[A-Z][a-z]+(?:-[A-Z][a-z]+)+$")
_VERSION = re.compile(
    r"\b(?P<tool>Go|Python|Node|Rust)(?:\.js)?\W{1,5}?(?P<least>[>≥]=? ?)?v?(?P<number>\d+(?:\.\d+)*)"
    r"(?P<more>\+|\.x| or (?:later|newer|higher))?"
)
_DEFINITION = re.compile(r"\**`([^`\n]+)`\**(?::| [-–—]) +(.*)")
_SENTENCE_END = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?])\s|\n(?=\s*(?:[-*+]|\d+\.) )|[。！？]")


@dataclass(frozen=True)
class Name:
    kind: Kind
    text: str
    """As the entry writes it. For a symbol or a script, its own word alone."""
    line: int
    """In the memory file, from 1."""
    tool: str = ""
    """What runs a script, or has a version."""
    is_claimed: bool = True
    """False where the sentence does not say that it exists: an example, or something to create or avoid."""


def names_in(entry: Entry) -> list[Name]:
    """Return what an entry names, each once. What it places in another repository is left out."""
    if entry.kind == "front_matter" or cues.ELSEWHERE.search(entry.text):
        return []
    found: dict[tuple[Kind, str], Name] = {}
    for kind, text, tool, is_claimed in _mentions(entry):
        if kind == "version" or not _PLACEHOLDER.search(text):
            line = entry.start + 1 + entry.text.count("\n", 0, max(entry.text.find(text), 0))
            found.setdefault((kind, text), Name(kind, text, line, tool, is_claimed))
    return list(found.values())


def _mentions(entry: Entry) -> Iterator[tuple[Kind, str, str, bool]]:
    for _, language, block in _FENCE.findall(entry.text):
        for line in block.split("\n") if language in _SHELLS else ():
            for script in SCRIPT.finditer(line.strip()):
                yield "script", script["name"], script["runner"], True
    if entry.kind == "code":
        return
    prose = _WEB_LINK.sub("", _FENCE.sub("", entry.text))
    for target in links.targets(prose):
        if not target.startswith("#"):
            yield "link", target, "", True
    for sentence in _SENTENCE_END.split(prose):
        plain = _ABSOLUTE.sub(" ", SPAN.sub(" ", sentence))
        may_be_absent = bool(cues.MAY_BE_ABSENT.search(plain))
        is_supposed = words.is_negative(plain) or cues.REFUSES.search(plain) or cues.SUPPOSES.search(plain)
        is_claimed = not (may_be_absent or is_supposed)
        # In "`name` - what it does", a "not" or an "if" belongs to the description.
        if (defined := _DEFINITION.match(sentence)) and not may_be_absent and not cues.FORBIDS.match(defined[2]):
            for kind, text, tool in _in_span(defined[1].strip()):
                yield kind, text, tool, True
        for path in _ABSOLUTE.findall(sentence):
            yield "path", path, "", is_claimed
        for span in SPAN.findall(sentence):
            for kind, text, tool in _in_span(span.strip()):
                yield kind, text, tool, is_claimed
        for version in _VERSION.finditer(sentence):
            if is_claimed and (version["least"] or version["more"]):
                yield "version", version["number"], version["tool"], True


def _in_span(span: str) -> Iterator[tuple[Kind, str, str]]:
    for script in SCRIPT.finditer(span):
        yield "script", script["name"], script["runner"]
    path = span.removeprefix("./")
    if _PATH.fullmatch(path) and re.search(r"/|\w\.[a-z]\w{0,4}$", path):
        yield "path", path, ""
    elif (symbol := _SYMBOL.fullmatch(span)) and (symbol["call"] or _SEVERAL_WORDS.search(symbol["name"])):
        yield "symbol", symbol["name"], ""
