"""A team's conversations on the git branch where Entire keeps them.

With each commit, Entire stores a checkpoint: a copy of the harness's own transcript as it then is. So a conversation
has many copies, and most are the start of a longer one.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memcurator.storage.base import git, git_branches
from memcurator.storage.base.text import counted
from memcurator.storage.transcripts.fields import Record, mapping, string, text_parts
from memcurator.storage.transcripts.reading import Transcript, TranscriptError
from memcurator.storage.transcripts.turns import Conversation

BRANCH = "entire/checkpoints/v1"
"""Its name as a source, too."""
FETCH = f"git fetch origin +{BRANCH}:refs/remotes/origin/{BRANCH}"

# A transcript of over 50 MB goes on in `full.jsonl.001` and so on.
_TRANSCRIPT = re.compile(r"(.+)/full\.jsonl(?:\.\d+)?")
# Early versions put the day before a conversation's id.
_DATE = re.compile(r"^\d{4}-\d\d-\d\d-")
_NO_NAME = "Unknown"
"""The author of Entire's commits where git has no name set."""


@dataclass(frozen=True)
class Checkpoint:
    """One copy of one conversation."""

    folder: str
    chunks: tuple[str, ...]
    """The blobs of its transcript."""
    metadata: str | None
    """The blob that names its conversation and the files that were changed."""

    @property
    def path(self) -> str:
        """Its transcript, as `git show` takes it."""
        return f"{BRANCH}:{self.folder}/full.jsonl"


class Copy(NamedTuple):
    """A conversation, and the checkpoint that it was read from."""

    conversation: Conversation
    checkpoint: Checkpoint


class Session(NamedTuple):
    """The checkpoints that Entire filed under one id, and what they hold. That is usually one conversation."""

    checkpoints: list[Checkpoint]
    copies: list[Copy]


class Branch:
    """The branch in a folder's repository: the local one and origin's together."""

    def __init__(self, folder: Path, secrets: Iterable[str] = (), *, programs_teach: bool = False) -> None:
        self.tips = git_branches.tips(folder, BRANCH)
        if not self.tips:
            raise TranscriptError(f"{folder} has no git branch {BRANCH}. If your team uses Entire, run `{FETCH}`.")
        self.prefix = git.prefix(folder)
        self._damage: list[str] = []
        self._without_person: list[str] = []
        self._folder = folder
        self._secrets = secrets
        self._programs_teach = programs_teach

    def warnings(self) -> list[str]:
        """Return what went wrong, after reading."""
        if not self._without_person:
            return self._damage
        some = counted(len(self._without_person), "checkpoint")
        return [*self._damage, f"Found no human turn in {some}, such as {self._without_person[0]}."]

    def checkpoints(self) -> list[Checkpoint]:
        found = []
        for tip in self.tips:
            files = git_branches.files(self._folder, tip)
            chunks: dict[str, list[str]] = {}
            for path in sorted(files):
                if named := _TRANSCRIPT.fullmatch(path):
                    chunks.setdefault(named[1], []).append(files[path])
            found += [Checkpoint(at, tuple(blobs), files.get(f"{at}/metadata.json")) for at, blobs in chunks.items()]
        return list(dict.fromkeys(found))

    def sessions(self, checkpoints: list[Checkpoint]) -> Iterator[Session]:
        """Read these checkpoints, one conversation at a time. Those that git does not have are left out."""
        if not checkpoints or not (present := self._present(checkpoints)):
            return
        sizes = git_branches.sizes(self._folder, (blob for one in present for blob in one.chunks))
        present.sort(key=lambda one: -sum(sizes[blob] for blob in one.chunks))
        metadata = git_branches.contents(self._folder, (one.metadata for one in present if one.metadata))
        grouped: dict[str, list[Checkpoint]] = {}
        ours = set()
        for checkpoint in present:
            about = _parsed(metadata.get(checkpoint.metadata or "", b""))
            name = _DATE.sub("", string(about.get("session_id")) or checkpoint.folder)
            grouped.setdefault(name, []).append(checkpoint)
            if not self.prefix or any(path.startswith(self.prefix) for path in text_parts(about.get("files_touched"))):
                ours.add(name)
        for name, copies in grouped.items():
            yield self._read(name, copies) if name in ours else Session(copies, [])

    def _present(self, checkpoints: list[Checkpoint]) -> list[Checkpoint]:
        missing = git_branches.missing(self._folder, self.tips)
        present = [one for one in checkpoints if missing.isdisjoint((*one.chunks, one.metadata))]
        if lacking := len(checkpoints) - len(present):
            self._damage.append(
                f"This clone lacks the transcripts of {counted(lacking, 'checkpoint')} on {BRANCH}. "
                f"To get them, run `{FETCH} --refetch --no-filter`."
            )
        return present

    def _read(self, name: str, longest_first: list[Checkpoint]) -> Session:
        copies: list[Copy] = []
        longest = b""
        for checkpoint in longest_first:
            blobs = git_branches.contents(self._folder, checkpoint.chunks)
            data = b"\n".join(blobs[blob] for blob in checkpoint.chunks)
            if not longest.startswith(data):
                longest = longest or data
                copies += [Copy(found, checkpoint) for found in self._conversations(checkpoint, data, name)]
        return Session(longest_first, _joined(_latest(copies)))

    def _conversations(self, checkpoint: Checkpoint, data: bytes, name: str) -> list[Conversation]:
        transcript = Transcript(Path(checkpoint.path), self._secrets, data, programs_teach=self._programs_teach)
        try:
            found = list(transcript.conversations(name=name))
        except TranscriptError as error:
            self._damage.append(str(error))
            return []
        if transcript.lacks_person:
            self._without_person.append(checkpoint.path)
        else:
            self._damage += transcript.warnings()
        author = self._authors.get(f"{checkpoint.folder}/full.jsonl")
        for conversation in found:
            conversation.author = None if author == _NO_NAME else author
        return found

    @cached_property
    def _authors(self) -> dict[str, str]:
        return git_branches.authors(self._folder, self.tips)


def _parsed(data: bytes) -> Record:
    try:
        return mapping(json.loads(data))
    except (ValueError, RecursionError):
        return {}


def _latest(copies: list[Copy]) -> list[Copy]:
    """Return the copy that ends last of those with the same id and first words. It need not be the longest."""
    latest: dict[tuple[str, str], Copy] = {}
    for copy in copies:
        found = copy.conversation
        key = found.id, next((turn.text for turn in found.turns if turn.role == "human"), "")
        if key not in latest or _is_after(found.ended_at, latest[key].conversation.ended_at):
            latest[key] = copy
    return list(latest.values())


def _joined(copies: list[Copy]) -> list[Copy]:
    """Join the pieces of one conversation. Early versions of Entire stored only what was new since the last commit."""
    timed = [(start, copy) for copy in copies if (start := _start(copy.conversation))]
    whole: dict[str, Copy] = {}
    for _, copy in sorted(timed, key=lambda pair: pair[0]):
        piece = copy.conversation
        first = whole.setdefault(piece.id, copy).conversation
        if _is_after(piece.ended_at, first.ended_at):
            first.turns += [turn for turn in piece.turns if _is_after(turn.at, first.ended_at)]
            first.ended_at = piece.ended_at
    return [*whole.values(), *(copy for copy in copies if not _start(copy.conversation))]


def _start(conversation: Conversation) -> datetime | None:
    return next((turn.at for turn in conversation.turns if turn.at), None)


def _is_after(one: datetime | None, other: datetime | None) -> bool:
    return bool(one and other and one > other)
