"""The model calls of a replay: writing probes, and answering them. Both are batched, and stored one by one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal, TypeVar

from langsmith.utils import ContextThreadPoolExecutor
from pydantic import BaseModel, TypeAdapter

from memcurator.agents.curator.engines.windows import labelled, lead_up
from memcurator.agents.curator.view import View
from memcurator.agents.language.search import Index
from memcurator.skills import instructions
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import digest, shorten, tokens
from memcurator.storage.inbox.proposals import Draft
from memcurator.storage.memory.edits import Append, Insert, Worded, named_entries, wording
from memcurator.storage.memory.entries import Entry, parse
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.probes import UNSAID, Probe, Reply

if TYPE_CHECKING:
    from memcurator.agents.models.chat import ChatModel

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHANGES_AT_ONCE = 12
_QUESTIONS_AT_ONCE = 50
_NEIGHBOURS = 10


class WrittenProbe(BaseModel):
    change: int
    kind: Literal["moment", "case", "unseen", "exception", "near_miss"]
    entry: int | None = None
    question: str
    expected: Literal["yes", "no"]


class WrittenProbes(BaseModel):
    probes: list[WrittenProbe]


class ProbeAnswer(BaseModel):
    question: int
    why: str = ""
    answer: str


class ProbeAnswers(BaseModel):
    answers: list[ProbeAnswer]


class Prober:
    def __init__(self, model: "ChatModel", secrets: frozenset[str]) -> None:
        self.model = model
        self.secrets = secrets

    def each(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        with ContextThreadPoolExecutor(self.model.endpoint.concurrency) as pool:
            return list(pool.map(work, items))

    def write(self, view: View, drafts: list[Draft]) -> list[list[Probe]]:
        shown = [redact("".join(_change(view, draft)), self.secrets) for draft in drafts]
        written = self._stored("probe", shown, self._write_batch, TypeAdapter(list[WrittenProbe]), _CHANGES_AT_ONCE)
        return [[_probe(one, draft) for one in written[text]] for text, draft in zip(shown, drafts, strict=True)]

    def answer(self, memory: Memory, probes: Sequence[Probe]) -> dict[Probe, Reply]:
        """The model sees the memory and the questions, and nothing else of a probe."""
        always = memory.always_loaded()
        by_files: dict[tuple[str, ...], list[Probe]] = defaultdict(list)
        for probe in probes:
            opened = sorted({path for path in probe.files if path in memory.files and path not in always})
            by_files[*always, *opened].append(probe)
        replies: dict[Probe, Reply] = {}
        for paths, group in by_files.items():
            found = self._answer_with({path: memory.files[path] for path in paths}, [probe.question for probe in group])
            replies |= {probe: found[probe.question] for probe in group}
        return replies

    def _answer_with(self, files: dict[str, str], questions: list[str]) -> dict[str, Reply]:
        def batch(asked: list[str]) -> list[Reply]:
            # Sorted by digest, so that their order tells nothing of which are cases and which are near misses.
            order = sorted(asked, key=digest)
            numbered = "".join(labelled(str(place), question) for place, question in enumerate(order, 1))
            shown = f"{_memory(files, asked, self.model.context // 2)}\nQUESTIONS\n{numbered}"
            messages = [("system", instructions("answer")), ("user", redact(shown, self.secrets))]
            given = self.model.ask(
                messages, ProbeAnswers, "replay", accept=lambda reply: _all_answered(reply, len(order))
            ).answers
            replies = {one.question: Reply(_normal(one.answer), shorten(one.why, 200)) for one in given}
            return [replies[order.index(question) + 1] for question in asked]

        return self._stored(digest("answer", files), questions, batch, TypeAdapter(Reply), _QUESTIONS_AT_ONCE)

    def _write_batch(self, changes: list[str]) -> list[list[WrittenProbe]]:
        shown = "\n".join(f"CHANGE {place}\n{change}" for place, change in enumerate(changes, 1))
        probes = self.model.ask([("system", instructions("probe")), ("user", shown)], WrittenProbes, "replay").probes
        return [[one for one in probes if one.change == place] for place in range(1, len(changes) + 1)]

    def _stored(
        self,
        scope: str,
        items: list[str],
        batch: Callable[[list[str]], list[Result]],
        shape: TypeAdapter[Result],
        most: int,
    ) -> dict[str, Result]:
        """Each item's result: from the store where this model has given it before, otherwise asked for in batches."""
        store, endpoint = self.model.answers, self.model.endpoint.for_role("replay")
        keys = {item: digest(endpoint.model, endpoint.address, scope, item) for item in items}
        found = {item: shape.validate_json(text) for item, key in keys.items() if store and (text := store.get(key))}
        batches = list(_batches([item for item in keys if item not in found], most, self.model.context // 4))
        for asked, results in zip(batches, self.each(batch, batches), strict=True):
            found.update(zip(asked, results, strict=True))
            if store:
                store.put({keys[item]: shape.dump_json(found[item]).decode() for item in asked})
        return found


def _batches(items: list[str], most: int, room: int) -> Iterator[list[str]]:
    batch: list[str] = []
    for item in items:
        if batch and (len(batch) == most or sum(map(tokens, [*batch, item])) > room):
            yield batch
            batch = []
        batch.append(item)
    if batch:
        yield batch


def _all_answered(reply: ProbeAnswers, count: int) -> None:
    if missing := set(range(1, count + 1)) - {one.question for one in reply.answers}:
        raise ValueError(f"question {min(missing)} has no answer")


def _normal(answer: str) -> str:
    bare = answer.strip().strip("`\"'").rstrip(".").removeprefix("./")
    return bare.lower() if bare.lower() in ("yes", "no", UNSAID) else shorten(bare, 200) or UNSAID


def _probe(written: WrittenProbe, draft: Draft) -> Probe:
    entries = named_entries(draft.edits)
    case = entries[written.entry - 1].text if written.entry and 1 <= written.entry <= len(entries) else None
    rule = wording(draft.edits) or entries[0].text
    files = tuple(dict.fromkeys(edit.path for edit in draft.edits if edit.op != "import"))
    return Probe(written.kind, redact(written.question), written.expected, rule, files, case, draft.kind == "retire")


def _change(view: View, draft: Draft) -> Iterator[str]:
    named = named_entries(draft.edits)
    yield f"kind: {draft.kind}\n"
    for lesson in draft.lessons[-3:]:
        yield labelled("before the lesson", shorten(lead_up(view.turns[lesson.conversation_id], lesson.position), 400))
        yield labelled("lesson", f"{lesson.statement}\nquote: {shorten(lesson.quote, 400)}")
    yield from (labelled(f"old entry {place}", ref.text) for place, ref in enumerate(named, 1))
    yield from (labelled("new text", edit.text or "") for edit in draft.edits if isinstance(edit, Worded))
    yield from (labelled("neighbour, unchanged", shorten(entry.text, 300)) for entry in _neighbours(view.memory, draft))


def _neighbours(memory: Memory, draft: Draft) -> list[Entry]:
    """The headings, and the entries most like the change. An exception to it is among those."""
    first, named = draft.edits[0], named_entries(draft.edits)
    document = parse(first.path, memory.files.get(first.path, ""))
    anchor = first.after if isinstance(first, Insert) else next(iter(named), None)
    heading = first.heading if isinstance(first, Append) else anchor and document.by_ref[anchor].heading
    others = [entry for entry in document.entries if entry.is_content and entry.ref not in named]
    query = " ".join([wording(draft.edits), *(ref.text for ref in named)])
    like = [others[at] for at, _ in Index([entry.text for entry in others]).search(query)]
    beside = [entry for entry in others if entry.heading == heading and draft.kind != "add"]
    chosen = list(dict.fromkeys(like[: _NEIGHBOURS // 2] + beside))[:_NEIGHBOURS]
    return [entry for entry in document.entries if entry in chosen or entry.ref == heading or entry.level == 1]


def _memory(files: dict[str, str], questions: list[str], room: int) -> str:
    """The files whole where they fit, otherwise the entries that search finds for the questions."""
    if sum(map(tokens, files.values())) > room:
        entries = [entry for path, text in files.items() for entry in parse(path, text).entries]
        chosen = set()
        for at in Index([entry.text for entry in entries]).in_turn(questions):
            if (size := tokens(entries[at].text) + 10) <= room:
                chosen |= {entries[at].ref, entries[at].heading}
                room -= size
        files = {
            path: "\n".join(e.marker + e.text for e in entries if e.ref in chosen and e.ref.path == path)
            for path in files
        }
    return "MEMORY\n" + (
        "".join(labelled(f"file {path}", f"\n{text}") for path, text in files.items()) or "is empty.\n"
    )
