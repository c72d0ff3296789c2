"""Explains why a hand-written file is not JSON."""

import json


def describe(error: Exception) -> str:
    """Name a common mistake in JSON, such as a comment. The parser says only what it expected there."""
    if isinstance(error, json.JSONDecodeError):
        before = error.doc[: error.pos].rstrip()
        rest = error.doc[error.pos :]
        if not error.doc.strip():
            return "it is empty"
        if rest.startswith(("//", "/*", "#")):
            return f"line {error.lineno} has a comment"
        if rest.startswith("```"):
            return f"line {error.lineno} has a Markdown code fence"
        if rest.startswith("\xa0"):
            return f"line {error.lineno} has a no-break space"
        if before.endswith(",") and rest.startswith(("}", "]")):
            line = before.count("\n") + 1
            return f"line {line} has a trailing comma"
    return str(error)
