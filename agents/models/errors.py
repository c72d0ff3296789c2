"""The ways in which asking a model can fail."""

from memcurator.storage.base.errors import CuratorError, TransientError


class ModelError(CuratorError):
    """The endpoint cannot be used."""


class ModelOutage(ModelError, TransientError):
    """The endpoint is down or overloaded for now."""


class BadAnswer(CuratorError):
    """The model answered, twice, with something other than what was asked for."""


class ContextOverflow(CuratorError):
    """The request is longer than the model can read."""


class LimitReached(CuratorError):
    """The run has spent its tokens."""
