"""Codex rollouts: bare items, envelopes with `user_message` events, and envelopes with `item_completed`."""

import json
import re
from datetime import datetime

from memcurator.storage.transcripts.fields import Record, mapping, moment, string, text_parts
from memcurator.storage.transcripts.machine_text import Headless, without_blocks
from memcurator.storage.transcripts.turns import PROGRAM, REMEMBER, Conversation, Role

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
_REJECTED = re.compile(r"(?:\w+ ){0,2}rejected by user|(?:Wall time: [^\n]*\n)?aborted(?: by user|$)")
_RUNNING = re.compile(r"^Process running with session ID (\d+)", re.MULTILINE)
_POLLED = re.compile(r'"session_id":\s*"?(\d+)')


def recognizes(record: Record) -> bool:
    if "payload" in record:
        return record.get("type") in _ENVELOPES
    is_header = {"id", "timestamp"} <= record.keys() <= {"id", "timestamp", "instructions", "git", "cwd"}
    return is_header or record.get("record_type") == "state"


class Session:
    """Reads one conversation, record by record. See `bookmarks.Session`."""

    def __init__(self) -> None:
        self.conversation = Conversation("", FORMAT)
        self.has_events = False
        self.in_review = False
        self.aborted = False
        self.last_event: tuple[str, str] | None = None
        self.headless = Headless()
        self.is_headless = False
        self.running: dict[str, object] = {}
        """The id of each call whose command is still running, by the id of its terminal session."""
        self.polls: dict[str, str] = {}
        """The terminal session that a call asks for more output, by the id of that call."""
        self.at: datetime | None = None

    @property
    def prompter(self) -> Role:
        return "injected" if self.conversation.delegated or self.in_review else "human"

    @property
    def is_settled(self) -> bool:
        return not self.in_review

    def finish(self, name: str) -> Conversation:
        conversation = self.conversation
        conversation.id = conversation.id or name
        speaker = PROGRAM if self.is_headless and not self.headless.is_person else None
        for at, turn in enumerate(conversation.turns):
            if turn.role == "human" or turn.speaker:
                conversation.turns[at] = turn._replace(speaker=speaker if turn.role == "human" else None)
        return conversation

    def take(self, record: Record) -> None:
        conversation, kind = self.conversation, record.get("type")
        payload = mapping(record.get("payload", record))
        self.at = moment(record.get("timestamp"))
        if kind in ("session_meta", None) and not conversation.id:
            # A fork repeats its parent's header further down; the first one is its own.
            conversation.id = string(payload.get("id")) or ""
            conversation.delegated = "subagent" in mapping(payload.get("source"))
            source, originator = payload.get("source"), payload.get("originator")
            self.is_headless = source in ("exec", "mcp") or originator == "codex_exec"
            self.headless.is_one_shot = self.is_headless and originator in (None, "codex_exec")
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
                self.aborted = True
                self.in_review = False
                # Ctrl-C also aborts a script's `codex exec`, so only in an app does this show a person.
                self.headless.person_acted |= not self.headless.is_one_shot
            case "thread_rolled_back" if isinstance(count := event.get("num_turns", 1), int) and count > 0:
                turns = self.conversation.turns
                if starts := [at for at, turn in enumerate(turns) if turn.role == "human"][-count:]:
                    self.conversation.take_back(starts[0])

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
        if words:
            self.headless.note_prompt("\n".join(parts))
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
                conversation.add_call(item.get("call_id"), item.get("name", "shell"), arguments, self.at)
                if item.get("name") == "write_stdin" and (polled := _POLLED.search(str(arguments))):
                    self.polls[str(item.get("call_id"))] = polled[1]
            case "function_call_output" | "custom_tool_call_output", _:
                self._result(item.get("call_id"), "\n".join(text_parts(item.get("output"))))

    def _result(self, key: object, text: str) -> None:
        """Add a tool's result. A long command ends in the result of a later call, which polls its terminal session."""
        conversation, session = self.conversation, self.polls.pop(str(key), None)
        running = _RUNNING.search(text[:300])
        if _REJECTED.match(text):
            conversation.reject_call(key)
        elif running and session is None:
            self.running[running[1]] = key
        else:
            output, failed = _unpacked(text)
            conversation.finish_call(key, output, failed=failed)
            if session and not running:
                conversation.finish_call(self.running.pop(session, f"session {session}"), output)
        conversation.add("tool", text, self.at)

    def _part(self, text: str, words: str) -> None:
        conversation = self.conversation
        if text.startswith("<environment_context>") and (cwd := re.search(r"<cwd>(.*?)</cwd>", text)):
            conversation.cwd = conversation.cwd or cwd[1]
        if not words:
            conversation.add("injected", text, self.at)
        elif not self.has_events:
            self.headless.note_prompt(text)
            conversation.add(self.prompter, words, self.at, _UNCONFIRMED)


def _unpacked(text: str) -> tuple[str, bool | None]:
    """Return a tool's output and whether it failed, if that is marked. Older versions wrap both in JSON."""
    try:
        result = mapping(json.loads(text)) if text.startswith('{"output"') else {}
    except (ValueError, RecursionError):
        return text, None
    code = mapping(result.get("metadata")).get("exit_code")
    return (text, None) if code is None else (str(result.get("output")), code != 0)


def _own_words(text: str) -> str:
    """Return what the person typed, without what Codex, an editor or a wrapper put around it."""
    if _INJECTED.match(text):
        text = without_blocks(text)
    if text.lstrip().startswith(_IDE_CONTEXT):
        _, *request = _IDE_REQUEST.split(text)
        text = request[-1] if request else ""
    elif _INJECTED.match(text):
        return ""
    text = text.strip()
    return f"{REMEMBER} {text[call.end() :]}".strip() if (call := _REMEMBER_SKILL.match(text)) else text
