"""Finds a model's real answer among its thoughts, drafts, fences and remarks."""

import json
import re
from typing import Any, TypeVar

from pydantic import BaseModel

Shape = TypeVar("Shape", bound=BaseModel)

_TAG = "(?:think|thinking|thought|reasoning)"
_OPENED = re.compile(rf"\s*<{_TAG}>.*?(?:</{_TAG}>|\Z)\s*", re.DOTALL)
_OPENING = re.compile(rf"<{_TAG}>")
# Where the server's template opened the thoughts, the reply holds only their closing tag.
_CLOSING = re.compile(rf"(?<![`'\"])</{_TAG}>[ \t]*(?=[\r\n{{]|```)\s*")
_OPENED_BY_TEMPLATE = re.compile(r"think|reason|(?<![a-z])r1|qwq|qwen3\.\d|glm|minimax|nemotron", re.IGNORECASE)
_OBJECT = re.compile(r'\{\s*(?:"([^"\n]*)"|\})')
_DECODER = json.JSONDecoder(strict=False)


def without_thoughts(text: str) -> str:
    """Return a reply without the thoughts that it begins with. A tag that the answer only speaks of stays."""
    if opened := _OPENED.match(text):
        return text[opened.end() :]
    closing = _CLOSING.search(text)
    if not closing or _OPENING.search(text, 0, closing.start()):
        return text
    if any(start < closing.start() < end for start, end, _ in _objects(text)):
        return text
    return text[closing.end() :]


def answer_so_far(text: str, *, may_begin_in_thought: bool) -> str:
    """Return the answer in the start of a reply. If it may begin inside a thought, there is none until that closes."""
    answer = without_thoughts(text)
    return "" if may_begin_in_thought and answer == text else answer


def template_opens_thought(model: str) -> bool:
    """Say by a model's name whether its chat template may open the thoughts, so that a reply has no opening tag."""
    return bool(_OPENED_BY_TEMPLATE.search(model))


def parse(reply: str, shape: type[Shape]) -> Shape:
    """Read the answer in a reply as a `shape`, or raise ValueError.

    Of several JSON objects, the answer is the one that ends the reply, or else the longest. The others are drafts
    or examples.
    """
    text = without_thoughts(reply)
    objects = _objects(text)
    fields = shape.model_fields.keys()
    fitting = [(start, end, value) for start, end, value in objects if fields & value.keys()] or objects
    if not fitting:
        raise ValueError("it holds no whole JSON object")
    _, end, value = fitting[-1]
    if any(opened[1] in fields for opened in _OBJECT.finditer(text, end)):
        raise ValueError("its last JSON object is not valid")
    if text[end:].strip("` \t\r\n."):
        _, _, value = max(fitting, key=lambda found: found[1] - found[0])
    # A database refuses half a surrogate pair and NUL, and JSON can spell both.
    storable = json.dumps(value, ensure_ascii=False).encode(errors="replace")
    return shape.model_validate_json(re.sub(rb"(?<!\\)((?:\\\\)*)\\u0000", rb"\1", storable))


def _objects(text: str) -> list[tuple[int, int, dict[str, Any]]]:
    """Return the start, end and value of each JSON object in a text that is not inside another."""
    found = []
    position = 0
    while opened := _OBJECT.search(text, position):
        try:
            value, position = _DECODER.raw_decode(text, opened.start())
        except json.JSONDecodeError as error:
            position = max(error.pos, opened.start() + 1)
        except (ValueError, RecursionError):
            break
        else:
            found.append((opened.start(), position, value))
    return found
