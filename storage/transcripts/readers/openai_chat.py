"""OpenAI chat messages: a list, an object with `messages`, a conversation a line, or a message a line."""

import re
from collections.abc import Iterable, Iterator

from memcurator.storage.base.text import storable
from memcurator.storage.transcripts.fields import Record, mapping, mappings, moment, string, text_parts
from memcurator.storage.transcripts.turns import Conversation, Role

FORMAT = "openai-chat"

_ROLES: dict[str, Role] = {
    "user": "human",
    "human": "human",
    "assistant": "assistant",
    "ai": "assistant",
    "tool": "tool",
    "function": "tool",
    "system": "injected",
    "developer": "injected",
}
# Scaffolds replay memory and reminders in the user's role, wrapped in a tag that no person would type.
_SCAFFOLD = re.compile(
    r"<([a-z]+(?:[_-][a-z]+)*[_-](?:reminder|context|memory|instructions?|notification)|memory|INSTRUCTIONS)"
    r"(?: [^>]*)?>.*?</\1>"
    r"|^# AGENTS\.md instructions[^\n]*",
    re.DOTALL,
)


def recognizes(record: Record) -> bool:
    messages = record.get("messages")
    return "role" in (mapping(messages[0]) if isinstance(messages, list) and messages else record)


def read(records: Iterable[Record], name: str) -> Iterator[Conversation]:
    loose = Conversation(name, FORMAT)
    for number, record in enumerate(records, 1):
        if not isinstance(record.get("messages"), list):
            _add(loose, record)
            continue
        conversation = Conversation(str(record.get("id") or f"{name}:{number}"), FORMAT, string(record.get("cwd")))
        for message in record["messages"]:
            _add(conversation, mapping(message))
        conversation.ended_at = moment(record.get("ended_at")) or conversation.ended_at
        yield conversation
    if loose.turns:
        yield loose


def _add(conversation: Conversation, message: Record) -> None:
    given = str(message.get("role") or "").strip()
    role = _ROLES.get(given.lower(), "injected")
    text, at = "\n".join(text_parts(message.get("content"))), moment(message.get("timestamp"))
    if text and given.lower() not in _ROLES:
        conversation.unknown_roles.add(given)
    if role == "human":
        for scaffold in _SCAFFOLD.finditer(text):
            conversation.add("injected", scaffold[0], at)
        text = _SCAFFOLD.sub("", text)
    if role == "tool":
        if message.get("status") == "rejected":
            conversation.reject_call(message.get("tool_call_id"))
        failed = True if message.get("status") == "error" or message.get("is_error") else None
        conversation.add_result(message.get("tool_call_id"), text, at, failed=failed)
    else:
        name = string(message.get("name"))
        conversation.add(role, text, at, name and storable(name))
    for call in mappings(message.get("tool_calls")):
        function = mapping(call.get("function"))
        conversation.add_call(call.get("id"), function.get("name"), function.get("arguments"), at)
