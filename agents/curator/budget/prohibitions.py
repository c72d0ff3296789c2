"""Finds the parts of an entry that forbid something. They stay in the main file when the rest moves."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from memcurator.agents.language import cues
from memcurator.storage.memory.entries import MARKER, Entry, Ref, title

_DECORATION = re.compile(r"^[\W\d_]*")
_SENTENCE_END = re.compile(r"(?<=[.!。！])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<!\d\.)[*_]*\s+(?![a-z])|(?<=[。！])")
_UNBROKEN = re.compile(r'`[^`]*`|\[[^\]]*\]|\([^()]*\)|"[^"]*"|“[^”]*”')
_CLAUSE_END = re.compile(r"[:;：；，|]|\s[-–—]\s|—")
_LONGEST_CONTEXT = 200


def _opens_with_prohibition(text: str) -> bool:
    return bool(cues.FORBIDS.match(_DECORATION.sub("", re.sub(r"[*_]", "", text))))


def _is_plain_ban(chunk: str) -> bool:
    """Return whether this is a short ban such as "No force pushes". In longer text such openings describe."""
    bare = _DECORATION.sub("", re.sub(r"[*_]", "", chunk))
    return len(chunk) <= _LONGEST_CONTEXT and bool(
        cues.OPENS_FORBIDDING.match(bare) or chunk.lstrip("-* ").startswith("❌")
    )


def context(body: Sequence[Entry], kept: Mapping[Ref, str]) -> Iterator[Entry]:
    """Yield the neighbours that a kept prohibition would be wrong without: its object, condition and exception."""
    for before, entry in pairwise(body):
        together = [member for member in body if member.group == entry.group]
        if kept.get(before.ref, "").rstrip("*_").endswith((":", "：")) and before.kind == "paragraph":
            yield from (member for member in together if member.is_content and len(member.text) <= _LONGEST_CONTEXT)
        elif before.ref in kept and before.is_content and cues.EXCEPTIONS.match(_DECORATION.sub("", entry.text)):
            yield entry
        if before.kind == "paragraph" and len(before.text) <= _LONGEST_CONTEXT:
            is_lead_in = before.is_lead_in and any(member.ref in kept for member in together)
            is_subject = entry.kind == "paragraph" and cues.PRONOUNS.search(kept.get(entry.ref, "")[:40])
            if is_lead_in or is_subject:
                yield before


def introduces_prohibitions(entry: Entry) -> bool:
    """Return whether this is a heading or lead-in such as "Never:", which forbids each item below it."""
    words = title(entry.text) if entry.kind == "heading" else entry.text.rpartition("\n")[2].strip("*_ ")
    if entry.kind != "heading" and not words.endswith((":", "：")):
        return False
    return _opens_with_prohibition(words) or bool(cues.FORBIDS.search(words.strip("*_:： ")[-16:]))


def excerpt(entry: Entry, *, strict: bool) -> str:
    """Return the text of an entry that must stay: all of it, some of it, or "".

    With `strict`, only what opens with a prohibition stays. Otherwise each sentence that mentions one stays too.
    """
    lines = entry.text.split("\n")
    if entry.kind == "code":
        kept = [line for line in lines[1:-1] if _opens_with_prohibition(line)]
        return "\n".join([lines[0], *kept, lines[-1]]) if kept else ""
    if entry.kind in ("row", "other"):
        return entry.text if any(_forbids(line, strict=strict) for line in lines) else ""
    chunks = _chunks(lines)
    if (
        _opens_with_prohibition(chunks[0])
        or introduces_prohibitions(entry)
        or (chunks[0].rstrip("*_").endswith(":") and _forbids(chunks[0], strict=strict))
    ):
        return entry.text
    parts = [_chunk_excerpt(chunk, strict=strict) for chunk in chunks]
    if not any(parts):
        return ""
    # The entry's first sentence says what the prohibition is about.
    lead = _closed(_sentences(chunks[0])[0].strip(), "**")
    first = parts[0] if parts[0].startswith(lead[:20]) else f"{lead} {parts[0]}".strip()
    return "\n".join(filter(None, [first, *parts[1:]]))


def _sentences(text: str) -> list[str]:
    """Split a text into sentences. None ends inside code, a link, brackets or a quotation."""
    unbroken = [found.span() for found in _UNBROKEN.finditer(text)]
    sentences = []
    start = 0
    for end in _SENTENCE_END.finditer(text):
        if not any(first < end.start() < last for first, last in unbroken):
            sentences.append(text[start : end.start()])
            start = end.end()
    return [*sentences, text[start:]]


def _closed(text: str, mark: str) -> str:
    """Add the closing mark where cutting the text has left one open."""
    return text + mark if text.count(mark) % 2 else text


def _chunks(lines: list[str]) -> list[str]:
    """Split an entry's lines into its child items and paragraphs, keeping wrapped lines together."""
    chunks: list[str] = []
    for before, line in zip(["", *lines], lines, strict=False):
        if not before.strip() or MARKER.match(line) or "```" in before + line:
            chunks.append(line)
        elif line.strip():
            chunks[-1] += f"\n{line}"
    return [chunk for chunk in chunks if chunk.strip() and "```" not in chunk] or [""]


def _chunk_excerpt(chunk: str, *, strict: bool) -> str:
    """Return the sentences of one item or paragraph that forbid something."""
    if any(map(_opens_with_prohibition, chunk.split("\n"))) or (not strict and _is_plain_ban(chunk)):
        return chunk
    marker = found[0] if (found := MARKER.match(chunk)) else ""
    sentences = _sentences(chunk[len(marker) :])
    kept = [sentence for sentence in sentences if _forbids(sentence, strict=strict)]
    if len(kept) == len(sentences):
        return chunk
    balanced = (_closed(" ".join(sentence.split()), "**") for sentence in kept)
    return marker + " ".join(balanced) if kept else ""


def _forbids(sentence: str, *, strict: bool) -> bool:
    if strict:
        return any(map(_opens_with_prohibition, _CLAUSE_END.split(sentence)))
    return bool(cues.FORBIDS.search(re.sub(r"`[^`]*`|[*_]", "", sentence)))
