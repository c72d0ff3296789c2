"""Opens a transcript, and picks its reader by content."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import Protocol, cast

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.redaction import environment_secrets, redact
from memcurator.storage.base.text import counted, shorten
from memcurator.storage.transcripts import bookmarks
from memcurator.storage.transcripts.fields import Record
from memcurator.storage.transcripts.readers import claude_code, codex
from memcurator.storage.transcripts.records import Records, Unreadable
from memcurator.storage.transcripts.turns import READER_VERSION, Bookmark, Conversation

SUFFIXES = (".jsonl", ".json", ".ndjson", ".zst", ".zip")
# Qwen Code and Copilot CLI keep these beside their transcripts.
_SIDE_FILES = (".runtime.json", "/rewind-file-snapshots/index.json", "/rewind-file-snapshots/tracking.json")
_RECORDS_TO_RECOGNIZE = 200
_MOST_ROLES_NAMED = 5
# The first that recognizes a record reads the file.
_READERS = (
    "qwen_code",
    "copilot_cli",
    "pi",
    "opencode",
    "gemini_cli",
    "claude_code",
    "codex",
    "deepagents_cli",
    "chatgpt",
    "atif",
    "langsmith",
    "langchain",
    "openai_chat",
)


class Reader(Protocol):
    """A module in `readers/`. One that is in `SESSIONS` has a class in place of `read`."""

    FORMAT: str

    def recognizes(self, record: Record) -> bool: ...
    def read(self, records: Iterable[Record], name: str) -> Iterator[Conversation]: ...


READERS = [cast(Reader, import_module(f"{__package__}.readers.{name}")) for name in _READERS]
SESSIONS: dict[str, Callable[[], bookmarks.Session]] = {
    claude_code.FORMAT: claude_code.Session,
    codex.FORMAT: codex.Session,
}
"""The formats that can be read on from a bookmark."""


class TranscriptError(CuratorError):
    """One file cannot be read. The others still can."""


class Transcript:
    """One file of conversations, in any known format. With `data`, that is read, and the path only names it."""

    def __init__(
        self, path: Path, secrets: Iterable[str] = (), data: bytes | None = None, *, programs_teach: bool = False
    ) -> None:
        self.path = path
        self.programs_teach = programs_teach
        self.secrets = {*secrets, *environment_secrets()}
        # Claude Code keeps such a file beside each subagent's transcript, and no turn is expected in it.
        self.lacks_person = not path.name.endswith(".meta.json")
        self.has_program = False
        self._unknown_roles: set[str] = set()
        self._records = Records(path if data is None else data)

    def warnings(self, earlier: Sequence[str] = ()) -> list[str]:
        """Return what went wrong, after reading. A file with no human turn is how a changed format shows itself.

        An unknown role is left out if one of the run's `earlier` warnings names it.
        """
        found = []
        if damaged := self._records.damaged_lines:
            skipped = counted(len(damaged), "damaged line")
            found.append(f"{self.path}: skipped {skipped}, from line {damaged[0]}, and read the rest.")
        for role in sorted(self._unknown_roles)[:_MOST_ROLES_NAMED]:
            which = f"the unknown role {shorten(redact(role, self.secrets), 40)!r}" if role else "no role"
            fault = f"Messages with {which} teach nothing"
            if not any(warning.startswith(fault) for warning in earlier):
                found.append(f"{fault}, as in {self.path}. A person's role is 'user', and an agent's 'assistant'.")
        if self.lacks_person:
            found.append(f"{self.path} has no human turn, so it teaches nothing.")
        return found

    def conversations(self, *, most_records: int | None = None, name: str = "") -> Iterator[Conversation]:
        """Yield the file's conversations, redacted. One without an id gets `name`, or else the file's."""
        try:
            with closing(self._records.read()) as records:
                head = []
                reader = None
                for record in islice(records, min(most_records or _RECORDS_TO_RECOGNIZE, _RECORDS_TO_RECOGNIZE)):
                    head.append(record)
                    if reader := next((reader for reader in READERS if reader.recognizes(record)), None):
                        break
                if reader is None:
                    if head and self.lacks_person:
                        known = ", ".join(sorted(one.FORMAT for one in READERS))
                        raise Unreadable(f"it is in no format that is known ({known})")
                    return
                name = name or self._name
                wanted = islice(chain(head, records), most_records)
                if new_session := SESSIONS.get(reader.FORMAT):
                    yield self._finished(bookmarks.read(new_session(), wanted, self._records, name))
                else:
                    yield from map(self._finished, reader.read(wanted, name))
        except (Unreadable, RecursionError) as error:
            raise self._error("it is nested too deeply" if isinstance(error, RecursionError) else str(error)) from error

    def read_on(self, format: str, bookmark: Bookmark) -> Conversation | None:
        """Return the file's conversation, redacted, less the turns that a bookmark lets it skip. None if it cannot."""
        try:
            conversation = bookmarks.read_on(SESSIONS[format], self._records, self._name, bookmark)
        except (Unreadable, RecursionError):
            return None
        return conversation and self._finished(conversation)

    @property
    def _name(self) -> str:
        return self.path.name.removesuffix(".zst").rpartition(".")[0] or self.path.name

    def _finished(self, conversation: Conversation) -> Conversation:
        conversation.redact(self.secrets)
        self._unknown_roles |= conversation.unknown_roles
        conversation.reader = reader_version(programs_teach=self.programs_teach)
        self.has_program |= conversation.settle_programs(teach=self.programs_teach)
        if self.has_program or conversation.delegated or conversation.last_human():
            self.lacks_person = False
        return conversation

    def _error(self, cause: str) -> TranscriptError:
        return TranscriptError(f"Cannot read {self.path}: {cause}. Fix the file, or leave it out.")


def reader_version(*, programs_teach: bool) -> str:
    """Return a name for everything besides the file that decides which turns it gives."""
    return f"{READER_VERSION}+programs" if programs_teach else READER_VERSION


def transcript_files(path: Path) -> list[str]:
    """Return a file, or the transcripts below a folder. They are strings, since there may be tens of thousands."""
    if not path.exists():
        raise TranscriptError(f"There is no {path}. Check the path.")
    if not path.is_dir():
        return [str(path.resolve())]
    files = {file for file in _below(str(path.resolve())) if not file.endswith(_SIDE_FILES)}
    # Codex and Gemini CLI keep the old file for a while when a conversation is resumed in another form.
    older = {f"{file}.zst" for file in files} | {file[:-1] for file in files if "/chats/session-" in file}
    return sorted(files - older)


def _below(folder: str) -> Iterator[str]:
    with suppress(PermissionError, FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _below(entry.path)
            elif entry.name.lower().endswith(SUFFIXES) and entry.is_file():
                yield os.path.realpath(entry.path) if entry.is_symlink() else entry.path
