"""The transcripts that the Deep Agents CLI writes for its hooks: a message a line, with no folder in them."""

import re
from collections.abc import Iterable, Iterator

from memcurator.storage.transcripts.turns import Conversation, Record, Role, moment, string, text_parts

FORMAT = "deepagents-cli"

_ROLES: dict[str, Role] = {"assistant": "assistant", "tool": "tool"}
_INJECTED = (
    "[SYSTEM]",
    "<skill ",
    "<user_shell_command>",
    "You are in the middle of a conversation that has been summarized",
    "Here is a summary of the conversation to date",
)
_REFERENCED_FILES = "\n\n## Referenced Files\n"
_SKILL = re.compile(r"I'm invoking the skill `([^`]+)`\.")
_REQUEST = "**User request:**"


def recognizes(record: Record) -> bool:
    return {"schema_version", "record_id", "thread_id", "role"} <= record.keys()


def read(records: Iterable[Record], name: str) -> Iterator[Conversation]:
    conversation = Conversation("", FORMAT)
    is_live = False
    for record in records:
        conversation.id = conversation.id or string(record.get("thread_id")) or ""
        conversation.delegated |= bool(record.get("agent_id"))
        text, at = "\n".join(text_parts(record.get("content"))), moment(record.get("timestamp"))
        role = _ROLES.get(str(record.get("role")), "injected")
        if record.get("role") == "user" and not conversation.delegated:
            # A prompt is recorded without an id as it is typed. One with an id is the history of a resumed thread
            # or, after the first typed one, the harness's own message or a second copy that resuming made.
            was_typed = not record.get("message_id")
            is_live |= was_typed
            if (was_typed or not is_live) and (words := own_words(text)):
                role, text = "human", words
        conversation.add(role, text, at)
    conversation.id = conversation.id or name
    yield conversation


def own_words(text: str) -> str:
    """Return what the person typed. A skill that they called reads as `/name request`."""
    text = text.partition(_REFERENCED_FILES)[0].strip()
    if skill := _SKILL.match(text):
        request = text.partition(_REQUEST)[2].strip()
        return f"/{skill[1]} {request}".strip()
    return "" if text.startswith(_INJECTED) else text
