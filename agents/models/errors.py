"""The ways in which asking a model can fail."""

from memcurator.storage.base.errors import CuratorError, TransientError


class ModelError(CuratorError):
    """The endpoint cannot be used."""


class ModelOutage(ModelError, TransientError):
    """The endpoint is down or overloaded for now."""


class BadAnswer(CuratorError):
    """The model answered this request with something other than what was asked for."""


class Unanswered(BadAnswer):
    """The model gives no whole answer to this request. A part of the request may get one."""


class AnswerCut(Unanswered):
    """The answer ended at the model's limit on output."""


class Refused(Unanswered):
    """The model or a content filter refused."""


class ContextOverflow(CuratorError):
    """The request is longer than the model can read."""


class LimitReached(CuratorError):
    """The run has spent its tokens."""
