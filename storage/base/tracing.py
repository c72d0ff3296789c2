"""Named spans of work, for whoever traces. They carry ids and counts, never text."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar

Tracer = Callable[[str, Mapping[str, str | int]], AbstractContextManager[object]]

TRACERS: ContextVar[tuple[Tracer, ...]] = ContextVar("tracers", default=())


@contextmanager
def span(name: str, **attributes: str | int) -> Iterator[None]:
    with ExitStack() as stack:
        for tracer in TRACERS.get():
            stack.enter_context(tracer(name, attributes))
        yield
