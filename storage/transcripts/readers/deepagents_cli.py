"""The transcripts that the Deep Agents CLI writes for its hooks: a message a line, with no folder in them."""

import json
import re
from collections.abc import Iterable, Iterator

from memcurator.storage.transcripts.fields import Record, mapping, mappings, moment, string, text_parts
from memcurator.storage.transcripts.turns import Conversation, Role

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
ASKING_TOOL = "ask_user"
_NO_ANSWER = ("(cancelled)", "(no answer)", "(error: ")
_REJECTED = re.compile(r"User rejected the tool call for `[^`]+` with reason: (.+)")
_REASONS_OF_HARNESS = re.compile(
    r"Permission \w+ by hook|Malformed interrupt|Shell commands are not permitted|Command '"
)
# These tools word their own results. Any other could return a text that looks like a rejection.
_OWN_TOOLS = ("execute", "write_file", "edit_file")


def recognizes(record: Record) -> bool:
    return {"schema_version", "record_id", "thread_id", "role"} <= record.keys()


def read(records: Iterable[Record], name: str) -> Iterator[Conversation]:
    conversation = Conversation("", FORMAT)
    best_sign = 0
    asked: object = None
    for record in records:
        conversation.id = conversation.id or string(record.get("thread_id")) or ""
        conversation.delegated |= bool(record.get("agent_id"))
        text, at = "\n".join(text_parts(record.get("content"))), moment(record.get("timestamp"))
        role = _ROLES.get(str(record.get("role")), "injected")
        if conversation.delegated:
            conversation.add(role, text, at)
        elif record.get("role") == "user":
            # Resuming a thread appends its history. That is new only where nothing typed was recorded before it.
            sign = _sign_of_typing(record)
            best_sign = max(best_sign, sign)
            words = own_words(text) if sign == best_sign else ""
            conversation.add("human" if words else "injected", words or text, at)
        elif role == "tool" and record.get("name") == ASKING_TOOL and (given := answers(asked, text)):
            conversation.add_answers(None, given, at)
        else:
            conversation.add(role, text, at)
            if role == "tool" and record.get("name") in _OWN_TOOLS:
                conversation.add("human", reason_for_rejection(text), at)
            asked = _questions(record) or asked
    conversation.id = conversation.id or name
    yield conversation


def _sign_of_typing(record: Record) -> int:
    """Return how surely a user message was recorded as it was typed, from 0 to 2.

    Older versions give a typed prompt no id. Newer ones give it LangChain's, and a copy from the history another kind.
    """
    message_id = string(record.get("message_id"))
    if message_id is None:
        return 2
    return 1 if message_id.startswith("lc_") else 0


def _questions(record: Record) -> object:
    """Return the arguments of a message's call that asks the person, if it has one."""
    for block in mappings(record.get("content")):
        if block.get("name") == ASKING_TOOL:
            try:
                return block.get("input") or json.loads(block.get("partial_json") or block.get("arguments") or "{}")
            except (ValueError, TypeError, RecursionError):
                return None
    return None


def answers(arguments: object, result: str) -> list[tuple[str, str]]:
    """Return the agent's questions, each with the person's answer, from the result of the call that asked them.

    The agent wrote the questions, and one could hold what looks like an answer. So they are matched whole.
    """
    questions = [str(one.get("question", "")) for one in mappings(mapping(arguments).get("questions"))]
    found = re.fullmatch("\n\n".join(f"Q: {re.escape(one)}\nA: (.*?)" for one in questions), result, re.DOTALL)
    given = zip(questions, found.groups(), strict=True) if found else ()
    return [(question, answer) for question, answer in given if not answer.startswith(_NO_ANSWER)]


def reason_for_rejection(result: str) -> str:
    """Return what the person said when they rejected a tool call, or "" if this result has no such words."""
    found = _REJECTED.fullmatch(result)
    return found[1] if found and not _REASONS_OF_HARNESS.match(found[1]) else ""


def own_words(text: str) -> str:
    """Return what the person typed, without what the harness put around it."""
    text = text.partition(_REFERENCED_FILES)[0].strip()
    return "" if text.startswith(_INJECTED) else as_typed(text)


def as_typed(prompt: str) -> str:
    """Return a prompt as it was typed. The harness rewords the call of a skill, which was `/name request`."""
    if skill := _SKILL.match(prompt):
        request = prompt.partition(_REQUEST)[2].strip()
        return f"/{skill[1]} {request}".strip()
    return prompt
