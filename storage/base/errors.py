"""Failures that a person can act on."""


class CuratorError(Exception):
    """Its message names the cause and the next step, and is shown without a traceback."""


class NotFound(CuratorError):
    """What was named does not exist."""


class Stale(CuratorError):
    """A decision rests on something that has changed since it was shown."""


class PassingError(CuratorError):
    """The same work may succeed later, with nothing changed."""


class Busy(PassingError):
    """Another process holds the lock."""
