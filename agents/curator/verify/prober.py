"""The model calls of a replay: writing probes, and answering them. Both are batched, and stored one by one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, TypeVar

from pydantic import BaseModel, TypeAdapter

from memcurator.agents.curator import entries_shown
from memcurator.agents.curator.engines.excerpts import labelled, lead_up
from memcurator.agents.curator.view import View
from memcurator.agents.language.search import Index
from memcurator.agents.models.chat import ChatModel
from memcurator.skills import instructions
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import digest, shorten, tokens
from memcurator.storage.base.tracing import ThreadPool
from memcurator.storage.inbox.proposals import Draft
from memcurator.storage.memory.edits import Append, Insert, Worded, named_entries, wording
from memcurator.storage.memory.entries import Entry, parse
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.probes import UNSAID, Probe, Reply

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHANGES_AT_ONCE = 15
_QUESTIONS_AT_ONCE = 60
_NEIGHBOURS = 10
_NEIGHBOURS_OF_AN_ADDITION = 3
_EXCERPT_ROOM = 500
_EXCERPT_ROOM_PER_QUESTION = 100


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
    def __init__(self, model: ChatModel, secrets: frozenset[str]) -> None:
        self.model = model
        self.secrets = secrets

    def each(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Call `work` on each item, as many at once as the endpoint allows, and return the results in order."""
        with ThreadPool(self.model.endpoint.concurrency) as pool:
            return list(pool.map(work, items))

    def write(self, view: View, drafts: list[Draft]) -> list[list[Probe]]:
        """Have the model write the probes for each draft."""
        shown = [redact("".join(_change(view, draft)), self.secrets) for draft in drafts]
        written = self._stored("probe", shown, self._write_batch, TypeAdapter(list[WrittenProbe]), _CHANGES_AT_ONCE)
        return [[_probe(one, draft) for one in written[text]] for text, draft in zip(shown, drafts, strict=True)]

    def answer(self, memory: Memory, probes: Sequence[Probe], *, around: Sequence[str] = ()) -> dict[Probe, Reply]:
        """Have the model answer probes as an agent with this memory.

        It sees the questions, and nothing else of a probe.
        With `around`, it sees only the entries in those texts and the entries that the questions bring to mind.
        """
        always = memory.always_loaded()
        by_files: dict[tuple[str, ...], list[Probe]] = defaultdict(list)
        for probe in probes:
            opened = sorted({path for path in probe.files if path in memory.files and path not in always})
            by_files[*always, *opened].append(probe)
        replies: dict[Probe, Reply] = {}
        for paths, group in by_files.items():
            files = {path: memory.files[path] for path in paths}
            questions = [probe.question for probe in group]
            if around:
                files = _excerpt(files, questions, _EXCERPT_ROOM + _EXCERPT_ROOM_PER_QUESTION * len(questions), around)
            found = self._answer_with(files, questions)
            replies |= {probe: found[probe.question] for probe in group}
        return replies

    def _answer_with(self, files: dict[str, str], questions: list[str]) -> dict[str, Reply]:
        def batch(asked: list[str]) -> list[Reply]:
            # Sorted by digest, so that their order tells nothing of which are cases and which are near misses.
            order = sorted(asked, key=digest)
            numbered = "".join(labelled(str(place), question) for place, question in enumerate(order, 1))
            shown = f"{_memory(_excerpt(files, asked, self.model.context // 2))}\nQUESTIONS\n{numbered}"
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
        """Return each item's result: from the cache if this model has given it before, or else from a batch."""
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
    """Describe a draft for the model that writes its probes."""
    named = named_entries(draft.edits)
    yield f"kind: {draft.kind}\n"
    for lesson in draft.lessons[-3:]:
        if lesson.is_quoted:
            before = lead_up(view.turns[lesson.conversation_id], lesson.position)
            yield labelled("before the lesson", shorten(before, 300))
            yield labelled("lesson", f"{lesson.statement}\nquote: {shorten(lesson.quote, 400)}")
        else:
            yield labelled("lesson", lesson.statement)
    if draft.places:
        shown = "".join(f"\n{place.file}: {place.text}" for place in draft.places[:5])
        yield labelled("lesson", f"The repository shows that this has changed. {draft.reason}{shown}")
    yield from (labelled(f"old entry {place}", ref.text) for place, ref in enumerate(named, 1))
    yield from (labelled("new text", edit.text or "") for edit in draft.edits if isinstance(edit, Worded))
    yield from (labelled("neighbour, unchanged", shorten(entry.text, 300)) for entry in _neighbours(view.memory, draft))


def _neighbours(memory: Memory, draft: Draft) -> list[Entry]:
    """Return the headings and the entries most like a change. An exception to it is among those."""
    first, named = draft.edits[0], named_entries(draft.edits)
    document = parse(first.path, memory.files.get(first.path, ""))
    anchor = first.after if isinstance(first, Insert) else next(iter(named), None)
    heading = first.heading if isinstance(first, Append) else anchor and document.by_ref[anchor].heading
    others = [entry for entry in document.entries if entry.is_content and entry.ref not in named]
    query = " ".join([wording(draft.edits), *(ref.text for ref in named)])
    like = [others[at] for at, _ in Index([entry.text for entry in others]).search(query)]
    if draft.kind == "add":
        chosen = like[:_NEIGHBOURS_OF_AN_ADDITION]
    else:
        beside = [entry for entry in others if entry.heading == heading]
        chosen = list(dict.fromkeys(like[: _NEIGHBOURS // 2] + beside))[:_NEIGHBOURS]
    return [entry for entry in document.entries if entry in chosen or entry.ref == heading or entry.level == 1]


def _excerpt(files: dict[str, str], questions: list[str], room: int, around: Sequence[str] = ()) -> dict[str, str]:
    """Return the files whole if they fit in `room` tokens. Otherwise keep what is in `around` and what search finds."""
    if sum(map(tokens, files.values())) <= room:
        return files
    entries = [entry for path, text in files.items() for entry in parse(path, text).entries]
    changed = {entry.text for text in around for entry in parse("", text).entries} | set(around)
    chosen = {entry.ref for entry in entries if entry.text in changed}
    for at in Index([entry.text for entry in entries]).in_turn(questions):
        size = tokens(entries[at].text) + 10
        if size <= room and entries[at].ref not in chosen:
            chosen.add(entries[at].ref)
            room -= size
    shown = entries_shown.with_context(files, [entry for entry in entries if entry.ref in chosen])
    return {path: "\n".join(entry.marker + entry.text for entry in shown if entry.ref.path == path) for path in files}


def _memory(files: dict[str, str]) -> str:
    shown = "".join(labelled(f"file {path}", f"\n{text}") for path, text in files.items())
    return "MEMORY\n" + (shown or "is empty.\n")
