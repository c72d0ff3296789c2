"""Copilot CLI sessions: a log of events, which also holds those of subagents."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from memcurator.storage.transcripts.fields import Record, mapping, mappings, moment, string, text_parts
from memcurator.storage.transcripts.machine_text import without_blocks
from memcurator.storage.transcripts.turns import PROGRAM, Conversation

FORMAT = "copilot-cli"

_HEADLESS = "You are running in non-interactive mode"
"""Only the first paragraph of the system prompt shows that it was started with `-p`."""
_ERROR_CODE = re.compile(r" with exit code -?[1-9]\d*>\s*$")
_REJECTED = "denied-interactively-by-user"


def recognizes(record: Record) -> bool:
    return record.get("type") in ("session.start", "user.message", "assistant.message") and "data" in record


def read(records: Iterable[Record], name: str) -> Iterator[Conversation]:
    session = _Session(Conversation(name, FORMAT))
    for record in records:
        data = mapping(record.get("data"))
        if not (record.get("agentId") or data.get("parentToolCallId")):
            session.take(record.get("type"), data, moment(record.get("timestamp")))
    yield session.conversation


class _Session:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.speaker: str | None = None

    def take(self, kind: object, data: Record, at: datetime | None) -> None:
        conversation, text = self.conversation, string(data.get("content")) or ""
        match kind:
            case "session.start":
                conversation.id = string(data.get("sessionId")) or conversation.id
                conversation.cwd = string(mapping(data.get("context")).get("cwd"))
            case "system.message" if data.get("role") == "system":
                self._started(is_headless=_HEADLESS in text.partition("\n")[0])
            case "user.message":
                is_typed = data.get("source") in (None, "user") and not data.get("isAutopilotContinuation")
                if is_typed and (words := without_blocks(text)):
                    conversation.add("human", words, at, self.speaker)
                else:
                    conversation.add("injected", text, at)
            case "assistant.message":
                conversation.add("assistant", text, at)
                for call in mappings(data.get("toolRequests")):
                    conversation.add_call(call.get("toolCallId"), call.get("name"), call.get("arguments"), at)
            case "permission.completed" if mapping(data.get("result")).get("kind") == _REJECTED:
                said = string(data["result"].get("feedback")) or ""
                conversation.add_rejection(data.get("toolCallId"), said, at, self.speaker)
            case "human_response.recorded" if data.get("actor") == "human_response":
                conversation.add_answers(data.get("toolCallId"), [_answer(mapping(data.get("response")))], at)
            case "tool.execution_complete" if conversation.waiting_call(data.get("toolCallId")):
                self._result(data, at)

    def _started(self, *, is_headless: bool) -> None:
        """Note who sends the prompts from now on. The first is logged before the system prompt that tells."""
        self.speaker = PROGRAM if is_headless else None
        turns = self.conversation.turns
        if turns and turns[-1].role == "human":
            turns[-1] = turns[-1]._replace(speaker=self.speaker)

    def _result(self, data: Record, at: datetime | None) -> None:
        key, error = data.get("toolCallId"), mapping(data.get("error"))
        if error.get("code") == "rejected":
            self.conversation.reject_call(key)
        text = "\n".join(text_parts([mapping(data.get("result")).get("content"), error.get("message")]))
        # A command that exits with an error is still a success of the tool. Older versions say so only in its output.
        has_error_code = mapping(data.get("shellExecution")).get("exitCode") not in (None, 0)
        failed = data.get("success") is False or has_error_code or bool(_ERROR_CODE.search(text[-100:]))
        self.conversation.add_result(key, text, at, failed=failed)


def _answer(response: Record) -> tuple[str, str]:
    """Return a question and the person's answer. The question may be a form, or a plan to approve."""
    asked = [response.get("message"), response.get("question"), response.get("summary")]
    said = [*mapping(response.get("content")).values(), response.get("answer"), response.get("feedback")]
    return "\n".join(text_parts(asked)), "\n".join(text for value in said for text in text_parts(value))
