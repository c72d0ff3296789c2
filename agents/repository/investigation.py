"""Has a chat model check entries against the repository, in a few rounds of searches and reads."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from memcurator.agents.curator.engines.excerpts import labelled
from memcurator.agents.models.chat import ChatModel
from memcurator.agents.repository.lookup import Findings
from memcurator.agents.repository.names import SPAN
from memcurator.agents.repository.reading import Read, Reader, Search
from memcurator.agents.repository.tracked import Line
from memcurator.skills import instructions
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import shorten, tokens
from memcurator.storage.memory.entries import Entry, Ref, parse
from memcurator.storage.memory.layout import Memory

ROUNDS = 4
_SHARE_OF_LIMIT = 0.85
"""Of the run's token limit. The rest is for the replay, and for the stages that follow."""
_BATCH_TOKENS = 800
_MOST_ROOM = 40_000
_MOST_REQUESTS = 40
_FIRST_HITS = 3
_FOLDERS_SHOWN = 40


# The next four classes are the schema that a model is sent.
class Proof(BaseModel):
    file: str
    line: int
    quote: str


class Claimed(BaseModel):
    entry: int
    text: str | None = None
    reason: str = ""
    proof: list[Proof] = []
    absent: list[str] = []


class Confirmed(BaseModel):
    entry: int
    file: str
    line: int


class Round(BaseModel):
    searches: list[Search] = []
    reads: list[Read] = []
    confirmed: list[Confirmed] = []
    corrections: list[Claimed] = []


@dataclass
class Judgement:
    """What the model made of one entry."""

    lines: list[Line] = field(default_factory=list)
    """The lines that it rests on, as code found them."""
    correction: Claimed | None = None


def batches(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
    """Split entries into groups that are small enough for the model to look into each claim."""
    batch: list[Entry] = []
    for entry in entries:
        if batch and sum(tokens(one.text) for one in (*batch, entry)) > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(entry)
    if batch:
        yield batch


@dataclass(frozen=True)
class Investigator:
    model: ChatModel
    reader: Reader
    memory: Memory
    findings: Mapping[Ref, Findings]
    secrets: frozenset[str]

    def judge(self, entries: list[Entry]) -> dict[Ref, Judgement]:
        """Check one batch of entries. A correction comes back as claimed, with the real lines of its proof."""
        room = min(self.model.context * 2 // 3, _MOST_ROOM) // ROUNDS
        opening = redact("".join(self._opening(entries)), self.secrets) + self._first_results(entries, room // 2)
        messages = [("system", instructions("investigate")), ("user", opening)]
        judged = {entry.ref: Judgement() for entry in entries}
        for left in reversed(range(ROUNDS)):
            answer = self.model.ask(messages, Round, "consolidate", share=_SHARE_OF_LIMIT)
            self._record(answer, dict(enumerate(judged.values(), 1)))
            if not left or not (answer.searches or answer.reads):
                break
            results = self.reader.results(answer.searches[:_MOST_REQUESTS], answer.reads[:_MOST_REQUESTS], room)
            ending = "Ask for more, or finish." if left > 1 else "This is the last round. Give the remaining verdicts."
            messages += [("assistant", answer.model_dump_json(exclude_defaults=True)), ("user", f"{results}\n{ending}")]
        return judged

    def _record(self, answer: Round, by_number: dict[int, Judgement]) -> None:
        for one in answer.confirmed:
            if one.entry in by_number and (line := self.reader.line(one.file, one.line)):
                by_number[one.entry].lines.append(line)
        for claimed in (claimed for claimed in answer.corrections if claimed.entry in by_number):
            by_number[claimed.entry].correction = claimed
            by_number[claimed.entry].lines = list(filter(None, map(self._quoted, claimed.proof)))

    def _quoted(self, proof: Proof) -> Line | None:
        """Return the line of a proof, if it has the words that the model quotes."""
        line, quote = self.reader.line(proof.file, proof.line), " ".join(proof.quote.split())
        return line if line and quote and quote in " ".join(line.text.split()) else None

    def _opening(self, entries: list[Entry]) -> Iterator[str]:
        """Write out the entries, each with the heading and the lead-in that it stands under."""
        yield f"You have {ROUNDS} rounds.\n\nENTRIES\n"
        shown: set[Ref] = {entry.ref for entry in entries}
        path = ""
        for number, entry in enumerate(entries, 1):
            if entry.ref.path != path:
                path = entry.ref.path
                yield f"\nFILE {self.reader.repository.prefix}{path}\n"
            before = [one for one in parse(path, self.memory.files[path]).entries if one.start <= entry.group]
            leads = [one for one in before if one.kind == "table_head" or one.start < entry.group][-1:]
            for ref in (entry.heading, *(one.ref for one in leads if one.kind in ("paragraph", "table_head"))):
                if ref and ref not in shown:
                    shown.add(ref)
                    yield labelled("context", shorten(ref.text, 200))
            yield labelled(str(number), entry.text)
            yield from (labelled("note", f"It {one.message}.") for one in self.findings[entry.ref].missing)

    def _first_results(self, entries: list[Entry], room: int) -> str:
        """Return the repository's outline and a search for each code span, which saves the model a round."""
        folders = Counter(posixpath.dirname(path) or "." for path in self.reader.files)
        largest = sorted(name for name, _ in folders.most_common(_FOLDERS_SHOWN))
        top = [path for path in self.reader.files if "/" not in path.removeprefix(self.reader.repository.prefix)]
        outline = labelled("largest folders", " ".join(largest)) + labelled("top files", " ".join(top[:_FOLDERS_SHOWN]))
        spans = dict.fromkeys(span.removesuffix("()") for entry in entries for span in SPAN.findall(entry.text))
        is_file = {span: any(f"/{path}".endswith(f"/{span}") for path in self.reader.files) for span in spans}
        searches = [Search(within=span) if is_file[span] else Search(text=span) for span in spans if span]
        return f"\nREPOSITORY\n{outline}\n{self.reader.results(searches[:_MOST_REQUESTS], [], room, _FIRST_HITS)}"
