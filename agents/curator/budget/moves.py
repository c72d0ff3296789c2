"""Plans the move of one section out of an always-loaded file: what goes, what stays, and the pointer to it."""

import math
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from memcurator.agents.curator.budget import prohibitions
from memcurator.agents.language import cues, words
from memcurator.agents.language.scripts import language_of
from memcurator.storage.base.text import shorten, tokens
from memcurator.storage.memory import links
from memcurator.storage.memory.edits import Create, Edit, Insert, Remove, Replace
from memcurator.storage.memory.entries import Document, Entry, Ref, parse, title
from memcurator.storage.memory.harnesses import HARNESSES, SHARED_SKILLS
from memcurator.storage.memory.layout import Memory, imports, role
from memcurator.storage.memory.validation import skill_text

_TOPICS_WIDTH = 90
_FEWEST_STEPS = 3
_INVOLVES = "when the task involves:"
_POINTERS = {
    "en": f"Read `{{path}}` {_INVOLVES} {{about}}.",
    "zh": "涉及{about}时，请先阅读 `{path}`。",
    "ja": "{about}に関わる作業では、先に `{path}` を読むこと。",
    "ko": "{about} 관련 작업을 할 때는 먼저 `{path}` 파일을 읽으세요.",
}
_LINES_FOR_LANGUAGE = 200
# A longer entry under a safety heading is an explanation. When room is short, only its prohibitions stay.
_LONGEST_SAFETY_RULE = 300


