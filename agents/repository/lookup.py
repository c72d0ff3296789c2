"""Looks up what entries name, with no model, and decides which missing names are worth an alarm."""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import permutations

from memcurator.agents.repository.names import SPAN, Name, names_in
from memcurator.agents.repository.past import Past
from memcurator.agents.repository.paths import Paths
from memcurator.agents.repository.tracked import Line, Repository
from memcurator.storage.base.text import counted
from memcurator.storage.memory import links
from memcurator.storage.memory.entries import Entry, Ref
from memcurator.storage.memory.layout import role

_TASK_FILES = {
    "make": re.compile(r"(?:GNU)?[Mm]akefile.*|.*\.mk"),
    "just": re.compile(r"\.?[Jj]ustfile|.*\.just"),
    "mise run": re.compile(r"\.?mise.*\.toml"),
}
_INCLUDES = re.compile(r"^(?:-?include |import\?? |mod\?? |(?:task_config\.)?includes *=)", re.MULTILINE)
_RUN_PROGRAMS_TOO = ("yarn run", "bun run")
_PACKAGE_FILE = re.compile(r"package\.json")
_PACKAGE_NAME = re.compile(r'"name":\s*"([^"]+)"')
_LEAST_VERSIONS = {
    "Go": ("go.mod", r"^go (\d+\.\d+)"),
    "Python": ("pyproject.toml", r"^requires-python\s*=\s*.>=\s*(\d+\.\d+)"),
    "Node": ("package.json", r'"node":\s*"(?:>=|\^)\s*(\d+)[\d.]*"'),
    "Rust": ("Cargo.toml", r'^rust-version\s*=\s*"(\d+\.\d+)'),
}
LINTING = re.compile(r"lint", re.IGNORECASE)
_MOST_WORDS_TO_REORDER = 4


@dataclass(frozen=True)
class Missing:
    """A name that the repository lacks or contradicts."""

    name: Name
    message: str
    is_alarm: bool
    """False where it may be an example, a generated file or a name from a library."""
    renamed_to: str | None = None
    """What to write in its place, where git is sure."""


@dataclass
class Findings:
    """What the repository has of one entry's names."""

    lines: list[Line] = field(default_factory=list)
    """Where its symbols, scripts and versions stand."""
    missing: list[Missing] = field(default_factory=list)


