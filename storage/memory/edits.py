"""The typed edits that a proposal is made of."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.memory.entries import Ref

Files = Mapping[str, str]
"""A memory's text by path. Paths are relative to its folder and use forward slashes."""


class EditError(CuratorError):
    """An edit does not fit the memory as it is."""


@dataclass(frozen=True)
class Append:
    """Add at the end of a heading's section. Makes the heading and the file if need be, and adds nothing twice."""

    path: str
    heading: Ref | None
    text: str
    op: Literal["append"] = "append"


@dataclass(frozen=True)
class Insert:
    """Add right after an entry, or at the top of the file."""

    path: str
    after: Ref | None
    text: str
    marker: str | None = None
    """The list marker to use, or "" for a plain block. By default the text takes its neighbours' form."""
    op: Literal["insert"] = "insert"


@dataclass(frozen=True)
class Replace:
    entry: Ref
    text: str
    op: Literal["replace"] = "replace"

    @property
    def path(self) -> str:
        return self.entry.path


@dataclass(frozen=True)
class Remove:
    entry: Ref
    moved: bool = False
    """It lives on in another file, so the steps that stay keep their numbers."""
    op: Literal["remove"] = "remove"

    @property
    def path(self) -> str:
        return self.entry.path


@dataclass(frozen=True)
class Create:
    path: str
    text: str
    op: Literal["create"] = "create"


@dataclass(frozen=True)
class Rewrite:
    """Replace a whole file, or with no text delete it. Only an agent's own write needs this. It is never rebased."""

    path: str
    text: str | None
    entries: tuple[Ref, ...]
    """Those that go."""
    op: Literal["rewrite"] = "rewrite"


@dataclass(frozen=True)
class Import:
    """See that one file loads another with `@target`. Does nothing where it already does."""

    path: str
    target: str
    op: Literal["import"] = "import"


Edit = Append | Insert | Replace | Remove | Create | Rewrite | Import
Worded = Append | Insert | Replace | Create | Rewrite


def named_entries(edits: Iterable[Edit]) -> list[Ref]:
    """The entries that these edits change or take away. No other entry may differ afterwards."""
    named: list[Ref] = []
    for edit in edits:
        named += [edit.entry] if isinstance(edit, Replace | Remove) else edit.entries if edit.op == "rewrite" else []
    return named


def wording(edits: Iterable[Edit]) -> str:
    """The new text that a person may reword before approving."""
    return next((edit.text for edit in edits if isinstance(edit, Worded) and edit.text is not None), "")


def reworded(edits: Iterable[Edit], text: str) -> list[Edit]:
    result = list(edits)
    if not text.strip():
        raise EditError("The new text is empty. Give some, or reject the proposal.")
    for at, edit in enumerate(result):
        if isinstance(edit, Worded) and edit.text is not None:
            result[at] = replace(edit, text=text.strip() + ("\n" if isinstance(edit, Create | Rewrite) else ""))
            return result
    raise EditError("This proposal only removes text, so there is nothing to reword. Approve or reject it.")
