"""A team's conversations on the git branch where Entire keeps them.

With each commit, Entire stores a checkpoint: a copy of the harness's own transcript as it then is. So a conversation
has many copies, and most are the start of a longer one.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from memcurator.storage.base import git, git_branches
from memcurator.storage.base.text import counted
from memcurator.storage.transcripts.reading import Transcript, TranscriptError
from memcurator.storage.transcripts.turns import Conversation, Record, mapping, string, text_parts

BRANCH = "entire/checkpoints/v1"
"""Its name as a source, too."""
FETCH = f"git fetch origin +{BRANCH}:refs/remotes/origin/{BRANCH}"

# A transcript of over 50 MB goes on in `full.jsonl.001` and so on.
_TRANSCRIPT = re.compile(r"(.+)/full\.jsonl(?:\.\d+)?")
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


@dataclass
class Session:
    """What came of reading some checkpoints of one conversation."""

    checkpoints: list[Checkpoint]
    conversations: dict[tuple[str, str], tuple[Conversation, Checkpoint]] = field(default_factory=dict)
    """The latest copy, by id and first words. Early versions of Entire filed some under another conversation's id."""


class Branch:
    """The branch in a folder's repository: the local one and origin's together."""

    def __init__(self, folder: Path, secrets: Iterable[str] = (), *, programs_teach: bool = False) -> None:
        self.tips = git_branches.tips(folder, BRANCH)
        if not self.tips:
            raise TranscriptError(f"{folder} has no git branch {BRANCH}. If your team uses Entire, run `{FETCH}`.")
        self.prefix = git.prefix(folder)
        self.warnings: list[str] = []
        self._folder = folder
        self._secrets = secrets
        self._programs_teach = programs_teach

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
            name = string(about.get("session_id")) or checkpoint.folder
            grouped.setdefault(name, []).append(checkpoint)
            if not self.prefix or any(path.startswith(self.prefix) for path in text_parts(about.get("files_touched"))):
                ours.add(name)
        for name, copies in grouped.items():
            yield self._read(name, copies) if name in ours else Session(copies)

    def _present(self, checkpoints: list[Checkpoint]) -> list[Checkpoint]:
        missing = git_branches.missing(self._folder, self.tips)
        present = [one for one in checkpoints if missing.isdisjoint((*one.chunks, one.metadata))]
        if lacking := len(checkpoints) - len(present):
            self.warnings.append(
                f"This clone lacks the transcripts of {counted(lacking, 'checkpoint')} on {BRANCH}. "
                f"To get them, run `{FETCH} --refetch --no-filter`."
            )
        return present

    def _read(self, name: str, longest_first: list[Checkpoint]) -> Session:
        session = Session(longest_first)
        longest = b""
        for checkpoint in longest_first:
            blobs = git_branches.contents(self._folder, checkpoint.chunks)
            data = b"\n".join(blobs[blob] for blob in checkpoint.chunks)
            if longest.startswith(data):
                continue
            longest = longest or data
            for conversation in self._conversations(checkpoint, data, name):
                key = conversation.id, next((turn.text for turn in conversation.turns if turn.role == "human"), "")
                known = session.conversations.get(key)
                if not known or _ends_later(conversation, known[0]):
                    session.conversations[key] = conversation, checkpoint
        return session

    def _conversations(self, checkpoint: Checkpoint, data: bytes, name: str) -> list[Conversation]:
        transcript = Transcript(Path(checkpoint.path), self._secrets, data, programs_teach=self._programs_teach)
        try:
            found = list(transcript.conversations(name=name))
        except TranscriptError as error:
            self.warnings.append(str(error))
            return []
        self.warnings += transcript.warnings()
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


def _ends_later(one: Conversation, other: Conversation) -> bool:
    return bool(one.ended_at and other.ended_at and one.ended_at > other.ended_at)
