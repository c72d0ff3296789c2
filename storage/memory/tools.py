"""Reads `tools.json`: the MCP servers that an agent may use, and which of their tools."""

import json
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from memcurator.storage.base import json_errors
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.redaction import find_secrets
from memcurator.storage.memory.entries import BOM

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}", re.ASCII)
_SHAPES = {
    "args": "a list of strings",
    "allowedTools": "a list of strings",
    "requireApproval": "a list of strings",
    "allowedUsers": "an object that gives a list of users for each tool",
    "cacheSeconds": "an object that gives each tool a whole number of seconds, up to a year",
    "env": "an object of strings",
    "headers": "an object of strings",
    "type": "stdio, http or sse",
}


class ToolsError(CuratorError):
    """`tools.json` is invalid. The message is worded to follow "tools.json is invalid: "."""


class Server(BaseModel):
    """One MCP server in `tools.json`: how to reach it, and who may call which of its tools."""

    # A misspelt `requireApproval` must not pass for none.
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True, coerce_numbers_to_str=True)

    type: Literal["stdio", "http", "streamable-http", "sse"] | None = None
    command: str = ""
    args: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    url: str = ""
    headers: dict[str, str] = Field(default_factory=dict)
    allowed_tools: list[str] = Field(default_factory=list)
    require_approval: list[str] = Field(default_factory=list)
    allowed_users: dict[str, list[str]] = Field(default_factory=dict)
    cache_seconds: dict[str, Annotated[int, Field(ge=0, le=366 * 86_400, strict=True)]] = Field(default_factory=dict)

    def allows(self, tool: str, user: str | None) -> bool:
        """Return whether this user may call this tool."""
        if not any(fnmatchcase(tool, pattern) for pattern in self.allowed_tools):
            return False
        return all(user in users for pattern, users in self.allowed_users.items() if fnmatchcase(tool, pattern))

    def needs_approval(self, tool: str) -> bool:
        """Return whether a call of this tool must wait for a person."""
        return any(fnmatchcase(tool, pattern) for pattern in self.require_approval)

    def cached_for(self, tool: str) -> int:
        """Return the seconds for which this tool's result may be used again. An approved call is always made."""
        if self.needs_approval(tool):
            return 0
        return min((most for pattern, most in self.cache_seconds.items() if fnmatchcase(tool, pattern)), default=0)

    def unmatched(self, tools: list[str]) -> list[str]:
        """Return the tool patterns in this entry that match none of the server's real tools."""
        patterns = (*self.allowed_tools, *self.require_approval, *self.allowed_users, *self.cache_seconds)
        return [pattern for pattern in patterns if not any(fnmatchcase(tool, pattern) for tool in tools)]

    def variables(self) -> dict[str, bool]:
        """Return the variables that this entry names as `${NAME}`, each with whether it must be set."""
        required: dict[str, bool] = {}
        for text in self._texts():
            for match in _VARIABLE.finditer(text):
                name, default = match.groups()
                required[name] = required.get(name, False) or default is None
        return required

    def expanded(self, environment: Mapping[str, str]) -> Self:
        """Return a copy with each `${NAME}` replaced by the variable's value or its default."""

        def fill(text: str) -> str:
            return _VARIABLE.sub(lambda match: environment.get(match[1]) or match[2] or "", text)

        return self.model_copy(
            update={
                "command": fill(self.command),
                "args": list(map(fill, self.args)),
                "env": {name: fill(value) for name, value in self.env.items()},
                "url": fill(self.url),
                "headers": {name: fill(value) for name, value in self.headers.items()},
            }
        )

    def holds_secret(self) -> bool:
        named = (f"{name}={value}" for name, value in (*self.env.items(), *self.headers.items()))
        return any(find_secrets(text, guess=False) for text in (*named, self.url, " ".join(self.args)))

    def _texts(self) -> Iterator[str]:
        yield from (self.command, *self.args, *self.env.values(), self.url, *self.headers.values())


def servers(text: str) -> dict[str, Server]:
    """Parse the text of `tools.json` into its servers, by name. Raise ToolsError if it is invalid."""
    try:
        config = json.loads(text.removeprefix(BOM), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise ToolsError(f"it is not JSON ({json_errors.describe(error)})") from None
    given = config.get("mcpServers") if isinstance(config, dict) else None
    if not isinstance(given, dict):
        raise ToolsError("it needs an `mcpServers` object")
    return {name: _server(name, fields) for name, fields in given.items()}


def _server(name: str, fields: object) -> Server:
    try:
        server = Server.model_validate(fields if isinstance(fields, dict) else {})
    except ValidationError as error:
        fault = error.errors()[0]
        key = str(fault["loc"][0]) if fault["loc"] else "?"
        if fault["type"] == "extra_forbidden":
            known = ", ".join(map(to_camel, Server.model_fields))
            raise ToolsError(f"server {name!r} has the unknown key {key!r} (known: {known})") from None
        raise ToolsError(f"`{key}` of server {name!r} must be {_SHAPES.get(key, 'a string')}") from None
    if bool(server.command.strip()) == bool(server.url.strip()):
        raise ToolsError(f"server {name!r} needs either a `command` or a `url`")
    if server.holds_secret():
        raise ToolsError(f"server {name!r} seems to hold a secret, where it should name a variable as ${{NAME}}")
    return server


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Build a JSON object, and refuse a repeated key. Otherwise the second value would silently win."""
    found: dict[str, object] = {}
    for key, value in pairs:
        if key in found:
            raise ToolsError(f"it has the key {key!r} twice in one object")
        found[key] = value
    return found
