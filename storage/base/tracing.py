"""Marks named spans of work for the active tracers. A span carries ids and counts, never text."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar

Tracer = Callable[[str, Mapping[str, str | int]], AbstractContextManager[object]]

TRACERS: ContextVar[tuple[Tracer, ...]] = ContextVar("tracers", default=())


@contextmanager
def span(name: str, **attributes: str | int) -> Iterator[None]:
    """Run a block of work inside one span of each active tracer."""
    with ExitStack() as stack:
        for tracer in TRACERS.get():
            stack.enter_context(tracer(name, attributes))
        yield
