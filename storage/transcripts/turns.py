"""A transcript in one shape, whichever tool wrote it."""

import json
import re
import shlex
from collections.abc import Collection, MutableSequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, NamedTuple, Self

from memcurator.storage.base import key_shapes, packed_list
from memcurator.storage.base.redaction import (
    REDACTED,
    Secrets,
    differ_only_in_secrets,
    ends_of,
    without,
    without_cut_parts,
    without_weak_passwords,
)
from memcurator.storage.base.text import storable
from memcurator.storage.transcripts import shell, tool_output
from memcurator.storage.transcripts.fields import mapping
from memcurator.storage.transcripts.tool_output import Outcome

Role = Literal["human", "assistant", "tool", "injected"]

REMEMBER = "/remember"
READER_VERSION = "3"
"""Raise it when the readers give other turns for the same file. Stored transcripts are then read again."""
CUT = " […] "
"""Stands where the middle of a long text was left out."""
PROGRAM = "\0program"
"""The speaker of a prompt that a program sent. No transcript can give a person this name."""
# Only human turns teach. The others are context, so their start and end are enough.
_KEPT: dict[Role, int] = {"assistant": 1500, "tool": 400, "injected": 400}
_KEPT_OF_COMMAND, _KEPT_OF_LINE, _KEPT_OF_NAME = 800, 300, 100
# A secret that straddles a cut is still seen whole.
_MARGIN = 300
_LOOKED_AT = 2500
_MAIN_ARGUMENTS = (
    *("command", "cmd", "keystrokes", "file_path", "filePath", "absolute_path", "notebook_path", "path", "dir_path"),
    *("url", "skill", "subagent_type", "pattern", "query"),
)
_as_json = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(frozen=True)
class ToolCall:
    """What the agent ran, and how it went. The conversation's own folder is written as `.` in it."""

    name: str
    command: str
    """The command line of a shell, or the main argument of another tool, such as a path. A long one holds `CUT`."""
    outcome: Outcome = "unknown"
    output: str = ""
    """The few lines that say why the call failed. Empty for any other outcome."""

    @property
    def is_shell(self) -> bool:
        return shell.is_shell_tool(self.name)


class Turn(NamedTuple):
    role: Role
    text: str
    at: datetime | None = None
    speaker: str | None = None
    call: ToolCall | None = None
    """Set on the turn that makes a tool call, not on the turn of its result."""
    teacher: str | None = None
    """Who speaks for all in this human turn. Without one, a turn in an end user's conversation is that user's own."""

    def is_same_as(self, other: "Turn") -> bool:
        """Say whether two turns are one, even if other secrets were known or looked for when each was read."""
        if self.role != other.role:
            return False
        if self.text == other.text:
            return True
        if self.at != other.at:
            return False
        if self.role != "human" and (CUT in self.text or CUT in other.text):
            # A removal moves the cut, and may itself be cut off.
            starts = [
                text.partition(CUT)[0][: -len(REDACTED)].partition(REDACTED)[0] for text in (self.text, other.text)
            ]
            if max(starts, key=len).startswith(min(starts, key=len)):
                return self.at is not None or REDACTED in self.text or REDACTED in other.text
        return differ_only_in_secrets(self.text, other.text)


@dataclass(frozen=True)
class Bookmark:
    """Where to go on reading a transcript that has grown: at the line of its last prompt. It holds no text."""

    offset: int
    position: int
    """The position of the turn that this line gives."""
    secret_lines: tuple[int, ...]
    """The offsets of the lines that gave a secret away, which may be repeated in a new turn."""
    secret_count: int


