"""An agent's memory as a Deep Agents file system. Every write ends here as a proposal, whoever makes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from deepagents.backends import CompositeBackend, StateBackend, StoreBackend
from deepagents.backends.protocol import (
    BackendProtocol,
    DeleteResult,
    EditResult,
    FileDownloadResponse,
    FileUploadResponse,
    GlobResult,
    GrepResult,
    LsResult,
    ReadResult,
    WriteResult,
)
from deepagents.backends.utils import perform_string_replacement
from langgraph.store.memory import InMemoryStore

from memcurator.agents.runner.write_outcomes import Proposed, Refused, WriteOutcome, as_error_field
from memcurator.storage.base.text import normalized
from memcurator.storage.memory.edits import EditError
from memcurator.storage.memory.layout import Memory, role
from memcurator.storage.memory.validation import problems

ROOT = "/memory/"

Propose = Callable[[Memory, Mapping[str, str | None]], int]


def mounted(memory: BackendProtocol) -> BackendProtocol:
    """Return a file system with the memory under `/memory/`.

    Every other path is in the thread's own state: scratch files, summaries and offloaded tool output.
    """
    return CompositeBackend(default=StateBackend(), routes={ROOT: memory})


@dataclass(eq=False)
class MemoryBackend(BackendProtocol):
    """A file system that reads from `memory()`, and passes each write to `propose` in place of writing it."""

    memory: Callable[[], Memory]
    propose: Propose
    _loaded: tuple[Memory, StoreBackend] | None = field(default=None, init=False)

    def ls(self, path: str) -> LsResult:
        return self._reader().ls(path)

    def read(self, file_path: str, offset: int = 0, limit: int = 2000) -> ReadResult:
        return self._reader().read(file_path, offset, limit)

    def grep(
        self, pattern: str, path: str | None = None, glob: str | None = None, *, max_count: int | None = None
    ) -> GrepResult:
        return self._reader().grep(pattern, path, glob, max_count=max_count)

    def glob(self, pattern: str, path: str | None = None) -> GlobResult:
        return self._reader().glob(pattern, path)

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return self._reader().download_files(paths)

    def write(self, file_path: str, content: str) -> WriteResult:
        return WriteResult(error=as_error_field(self._propose_changes(self.memory(), {file_path: content})))

    def edit(self, file_path: str, old_string: str, new_string: str, replace_all: bool = False) -> EditResult:
        return EditResult(error=as_error_field(self._propose_edit(file_path, old_string, new_string, replace_all)))

    def delete(self, file_path: str) -> DeleteResult:
        return DeleteResult(error=as_error_field(self._propose_deletion(file_path)))

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return [FileUploadResponse(path, as_error_field(self._propose_upload(path, data))) for path, data in files]

    def _propose_edit(self, file_path: str, old_string: str, new_string: str, replace_all: bool) -> WriteOutcome:
        memory = self.memory()
        text = _visible(memory).get(file_path)
        if text is None:
            return Refused(f"Error: File '{file_path}' not found")
        replaced = perform_string_replacement(text, old_string, new_string, replace_all)
        if isinstance(replaced, str):  # Deep Agents returns its error as a string.
            return Refused(replaced)
        return self._propose_changes(memory, {file_path: replaced[0]})

    def _propose_deletion(self, file_path: str) -> WriteOutcome:
        memory = self.memory()
        below = [f"/{path}" for path in memory.files if f"/{path}/".startswith(f"{file_path.rstrip('/')}/")]
        if not below:
            return Refused(f"Error: File '{file_path}' not found")
        return self._propose_changes(memory, dict.fromkeys(below))

    def _propose_upload(self, path: str, data: bytes) -> WriteOutcome:
        try:
            text = data.decode()
        except UnicodeDecodeError:
            return Refused("Error: A memory file is UTF-8 text.")
        return self._propose_changes(self.memory(), {path: text})

    def _propose_changes(self, memory: Memory, changes: Mapping[str, str | None]) -> WriteOutcome:
        try:
            return Proposed(self.propose(memory, {path.removeprefix("/"): text for path, text in changes.items()}))
        except EditError as error:
            return Refused(f"Error: {error} Nothing was proposed.")

    def _reader(self) -> StoreBackend:
        """Return Deep Agents' own store backend, filled with the memory. It is rebuilt when the memory changes."""
        memory = self.memory()
        loaded = self._loaded
        if loaded is not None and loaded[0] == memory:
            return loaded[1]
        reader = StoreBackend(store=InMemoryStore(), namespace=lambda _: ("memory",))
        for path, text in _visible(memory).items():
            reader.write(path, text)
        self._loaded = (memory, reader)
        return reader


def _visible(memory: Memory) -> dict[str, str]:
    """Return the files that the agent may read, by path.

    An invalid `tools.json` is hidden, since it may be invalid because it holds a secret.
    """
    texts = {path: memory.files[memory.aliases.get(path, path)] for path in sorted((*memory.files, *memory.aliases))}
    return {
        f"/{path}": normalized(text)
        for path, text in texts.items()
        if role(path) != "tools" or not problems(path, text)
    }
