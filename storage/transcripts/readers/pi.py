"""pi sessions: a header, then entries that form a tree. The conversation is the branch that ends in the last entry."""

import re
from collections.abc import Iterable, Iterator

from memcurator.storage.transcripts.fields import Record, mapping, mappings, moment, string, text_parts
from memcurator.storage.transcripts.machine_text import without_blocks
from memcurator.storage.transcripts.turns import Conversation

FORMAT = "pi"

# A skill or a file may quote the closing tag, so the last one counts.
_SKILL = re.compile(r'<skill name="([^"]+)" location="[^"]*">.*</skill>', re.DOTALL)
_FILES = re.compile(r'<file name="[^"]*">.*</file>', re.DOTALL)
_INTERRUPTED = ("Command aborted", "Operation aborted")


def recognizes(record: Record) -> bool:
    if record.get("type") == "session":
        return {"id", "cwd"} <= record.keys()
    return record.get("type") == "message" and {"parentId", "message"} <= record.keys()


def read(records: Iterable[Record], name: str) -> Iterator[Conversation]:
    header: Record = {}
    entries = []
    for record in records:
        if record.get("type") == "session":
            header = record
        else:
            entries.append(record)
    conversation = Conversation(string(header.get("id")) or name, FORMAT, string(header.get("cwd")))
    for entry in _last_branch(entries):
        _add(conversation, entry)
    yield conversation


def _last_branch(entries: list[Record]) -> list[Record]:
    """Return the last entry and those that lead to it. One whose parent is not known follows the entry before it."""
    positions: dict[str | None, int] = {None: -1}
    parents = []
    for at, entry in enumerate(entries):
        parents.append(positions.get(string(entry["parentId"]), at - 1) if "parentId" in entry else at - 1)
        positions[str(entry.get("id"))] = at
    branch = []
    at = len(entries) - 1
    while at >= 0:
        branch.append(entries[at])
        at = parents[at]
    return branch[::-1]


def _add(conversation: Conversation, entry: Record) -> None:
    message, at = mapping(entry.get("message")), moment(entry.get("timestamp"))
    text = "\n".join(text_parts(message.get("content")))
    match message.get("role"):
        case "user":
            words = _own_words(text)
            conversation.add("human" if words else "injected", words or text, at)
        case "assistant":
            conversation.add("assistant", text, at)
            for part in mappings(message.get("content")):
                if part.get("type") == "toolCall":
                    conversation.add_call(part.get("id"), part.get("name"), part.get("arguments"), at)
        case "toolResult":
            key, failed = message.get("toolCallId"), bool(message.get("isError"))
            if failed and text.rstrip().endswith(_INTERRUPTED):
                conversation.reject_call(key)
            conversation.add_result(key, text, at, failed=failed)
        case "bashExecution":
            # With `!!`, the person keeps a command and its output from every model.
            if not message.get("excludeFromContext"):
                conversation.add("injected", f"!{message.get('command')}\n{message.get('output')}", at)


def _own_words(text: str) -> str:
    """Return what the person typed, without attached files. A skill that they called reads as `/name request`."""
    if skill := _SKILL.match(text):
        return f"/{skill[1]} {text[skill.end() :].strip()}".strip()
    return without_blocks(_FILES.sub("", text))