@dataclass
class Conversation:
    id: str
    format: str
    cwd: str | None = None
    ended_at: datetime | None = None
    turns: MutableSequence[Turn] = field(default_factory=list)
    delegated: bool = False
    """Another agent wrote its prompts, so no human turn is expected."""
    user: str | None = None
    author: str | None = None
    """The member of a team who held it. Unlike a `user`'s, it is not private to them."""
    reader: str = READER_VERSION
    """How it was read. Where this differs, the same transcript may give other turns."""
    bookmark: Bookmark | None = field(default=None, compare=False)
    skipped: range = range(0)
    """The positions of the turns that are not in `turns`, since reading went on from a bookmark."""
    lacks_a_call: bool = field(default=False, compare=False)
    """A result came for a call that is not among its turns."""
    unknown_roles: set[str] = field(default_factory=set, compare=False, repr=False)
    """The roles that its reader does not know. Their messages are `injected` turns."""
    secrets: set[str] = field(default_factory=set, repr=False)
    """Those that were found in its turns, until `redact` removes them."""
    _waiting: dict[str, list[int]] = field(default_factory=dict, repr=False, compare=False)
    """The positions of the calls that have no result yet, by their id. Some transcripts give many calls one id."""

    def add(self, role: Role, text: str, at: datetime | None = None, speaker: str | None = None) -> None:
        """Add a turn, unless it is empty. Only a human turn is kept whole."""
        if text and (text := self._shortened(text, _KEPT.get(role, 0))):
            if len(self.turns) >= packed_list.LONG and isinstance(self.turns, list):
                self.turns = packed_list.PackedList(self.turns)
            self.turns.append(Turn(role, text, at, speaker))
            self.ended_at = at or self.ended_at

    def add_call(self, key: object, name: object, arguments: object, at: datetime | None = None) -> None:
        """Add the turn of a tool call. `key` is the id by which its result will name it."""
        command = self._shortened(self._relative(_main_argument(arguments)), _KEPT_OF_COMMAND)
        call = ToolCall(storable(str(name))[:_KEPT_OF_NAME], command)
        self._waiting.setdefault(str(key), []).append(len(self.turns))
        self.turns.append(Turn("tool", self._shortened(tool_call(name, arguments), _KEPT["tool"]), at, None, call))
        self.ended_at = at or self.ended_at

    def waiting_call(self, key: object) -> ToolCall | None:
        """Return the first call with this id that has no result yet."""
        positions = self._waiting.get(str(key))
        return self.turns[positions[0]].call if positions else None

    def add_result(self, key: object, text: str, at: datetime | None = None, *, failed: bool | None = None) -> None:
        """Add the turn of a tool's result, and give its call an outcome. `failed` is the harness's own mark, if any."""
        self.finish_call(key, text, failed=failed)
        self.add("tool", text, at)

    def finish_call(self, key: object, text: str, *, failed: bool | None = None) -> None:
        """Give a waiting call the outcome that this output shows."""
        if call := self.waiting_call(key):
            outcome, lines = tool_output.judge(call.command if call.is_shell else None, text, failed=failed)
            output = "\n".join(self._shortened(self._relative(line), _KEPT_OF_LINE) for line in lines)
            self._replace_call(key, ToolCall(call.name, call.command, outcome, output))
        else:
            self.lacks_a_call = True

    def add_answers(self, key: object, answers: list[tuple[str, str]], at: datetime | None = None) -> None:
        """End a call that asked the person, and add each of its questions with the answer."""
        self.finish_call(key, "", failed=False)
        for question, answer in answers:
            self.add("assistant", question, at)
            self.add("human", answer, at)

    def reject_call(self, key: object) -> None:
        """Record that the person refused or interrupted a waiting call."""
        if call := self.waiting_call(key):
            self._replace_call(key, replace(call, outcome="rejected"))
        else:
            self.lacks_a_call = True

    def add_rejection(self, key: object, said: str, at: datetime | None = None, speaker: str | None = None) -> None:
        """End a call that the person refused, and add what they said about it."""
        self.reject_call(key)
        self.add("tool", "[The person rejected that tool call.]", at)
        self.add("human", said, at, speaker)

    def take_back(self, position: int) -> None:
        """Remove the turns from this position on."""
        del self.turns[position:]
        self._waiting = {key: [at for at in places if at < position] for key, places in self._waiting.items()}

    def redact(self, known: set[str]) -> None:
        """Remove these secrets, and those that were found. One that a turn names also goes from every other turn."""
        secrets, self.secrets = self.secrets | known, set()
        if not secrets:
            return
        to_remove = Secrets(secrets)
        signs = Secrets(secrets - known | ends_of(known)) if known else to_remove

        def clean(text: str) -> str:
            # The text was cut before `known` was given, perhaps in the middle of one.
            return without_cut_parts(to_remove.remove_from(text), known, CUT)

        for at, turn in enumerate(self.turns):
            call = turn.call
            if not signs.are_in(f"{turn.text}\0{call.command}\0{call.output}" if call else turn.text):
                continue
            if call:
                call = ToolCall(call.name, clean(call.command), call.outcome, clean(call.output))
            self.turns[at] = turn._replace(text=clean(turn.text), call=call)

    def settle_programs(self, *, teach: bool) -> bool:
        """Make each prompt of a program a human turn if programs teach, and context if not. True if there was one."""
        positions = [at for at, turn in enumerate(self.turns) if turn.speaker == PROGRAM]
        for at in positions:
            turn = self.turns[at]._replace(speaker=None)
            if not teach:
                turn = turn._replace(role="injected", text=self._shortened(turn.text, _KEPT["injected"]))
            self.turns[at] = turn
        return bool(positions)

    def taught_by(self, teachers: Collection[str]) -> Self:
        """Return a copy in which only the teachers' turns and its end user's are human.

        A turn that names nobody is its user's.
        """
        if not teachers:
            return self

        def as_taught(turn: Turn) -> Turn:
            speaker = turn.speaker or self.user or self.author
            if turn.role != "human":
                return turn
            if speaker in teachers:
                return turn._replace(teacher=speaker)
            return turn if self.user and speaker == self.user else turn._replace(role="injected")

        turns = packed_list.compact(map(as_taught, self.turns))
        return replace(self, turns=turns)

    def last_human(self) -> str | None:
        return next((turn.text for turn in reversed(self.turns) if turn.role == "human"), None)

    def _replace_call(self, key: object, call: ToolCall) -> None:
        at, *later = self._waiting.pop(str(key))
        if later:
            self._waiting[str(key)] = later
        turn = self.turns[at]
        self.turns[at] = Turn(turn.role, turn.text, turn.at, turn.speaker, call)

    def _relative(self, text: str) -> str:
        """Write the conversation's folder as `.`, so that a path is the same in every checkout."""
        folder = (self.cwd or "").rstrip("/")
        if not folder or folder not in text:
            return text
        return re.sub(rf"(?<![\w./-]){re.escape(folder)}(?![\w-]|\.\w)", ".", text)

    def _shortened(self, text: str, most: int) -> str:
        """Return the text with its middle cut out, and note its secrets for `redact`. With `most` 0, nothing is cut."""
        half = most // 2
        if half and "PRIVATE KEY" in text:
            # A key is longer than the margin, and its end alone would not be recognized.
            text = without(text, key_shapes.whole_private_keys(text))
        if half and len(text := text.strip()) > 2 * _LOOKED_AT:
            text = text[:_LOOKED_AT] + text[-_LOOKED_AT:]
        text = storable(text).replace("\r\n", "\n").strip()
        if half and len(text) > 2 * half:
            head, found = without_weak_passwords(text[: half + _MARGIN])
            tail, in_tail = without_weak_passwords(text[-half - _MARGIN :])
            found |= in_tail
            text = f"{without(head, found)[:half]}{CUT}{without(tail, found)[-half:]}"
        else:
            text, found = without_weak_passwords(text)
        self.secrets |= found
        return text


def _main_argument(arguments: object) -> str:
    """Return the command, path or query among a call's arguments, which may be JSON in a string."""
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):
            return str(arguments)
    given = mapping(arguments)
    match next((given[key] for key in _MAIN_ARGUMENTS if given.get(key)), ""):
        case str(text) | [_, "-c" | "-lc", str(text)]:
            return text
        case list(words):
            return shlex.join(map(str, words))
    return ""


def tool_call(name: object, arguments: object) -> str:
    """Return the text of a tool call's turn."""
    shown = arguments if isinstance(arguments, str) else _as_json(arguments)
    return f"[calls {name}] {shown}"
