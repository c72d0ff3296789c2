"""LangSmith runs, exported whole or logged as a `post` and a `patch`. Each root run is one turn of a thread."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from memcurator.storage.transcripts.fields import Record, mapping, mappings, moment
from memcurator.storage.transcripts.readers import langchain, openai_chat
from memcurator.storage.transcripts.turns import Conversation

FORMAT = "langsmith"

_BATCHES = ("post", "patch", "runs")
_THREAD_KEYS = ("thread_id", "session_id", "conversation_id")


def recognizes(record: Record) -> bool:
    return any("run_type" in run or "dotted_order" in run for run in _runs(record))


def read(records: Iterable[Record], name: str) -> Iterator[Conversation]:
    threads: dict[str, list[Record]] = {}
    for run in sorted(
        _roots(records), key=lambda run: moment(run.get("start_time")) or datetime.max.replace(tzinfo=UTC)
    ):
        metadata = mapping(mapping(run.get("extra")).get("metadata")) | mapping(run.get("metadata"))
        thread = next((metadata[key] for key in _THREAD_KEYS if metadata.get(key)), run.get("id") or name)
        earlier = threads.setdefault(str(thread), [])
        messages = _messages(run)
        # An agent with a checkpointer returns the whole thread each time.
        repeats = list(map(_gist, messages[: len(earlier)])) == list(map(_gist, earlier))
        new = messages[len(earlier) :] if repeats else messages
        earlier += [message | {"timestamp": run.get("start_time")} for message in new]
    for conversation in openai_chat.read(({"id": key, "messages": said} for key, said in threads.items()), name):
        conversation.format = FORMAT
        yield conversation


def _runs(record: Record) -> list[Record]:
    return [run for key in _BATCHES for run in mappings(record.get(key))] or [record]


def _roots(records: Iterable[Record]) -> Iterable[Record]:
    """Return the root runs. A child run repeats the history, or is prompted by an agent."""
    roots: dict[str, Record] = {}
    children: set[str] = set()
    for number, run in enumerate(run for record in records for run in _runs(record)):
        key = str(run.get("id", number))
        if run.get("parent_run_id") or run.get("trace_id") not in (None, run.get("id")):
            children.add(key)
        else:
            roots.setdefault(key, {}).update({field: value for field, value in run.items() if value})
    return [run for key, run in roots.items() if key not in children]


def _messages(run: Record) -> list[Record]:
    inputs, outputs = mapping(run.get("inputs")), mapping(run.get("outputs"))
    asked = _listed(inputs.get("messages") or inputs.get("input") or inputs.get("question"), "user")
    replies = [
        one.get("message") for key in ("choices", "generations") for one in map(mapping, _flat(outputs.get(key)))
    ]
    given = _listed(outputs.get("messages") or replies or outputs.get("output") or outputs.get("answer"), "assistant")
    return given if any(message.get("role") == "user" for message in given) else asked + given


def _listed(value: object, role: str) -> list[Record]:
    """Return the value as OpenAI messages. Bare text stands for a message in this role."""
    return [
        langchain.as_openai({"role": role, "content": one} if isinstance(one, str) else mapping(one))
        for one in _flat(value)
    ]


def _flat(value: object) -> list[object]:
    """Return one flat list. A model's run has its messages one list deeper, and a pair is a role and its text."""
    if value is None:
        return []
    found: list[object] = []
    for item in value if isinstance(value, list) else [value]:
        match item:
            case [str(role), str(text)]:
                found.append({"role": role, "content": text})
            case _:
                found += item if isinstance(item, list) else [item]
    return found


def _gist(message: Record) -> tuple[object, object]:
    return message.get("role"), message.get("content") or ""
