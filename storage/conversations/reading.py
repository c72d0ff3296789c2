"""Opens a transcript, and picks its reader by content."""

import codecs
import json
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Protocol

import orjson

from memcurator.storage.conversations.readers import claude_code, codex, deepagents_cli, langchain, openai_chat
from memcurator.storage.conversations.turns import Conversation, Record
from memcurator.storage.errors import CuratorError
from memcurator.storage.redaction import environment_secrets
from memcurator.storage.text import counted

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_RECORD_BYTES = 256 * 2**20
SUFFIXES = (".jsonl", ".json", ".ndjson", ".zst")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_RECORDS_TO_RECOGNIZE = 200


class Reader(Protocol):
    def recognizes(self, record: Record) -> bool: ...
    def read(self, records: Iterable[Record], name: str) -> Iterator[Conversation]: ...


READERS: tuple[Reader, ...] = (claude_code, codex, deepagents_cli, langchain, openai_chat)


class TranscriptError(CuratorError):
    """One file cannot be read. The others still can."""


class Transcript:
    def __init__(self, path: Path, secrets: Iterable[str] = ()) -> None:
        self.path = path
        self.secrets = {*secrets, *environment_secrets()}
        self.damaged_lines: list[int] = []
        self.lacks_person = not path.name.endswith(".meta.json")

    def warnings(self) -> list[str]:
        """After reading. A file without a human turn is how a changed format shows itself."""
        found = []
        if self.damaged_lines:
            skipped = counted(len(self.damaged_lines), "damaged line")
            found.append(f"{self.path}: skipped {skipped}, from line {self.damaged_lines[0]}, and read the rest.")
        if self.lacks_person:
            found.append(f"{self.path} has no human turn, so it teaches nothing.")
        return found

    def conversations(self, *, most_records: int | None = None) -> Iterator[Conversation]:
        """The file's conversations, redacted."""
        try:
            with closing(self._records()) as records:
                head = list(islice(records, min(most_records or _RECORDS_TO_RECOGNIZE, _RECORDS_TO_RECOGNIZE)))
                reader = next((reader for record in head for reader in READERS if reader.recognizes(record)), None)
                if reader is None and head and self.lacks_person:
                    raise self._error("it is not a Claude Code, Codex or OpenAI chat transcript")
                name = self.path.name.removesuffix(".zst").rpartition(".")[0] or self.path.name
                for conversation in reader.read(islice(chain(head, records), most_records), name) if reader else ():
                    conversation.redact(self.secrets)
                    self.lacks_person &= not (conversation.delegated or conversation.last_human())
                    yield conversation
        except OSError as error:
            raise self._error(error.strerror or str(error)) from error
        except (zstd.ZstdError, EOFError) as error:
            raise self._error(f"its compressed data is damaged ({error})") from error

    def _error(self, cause: str) -> TranscriptError:
        return TranscriptError(f"Cannot read {self.path}: {cause}. Mend the file, or leave it out.")

    def _lines(self) -> Iterator[bytes]:
        with self.path.open("rb") as raw:
            stream = zstd.ZstdFile(raw) if raw.peek(4).startswith(_ZSTD_MAGIC) else raw
            while line := stream.readline(MAX_RECORD_BYTES + 1):
                if len(line) > MAX_RECORD_BYTES:
                    raise self._error(f"it has a line of over {MAX_RECORD_BYTES >> 20} MiB")
                yield line.removeprefix(codecs.BOM_UTF8)

    def _records(self) -> Generator[Record, None, None]:
        """JSON Lines stream. A file whose first line is no whole value is one indented document."""
        found = False
        for number, line in enumerate(self._lines(), 1):
            if not line.strip():
                continue
            try:
                value = _loads(line)
            except (ValueError, RecursionError):
                if not found and not self.damaged_lines and (document := self._document(line)) is not None:
                    yield from _flatten(document)
                    return
                # A last line without an ending is still being written.
                if line.endswith(b"\n") or not found:
                    self.damaged_lines.append(number)
                continue
            found = True
            yield from _flatten(value)
        if self.damaged_lines and not found:
            raise self._error(f"it is not JSON in UTF-8 (line {self.damaged_lines[0]})")

    def _document(self, first_line: bytes) -> object:
        if not first_line.lstrip().startswith((b"[", b"{")):
            return None
        data = bytearray()
        for line in self._lines():
            data += line
            if len(data) > MAX_RECORD_BYTES:
                return None
        try:
            return _loads(bytes(data))
        except (ValueError, RecursionError) as error:
            if first_line.rstrip().endswith((b"[", b"{")):
                raise self._error(f"it is not valid JSON in UTF-8 ({error})") from error
            return None


def _loads(data: bytes) -> object:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        # Harnesses cut strings in the middle of a surrogate pair, which only the standard parser accepts.
        return json.loads(data.decode())


def _flatten(value: object) -> Iterator[Record]:
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            yield item
        elif isinstance(item, list):
            yield {"messages": item}


def transcript_files(path: Path) -> list[Path]:
    """A file, or the transcripts below a folder."""
    if not path.exists():
        raise TranscriptError(f"There is no {path}. Check the path.")
    if not path.is_dir():
        return [path]
    files = {file for file in path.rglob("*") if file.suffix.lower() in SUFFIXES and file.is_file()}
    # Codex keeps both copies for a moment when a packed rollout is resumed; the plain one is the newer.
    return sorted(file for file in files if not (file.suffix == ".zst" and file.with_suffix("") in files))
