"""The daemon's log: one JSON object per line, on stderr. It has ids, counts and error types, but no error messages."""

import logging
import sys
import traceback
from pathlib import Path

import structlog
from structlog.typing import EventDict

log = structlog.stdlib.get_logger("memcurator")


def configure() -> None:
    """Send the log records of the daemon and of its libraries to stderr as JSON."""
    shared: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper("iso", key="time"),
    ]
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[_without_text, structlog.processors.JSONRenderer()], foreign_pre_chain=shared
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("memcurator").setLevel(logging.INFO)
    # With a handler of its own, DBOS adds none that prints plain text.
    logging.getLogger("dbos").addHandler(logging.NullHandler())


def _without_text(_: object, __: str, event: EventDict) -> EventDict:
    """Replace the message of an error or of a library with the place that it came from.

    Such a message may quote a conversation.
    """
    record: logging.LogRecord = event.pop("_record")
    if not event.pop("_from_structlog"):
        event.update(event="library_message", logger=record.name, at=f"{record.filename}:{record.lineno}")
    error = event.pop("exc_info", None)
    if isinstance(error := error[1] if isinstance(error, tuple) else error, BaseException):
        frames = traceback.extract_tb(error.__traceback__)[-8:]
        event.update(error=type(error).__name__, stack=[f"{Path(f.filename).name}:{f.lineno}" for f in frames])
    return event
