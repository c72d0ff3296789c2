"""The typed edits that a proposal is made of."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import normalized
from memcurator.storage.memory.entries import Ref

Files = Mapping[str, str]
"""A memory's text by path. Paths are relative to its folder and use forward slashes."""


class EditError(CuratorError):
    """An edit does not fit the memory as it is."""


@dataclass(frozen=True)
class Append:
    """Add text at the end of a heading's section.

    The heading and the file are made if they are missing. Text that the section already has is not added again.
    """

    path: str
    heading: Ref | None
    text: str
    start: str = ""
    """What the file starts with if it has to be made, such as front matter."""
    op: Literal["append"] = "append"


@dataclass(frozen=True)
class Insert:
    """Add text right after an entry, or at the top of the file."""

    path: str
    after: Ref | None
    text: str
    marker: str | None = None
    """The list marker to use, or "" for a plain block. By default the text takes its neighbours' form."""
    op: Literal["insert"] = "insert"


@dataclass(frozen=True)
class Replace:
    """Give an entry new text."""

    entry: Ref
    text: str
    op: Literal["replace"] = "replace"

    @property
    def path(self) -> str:
        return self.entry.path


@dataclass(frozen=True)
class Remove:
    """Take an entry out of its file."""

    entry: Ref
    moved: bool = False
    """It lives on in another file, so the steps that stay keep their numbers."""
    op: Literal["remove"] = "remove"

    @property
    def path(self) -> str:
        return self.entry.path


@dataclass(frozen=True)
class Create:
    """Make a new file."""

    path: str
    text: str
    op: Literal["create"] = "create"


@dataclass(frozen=True)
class Rewrite:
    """Replace a whole file, or delete it if `text` is None.

    Only an agent's own write needs this. It is never rebased.
    """

    path: str
    text: str | None
    entries: tuple[Ref, ...]
    """The entries that the new text no longer has."""
    op: Literal["rewrite"] = "rewrite"


@dataclass(frozen=True)
class Import:
    """Add an `@target` line to a file, so that it loads the target. It does nothing where the file already does."""

    path: str
    target: str
    op: Literal["import"] = "import"


Edit = Append | Insert | Replace | Remove | Create | Rewrite | Import
Worded = Append | Insert | Replace | Create | Rewrite


def named_entries(edits: Iterable[Edit]) -> list[Ref]:
    """Return the entries that these edits change or remove. No other entry may differ afterwards."""
    named: list[Ref] = []
    for edit in edits:
        if isinstance(edit, Replace | Remove):
            named.append(edit.entry)
        elif isinstance(edit, Rewrite):
            named += edit.entries
    return named


def wording(edits: Iterable[Edit]) -> str:
    """Return the first new text in these edits, which a person may reword before approving."""
    return next((edit.text for edit in edits if isinstance(edit, Worded) and edit.text is not None), "")


def reworded(edits: Iterable[Edit], text: str) -> list[Edit]:
    """Return the edits with `text` in place of their first new text, in each file that gets it."""
    result = list(edits)
    text = normalized(text).strip()
    if not text:
        raise EditError("The new text is empty. Give some, or reject the proposal.")
    if not any(isinstance(edit, Worded) and edit.text is not None for edit in result):
        raise EditError("This proposal only removes text, so there is nothing to reword. Approve or reject it.")
    old = wording(result)
    for at, edit in enumerate(result):
        if isinstance(edit, Worded) and edit.text == old:
            result[at] = replace(edit, text=text + ("\n" if isinstance(edit, Create | Rewrite) else ""))
    return result
