"""The errors that are shown to a person, without a traceback."""

from memcurator.storage.base.hints import Hint, as_command


class CuratorError(Exception):
    """A failure that is shown without a traceback. It names the cause and the next step.

    A next step that differs between the command line, the API and the pages is a hint. `str()` words hints as commands.
    """

    def __init__(self, message: str = "", *hints: Hint) -> None:
        super().__init__(message, *hints)
        self.message = message
        self.hints = hints

    def __str__(self) -> str:
        return " ".join([self.message, *map(as_command, self.hints)])


class NotFound(CuratorError):
    """What was named does not exist."""


class Invalid(CuratorError):
    """A value that was given is wrong in itself, so the same request can never succeed."""


class Stale(CuratorError):
    """A decision rests on something that has changed since it was shown."""


class TransientError(CuratorError):
    """The same work may succeed later, with nothing changed."""


class Busy(TransientError):
    """Another process holds the lock."""


class TooMany(CuratorError):
    """The caller has reached a limit, and may ask again later."""