class Lookup:
    """Looks up entries' names in one repository.

    `failures` counts the conversations in which the agent was told that a path does not exist.
    """

    def __init__(self, repository: Repository, failures: Callable[[str], int] = lambda _: 0) -> None:
        self.repository = repository
        self.paths = Paths(repository)
        self._past = Past(repository)
        self._failures = failures

    def findings(self, entries: Sequence[Entry]) -> dict[Ref, Findings]:
        """Look up all that these entries name, in one pass over the code."""
        named = {entry: names_in(entry) for entry in entries}
        symbols = {name.text for names in named.values() for name in names if name.kind == "symbol"}
        lines = self.repository.first_lines(symbols, self.repository.code)
        found = {entry.ref: Findings() for entry in entries}
        lists: dict[tuple[str, int], list[Name]] = {}
        for entry, names in named.items():
            lists.setdefault((entry.ref.path, entry.group), []).extend(names)
        for entry, names in named.items():
            for name in names:
                result = self._look_up(name, entry, lists[entry.ref.path, entry.group], lines)
                if isinstance(result, Line):
                    found[entry.ref].lines.append(result)
                elif result:
                    found[entry.ref].missing.append(result)
        return found

    def has_path(self, name: Name, entry: Entry) -> bool:
        return self.paths.is_present(
            _path_of(name, entry), posixpath.dirname(entry.ref.path), exactly=name.kind == "link"
        )

    def has_script(self, runner: str, script: str) -> bool:
        return isinstance(self._script(Name("script", script, 0, runner)), Line)

    def missing_scripts(self, entry: Entry) -> list[Missing]:
        """Return the scripts that an entry relies on and the repository lacks. This reads only the task files."""
        found = (self._script(name) for name in names_in(entry) if name.kind == "script" and self.repository.commit)
        return [one for one in found if isinstance(one, Missing) and one.is_alarm]

    def _look_up(self, name: Name, entry: Entry, others: list[Name], lines: dict[str, Line]) -> Line | Missing | None:
        if name.kind in ("path", "link"):
            return self._path(name, entry)
        if not self.repository.commit:
            return None
        if name.kind == "script":
            return self._script(name)
        if name.kind == "version":
            return self._version(name)
        if name.text in lines:
            return lines[name.text]
        beside = [other.text for other in others] + SPAN.findall(entry.heading.text if entry.heading else "")
        has_real_neighbours = any(other in lines or self.paths.ending_in(other) for other in beside)
        return self._symbol(name, entry, has_real_neighbours=has_real_neighbours)

    def _path(self, name: Name, entry: Entry) -> Missing | None:
        if self.has_path(name, entry) or (name.kind == "path" and self._is_import(name.text)):
            return None
        is_link, path = name.kind == "link", _path_of(name, entry)
        message = f"names {path if is_link else name.text}, which does not exist"
        is_firm = is_link or (name.is_claimed and describes_project(entry))
        if removal := self._past.removal(posixpath.normpath(self.repository.prefix + path) if is_link else path):
            # A skill's paths may be those of any project, or of files that come and go.
            has_moved = "/" in path and removal.path == path and bool(removal.renamed_to)
            is_alarm = is_firm or (name.is_claimed and has_moved)
            # A short name that some old file happened to have says little.
            is_alarm = is_alarm and (is_link or "/" in path or not self._code_has(path))
            # Whoever wrote a name after its removal probably meant something else by it.
            if is_alarm and not is_link and not self.paths.has_parent(path) and not self._failures(path):
                is_alarm = self._past.was_named_before(path, entry.ref.path, removal)
            if not removal.renamed_to:
                return Missing(name, f"{message}: commit {removal.commit[:7]} removed it", is_alarm)
            written = self._as_written(name, entry, removal.path, removal.renamed_to)
            renamed = f"{message}: commit {removal.commit[:7]} renamed it to {removal.renamed_to}"
            return Missing(name, renamed, is_alarm, written if is_alarm else None)
        failures = self._failures(path) if name.is_claimed else 0
        if failures:
            message += f": the agent looked for it in {counted(failures, 'conversation')}"
        nearest = self.paths.nearest(path)
        if nearest:
            message += f". The repository has {nearest}"
        is_expected = failures or (is_firm and (nearest or self.paths.has_parent(path)))
        return Missing(name, message, is_link or bool(is_expected and not self._code_has(path)))

    def _is_import(self, path: str) -> bool:
        """Say whether a path is how JavaScript imports from one of the project's packages, such as `shop/testing`."""
        has_ending = posixpath.splitext(path)[1] or path.endswith("/")
        return not has_ending and any(f"{path}/".startswith(f"{package}/") for package in self._packages)

    @cached_property
    def _packages(self) -> list[str]:
        manifests = self.repository.texts(self.repository.named(_PACKAGE_FILE))
        return [found[1] for _, text in manifests if '"exports"' in text and (found := _PACKAGE_NAME.search(text))]

    def _as_written(self, name: Name, entry: Entry, old: str, new: str) -> str:
        """Write a new path in the way that the entry wrote the old one."""
        if name.kind == "link":
            source = posixpath.dirname(self.repository.prefix + entry.ref.path)
            return posixpath.relpath(f"/{new}", f"/{source}").replace(" ", "%20") + "".join(
                name.text.partition("#")[1:]
            )
        left_out = old.removesuffix(name.text.rstrip("/"))
        return new.removeprefix(left_out) + ("/" if name.text.endswith("/") else "")

    def _code_has(self, text: str) -> bool:
        """Say whether the code spells a path out, as it does for a file that it makes or a branch that it uses."""
        return bool(self.repository.first_lines([text], self.repository.code))

    def _script(self, name: Name) -> Line | Missing | None:
        files = self.repository.named(_TASK_FILES.get(name.tool, _PACKAGE_FILE))
        if line := self.repository.first_lines([name.text], files).get(name.text):
            return line
        # A task of mise may be a file, and make may build a file or match a pattern.
        is_file = name.tool in ("mise run", "make") and self.paths.has_stem(name.text.replace(":", "/"))
        has_patterns = name.tool == "make" and self._has_pattern_targets
        if not files or is_file or has_patterns or self.repository.checkout_has(name.text):
            return None
        message = f"names `{name.tool} {name.text}`, which no {posixpath.basename(files[0])} defines"
        # Any file may be included, and `yarn run tsc` runs a dependency's program.
        has_includes = any(_INCLUDES.search(text) for _, text in self.repository.texts(files))
        may_be_program = name.tool in _RUN_PROGRAMS_TOO and ":" not in name.text
        is_elsewhere = (has_includes or may_be_program) and self._code_has(name.text)
        return Missing(name, message, name.is_claimed and not is_elsewhere)

    @cached_property
    def _has_pattern_targets(self) -> bool:
        makefiles = self.repository.texts(self.repository.named(_TASK_FILES["make"]))
        return any(re.search(r"^(?:[\w-]*%[\w-]*|\$[({]\w+[)}]) *:(?!=)", text, re.MULTILINE) for _, text in makefiles)

    def _version(self, name: Name) -> Line | Missing | None:
        """Find a version that is older than the least which the project's manifest allows."""
        file, pattern = _LEAST_VERSIONS[name.tool]
        path = self.repository.prefix + file
        text = self.repository.text(path) or ""
        if not (least := re.search(pattern, text, re.MULTILINE)):
            return None
        pairs = list(zip(map(int, name.text.split(".")), map(int, least[1].split(".")), strict=False))
        if [said for said, _ in pairs] < [needed for _, needed in pairs]:
            return Missing(name, f"says {name.tool} {name.text}, but {file} needs {least[1]} or later", True)
        number = text.count("\n", 0, least.start()) + 1
        return Line(path, number, text.split("\n")[number - 1])

    def _symbol(self, name: Name, entry: Entry, *, has_real_neighbours: bool) -> Missing | None:
        """Judge a symbol that no code has. Its neighbours are the other names in its list and its heading."""
        if self.paths.has_stem(name.text) or self.repository.checkout_has(name.text):
            return None
        message = f"names `{name.text}`, which is nowhere in the code"
        if not name.is_claimed or not describes_project(entry):
            return Missing(name, message, False)
        was_there = self._past.had_word(name.text, entry.ref.path)
        if was_there:
            return Missing(name, f"names `{name.text}`, which the code no longer has", True)
        if reordered := self.repository.first_lines(_reorderings(name.text), self.repository.code):
            return Missing(name, f"{message}. The code has `{min(reordered)}`", True)
        # The names of lint rules belong to the linter.
        return Missing(name, message, has_real_neighbours and was_there is None and not LINTING.search(entry.text))


def describes_project(entry: Entry) -> bool:
    """Say whether an entry's file is about this project. Skills and subagents are often generic."""
    return role(entry.ref.path) not in ("skill", "flat skill", "subagent")


def _path_of(name: Name, entry: Entry) -> str:
    return links.resolved(entry.ref.path, name.text)[0] if name.kind == "link" else name.text.rstrip("/")


def _reorderings(symbol: str) -> set[str]:
    separator = "-" if "-" in symbol else "_" if "_" in symbol else ""
    parts = symbol.split(separator) if separator else re.findall(r"[A-Z]?[^A-Z]+|[A-Z]", symbol)
    if len(parts) > _MOST_WORDS_TO_REORDER:
        return set()
    return {separator.join(order) for order in permutations(parts)} - {symbol}
