"""The searches and reads that a model may ask for. They see tracked files only, and what they return is redacted."""

import re
from collections.abc import Sequence
from functools import cached_property

from pydantic import BaseModel

from memcurator.agents.repository.tracked import Line, Repository
from memcurator.storage.base import git
from memcurator.storage.base.redaction import find_secrets, without
from memcurator.storage.base.text import counted, tokens
from memcurator.storage.memory.layout import role

_PRIVATE = re.compile(
    r"(?:^|/)(?:\.env(?!.*\.(?:example|sample|template)$)[^/]*|\.netrc|\.npmrc|\.pypirc|id_(?:rsa|dsa|ecdsa|ed25519)"
    r"|(?:secrets?|credentials)\.(?:json|ya?ml|toml)|[^/]*\.(?:pem|key|p12|pfx|env|tfvars|tfstate))$",
    re.IGNORECASE,
)
_TEST = re.compile(r"(?:^|[/_.-])(?:tests?|specs?|fixtures?|testdata|snapshots?)[/_.-]", re.IGNORECASE)
_MOST_HITS = 20
_HITS_PER_FILE = 4
_MOST_PATHS = 60
_MOST_LINES = 150
_LINE_WIDTH = 200


# These two are part of the schema that a model is sent, where a docstring would be paid for in every call.
class Search(BaseModel):
    text: str = ""
    within: str = ""


class Read(BaseModel):
    file: str
    start: int = 1
    lines: int = 40


class Reader:
    """Answers searches and reads inside the agent's folder. Threads may share it."""

    def __init__(self, repository: Repository, secrets: frozenset[str]) -> None:
        self.repository = repository
        self._secrets = secrets
        self._secrets_in: dict[str, set[str]] = {}

    @cached_property
    def files(self) -> list[str]:
        """What may be read: code first, then tests, then prose.

        Left out are the memory, files that usually hold keys, and those that are tracked although git ignores them.
        """
        repository = self.repository
        inside = [
            path for path, blob in repository.blobs.items() if blob.is_file and path.startswith(repository.prefix)
        ]
        own = [path.removeprefix(repository.prefix) for path in inside]
        ignored = git.ignored(repository.folder, own, even_if_tracked=True)
        allowed = [path for path, short in zip(inside, own, strict=True) if short not in ignored]
        allowed = [path for path in allowed if not _PRIVATE.search(path) and not _is_instructions(path)]
        code = set(repository.code)
        return sorted(allowed, key=lambda path: (path not in code, bool(_TEST.search(path)), path))

    def line(self, file: str, number: int) -> Line | None:
        """Return a line as it is in the file, or None if there is none or it may not be read."""
        lines = self._text(file).split("\n")
        return Line(file, number, lines[number - 1]) if 0 < number <= len(lines) and lines[number - 1].strip() else None

    def redacted(self, line: Line) -> str:
        return self._shown(line.file, self._text(line.file), line.text).strip()

    def results(self, searches: Sequence[Search], reads: Sequence[Read], room: int, hits: int = _MOST_HITS) -> str:
        """Return the results in about `room` tokens. Short ones stay whole, and the long ones share the rest."""
        results = [*self._search(searches, hits), *map(self._read, reads)]
        for done, result in enumerate(sorted(results, key=lambda lines: sum(map(len, lines)))):
            share = room // (len(results) - done)
            if tokens("\n".join(result)) > share:
                while len(result) > 2 and tokens("\n".join(result)) > share:
                    result.pop()
                result.append("(cut to fit)")
            room -= tokens("\n".join(result))
        # Only a result's first line starts in the first column, so no file can pose as another result.
        return "".join("\n  ".join(" ".join(line.splitlines()) for line in result) + "\n" for result in results)

    def _search(self, searches: Sequence[Search], most: int) -> list[list[str]]:
        found: list[list[str]] = [[] for _ in searches]
        counts = [0] * len(searches)
        paths = (path for path in self.files if any(one.text and one.within in path for one in searches))
        for path, text in self.repository.texts(paths):
            for at, search in enumerate(searches):
                if not search.text or search.within not in path or search.text not in text:
                    continue
                hits = [(number, line) for number, line in enumerate(text.split("\n"), 1) if search.text in line]
                counts[at] += len(hits)
                limit = most if path.endswith(search.within or "\n") else min(_HITS_PER_FILE, most // 2)
                for number, line in hits[: min(limit, most - len(found[at]))]:
                    found[at].append(f"{path}:{number}: {self._shown(path, text, line).strip()}")
        results = []
        for search, count, shown in zip(searches, counts, found, strict=True):
            if search.text:
                results.append([f"SEARCH {search.text!r} in {search.within!r}: {counted(count, 'line')}", *shown])
            else:
                listed = [path for path in self.files if search.within in path]
                results.append([f"LIST {search.within!r}: {counted(len(listed), 'file')}", *listed[:_MOST_PATHS]])
        return results

    def _read(self, read: Read) -> list[str]:
        text = self._text(read.file)
        if not text:
            return [f"READ {read.file!r}: there is no such text file that you may read"]
        lines = list(enumerate(text.removesuffix("\n").split("\n"), 1))
        wanted = lines[max(read.start, 1) - 1 :][: min(max(read.lines, 1), _MOST_LINES)]
        shown = (f"{number}: {self._shown(read.file, text, line)}" for number, line in wanted if line.strip())
        return [f"READ {read.file!r}, which has {counted(len(lines), 'line')}", *shown]

    def _text(self, file: str) -> str:
        return (self.repository.text(file) or "") if file in self.files else ""

    def _shown(self, file: str, text: str, line: str) -> str:
        """Redact a line and cut it short. Secrets are found in the whole file, since a key may span many lines."""
        if file not in self._secrets_in:
            secrets = find_secrets(text) | self._secrets
            self._secrets_in[file] = {part.strip() for secret in secrets for part in secret.split("\n")} - {""}
        return without(line, self._secrets_in[file])[:_LINE_WIDTH]


def _is_instructions(path: str) -> bool:
    return role(path) in ("instructions", "rule", "nested", "source")
