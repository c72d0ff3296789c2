"""LangChain messages, in each of the forms that it writes them."""

from collections.abc import Iterable, Iterator

from memcurator.storage.transcripts.readers import deepagents_cli, openai_chat
from memcurator.storage.transcripts.turns import Conversation, Record, mapping, mappings, string, text_parts

FORMAT = "langchain"

_ROLES = {"human": "user", "ai": "assistant", "tool": "tool", "function": "tool", "system": "system"}


def recognizes(record: Record) -> bool:
    messages = record.get("messages")
    first = mapping(messages[0]) if isinstance(messages, list) and messages else record
    kind, fields = _unwrapped(first)
    return kind in _ROLES and "content" in fields and "role" not in first


def read(records: Iterable[Record], name: str) -> Iterator[Conversation]:
    for conversation in openai_chat.read(map(_translated, records), name):
        conversation.format = FORMAT
        yield conversation


def conversation_of(name: str, messages: Iterable[object]) -> Conversation:
    (conversation,) = read([{"id": name, "messages": list(messages)}], name)
    return conversation


def _translated(record: Record) -> Record:
    if isinstance(messages := record.get("messages"), list):
        return record | {"messages": [as_openai(mapping(message)) for message in messages]}
    return as_openai(record)


def _unwrapped(message: Record) -> tuple[str, Record]:
    path = message.get("id")
    if message.get("type") == "constructor" and isinstance(path, list) and path:
        return str(path[-1]).removesuffix("Chunk").removesuffix("Message").lower(), mapping(message.get("kwargs"))
    return str(message.get("type")).removesuffix("MessageChunk").lower(), mapping(message.get("data")) or message


def as_openai(message: Record) -> Record:
    kind, fields = _unwrapped(message)
    if kind not in _ROLES:
        return fields
    role, text = _ROLES[kind], "\n".join(text_parts(fields.get("content")))
    if role == "user":
        # Middleware writes in the person's role, and marks that with `lc_source`.
        more = mapping(fields.get("additional_kwargs"))
        typed = string(mapping(more.get("deepagents_code_user_prompt")).get("literal_user_text"))
        words = "" if more.get("lc_source") else typed or deepagents_cli.own_words(text)
        role, text = ("user", words) if words else ("system", text)
    calls = [
        {"id": call.get("id"), "function": {"name": call.get("name"), "arguments": call.get("args")}}
        for call in mappings(fields.get("tool_calls"))
    ]
    return {
        "role": role,
        "content": text,
        "name": fields.get("name"),
        "tool_calls": calls,
        "tool_call_id": fields.get("tool_call_id"),
        "status": fields.get("status"),
    }
