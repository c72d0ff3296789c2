"""Checks that a skill, a subagent file, a rule file, a guard or `tools.json` is valid."""

import json
import re
import unicodedata
from pathlib import PurePosixPath

import yaml

from memcurator.storage.memory import guards, rule_files
from memcurator.storage.memory.edits import Files
from memcurator.storage.memory.entries import BOM, front_matter_end, split_lines
from memcurator.storage.memory.harnesses import CLAUDE_CODE, HARNESSES
from memcurator.storage.memory.layout import role
from memcurator.storage.memory.tools import ToolsError, servers

_FIRST_HEADER_LINE = 2
_SKILL_NAME = re.compile(r"[^\W_]+(?:-[^\W_]+)*")
# Claude Code is looser than the specification: it writes and reads such descriptions, and a skill needs no `name`.
_UNQUOTED_DESCRIPTION = re.compile(r"^description: +(\w[^\r\n]*: [^\r\n]*)", re.MULTILINE)


def problems(path: str, text: str) -> list[str]:
    """Return what makes this file invalid, in words for a person. A valid file gives an empty list."""
    text = text.removeprefix(BOM)
    kind = role(path)
    if kind == "tools":
        return _tools_problems(text)
    if kind == "guard":
        return _guard_problems(path, text)
    if kind == "rule":
        return rule_files.problems(path, text)
    if kind not in ("skill", "flat skill", "subagent"):
        return []
    lines = split_lines(text)
    end = front_matter_end(lines)
    if not end:
        if kind == "skill" or path.startswith(".") or text.startswith("---"):
            return ["it must open with front matter between two `---` lines"]
        return [] if text.strip() else ["it is empty"]
    header = "".join(lines[1 : end - 1])
    is_claude_code = path.startswith(f"{CLAUDE_CODE.project_folder}/")
    if is_claude_code:
        header = _UNQUOTED_DESCRIPTION.sub(lambda found: f"description: {json.dumps(found[1])}", header)
    try:
        fields = yaml.safe_load(header)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        return [f"its front matter is not YAML ({_no_break_space(header) or _yaml_fault(error)})"]
    if not isinstance(fields, dict):
        return [_no_break_space(header) or "its front matter must map names to values"]
    if kind == "skill" and is_claude_code:
        return [] if _is_text(fields.get("description")) else ["its front matter needs a `description`"]
    required = _required_fields(path)
    missing = [f"its front matter needs a `{key}`" for key in required if not _is_text(fields.get(key))]
    if missing or kind != "skill":
        return missing
    return _skill_problems(PurePosixPath(path).parent.name, fields)


def new_problems(before: Files, after: Files) -> list[str]:
    """Return the problems that a change would add.

    Real files break their specifications, so a change may keep a problem that was there before.
    """
    return [
        f"{path} would be invalid: {problem}"
        for path, text in after.items()
        if text != before.get(path)
        for problem in problems(path, text)
        if path not in before or problem not in problems(path, before[path])
    ]


def skill_text(name: str, description: str, body: str, newline: str = "\n") -> str:
    """Return the text of a skill or subagent file: front matter with the name and description, then the body."""
    fields = yaml.safe_dump({"name": name, "description": description}, allow_unicode=True, sort_keys=False, width=2000)
    return f"---\n{fields}---\n\n".replace("\n", newline) + body.strip() + newline


def _no_break_space(header: str) -> str | None:
    """Name a no-break space where YAML needs a plain one. Text that is copied from a web page often has them."""
    for number, line in enumerate(split_lines(header), _FIRST_HEADER_LINE):
        if re.match(r" *(?:-|[\w-]+:)?\xa0", line):
            return f"line {number} has a no-break space in place of a plain one"
    return None


def _yaml_fault(error: Exception) -> str:
    """Return what the YAML parser found, with the file's line if it gives one."""
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return f"{error.problem}, on line {error.problem_mark.line + _FIRST_HEADER_LINE}"
    return str(error).partition("\n")[0]


def _required_fields(path: str) -> tuple[str, ...]:
    if role(path) == "skill":
        return ("name", "description")
    for harness in HARNESSES:
        if harness.project_folder and path.startswith(f"{harness.project_folder}/"):
            return harness.subagent_fields
    return ("description",)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _skill_problems(folder: str, fields: dict[str, str]) -> list[str]:
    name = unicodedata.normalize("NFKC", fields["name"])
    found = []
    if len(name) > 64 or name != name.lower() or not _SKILL_NAME.fullmatch(name):
        found.append("its `name` must be up to 64 lowercase letters and digits, with single hyphens between them")
    if name != unicodedata.normalize("NFKC", folder):
        found.append(f"its `name` must equal its folder's name, {folder!r}")
    for key, limit in (("description", 1024), ("compatibility", 500)):
        if len(str(fields.get(key))) > limit:
            found.append(f"its `{key}` is over {limit} characters")
    return found


def _tools_problems(text: str) -> list[str]:
    try:
        servers(text)
    except ToolsError as error:
        return [str(error)]
    return []


def _guard_problems(path: str, text: str) -> list[str]:
    try:
        guards.parse(path, text)
    except guards.GuardError as error:
        return [str(error)]
    return []
