"""Gemini CLI sessions: one JSON object, or a log in JSON Lines that is replayed."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from memcurator.storage.memory import guards
from memcurator.storage.transcripts.fields import Record, mapping, mappings, moment, string, text_parts
from memcurator.storage.transcripts.machine_text import without_blocks
from memcurator.storage.transcripts.turns import REMEMBER, Conversation

FORMAT = "gemini-cli"

_COMMAND = re.compile(rf"(?!{REMEMBER}\b)/[\w:-]+(?:\s|$)")
# A hook's reminder at the end of a turn is stored just like a prompt, so only its words tell it apart.
_INJECTED = re.compile(
    rf"\?|System: Please continue\.|<(?:session_context|hook_context|state_snapshot)>|{guards.MARK}[^:\n]+: "
    r"|I ran the following shell command:\n```"
)
_ASKING_TOOL = "ask_user"
_REFERENCED_FILES = "--- Content from referenced files ---"


def recognizes(record: Record) -> bool:
    is_message = record.get("type") in ("user", "gemini") and {"id", "timestamp", "content"} <= record.keys()
    return is_message or {"sessionId", "projectHash"} <= record.keys()


def read(records: Iterable[Record], name: str) -> Iterator[Conversation]:
    about: Record = {}
    messages: dict[str, Record] = {}
    # Compressing the history writes a summary and copies of the latest messages in one go, and then a patch that
    # removes the originals. The person took nothing back, so here the originals stay and the copies go.
    copies: set[str] = set()
    just_added: list[str] = []
    for record in records:
        if "type" in record:
            key = str(record.get("id", len(messages)))
            if key not in messages:
                just_added.append(key)
            messages[key] = record
            continue
        if "$patch" in record:
            if mapping(record["$patch"]).get("removeIds"):
                copies.update(just_added)
        elif "$rewindTo" in record:
            ids, target = list(messages), str(record["$rewindTo"])
            messages = {key: messages[key] for key in ids[: ids.index(target) if target in messages else 0]}
        else:
            about |= (given := mapping(record.get("$set")) or record)
            if "messages" in given:
                messages = {str(one.get("id", at)): one for at, one in enumerate(mappings(given["messages"]))}
        just_added = []
    conversation = Conversation(string(about.get("sessionId")) or name, FORMAT)
    conversation.delegated = about.get("kind") == "subagent"
    for key, message in messages.items():
        if key not in copies:
            _add(conversation, message)
    yield conversation


def _add(conversation: Conversation, message: Record) -> None:
    at, parts = moment(message.get("timestamp")), text_parts(message.get("content"))
    if message.get("type") == "gemini":
        conversation.add("assistant", "".join(parts), at)
        for call in mappings(message.get("toolCalls")):
            _add_call(conversation, call, at)
    elif message.get("type") == "user" and not conversation.delegated:
        typed = text_parts(message.get("displayContent")) or parts
        # A command that was expanded into a prompt is a request. One that was not steers the harness.
        is_expanded = typed != parts
        texts = (without_blocks(part) for part in typed)
        own = "\n".join(
            text for text in texts if not _INJECTED.match(text) and (is_expanded or not _COMMAND.match(text))
        )
        words = own.partition(_REFERENCED_FILES)[0].strip()
        conversation.add("human" if words else "injected", words or "\n".join(parts), at)
    else:
        conversation.add("injected", "\n".join(parts), at)


def _add_call(conversation: Conversation, call: Record, at: datetime | None) -> None:
    key, status = len(conversation.turns), call.get("status")
    conversation.add_call(key, call.get("name"), call.get("args"), at)
    if status == "cancelled":
        conversation.reject_call(key)
    for result in mappings(call.get("result")):
        response = mapping(mapping(result.get("functionResponse")).get("response"))
        text = "\n".join(text_parts([response.get("output"), response.get("error")]))
        if call.get("name") == _ASKING_TOOL and not conversation.delegated and (answers := _answers(call, text)):
            conversation.add_answers(key, answers, moment(call.get("timestamp")) or at)
            continue
        # A command that exits with an error still has the status "success", so its output must tell.
        conversation.add_result(key, text, at, failed=True if status == "error" else None)


def _answers(call: Record, output: str) -> list[tuple[str, str]]:
    """Return the agent's questions, each with the person's answer. The output has those by the question's number."""
    try:
        given = mapping(mapping(json.loads(output)).get("answers"))
    except (ValueError, RecursionError):
        return []
    questions = mappings(mapping(call.get("args")).get("questions"))
    return [
        (string(question.get("question")) or "", answer)
        for number, question in enumerate(questions)
        if (answer := string(given.get(str(number))))
    ]
