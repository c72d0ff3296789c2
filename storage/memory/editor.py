"""Applies typed edits to Markdown files, and leaves every other byte as it was."""

import posixpath
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter

from memcurator.storage.base.text import normalized
from memcurator.storage.memory.edits import (
    Append,
    Create,
    Edit,
    EditError,
    Files,
    Import,
    Insert,
    Remove,
    Replace,
    Rewrite,
)
from memcurator.storage.memory.entries import MARKER, Document, Entry, Ref, bare_lines, parse, split_lines, title
from memcurator.storage.memory.layout import imports
from memcurator.storage.memory.marked_blocks import may_hold_marker
from memcurator.storage.memory.mirrors import mirrored

_OWN_BLOCK = re.compile(r"```|~~~|#{1,6} |\||> ")


def apply(files: Files, edits: Iterable[Edit]) -> dict[str, str]:
    """Return the files with the edits applied, also to copies and sources. Raise EditError where one does not fit."""
    edits = list(edits)
    return mirrored(files, apply_as_named(files, edits), edits)


def apply_as_named(files: Files, edits: Iterable[Edit]) -> dict[str, str]:
    """Return the files with the edits applied, only to the files that they name."""
    by_path: dict[str, list[Edit]] = defaultdict(list)
    for edit in edits:
        by_path[edit.path].append(edit)
    result = dict(files)
    for path, own in by_path.items():
        if isinstance(own[0], Create):
            if path in files or len(own) > 1:
                raise EditError(f"{path} already exists.")
            result[path] = own[0].text
        elif isinstance(own[0], Rewrite):
            if path not in files or len(own) > 1:
                raise EditError(f"{path} has changed.")
            old = parse(path, result.pop(path))
            if own[0].text is not None:
                result[path] = old.bom + normalized(own[0].text).replace("\n", old.newline)
            if _locked_texts(old) != _locked_texts(parse(path, result.get(path, ""))):
                raise EditError(f"The edit would change a block of {path} that is marked to be kept.")
        else:
            start = own[0].start if isinstance(own[0], Append) else ""
            result[path] = _Editor(parse(path, files.get(path, start))).apply(own)
    return result


@dataclass(frozen=True)
class _Block:
    """New text. An item or row has the `group` of the list or table that it joins."""

    text: str
    marker: str = ""
    group: int | None = None


