"""Codex rollouts: bare items, envelopes with `user_message` events, and envelopes with `item_completed`."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from memcurator.storage.transcripts.turns import (
    REMEMBER,
    Conversation,
    Record,
    Role,
    mapping,
    moment,
    string,
    text_parts,
    tool_call,
)

FORMAT = "codex"

_ENVELOPES = ("session_meta", "turn_context", "response_item", "event_msg")
_INJECTED = re.compile(
    r"\s*(?:<(?:[a-z]+(?:[_ ][a-z]+)+|INSTRUCTIONS|skill|/?image)[ >]|# AGENTS\.md instructions"
    r"|Review the (?:current )?code changes (?:against|introduced|\(staged))"
)
_IDE_CONTEXT = ("# Context from my IDE setup:", "# Files mentioned by the user:")
_IDE_REQUEST = re.compile(r"^#+ My request(?: for Codex)?:", re.MULTILINE)
# Codex calls a skill as `$name`, or as a link to its file. `$remember = true` is pasted code.
_REMEMBER_SKILL = re.compile(r"(?:\$remember(?![\w-]|\s*=)|\[\$remember\]\((?:[^()]|\([^()]*\))*\))[:：,，.。]?\s*")
# Marks a turn that came from a user-role item. It is the person's only where the file has no prompt events.
_UNCONFIRMED = "unconfirmed"


def recognizes(record: Record) -> bool:
    if "payload" in record:
        return record.get("type") in _ENVELOPES
    is_header = {"id", "timestamp"} <= record.keys() <= {"id", "timestamp", "instructions", "git", "cwd"}
    return is_header or record.get("record_type") == "state"


def read(records: Iterable[Record], name: str) -> Iterator[Conversation]:
    rollout = _Rollout(Conversation("", FORMAT))
    for record in records:
        rollout.take(record)
    conversation = rollout.conversation
    conversation.id = conversation.id or name
    conversation.turns = [turn._replace(speaker=None) if turn.speaker else turn for turn in conversation.turns]
    yield conversation


class _Rollout:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.has_events = False
        self.in_review = False
        self.aborted = False
        self.last_event: tuple[str, str] | None = None
        self.at: datetime | None = None

    @property
    def prompter(self) -> Role:
        return "injected" if self.conversation.delegated or self.in_review else "human"

    def take(self, record: Record) -> None:
        conversation, kind = self.conversation, record.get("type")
        payload = mapping(record.get("payload", record))
        self.at = moment(record.get("timestamp"))
        if kind in ("session_meta", None) and not conversation.id:
            # A fork repeats its parent's header further down; the first one is its own.
            conversation.id = string(payload.get("id")) or ""
            conversation.delegated = "subagent" in mapping(payload.get("source"))
        if kind in ("session_meta", "turn_context", None):
            conversation.cwd = conversation.cwd or string(payload.get("cwd"))
        elif kind == "event_msg":
            self._event(payload)
        elif kind == "response_item" or "payload" not in record:
            self._item(payload)

    def _event(self, event: Record) -> None:
        item = mapping(event.get("item"))
        match event.get("type"):
            case "user_message":
                self._prompt("user_message", text_parts(event.get("message")))
            case "item_completed" if item.get("type") == "UserMessage":
                self._prompt("item_completed", text_parts(item.get("content")))
            case "entered_review_mode" | "exited_review_mode" as kind:
                self.in_review = kind == "entered_review_mode"
            case "turn_aborted":
                self.aborted, self.in_review = True, False
            case "thread_rolled_back" if isinstance(count := event.get("num_turns", 1), int) and count > 0:
                turns = self.conversation.turns
                if starts := [at for at, turn in enumerate(turns) if turn.role == "human"][-count:]:
                    del turns[starts[0] :]

    def _prompt(self, kind: str, parts: list[str]) -> None:
        turns = self.conversation.turns
        if not self.has_events:
            # Items before the last reply are from a build without events, and stand.
            self.has_events = True
            replied = max((at for at, turn in enumerate(turns) if turn.role in ("assistant", "tool")), default=0)
            turns[replied:] = [turn for turn in turns[replied:] if turn.speaker != _UNCONFIRMED]
        words = "\n".join(filter(None, map(_own_words, parts)))
        twin = self.last_event is not None and self.last_event[0] != kind and self.last_event[1] == words
        self.last_event = None if twin else (kind, words)
        if twin or (self.aborted and words == self.conversation.last_human()):
            return
        self.aborted = False
        self.conversation.add(self.prompter, words, self.at)

    def _item(self, item: Record) -> None:
        conversation = self.conversation
        match item.get("type"), item.get("role"):
            case "message", "assistant":
                conversation.add("assistant", "\n".join(text_parts(item.get("content"))), self.at)
            case "message", role:
                for part in text_parts(item.get("content")):
                    self._part(part, _own_words(part) if role == "user" else "")
            case "function_call" | "custom_tool_call" | "local_shell_call", _:
                arguments = item.get("arguments") or item.get("input") or item.get("action")
                conversation.add("tool", tool_call(item.get("name", "shell"), arguments), self.at)
            case "function_call_output" | "custom_tool_call_output", _:
                conversation.add("tool", "\n".join(text_parts(item.get("output"))), self.at)

    def _part(self, text: str, words: str) -> None:
        conversation = self.conversation
        if text.startswith("<environment_context>") and (cwd := re.search(r"<cwd>(.*?)</cwd>", text)):
            conversation.cwd = conversation.cwd or cwd[1]
        if not words:
            conversation.add("injected", text, self.at)
        elif not self.has_events:
            conversation.add(self.prompter, words, self.at, _UNCONFIRMED)


def _own_words(text: str) -> str:
    if text.lstrip().startswith(_IDE_CONTEXT):
        _, *request = _IDE_REQUEST.split(text)
        text = request[-1] if request else ""
    elif _INJECTED.match(text):
        return ""
    text = text.strip()
    return f"{REMEMBER} {text[call.end() :]}".strip() if (call := _REMEMBER_SKILL.match(text)) else text
