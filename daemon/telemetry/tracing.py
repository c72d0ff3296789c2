"""Sends the daemon's spans to OpenTelemetry and LangSmith, if their usual environment variables are set."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.tracing import Tracer

if TYPE_CHECKING:
    from langsmith import RunTree

_RUN: "ContextVar[RunTree | None]" = ContextVar("run", default=None)


class Tracing:
    def __init__(self) -> None:
        self.tracers: tuple[Tracer, ...] = ()
        self._flushes: list[Callable[[], object]] = []
        if os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"):
            self.tracers += (self._opentelemetry(),)
        if any(name.startswith(("LANGSMITH_", "LANGCHAIN_")) for name in os.environ):
            from langsmith.utils import tracing_is_enabled

            if tracing_is_enabled():
                self.tracers += (self._langsmith(),)

    def flush(self) -> None:
        for flush in self._flushes:
            flush()

    def _opentelemetry(self) -> Tracer:
        try:
            from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
            from opentelemetry.sdk.resources import Resource
            from opentelemetry.sdk.trace import TracerProvider
            from opentelemetry.sdk.trace.export import BatchSpanProcessor
            from opentelemetry.trace import StatusCode
        except ImportError:
            raise CuratorError(
                "An OTEL_EXPORTER_OTLP endpoint is set, and OpenTelemetry is not installed. "
                "Install memcurator with its `otel` extra, or unset the variable."
            ) from None
        service = os.environ.get("OTEL_SERVICE_NAME") or "memcurator"
        provider = TracerProvider(resource=Resource.create({"service.name": service}))
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._flushes.append(provider.force_flush)
        tracer = provider.get_tracer("memcurator")

        @contextmanager
        def trace(name: str, attributes: Mapping[str, str | int]) -> Iterator[None]:
            with tracer.start_as_current_span(
                name, attributes=attributes, record_exception=False, set_status_on_exception=False
            ) as span:
                try:
                    yield
                except Exception as error:
                    span.set_status(StatusCode.ERROR, type(error).__name__)
                    raise

        return trace

    def _langsmith(self) -> Tracer:
        from langsmith import RunTree, get_current_run_tree
        from langsmith.run_trees import get_cached_client

        self._flushes.append(get_cached_client().flush)

        @contextmanager
        def trace(name: str, attributes: Mapping[str, str | int]) -> Iterator[None]:
            parent = _RUN.get() or get_current_run_tree()
            inputs = dict(attributes)
            run = parent.create_child(name, inputs=inputs) if parent else RunTree(name=name, inputs=inputs)
            run.post()
            outer = _RUN.set(run)
            failure = None
            try:
                yield
            except Exception as error:
                failure = type(error).__name__
                raise
            finally:
                _RUN.reset(outer)
                run.end(error=failure)
                run.patch()

        return trace