class _Editor:
    """Applies edits to one document. It first plans all the changes, then writes the lines in one pass."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.changed: dict[Ref, str | None] = {}
        self.before: dict[Ref, list[_Block]] = defaultdict(list)
        self.after: dict[Ref | None, list[_Block]] = defaultdict(list)
        self.tail: list[_Block] = []
        self.out: list[str] = []
        self.numbers: dict[int, int] = {}
        # The last line gets an ending while we work, and loses it again.
        self.unended = bool(document.lines) and not document.lines[-1].endswith(("\r", "\n"))
        self.lines = list(document.lines)
        if self.unended:
            self.lines[-1] += document.newline

    def apply(self, edits: Sequence[Edit]) -> str:
        for edit in edits:
            self._plan(edit)
        entries, start, end = self._touched_sections(edits)
        if not any(isinstance(edit, Remove) and edit.moved for edit in edits):
            self._start_numbering(entries)
        self._write(entries, start, end)
        if self.unended and self.out and end == len(self.lines):
            self.out[-1] = self.out[-1].rstrip("\r\n")
        written = "".join(self.out)
        self._check_others_survive(entries, parse(self.document.path, written))
        return self.document.bom + "".join(self.document.lines[:start]) + written + "".join(self.document.lines[end:])

    def _touched_sections(self, edits: Sequence[Edit]) -> tuple[Sequence[Entry], int, int]:
        """Return the entries, the first line and the end of the part to write anew, so that a large file costs no more.

        The part runs from the heading before the first change to the heading after the last, and includes both. If
        those stay headings, the rest of the file reads as before. Only markers can reach further.
        """
        document = self.document
        anchors = [*self.changed, *self.before, *self.after]
        lines = [document.by_ref[ref].start if ref else 0 for ref in anchors]
        if self.tail:
            lines.append(len(self.lines))
        first = next((one for one in reversed(document.headings) if one.start < min(lines, default=0)), None)
        last = next((one for one in document.headings if one.start > max(lines, default=0)), None)
        start = first.start if first else 0
        end = last.end if last else len(self.lines)
        by_start = attrgetter("start")
        entries = document.entries[
            bisect_left(document.entries, start, key=by_start) : bisect_left(document.entries, end, key=by_start)
        ]
        texts = (*self.lines[start:end], *(getattr(edit, "text", "") or "" for edit in edits))
        if any(entry.locked for entry in entries) or any(map(may_hold_marker, texts)):
            return document.entries, 0, len(self.lines)
        return entries, start, end

    def _find(self, ref: Ref) -> Entry:
        if ref not in self.document.by_ref:
            raise EditError(f"{ref.path} no longer has the entry {ref.text[:60]!r}.")
        return self.document.by_ref[ref]

    def _plan(self, edit: Edit) -> None:
        match edit:
            case Replace() | Remove():
                self._plan_change(self._find(edit.entry), edit.text if isinstance(edit, Replace) else None)
            case Insert():
                self._plan_insert(self._find(edit.after) if edit.after else None, edit.text, edit.marker)
            case Append():
                self._plan_append(edit)
            case Import() if posixpath.join(posixpath.dirname(edit.path), edit.target) not in imports(self.document):
                self.tail.append(_Block(f"@{edit.target}"))
            case Create() | Rewrite():
                raise EditError(f"{edit.path} cannot be both created and edited.")

    def _plan_append(self, edit: Append) -> None:
        heading = self.document.by_ref.get(edit.heading) if edit.heading else None
        if edit.heading and not heading:
            if _Block(edit.heading.text) not in self.tail:
                self.tail.append(_Block(edit.heading.text))
            self.tail += self._blocks(edit.text, None, None)
            return
        section = [entry for entry in self.document.section(edit.heading) if entry.kind != "rule"]
        if all(entry.text != edit.text for entry in section):
            if section and section[-1] != self.document.entries[-1] and _leads_in(section[-1]):
                section.pop()
            self._plan_insert(section[-1] if section else heading, edit.text, None)

    def _plan_change(self, entry: Entry, text: str | None) -> None:
        if entry.locked:
            raise EditError(f"{entry.text[:60]!r} in {entry.ref.path} is in a block that is marked to be kept.")
        if entry.ref in self.changed:
            raise EditError(f"{entry.text[:60]!r} is changed twice.")
        if text is not None and entry.kind == "item":
            first, *more = self._blocks(text, entry, entry.marker)
            text = first.text
            self.after[entry.ref] += more
        self.changed[entry.ref] = text

    def _plan_insert(self, anchor: Entry | None, text: str, marker: str | None) -> None:
        following = next((e for e in self.document.entries if e.start >= (anchor.end if anchor else 0)), None)
        opens_list = following and following.kind == "item" and not following.locked
        if following and opens_list and (anchor is None or anchor.kind != "item"):
            blocks = self._blocks(text, following, marker)
            if blocks[0].group is not None:
                self.before[following.ref] += blocks
                return
        in_prose = anchor and following and following.kind == "paragraph" and anchor.kind in ("paragraph", "heading")
        if in_prose and marker is None and not (anchor and _leads_in(anchor)) and not MARKER.match(text):
            marker = ""
        self.after[anchor.ref if anchor else None] += self._blocks(text, anchor, marker)

    def _blocks(self, text: str, like: Entry | None, marker: str | None) -> list[_Block]:
        """Split new text into blocks that have the form of the neighbour `like`: a row, an item or plain text."""
        if like and like.kind in ("row", "table_head") and not marker and "|" in text and "\n" not in text:
            return [_Block(text, group=like.group)]
        if marker == "" or (marker is None and _OWN_BLOCK.match(text)):
            return [_Block(text)]
        given = parse("", text).entries
        is_list = given and all(entry.kind == "item" for entry in given)
        texts = [entry.text for entry in given] if is_list else [text]
        if like and like.kind == "item" and (marker is None or _list_style(marker) == _list_style(like.marker)):
            return [_Block(text, like.marker, like.group) for text in texts]
        if marker is None and is_list and given[0].number is not None:
            return [_Block(entry.text, entry.marker) for entry in given]
        bullets = Counter(e.marker.lstrip() for e in self.document.entries if e.marker and e.number is None)
        return [_Block(text, marker or max(bullets, key=bullets.__getitem__, default="- ")) for text in texts]

    def _start_numbering(self, entries: Sequence[Entry]) -> None:
        """Note the first number of each list that is to be renumbered.

        Only lists that count up by one are renumbered. Others, such as `1.` throughout, are left alone.
        """
        lists: dict[int, list[int]] = defaultdict(list)
        for entry in entries:
            if entry.number is not None:
                lists[entry.group].append(entry.number)
        locked = {entry.group for entry in entries if entry.locked}
        for group, numbers in lists.items():
            if group not in locked and all(b == a + 1 for a, b in pairwise(numbers)):
                self.numbers[group] = numbers[0]

    def _marker(self, marker: str, group: int | None) -> str:
        """Return the marker for a list's next item. In a renumbered list it has the next number."""
        if group not in self.numbers:
            return marker
        self.numbers[group] += 1
        number = str(self.numbers[group] - 1)
        return re.sub(r"\d+", lambda old: number.zfill(len(old[0])) if old[0].startswith("0") else number, marker)

    def _write(self, entries: Sequence[Entry], start: int, end: int) -> None:
        at = start
        last = None
        follows_removal = False
        self._add(self.after[None], at)
        for entry in entries:
            self.out += self.lines[at : entry.start]
            at = entry.end
            for block in self.before[entry.ref]:
                self.out += self._render(block)
                if self._is_loose(entry.group):
                    self.out.append(self.document.newline)
            text = self.changed.get(entry.ref, entry.text)
            if text is not None:
                if follows_removal and self.out and self.out[-1].strip() and self._would_join(last, entry):
                    self.out.append(self.document.newline)
                self.out += self._rewrite(entry, text)
                last = entry
            follows_removal = text is None
            self._add(self.after[entry.ref], at)
            if text is None and not self.after[entry.ref]:
                at = self._close_gap(at)
        self.out += self.lines[at:end]
        self._add(self.tail, len(self.lines))

    @staticmethod
    def _would_join(last: Entry | None, entry: Entry) -> bool:
        """Return whether two entries that a removal has made neighbours need a blank line between them."""
        is_bullet = entry.kind == "item" and entry.number is None
        return bool(last and last.kind != "heading" and last.group != entry.group and not is_bullet)

    def _close_gap(self, at: int) -> int:
        """Drop the extra blank line that a removed entry leaves. Return the next line to copy."""
        if self.out and self.out[-1].strip():
            return at
        if at < len(self.lines) and not self.lines[at].strip():
            return at + 1
        if at == len(self.lines) and self.out:
            self.out.pop()
        return at

    def _add(self, blocks: list[_Block], at: int) -> None:
        for previous, block in zip([None, *blocks], blocks, strict=False):
            if self.out and self.out[-1].strip() and self._needs_gap(previous, block):
                self.out.append(self.document.newline)
            self.out += self._render(block)
        if blocks and blocks[-1].group is None and at < len(self.lines) and self.lines[at].strip():
            self.out.append(self.document.newline)

    def _needs_gap(self, previous: _Block | None, block: _Block) -> bool:
        if block.group is not None:
            return self._is_loose(block.group)
        if block.marker and self.out[-1].startswith("#"):
            pairs = [(a, b) for a, b in pairwise(self.document.entries) if a.kind == "heading" and b.kind == "item"]
            return not pairs or pairs[-1][0].end < pairs[-1][1].start
        return not (previous and previous.marker and block.marker)

    def _is_loose(self, group: int) -> bool:
        """Return whether most items of a list have a blank line between them."""
        gaps = [a.end < b.start for a, b in pairwise(e for e in self.document.entries if e.group == group)]
        return sum(gaps) * 2 > len(gaps)

    def _render(self, block: _Block) -> list[str]:
        marker = self._marker(block.marker, block.group)
        return [line + self.document.newline for line in _indented(block.text, marker)]

    def _rewrite(self, entry: Entry, text: str) -> list[str]:
        """Return an entry's lines with its new text or number. Lines that do not change keep their bytes."""
        marker = self._marker(entry.marker, entry.group)
        old = self.lines[entry.start : entry.end]
        if text == entry.text and marker == entry.marker:
            return old
        bare = bare_lines(old, entry.marker)
        grown = len(marker) - len(entry.marker)
        shifted = [" " * grown + line if grown > 0 else re.sub(rf"^ {{0,{-grown}}}", "", line) for line in old]
        kept = {words: line for words, line in zip(bare[1:], shifted[1:], strict=True) if words}
        words = text.split("\n")
        new = [line + self.document.newline for line in _indented(text, marker)]
        # Spaces at the end of a line can be a line break.
        first = new[0].rstrip() + old[0][len(old[0].rstrip()) :]
        return [first, *(kept.get(bare_line, line) for bare_line, line in zip(words[1:], new[1:], strict=False))]

    def _check_others_survive(self, entries: Sequence[Entry], result: Document) -> None:
        """Raise EditError if the result differs in an entry that no edit named.

        New text can swallow its neighbours: an open fence, an underline that makes a heading, a keep marker.
        """
        remaining = iter((entry.kind, entry.text, entry.locked) for entry in result.entries)
        for entry in entries:
            if entry.ref not in self.changed and (entry.kind, entry.text, entry.locked) not in remaining:
                raise EditError(f"The edit would also change {title(entry.text)[:60]!r} in {result.path}.")
        if sum(e.locked for e in result.entries) > sum(e.locked for e in entries):
            raise EditError(f"The edit would write inside a block of {result.path} that is marked to be kept.")


def _locked_texts(document: Document) -> list[str]:
    return [entry.text for entry in document.entries if entry.locked and entry.kind != "front_matter"]


def _leads_in(entry: Entry) -> bool:
    """Return whether an entry is a paragraph that introduces the next. Nothing may be added between the two."""
    return entry.kind == "paragraph" and entry.text.rstrip("*_").endswith((":", "："))


def _list_style(marker: str) -> str:
    """Return the character that tells kinds of list apart, such as `-`, `*` or the dot of `1.`."""
    return marker.strip()[-1:]


def _indented(text: str, marker: str) -> list[str]:
    if MARKER.fullmatch(marker) and not marker[-1].isspace():
        marker += " "
    first, *rest = [line.rstrip("\r\n") for line in split_lines(text)] or [""]
    indent = " " * len(marker.expandtabs(4))
    return [marker + first, *(indent + line if line else "" for line in rest)]
