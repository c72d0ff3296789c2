"""LangChain messages, in each of the forms that it writes them."""

from collections.abc import Iterable, Iterator

from memcurator.storage.transcripts.fields import Record, mapping, mappings, string, text_parts
from memcurator.storage.transcripts.readers import deepagents_cli, openai_chat
from memcurator.storage.transcripts.turns import Conversation

FORMAT = "langchain"

_ROLES = {"human": "user", "ai": "assistant", "tool": "tool", "function": "tool", "system": "system"}
_TYPED = "deepagents_code_user_prompt"
"""The mark that the Deep Agents CLI puts on a prompt from its own screen."""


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
        return record | {"messages": list(_with_replies(map(mapping, messages)))}
    return as_openai(record)


def _with_replies(messages: Iterable[Record]) -> Iterator[Record]:
    """Yield the messages as OpenAI's, with what a person answered or objected at the Deep Agents CLI as turns.

    In other graphs, code or a reviewer may have written such a result.
    """
    has_person = False
    arguments: dict[str, object] = {}
    for message in messages:
        fields, translated = _unwrapped(message)[1], as_openai(message)
        more = mapping(fields.get("additional_kwargs"))
        has_person |= _TYPED in more
        if not has_person or translated.get("role") != "tool":
            arguments |= {str(call.get("id")): call.get("args") for call in mappings(fields.get("tool_calls"))}
            yield translated
            continue
        result = "\n".join(text_parts(fields.get("content")))
        if _is_rejection(fields):
            yield translated | {"status": "rejected"}
            yield {"role": "user", "content": deepagents_cli.reason_for_rejection(result)}
            continue
        yield translated
        if fields.get("name") == deepagents_cli.ASKING_TOOL:
            for question, answer in deepagents_cli.answers(arguments.get(str(fields.get("tool_call_id"))), result):
                yield {"role": "assistant", "content": question}
                yield {"role": "user", "content": answer}


def _is_rejection(fields: Record) -> bool:
    """Say whether a tool's result stands for a rejection. A tool can write any text, but not these marks."""
    more = mapping(fields.get("additional_kwargs"))
    return more.get("lc_source") == "hitl_interrupt_decision" and fields.get("status") == "error"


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
        typed = string(mapping(more.get(_TYPED)).get("literal_user_text"))
        words = "" if more.get("lc_source") else deepagents_cli.as_typed(typed or "") or deepagents_cli.own_words(text)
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
