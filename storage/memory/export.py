"""Arranges a memory's files as a harness expects them, for `memcurator agents export`."""

import json
from dataclasses import dataclass, field
from typing import Literal

from memcurator.storage.memory import catalog
from memcurator.storage.memory.entries import BOM, front_matter_end, split_lines
from memcurator.storage.memory.harnesses import BY_NAME, SHARED_FILE, Harness
from memcurator.storage.memory.layout import Memory, role
from memcurator.storage.memory.tools import Server
from memcurator.storage.memory.validation import problems, skill_text

Layout = Literal["memcurator", "deepagents", "claude-code"]

_OUR_KEYS = {"allowed_tools", "require_approval", "allowed_users", "type"}


@dataclass
class Export:
    """The files to write, by path, and warnings about what was left out."""

    files: dict[str, str]
    warnings: list[str] = field(default_factory=list)


def exported(memory: Memory, layout: Layout, servers: dict[str, Server]) -> Export:
    """Return the memory's files in a layout, with a warning for each thing that the layout cannot hold."""
    files = {**memory.files, **{alias: memory.files[path] for alias, path in memory.aliases.items()}}
    if layout == "memcurator":
        return Export(files)
    harness = BY_NAME[layout]
    moving = ("skill", "flat skill", "subagent", "tools")
    result = Export({path: text for path, text in files.items() if role(path) not in moving})
    moves = _add_skills(memory, files, harness, result) | _add_subagents(memory, harness, result)
    for old, new in moves.items():  # The other files name them.
        result.files = {
            path: text.replace(f"`{old}`", f"`{new}`").replace(f"]({old})", f"]({new})")
            for path, text in result.files.items()
        }
    _load_instructions(memory, harness, result.files)
    if servers:
        _add_servers(servers, harness, result)
    return result


def _add_skills(memory: Memory, files: dict[str, str], harness: Harness, result: Export) -> dict[str, str]:
    """Put the skills in the harness's folder. Return the new path of each, by its old path."""
    template = f"{harness.project_folder}/skills/{{}}/SKILL.md"
    moves = {}
    for skill in catalog.skills(memory):
        name = _free_name(skill.name, template, result.files)
        path = template.format(name)
        text = files[skill.path].removeprefix(BOM)
        is_valid = front_matter_end(split_lines(text)) and not problems(path, text)
        result.files[path] = text if is_valid else skill_text(name, skill.description, skill.body)
        moves[skill.path] = path
    return moves


def _add_subagents(memory: Memory, harness: Harness, result: Export) -> dict[str, str]:
    """Put the subagents in the harness's folder. Return the new path of each, by its old path."""
    template = harness.subagent_file or "subagents/{}.md"
    moves = {}
    for subagent in catalog.subagents(memory):
        name = _free_name(subagent.name, template, result.files)
        path = template.format(name)
        result.files[path] = skill_text(name, subagent.description, subagent.body)
        moves[subagent.path] = path
        if lost := [key for key in ("model", "tools") if key in subagent.fields]:
            result.warnings.append(
                f"{subagent.path}: `{'` and `'.join(lost)}` left out, since that harness has other names."
            )
    return moves


def _free_name(name: str, place: str, files: dict[str, str]) -> str:
    """Turn a name into one that is safe in a path, numbered if `place` with that name is taken."""
    stem = "-".join("".join(c if c.isalnum() else " " for c in name.lower()).split())[:60].strip("-") or "unnamed"
    names = (stem if number == 1 else f"{stem}-{number}" for number in range(1, len(files) + 2))
    return next(name for name in names if place.format(name) not in files)


def _load_instructions(memory: Memory, harness: Harness, files: dict[str, str]) -> None:
    """Make sure that the harness loads the main file, by a copy or by an import."""
    main = memory.main_file()
    if main not in files:
        return
    if not harness.needs_import:
        files.setdefault(SHARED_FILE, files[main])
        return
    # The export may go into a project that has a file of the harness's own, so it gets the import in any case.
    loaded = [] if memory.reads_lone_shared(harness.format) else memory.loaded_by(harness.format)
    if main not in loaded:
        own = loaded[0] if loaded else harness.instruction_files[0]
        import_line = f"@{'../' * own.count('/')}{main}\n"
        files[own] = f"{import_line}\n{files[own].removeprefix(BOM)}" if own in files else import_line


def _add_servers(servers: dict[str, Server], harness: Harness, result: Export) -> None:
    """Write `.mcp.json`, and say which tools are allowed in the way that the harness reads."""
    config = {name: _server_config(server) for name, server in servers.items() if server.allowed_tools}
    if harness.permissions_file:
        rules = {
            "allow": [f"mcp__{name}__{tool}" for name, server in servers.items() for tool in server.allowed_tools],
            "ask": [f"mcp__{name}__{tool}" for name, server in servers.items() for tool in server.require_approval],
        }
        result.files[".mcp.json"] = _json({"mcpServers": config})
        result.files[harness.permissions_file] = _json({"permissions": rules})
        result.warnings.append(
            f"{harness.title} also offers the tools outside `allowedTools`, and asks before it calls one."
        )
    else:
        for name, entry in config.items():
            entry["allowedTools"] = servers[name].allowed_tools
        result.files[".mcp.json"] = _json({"mcpServers": config})
        if any(server.require_approval for server in servers.values()):
            title = harness.title[0].upper() + harness.title[1:]
            result.warnings.append(f"`requireApproval` was left out. {title} decides itself when to ask.")
    if any(server.allowed_users for server in servers.values()):
        result.warnings.append("`allowedUsers` was left out, since a harness has one user.")


def _server_config(server: Server) -> dict[str, object]:
    transport = "http"
    if server.command:
        transport = "stdio"
    elif server.type == "sse":
        transport = "sse"
    return {"type": transport, **server.model_dump(exclude_defaults=True, exclude=_OUR_KEYS)}


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"
