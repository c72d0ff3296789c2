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

from memcurator.storage.base.text import normalized
from memcurator.storage.memory.edits import EditError
from memcurator.storage.memory.layout import Memory, role
from memcurator.storage.memory.validation import problems

ROOT = "/memory/"
WAITS = "Proposed, not written:"
"""How the answer to a valid write begins. It goes in a result's `error`, the only field whose words reach the model."""

Propose = Callable[[Memory, Mapping[str, str | None]], int]


def mounted(memory: BackendProtocol) -> BackendProtocol:
    """Scratch files, summaries and offloaded tool output go to the thread's own state."""
    return CompositeBackend(default=StateBackend(), routes={ROOT: memory})


@dataclass(eq=False)
class MemoryBackend(BackendProtocol):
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
        return WriteResult(error=self._proposed(self.memory(), {file_path: content}))

    def edit(self, file_path: str, old_string: str, new_string: str, replace_all: bool = False) -> EditResult:
        memory = self.memory()
        if (text := _visible(memory).get(file_path)) is None:
            return EditResult(error=f"Error: File '{file_path}' not found")
        replaced = perform_string_replacement(text, old_string, new_string, replace_all)
        return EditResult(
            error=replaced if isinstance(replaced, str) else self._proposed(memory, {file_path: replaced[0]})
        )

    def delete(self, file_path: str) -> DeleteResult:
        memory = self.memory()
        below = [f"/{path}" for path in memory.files if f"/{path}/".startswith(f"{file_path.rstrip('/')}/")]
        if not below:
            return DeleteResult(error=f"Error: File '{file_path}' not found")
        return DeleteResult(error=self._proposed(memory, dict.fromkeys(below)))

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return [FileUploadResponse(path, self._uploaded(path, content)) for path, content in files]

    def _uploaded(self, path: str, content: bytes) -> str | None:
        try:
            return self.write(path, content.decode()).error
        except UnicodeDecodeError:
            return "Error: A memory file is UTF-8 text."

    def _proposed(self, memory: Memory, changes: Mapping[str, str | None]) -> str:
        try:
            number = self.propose(memory, {path.removeprefix("/"): text for path, text in changes.items()})
        except EditError as error:
            return f"Error: {error} Nothing was proposed."
        return (
            f"{WAITS} this is proposal {number}, and waits for a person's approval. Until then the file stays as it is."
        )

    def _reader(self) -> StoreBackend:
        memory, loaded = self.memory(), self._loaded
        if loaded is None or loaded[0] != memory:
            self._loaded = loaded = memory, StoreBackend(store=InMemoryStore(), namespace=lambda _: ("memory",))
            for path, text in _visible(memory).items():
                loaded[1].write(path, text)
        return loaded[1]


def _visible(memory: Memory) -> dict[str, str]:
    """A `tools.json` that is invalid may be so because it holds a secret."""
    texts = {path: memory.files[memory.aliases.get(path, path)] for path in sorted((*memory.files, *memory.aliases))}
    return {
        f"/{path}": normalized(text)
        for path, text in texts.items()
        if role(path) != "tools" or not problems(path, text)
    }
