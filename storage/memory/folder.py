"""Reads and writes the memory files of a linked agent, in its folder on disk."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.hints import RelinkFolder
from memcurator.storage.memory import generated
from memcurator.storage.memory.entries import parse
from memcurator.storage.memory.harnesses import (
    HARNESSES,
    LOCAL_FILE,
    LOCAL_RULES,
    PROJECT_FOLDERS,
    RULE_FOLDERS,
    Harness,
)
from memcurator.storage.memory.layout import Memory, imports, role

MAX_FILE_BYTES = 4 * 2**20
_OWN_FOLDERS = ("knowledge", "skills", "subagents")
_HIDDEN_FOLDERS = {*PROJECT_FOLDERS, *generated.FOLDERS, *(folder.path.partition("/")[0] for folder in RULE_FOLDERS)}
_ENDINGS = (".md", ".json", ".mdc", ".cursorrules")
_NOT_OURS = {"node_modules", "vendor", "third_party", "site-packages", "target", "dist", "build", "__pycache__"}


class EditedMeanwhile(CuratorError):
    """A file was saved by somebody else since it was read."""

    def __init__(self, path: str) -> None:
        super().__init__(f"{path} is not as memcurator last read it. Look at it, then try again.")


def read_memory(folder: Path, *, nested: bool = True) -> Memory:
    """Read the memory files in a folder.

    Finding nested instruction files takes a walk through the whole repository. `nested=False` leaves them out.
    """
    if not folder.is_dir():
        raise CuratorError(f"The folder {folder} is missing. Restore it.", RelinkFolder())
    files: dict[str, str] = {}
    aliases: dict[str, str] = {}
    outside: dict[str, str] = {}
    pending = sorted(_memory_paths(folder, nested))
    for path in pending:
        real = Path(os.path.realpath(folder / path))
        if not real.is_file() or not real.name.lower().endswith(_ENDINGS):
            continue
        if real.name == LOCAL_FILE or real == folder / LOCAL_RULES or path.startswith("~/"):
            continue  # It is the person's own, even where a shared file imports it.
        if real.is_relative_to(folder):
            own = real.relative_to(folder).as_posix()
        elif role(path) == "instructions" and real.suffix.lower() == ".md":
            own = next((other for other, target in outside.items() if target == str(real)), path)
            outside[own] = str(real)
        else:
            continue  # Shared with other projects, or a cloned repository's way to a private file.
        if own != path:
            aliases[path] = own
        if own not in files:
            files[own] = read_text(real)
            if role(path) in ("instructions", "rule", "nested", None):
                pending += imports(parse(own, files[own]))
    need_import = frozenset(harness.format for harness in HARNESSES if _has_own_file(harness, folder))
    return Memory(files, aliases, outside, need_import)


def _has_own_file(harness: Harness, folder: Path) -> bool:
    """Say whether a file in or above the folder keeps a harness from reading a lone AGENTS.md."""
    paths = (place / name for place in (folder, *folder.parents) for name in harness.lone_shared_unless)
    # The person's file for all projects, in the harness's home folder, does not.
    return any(os.path.isfile(path) and path.parent != harness.home() for path in paths)  # noqa: PTH113 (never raises)


def portable_memory(folder: Path) -> tuple[dict[str, str], list[str]]:
    """Read a folder's memory for a hosted agent, which cannot have links.

    Returns the memory's files, and the names of the folder's other files, which are left behind.
    """
    memory = read_memory(folder).core()
    files = dict(memory.files)
    for alias, own in memory.aliases.items():
        # A second main file would be loaded twice. Any other link is how its text came to be memory.
        if role(own) != "instructions" or role(alias) != "instructions":
            files[alias] = memory.files[own]
    beside = (
        *folder.glob("*"),
        *(path for part in _OWN_FOLDERS for path in folder.glob(f"{part}/**/*")),
    )
    names = (path.relative_to(folder).as_posix() for path in beside if path.is_file() and not path.name.startswith("."))
    return files, sorted(name for name in names if name not in files)


def read_text(path: Path) -> str:
    """Read a UTF-8 file and keep its line endings. Raise CuratorError if it is unreadable or too large."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise CuratorError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB. Split it, or move it out of the memory.")
        text = path.read_bytes().decode()
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise CuratorError(f"{path} is not UTF-8 text (line {line}). Save it as UTF-8.") from error
    except OSError as error:
        raise CuratorError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error
    if "\0" in text:
        raise CuratorError(f"{path} is not UTF-8 text (it holds NUL bytes). Save it as UTF-8.")
    return text


