"""Marks named spans of work for the active tracers. A span carries ids and counts, never text."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import partial
from typing import ParamSpec, TypeVar

Tracer = Callable[[str, Mapping[str, str | int]], AbstractContextManager[object]]
_P = ParamSpec("_P")
_T = TypeVar("_T")

TRACERS: ContextVar[tuple[Tracer, ...]] = ContextVar("tracers", default=())


@contextmanager
def span(name: str, **attributes: str | int) -> Iterator[None]:
    """Run a block of work inside one span of each active tracer."""
    with ExitStack() as stack:
        for tracer in TRACERS.get():
            stack.enter_context(tracer(name, attributes))
        yield


class ThreadPool(ThreadPoolExecutor):
    """A pool whose tasks run inside the span that submitted them."""

    def submit(self, fn: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> Future[_T]:
        return super().submit(copy_context().run, partial(fn, *args, **kwargs))
