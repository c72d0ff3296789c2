"""The JSON objects in a file: JSON Lines or one document, plain, packed with Zstandard, or in ChatGPT's zip."""

import codecs
import io
import json
import re
import sys
import zipfile
import zlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import IO

import ijson
import orjson

from memcurator.storage.transcripts.fields import Record

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_RECORD_BYTES = 128 * 2**20
MOST_UNPACKED = 200
"""Times the size of a packed file. Transcripts reach about 20."""
_SMALL_BYTES = 8 * 2**20
_BUFFER_BYTES = 2**20
_LINE_BYTES = 64
"""What a line weighs beside its length, since even an empty one takes time."""
_MOST_DEPTH = 1000
_NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_ZSTD_MAGIC, _ZIP_MAGIC = b"\x28\xb5\x2f\xfd", b"PK\x03\x04"
_EXPORTED = re.compile(r"(?:[^/]+/)?conversations(?:-\d+)?\.json", re.IGNORECASE)


class Unreadable(Exception):
    """A file cannot be read. The message completes "Cannot read FILE: "."""


class Records:
    def __init__(self, source: Path | bytes) -> None:
        """Open a file, or bytes. Bytes come from the network, and are never unpacked."""
        self._source = source
        self._size = 0
        self._is_packed = False
        self.damaged_lines: list[int] = []
        self.offset: int | None = None
        """Where the line of the latest record begins. None unless it is a line of its own in a plain file."""

    def read(self) -> Generator[Record, None, None]:
        try:
            if isinstance(path := self._source, Path):
                with path.open("rb") as file:
                    start = file.read(64)
                    self._size = file.seek(0, io.SEEK_END)
                    is_list = start.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"[")
                    file.seek(0)
                    if start.startswith(_ZIP_MAGIC):
                        return (yield from self._exported(file))
                    if is_list and self._size > _SMALL_BYTES and path.suffix.lower() == ".json":
                        return (yield from _items(file))
                self._is_packed = start.startswith(_ZSTD_MAGIC)
            yield from self._values()
        except OSError as error:
            raise Unreadable(error.strerror or str(error)) from error
        except (zstd.ZstdError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError) as error:
            raise Unreadable(f"its compressed data is damaged ({error})") from error

    def read_from(self, offset: int) -> Generator[Record, None, None]:
        """Yield the records of a plain JSON Lines file from this byte on. Raises Unreadable at any other line."""
        try:
            with self._opened() as stream:
                stream.seek(offset)
                while line := stream.readline(MAX_RECORD_BYTES):
                    self.offset, offset = offset, offset + len(line)
                    if not isinstance(record := _loads(line.removeprefix(codecs.BOM_UTF8)), dict):
                        raise Unreadable("a line is no JSON object")
                    yield record
        except (OSError, ValueError) as error:
            raise Unreadable(str(error)) from error

    def _check_unpacked(self, size: int) -> None:
        if size > _SMALL_BYTES and self._size and size > MOST_UNPACKED * self._size:
            raise Unreadable(f"it unpacks to over {MOST_UNPACKED} times its size, as no transcript does")

    def _exported(self, packed: IO[bytes]) -> Iterator[Record]:
        with zipfile.ZipFile(packed) as archive:
            if not (members := [member for member in archive.infolist() if _EXPORTED.fullmatch(member.filename)]):
                raise Unreadable("it is a zip without the conversations.json of a ChatGPT export")
            if any(member.flag_bits & 1 for member in members):
                raise Unreadable("it is encrypted")
            self._check_unpacked(sum(member.file_size for member in members))
            for member in members:
                with archive.open(member) as file:
                    yield from _items(file)

    def _opened(self) -> io.BufferedIOBase:
        if isinstance(self._source, bytes):
            return io.BytesIO(self._source)
        return (
            zstd.ZstdFile(self._source)
            if self._is_packed
            else io.BufferedReader(io.FileIO(self._source), _BUFFER_BYTES)
        )

    def _lines(self) -> Iterator[bytes]:
        size = offset = 0
        is_plain_file = isinstance(self._source, Path) and not self._is_packed
        with self._opened() as stream:
            while line := stream.readline(MAX_RECORD_BYTES + 1):
                if len(line) > MAX_RECORD_BYTES:
                    raise Unreadable(f"it has a line of over {MAX_RECORD_BYTES >> 20} MiB")
                is_first = not size
                if (size := size + len(line) + _LINE_BYTES) > _SMALL_BYTES:
                    self._check_unpacked(size)
                if is_first and b"\r" in line.rstrip():  # The file's lines end in a carriage return alone.
                    is_plain_file = False
                    for part in io.BytesIO(line.removeprefix(codecs.BOM_UTF8).replace(b"\r", b"\n")):
                        size += _LINE_BYTES
                        self._check_unpacked(size)
                        yield part
                    continue
                if is_plain_file:
                    self.offset, offset = offset, offset + len(line)
                yield line.removeprefix(codecs.BOM_UTF8)

    def _values(self) -> Iterator[Record]:
        """Yield the records of JSON Lines. A file whose first line is no whole value is one indented document."""
        found = False
        for number, line in enumerate(self._lines(), 1):
            if line.isspace() or not line:
                continue
            try:
                value = _loads(line)
            except ValueError:
                self.offset = None
                if joined := _joined_records(line):
                    found = True
                    yield from joined
                    continue
                if not found and not self.damaged_lines and (document := self._document(line)) is not None:
                    yield from _flatten(document)
                    return
                # A last line without an ending is still being written.
                if line.endswith(b"\n") or not found:
                    self.damaged_lines.append(number)
                continue
            found = True
            yield from (value,) if isinstance(value, dict) else _flatten(value)
        if self.damaged_lines and not found:
            raise Unreadable(f"it is not JSON in UTF-8, or is nested too deeply (line {self.damaged_lines[0]})")

    def _document(self, first_line: bytes) -> object:
        if not first_line.lstrip().startswith((b"[", b"{")):
            return None
        is_indented = first_line.rstrip().endswith((b"[", b"{"))
        with self._opened() as stream:
            data = stream.read(MAX_RECORD_BYTES + 1)
        self._check_unpacked(len(data))
        if len(data) > MAX_RECORD_BYTES:
            if is_indented:
                raise Unreadable(f"it is one JSON object of over {MAX_RECORD_BYTES >> 20} MiB")
            return None
        try:
            return _loads(data.removeprefix(codecs.BOM_UTF8))
        except ValueError as error:
            if is_indented:
                raise Unreadable(f"it is not valid JSON in UTF-8 ({error})") from error
            return None