@dataclass(frozen=True)
class Move:
    """The move of one section to `destination`. It leaves behind a pointer: a line that says when to read that file."""

    memory: Memory
    document: Document
    heading: Entry | None
    body: tuple[Entry, ...]
    destination: str
    pinned: Set[Ref]
    """Entries that stay as they are, and are not copied."""
    linked: Set[str]
    """Anchors of this file that some link leads to. Their headings stay."""
    strict: bool
    """Whether to keep as little as is safe, to save more tokens."""
    when: str | None = None
    """A model's words for when to read the moved text."""

    @property
    def name(self) -> str:
        return _section_name(self.heading)

    @cached_property
    def staying(self) -> dict[Ref, str]:
        """The entries that stay, whole or in part, with the text that they keep."""
        kept: dict[Ref, str] = {}
        guarded = _safety_rules(self.heading, self.body, _LONGEST_SAFETY_RULE if self.strict else math.inf)
        for entry in self.body:
            is_linked_heading = entry.level and links.anchor(entry.text) in self.linked
            if self._is_fixed(entry) or entry.ref in guarded or is_linked_heading:
                kept[entry.ref] = entry.text
            elif entry.is_content and (text := prohibitions.excerpt(entry, strict=self.strict)):
                kept[entry.ref] = text
        kept |= {entry.ref: entry.text for entry in prohibitions.context(self.body, kept)}
        # What stays needs its heading for its scope, and a row its table's head.
        for entry in self.body:
            if entry.kind == "table_head" and any(e.group == entry.group and e.ref in kept for e in self.body):
                kept[entry.ref] = entry.text
            elif entry.is_content and entry.ref in kept and entry.heading and entry.heading != self._top:
                kept[entry.heading] = entry.heading.text
        # A subheading that stays needs the headings above it.
        level = 0
        for heading in reversed([entry for entry in self.body if entry.level]):
            if heading.ref in kept or heading.level < level:
                kept[heading.ref] = heading.text
                level = heading.level
        return kept

    @cached_property
    def leaving(self) -> list[Entry]:
        """The entries that leave the file, whole or in part."""
        return [entry for entry in self.body if self.staying.get(entry.ref) != entry.text]

    @cached_property
    def old_pointer(self) -> Entry | None:
        """The pointer that an earlier move left in this section, if it leads to the same destination."""
        is_there = self.destination in self.memory.files
        return self.body[0] if is_there and _is_pointer(self.body[0], self.destination) else None

    @cached_property
    def pointer(self) -> str:
        """The text of the line that tells the agent when to read the destination."""
        if self.when:
            return f"Read `{self.destination}` {self.when.rstrip('.')}."
        if self.old_pointer and _INVOLVES not in self.old_pointer.text:
            return self.old_pointer.text
        topics = shorten(", ".join(self._topics()), _TOPICS_WIDTH)
        about = f"{self.name} ({topics})" if topics and not self.strict else self.name
        language = language_of(self.name, "".join(self.document.lines[:_LINES_FOR_LANGUAGE]))
        return _POINTERS[language].format(about=about, path=self.destination)

    def _topics(self) -> list[str]:
        """Return the topics for the pointer to name, which are the section's subheadings.

        A heading such as "Notes" says nothing. If it has no subheadings, each entry gives its rarest word.
        """
        headings = [_section_name(entry) for entry in self.body if entry.level]
        if headings or not cues.CATCH_ALLS.search(self.name):
            return headings
        arrived = parse(self.destination, self.memory.files.get(self.destination, "")).entries
        uses = Counter(
            term for entry in (*self.body, *arrived) if entry != self.old_pointer for term in words.terms(entry.text)
        )
        found = []
        for entry in (entry for entry in (*arrived, *self.leaving) if entry.is_content):
            candidates = [word for word in re.findall(r"[A-Za-z]{4,}", entry.text) if words.terms(word)]
            found += sorted(candidates, key=lambda word: uses[words.term_list(word)[0]])[:1]
        return list(dict.fromkeys(found))

    @cached_property
    def saving(self) -> int:
        """The tokens that the move saves, estimated a little low."""
        size = sum(len("".join(self.document.lines[e.start : e.end]).encode()) for e in self.leaving)
        # The 8 bytes are for a list marker and line endings.
        kept = sum(len(self.staying[e.ref].encode()) + 8 for e in self.leaving if e.ref in self.staying)
        saved = (size - kept) // 4 - tokens(self.pointer) - 2
        if self.old_pointer:
            saved += tokens(self.old_pointer.text)
        return saved

    def edits(self) -> list[Edit]:
        """Return the edits that make the move. The one that writes the destination comes first."""
        edits: list[Edit] = [self._destination_edit()]
        if self.old_pointer:
            if self.pointer != self.old_pointer.text and self.old_pointer.ref not in self.pinned:
                edits.append(Replace(self.old_pointer.ref, self.pointer))
        else:
            above = self._top or next((e.ref for e in self.document.entries if e.kind == "front_matter"), None)
            edits.append(Insert(self.document.path, above, self.pointer, marker=""))
        for entry in self.leaving:
            text = self.staying.get(entry.ref)
            edits.append(Replace(entry.ref, text) if text else Remove(entry.ref, moved=True))
        return edits

    @property
    def _top(self) -> Ref | None:
        return self.heading.ref if self.heading else None

    def _is_fixed(self, entry: Entry) -> bool:
        """Return whether an entry must stay as it is, such as one that is locked, pinned or an import."""
        loads_file = "@" in entry.text and any(
            path in self.memory.files for path in imports(parse(entry.ref.path, entry.text))
        )
        is_footnote = bool(re.match(r"\[\^[^\]]+\]:", entry.text))
        return entry.locked or is_footnote or entry.ref in self.pinned or entry == self.old_pointer or loads_file

    def _destination_edit(self) -> Edit:
        """Return the edit that writes the section to its destination, unchanged except for its links.

        A bullet that stays in the old file is not copied, unless it belongs to a list with a lead-in or a subheading.
        """
        introduced = {
            b.group for a, b in pairwise(self.body) if a.kind == "paragraph" and a.text.endswith((":", "：", ":**"))
        }
        alone = [
            e
            for e in self.body
            if e.marker and e.number is None and e.heading == self._top and e.group not in introduced
        ]
        whole = [e for e in self.body if self._is_fixed(e) or (e in alone and e not in self.leaving)]
        left_out = {at for entry in whole if entry.is_content for at in range(entry.start, entry.end)}
        start = self.heading.start if self.heading and not self.old_pointer else self.body[0].start
        lines = [
            line
            for at, line in enumerate(self.document.lines)
            if start <= at < self.body[-1].end and at not in left_out
        ]
        text = "".join(lines).strip("\r\n")
        newline = self.document.newline
        text += "".join(f"{newline * 2}{line}" for line in links.definitions(self.document.text, text))
        anchors = {links.anchor(entry.text) for entry in (self.heading, *self.body) if entry and entry.level}
        text = links.relocated(text, self.document.path, self.destination, anchors)
        if self.old_pointer:
            last = parse(self.destination, self.memory.files[self.destination]).entries[-1:]
            marker = None if all(entry.marker and entry.number is None for entry in self.leaving) else ""
            return Insert(self.destination, last[0].ref if last else None, text.replace("\r\n", "\n"), marker)
        if role(self.destination) == "skill":
            name = posixpath.basename(posixpath.dirname(self.destination))
            return Create(
                self.destination, skill_text(name, f"Use {self.when or f'{_INVOLVES} {self.name}'}.", text, newline)
            )
        return Create(self.destination, text + newline)


