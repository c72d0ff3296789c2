"""Failures that a person can act on."""


class CuratorError(Exception):
    """Its message names the cause and the next step, and is shown without a traceback."""