class _Bounded:
    """Stops a parser that reads on and on without finding the end of an item."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.left = MAX_RECORD_BYTES
        self._has_begun = False

    def read(self, size: int) -> bytes:
        data = self._file.read(size)
        if (left := self.left - len(data)) < 0:
            raise Unreadable(f"it has a conversation of over {MAX_RECORD_BYTES >> 20} MiB")
        self.left = left
        if self._has_begun:
            return data
        self._has_begun = bool(data)
        return data.removeprefix(codecs.BOM_UTF8)


def _items(file: IO[bytes]) -> Iterator[Record]:
    """Yield the items of a JSON list one by one. A year's export would not fit in memory."""
    bounded = _Bounded(file)
    builder = ijson.ObjectBuilder()
    depth = 0
    try:
        # Event by event, since `ijson.items` knows no limit of depth, and takes its square in memory.
        for event, value in ijson.basic_parse(bounded, use_float=True, multiple_values=True, buf_size=_BUFFER_BYTES):
            was, depth = depth, depth + _NESTING.get(event, 0)
            if depth > _MOST_DEPTH:
                raise Unreadable("it is nested too deeply")
            if was and depth:
                builder.event(event, value)
                if depth == 1:
                    yield from _flatten([builder.value])
                    bounded.left = MAX_RECORD_BYTES
                    builder = ijson.ObjectBuilder()
    except (ijson.JSONError, UnicodeError) as error:
        # The lines after the first quote the file.
        raise Unreadable(f"it is not valid JSON in UTF-8 ({str(error).splitlines()[0][:60]})") from error


def _loads(data: bytes) -> object:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        # Harnesses cut strings in the middle of a surrogate pair, which only the standard parser accepts.
        try:
            return json.loads(data.decode())
        except RecursionError:
            raise ValueError("it is nested too deeply") from None


def _joined_records(line: bytes) -> list[Record]:
    """Return the records of a line on which two writers left no line break between them. Empty for any other line."""
    if not line.startswith(b"{"):
        return []
    records = []
    decoder = json.JSONDecoder()
    end = 0
    try:
        text = line.decode().rstrip()
        while end < len(text):
            record, end = decoder.raw_decode(text, text.index("{", end) if text[end] in " \t" else end)
            records.append(record)
    except (ValueError, RecursionError):
        return []
    return records if all(isinstance(record, dict) for record in records) else []


def _flatten(value: object) -> Iterator[Record]:
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            yield item
        elif isinstance(item, list):
            yield {"messages": item}
