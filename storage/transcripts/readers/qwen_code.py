"""Qwen Code sessions: JSON Lines with Claude Code's envelope around Gemini's messages."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from memcurator.storage.transcripts.fields import Record, mapping, mappings, moment, string, text_parts
from memcurator.storage.transcripts.machine_text import without_blocks
from memcurator.storage.transcripts.turns import Conversation

FORMAT = "qwen-code"

_TYPED = (None, "mid_turn_user_message")
_REFERENCED_FILES = "--- Content from referenced files ---"
_ASKING_TOOL = "ask_user_question"


def recognizes(record: Record) -> bool:
    return "sessionId" in record and ("systemPayload" in record or "parts" in mapping(record.get("message")))


def read(records: Iterable[Record], name: str) -> Iterator[Conversation]:
    session = _Session(Conversation("", FORMAT))
    for record in records:
        session.take(record)
    session.conversation.id = session.conversation.id or name
    yield session.conversation


class _Session:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.lengths: dict[str | None, int] = {None: 0}
        """How many turns there were after each record."""
        self.command: str | None = None
        """The command that the person typed, whose expansion is the next prompt."""

    def take(self, record: Record) -> None:
        conversation = self.conversation
        conversation.id = conversation.id or string(record.get("sessionId")) or ""
        conversation.cwd = conversation.cwd or string(record.get("cwd"))
        conversation.delegated |= bool(record.get("isSidechain"))
        at, payload = moment(record.get("timestamp")), mapping(record.get("systemPayload"))
        parts = [part for part in mappings(mapping(record.get("message")).get("parts")) if not part.get("thought")]
        match record.get("type"), record.get("subtype"):
            case "user", _:
                self._user(record, "\n".join(text_parts(parts)), at)
            case "assistant", _:
                self.command = None
                conversation.add("assistant", "".join(text_parts(parts)), at)
                for call in mappings([part.get("functionCall") for part in parts]):
                    conversation.add_call(call.get("id"), call.get("name"), call.get("args"), at)
            case "tool_result", _:
                for result in mappings([part.get("functionResponse") for part in parts]):
                    self._result(result, mapping(record.get("toolCallResult")), at)
            case "system", "slash_command" if payload.get("phase") == "invocation":
                self.command = string(payload.get("rawCommand")) if payload.get("sentToModel") else None
            case "system", "rewind":
                conversation.take_back(self.lengths.get(string(record.get("parentUuid")), len(conversation.turns)))
        self.lengths[str(record.get("uuid"))] = len(conversation.turns)

    def _user(self, record: Record, text: str, at: datetime | None) -> None:
        is_typed = record.get("provenance") in (None, "real_user") and record.get("subtype") in _TYPED
        words = ""
        if is_typed and not record.get("isSidechain"):
            shown = string(mapping(record.get("systemPayload")).get("displayText"))
            words = self.command or without_blocks((shown or text).partition(_REFERENCED_FILES)[0])
            self.command = None
        self.conversation.add("human" if words else "injected", words or text, at)

    def _result(self, result: Record, details: Record, at: datetime | None) -> None:
        key, response = result.get("id"), mapping(result.get("response"))
        answers = mappings(mapping(details.get("resultDisplay")).get("answers"))
        if answers and result.get("name") == _ASKING_TOOL:
            pairs = [(string(one.get("question")) or "", string(one.get("answer")) or "") for one in answers]
            self.conversation.add_answers(key, pairs, at)
            return
        if details.get("status") == "cancelled":
            self.conversation.reject_call(key)
        text = "\n".join(text_parts([response.get("output"), response.get("error")]))
        # In older versions a command that exits with an error has no mark, so its output must tell.
        self.conversation.add_result(key, text, at, failed=True if "error" in response else None)