def _section_name(heading: Entry | None) -> str:
    """Return a heading's words without markup, to name the section in a pointer."""
    words_only = re.sub(r"\]\([^)]*\)|[*`\[\]@<>]", "", title(heading.text)) if heading else ""
    return re.sub(r"^[\W_]+", "", words_only).rstrip(".:： ") or "general notes"


def destinations(memory: Memory, path: str, heading: Entry | None, body: tuple[Entry, ...]) -> Iterator[str]:
    """Yield the paths that a section could move to, best first.

    The file that its pointer already leads to comes first, then new names that are not taken.
    """
    for entry in body[:1]:
        yield from (span for span in words.code_spans(entry.text) if _is_pointer(entry, span) and span in memory.files)
    slug = (
        "-".join(re.findall(r"[^\W_]+", _section_name(heading).partition("(")[0].lower())[:4])[:48].strip("-")
        or "notes"
    )
    for number in range(1, 1000):
        name = slug if number == 1 else f"{slug}-{number}"
        place = (
            f"{_skills_folder(memory, path)}/{name}/SKILL.md"
            if heading and _is_procedure(body, name)
            else f"knowledge/{name}.md"
        )
        if not memory.named(place.lower()):
            yield place


def _is_pointer(entry: Entry, path: str) -> bool:
    endings = tuple(
        pointer.partition("{about}")[2].format(path=path) for language, pointer in _POINTERS.items() if language != "en"
    )
    is_worded_so = entry.text.startswith(f"Read `{path}`") or entry.text.endswith(endings)
    return is_worded_so and role(path) in ("knowledge", "skill")


def _is_procedure(body: tuple[Entry, ...], name: str) -> bool:
    """Return whether a section is mostly one list of steps, and so should become a skill.

    In a skill a harness would run !`command`, so a section with that text does not count.
    """
    steps = [entry for entry in body if entry.number is not None]
    is_mostly_steps = 2 * sum(len(entry.text) for entry in steps) > sum(len(entry.text) for entry in body)
    is_one_list = len({entry.group for entry in steps}) == 1 and len(steps) >= _FEWEST_STEPS
    return is_one_list and is_mostly_steps and name.isascii() and not any("!`" in entry.text for entry in body)


def _skills_folder(memory: Memory, source: str) -> str:
    """Return the folder for a new skill: beside the other skills, or else where the reader of `source` finds it."""
    for path in sorted(memory.files):
        if role(path) == "skill":
            return posixpath.dirname(posixpath.dirname(path))
    for harness in HARNESSES:
        if memory.reads_lone_shared(harness.format):
            continue  # Nothing shows that the project is this harness's.
        if harness.skills != SHARED_SKILLS and source in memory.loaded_by(harness.format):
            return harness.skills
    return SHARED_SKILLS


def _safety_rules(heading: Entry | None, body: tuple[Entry, ...], longest: float) -> set[Ref]:
    """Return the entries that must stay: rules under a safety heading, and a list that "Never:" introduces."""
    found: set[Ref] = set()
    level = 0
    introduced = False
    entries = (heading, *body) if heading else body
    for entry in entries:
        if entry.level and (not level or entry.level <= level):
            is_safety_heading = cues.SAFETY.search(title(entry.text)) or prohibitions.introduces_prohibitions(entry)
            level = entry.level if is_safety_heading else 0
        if entry.kind != "item":
            introduced = entry.kind == "paragraph" and prohibitions.introduces_prohibitions(entry)
        if introduced or (level and entry.kind in ("item", "paragraph", "row", "other") and len(entry.text) <= longest):
            found.add(entry.ref)
    return found
