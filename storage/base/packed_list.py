"""A list that keeps most of its items compressed, so that a very long conversation fits in memory."""

import pickle
import sys
from collections.abc import Iterable, Iterator, MutableSequence
from itertools import islice
from typing import Any, TypeVar, overload

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

T = TypeVar("T")

LONG = 20_000
"""A plain list is quicker, and is used up to this length."""
_BLOCK = 1000
_MOST_OPEN = 4


def compact(items: Iterable[T]) -> MutableSequence[T]:
    """Return the items as a list, which is packed if there are many."""
    rest = iter(items)
    first = list(islice(rest, LONG))
    if len(first) < LONG:
        return first
    packed = PackedList(first)
    packed.extend(rest)
    return packed


class PackedList(MutableSequence[T]):
    """Quick for reading in order, and for changes at the end or of single items. Its items must not be mutable."""

    def __init__(self, items: Iterable[T] = ()) -> None:
        self._length = 0
        self._packed: dict[int, bytes] = {}
        """Each block by its number, unless it has changed since it was opened."""
        self._open: dict[int, list[T]] = {}
        self.extend(items)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[T]:
        for start in range(0, self._length, _BLOCK):
            yield from self._block(start // _BLOCK)

    @overload
    def __getitem__(self, at: int) -> T: ...
    @overload
    def __getitem__(self, at: slice) -> MutableSequence[T]: ...
    def __getitem__(self, at: int | slice) -> T | MutableSequence[T]:
        if isinstance(at, slice):
            return compact(self[one] for one in range(self._length)[at])
        number, place = divmod(range(self._length)[at], _BLOCK)
        return self._block(number)[place]

    def __setitem__(self, at: int | slice, value: Any) -> None:
        if isinstance(at, slice):
            start, stop, _ = at.indices(self._length)
            rest = compact(value)
            rest.extend(self[max(start, stop) :])
            self._cut(start)
            self.extend(rest)
        else:
            number, place = divmod(range(self._length)[at], _BLOCK)
            self._block(number, to_change=True)[place] = value

    def __delitem__(self, at: int | slice) -> None:
        if isinstance(at, int):
            at = slice(start := range(self._length)[at], start + 1)
        self[at] = ()

    def insert(self, index: int, value: T) -> None:
        self[index:index] = [value]

    def append(self, value: T) -> None:
        self._block(self._length // _BLOCK, to_change=True).append(value)
        self._length += 1

    def _cut(self, length: int) -> None:
        last, place = divmod(length, _BLOCK)
        del self._block(last, to_change=True)[place:]
        for number in range(last + 1, self._length // _BLOCK + 1):
            self._packed.pop(number, None)
            self._open.pop(number, None)
        self._length = length

    def _block(self, number: int, *, to_change: bool = False) -> list[T]:
        if number not in self._open:
            if len(self._open) >= _MOST_OPEN:
                oldest = next(iter(self._open))
                items = self._open.pop(oldest)
                if oldest not in self._packed:
                    self._packed[oldest] = zstd.compress(pickle.dumps(items), 1)
            data = self._packed.get(number)
            self._open[number] = pickle.loads(zstd.decompress(data)) if data else []
        if to_change:
            self._packed.pop(number, None)
        return self._open[number]
