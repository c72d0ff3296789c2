"""ChatGPT exports. A conversation is a tree, of which one branch was on the screen."""

from collections.abc import Iterable, Iterator

from memcurator.storage.transcripts.fields import Record, mapping, moment, string, text_parts
from memcurator.storage.transcripts.turns import Conversation, Role

FORMAT = "chatgpt"


def recognizes(record: Record) -> bool:
    return "mapping" in record or {"title", "create_time"} <= record.keys()


def read(records: Iterable[Record], name: str) -> Iterator[Conversation]:
    for number, record in enumerate(records, 1):
        own = string(record.get("conversation_id")) or string(record.get("id")) or string(record.get("title"))
        conversation = Conversation(own or f"{name}:{number}", FORMAT)
        for message in _branch(mapping(record.get("mapping")), string(record.get("current_node"))):
            content = mapping(message.get("content"))
            # A part that is no string is an image or a file.
            given = content.get("parts")
            parts = [part for part in given if isinstance(part, str)] if isinstance(given, list) else []
            text = "\n".join(parts or text_parts(content.get("text")))
            role, at = _role(message, content), moment(message.get("create_time"))
            author = mapping(message.get("author"))
            if role != "tool":
                conversation.add(role, text, at)
            elif author.get("role") == "tool":
                conversation.add_result(author.get("name"), text, at)
            elif text:
                conversation.add_call(message.get("recipient"), message.get("recipient"), text, at)
        conversation.ended_at = conversation.ended_at or moment(record.get("update_time"))
        yield conversation


def _branch(nodes: Record, last: str | None) -> list[Record]:
    """Return the messages of the branch that ends at `last`, or at the last node if the export does not say."""
    key, way = last if last in nodes else next(reversed(nodes), None), {}
    while key in nodes and key not in way:
        way[key] = node = mapping(nodes[key])
        key = string(node.get("parent"))
    return [mapping(node.get("message")) for node in reversed(way.values())]


def _role(message: Record, content: Record) -> Role:
    """Return a message's role. Custom instructions stand in every conversation, so they are no new evidence."""
    author = mapping(message.get("author")).get("role")
    if mapping(message.get("metadata")).get("is_visually_hidden_from_conversation"):
        return "injected"
    if author == "user" and content.get("content_type") in ("text", "multimodal_text"):
        return "human"
    if author == "assistant" and message.get("recipient") in (None, "all"):
        return "assistant"
    return "tool" if author in ("assistant", "tool") else "injected"
