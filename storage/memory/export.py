"""A memory's files, placed as a harness expects them."""

import json
from dataclasses import dataclass, field
from typing import Literal

from memcurator.storage.memory import catalog
from memcurator.storage.memory.entries import front_matter_end, split_lines
from memcurator.storage.memory.layout import Memory, role
from memcurator.storage.memory.tools import Server
from memcurator.storage.memory.validation import problems, skill_text

Layout = Literal["memcurator", "deepagents", "claude-code"]

_SKILLS = {"deepagents": ".deepagents/skills/{}/SKILL.md", "claude-code": ".claude/skills/{}/SKILL.md"}
_SUBAGENTS = {"deepagents": ".deepagents/agents/{}/AGENTS.md", "claude-code": ".claude/agents/{}.md"}
_OUR_KEYS = {"allowed_tools", "require_approval", "allowed_users", "type"}


@dataclass
class Export:
    files: dict[str, str]
    warnings: list[str] = field(default_factory=list)


def exported(memory: Memory, layout: Layout, servers: dict[str, Server]) -> Export:
    files = {**memory.files, **{alias: memory.files[path] for alias, path in memory.aliases.items()}}
    if layout == "memcurator":
        return Export(files)
    moving = ("skill", "flat skill", "subagent", "tools")
    result, moves = Export({path: text for path, text in files.items() if role(path) not in moving}), {}
    for places, parts in ((_SKILLS, catalog.skills(memory)), (_SUBAGENTS, catalog.subagents(memory))):
        for part in parts:
            name = _free_name(part.name, places[layout], result.files)
            moves[part.path] = path = places[layout].format(name)
            is_fit = front_matter_end(split_lines(files[part.path])) and not problems(path, files[part.path])
            result.files[path] = (
                files[part.path] if is_fit and places is _SKILLS else skill_text(name, part.description, part.body)
            )
            if places is _SUBAGENTS and (lost := [key for key in ("model", "tools") if key in part.fields]):
                result.warnings.append(
                    f"{part.path}: `{'` and `'.join(lost)}` left out, since that harness has other names."
                )
    for old, new in moves.items():  # The other files name them.
        result.files = {
            path: text.replace(f"`{old}`", f"`{new}`").replace(f"]({old})", f"]({new})")
            for path, text in result.files.items()
        }
    _load_instructions(memory, layout, result.files)
    if servers:
        _add_servers(servers, layout, result)
    return result


def _free_name(name: str, place: str, files: dict[str, str]) -> str:
    stem = "-".join("".join(c if c.isalnum() else " " for c in name.lower()).split())[:60].strip("-") or "unnamed"
    names = (stem if number == 1 else f"{stem}-{number}" for number in range(1, len(files) + 2))
    return next(name for name in names if place.format(name) not in files)


def _load_instructions(memory: Memory, layout: Layout, files: dict[str, str]) -> None:
    main = memory.main_file()
    if main not in files:
        return
    if layout == "deepagents":
        files.setdefault("AGENTS.md", files[main])
    elif main not in memory.loaded_by(layout):
        own = next(iter(memory.loaded_by(layout)), "CLAUDE.md")
        files[own] = f"@{'../' * own.count('/')}{main}\n" + (f"\n{files[own]}" if own in files else "")


def _add_servers(servers: dict[str, Server], layout: Layout, result: Export) -> None:
    config = {
        name: {"type": "stdio" if server.command else "sse" if server.type == "sse" else "http"}
        | server.model_dump(exclude_defaults=True, exclude=_OUR_KEYS)
        | ({"allowedTools": server.allowed_tools} if layout == "deepagents" else {})
        for name, server in servers.items()
        if server.allowed_tools
    }
    result.files[".mcp.json"] = _json({"mcpServers": config})
    if layout == "claude-code":
        rules = {
            "allow": [f"mcp__{name}__{tool}" for name, server in servers.items() for tool in server.allowed_tools],
            "ask": [f"mcp__{name}__{tool}" for name, server in servers.items() for tool in server.require_approval],
        }
        result.files[".claude/settings.json"] = _json({"permissions": rules})
        result.warnings.append(
            "Claude Code also offers the tools outside `allowedTools`, and asks before it calls one."
        )
    elif any(server.require_approval for server in servers.values()):
        result.warnings.append("`requireApproval` was left out. The Deep Agents CLI decides itself when to ask.")
    if any(server.allowed_users for server in servers.values()):
        result.warnings.append("`allowedUsers` was left out, since a harness has one user.")


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"