def destination(folder: Path, path: str) -> Path:
    """Return the real file behind a memory path, following links. Raise CuratorError unless it can be written."""
    real = Path(os.path.realpath(folder / path))
    linked_main_file = role(path) == "instructions" and real.suffix.lower() == ".md" and real.is_file()
    if not real.is_relative_to(folder) and not linked_main_file:
        raise CuratorError(f"{path} leads outside {folder}, where nothing is written. Remove the link, or reject this.")
    parent = next(ancestor for ancestor in real.parents if ancestor.exists())
    for place in filter(Path.exists, (real, parent)):
        # Replacing a file needs no right to it, and root needs none at all, so the mode is honoured by hand.
        if not place.stat().st_mode & 0o222 or not os.access(place, os.W_OK):
            raise CuratorError(f"{place} is read-only. Make it writable (chmod u+w), then try again.")
    return real


def on_disk(folder: Path, path: str) -> str | None:
    """Return a memory file's text, or None if there is no such file."""
    return read_text(folder / path) if (folder / path).exists() else None


def write_file(folder: Path, path: str, text: str | None, *, replacing: str | None) -> None:
    """Replace a file atomically. If `text` is None, delete it and the folders that this leaves empty.

    Raises EditedMeanwhile unless, at the last moment, the file still holds `replacing`.
    """

    def check_unedited() -> None:
        if on_disk(folder, path) != replacing:
            raise EditedMeanwhile(path)

    real = destination(folder, path)
    if text is None:
        check_unedited()
        real.unlink(missing_ok=True)
        with suppress(OSError):
            for parent in Path(path).parents[:-1]:
                (folder / parent).rmdir()
        return
    real.parent.mkdir(parents=True, exist_ok=True)
    # A fixed name, so that finishing a crashed approval also clears what it left.
    temporary = real.with_name(f".{real.name}.memcurator-new")
    temporary.unlink(missing_ok=True)
    try:
        with temporary.open("xb") as out:
            if real.exists():
                old = real.stat()
                temporary.chmod(stat.S_IMODE(old.st_mode))
                with suppress(PermissionError):
                    os.chown(temporary, old.st_uid, old.st_gid)
            out.write(text.encode())
            out.flush()
            os.fsync(out.fileno())
        check_unedited()
        temporary.replace(real)
    finally:
        temporary.unlink(missing_ok=True)
    descriptor = os.open(real.parent, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def hard_links(folder: Path, paths: Iterable[str]) -> list[tuple[Path, Path]]:
    """Return each of these files that is a hard link to an earlier one, after that one."""
    first: dict[tuple[int, int], Path] = {}
    found = []
    for file in (folder / path for path in paths):
        if file.is_file() and not file.is_symlink():
            status = file.stat()
            earlier = first.setdefault((status.st_dev, status.st_ino), file)
            if earlier != file:
                found.append((earlier, file))
    return found


def link_again(original: Path, link: Path) -> None:
    """Make two files one again, since replacing them has left two copies. If that fails, they stay copies."""
    temporary = link.with_name(f".{link.name}.memcurator-new")
    with suppress(OSError):
        if original.read_bytes() == link.read_bytes():
            temporary.hardlink_to(original)
            temporary.replace(link)
    temporary.unlink(missing_ok=True)


def _memory_paths(folder: Path, nested: bool) -> Iterator[str]:
    """Yield the paths of the memory files in a folder, skipping dependencies and other repositories."""
    for parent, folders, names in os.walk(folder):
        prefix = "" if parent == str(folder) else f"{Path(parent).relative_to(folder).as_posix()}/"
        if prefix and (".git" in folders or ".git" in names or "pyvenv.cfg" in names):
            folders.clear()
            continue
        within_memory = prefix.lower().startswith(("knowledge/", "skills/", "."))
        folders[:] = [
            name
            for name in folders
            if (name in _HIDDEN_FOLDERS and not prefix)
            or (not name.startswith(".") and (within_memory or name not in _NOT_OURS))
        ]
        if not nested and not prefix:
            folders[:] = [name for name in folders if name in _HIDDEN_FOLDERS or name.lower() in _OWN_FOLDERS]
        yield from (prefix + name for name in names if name.lower().endswith(_ENDINGS) and role(prefix + name))


def is_searched(folder: Path, below: str) -> bool:
    """Say whether `read_memory` would find an instruction file in this subfolder."""
    parts = Path(below).parts
    for depth, name in enumerate(parts, 1):
        place = folder.joinpath(*parts[:depth])
        is_foreign = place.is_symlink() or (place / ".git").exists() or (place / "pyvenv.cfg").exists()
        if name.startswith(".") or name in _NOT_OURS or is_foreign or not place.is_dir():
            return False
    return bool(parts)
