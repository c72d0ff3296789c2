"""The strict JSON schema of an answer's shape."""

import json
from functools import cache
from typing import Any

from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel


@cache
def as_function(shape: type[BaseModel]) -> dict[str, Any]:
    """Return a shape's name and its strict JSON schema, as a function's description."""
    function = convert_to_openai_tool(shape, strict=True)["function"]
    del function["strict"]
    # Defaults are for lenient reading. Strict servers refuse them in a schema.
    return dict(json.loads(json.dumps(function), object_hook=lambda d: {k: v for k, v in d.items() if k != "default"}))
