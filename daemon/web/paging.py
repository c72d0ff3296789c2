"""Splits lists into pages. A cursor stands for the last item given, so new items shift no page."""

import base64
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, HTTPException, Query
from pydantic import BaseModel, Field

Row = TypeVar("Row")
Item = TypeVar("Item")

_BAD_CURSOR = "The cursor is not one that this list gave. Pass a page's `next` as it is, or start without a cursor."


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The `cursor` of the next page. Null on the last.")


@dataclass(frozen=True)
class Paging:
    limit: int
    last: str | None

    @property
    def wanted(self) -> int:
        """Return how many rows to load: one more than is shown, which tells whether a page follows."""
        return self.limit + 1

    @property
    def before(self) -> int | None:
        """Return the cursor as a number, for a list that is ordered by id."""
        if self.last is None:
            return None
        if not (self.last.isdecimal() and len(self.last) <= 10 and 0 < int(self.last) < 2**31):
            raise HTTPException(422, _BAD_CURSOR)
        return int(self.last)

    def by_name(self, names: Iterable[str], record: Callable[[str], Item]) -> Page[Item]:
        """Return the page of a list that is ordered by name."""
        return self.page(sorted(name for name in names if name > (self.last or "")), str, record)

    def page(self, rows: Sequence[Row], key: Callable[[Row], object], record: Callable[[Row], Item]) -> Page[Item]:
        """Return the page made from `wanted` rows. `key` gives a row's cursor, and `record` its JSON."""
        shown = rows[: self.limit]
        cursor = base64.urlsafe_b64encode(str(key(shown[-1])).encode()) if len(rows) > self.limit else b""
        return Page(items=[record(row) for row in shown], next=cursor.decode().rstrip("=") or None)


async def _paging(
    limit: Annotated[int, Query(ge=1, le=200, description="The most items in a page.")] = 50,
    cursor: Annotated[str | None, Query(max_length=8192, description="The `next` of the page before.")] = None,
) -> Paging:
    try:
        padded = cursor and cursor + "=" * (-len(cursor) % 4)
        return Paging(limit, base64.b64decode(padded, b"-_", validate=True).decode() if padded else None)
    except ValueError:
        raise HTTPException(422, _BAD_CURSOR) from None


ThePaging = Annotated[Paging, Depends(_paging)]
