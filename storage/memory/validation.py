"""What makes a skill, a subagent file or `tools.json` invalid."""

import re
import unicodedata
from pathlib import PurePosixPath

import yaml

from memcurator.storage.memory.edits import Files
from memcurator.storage.memory.entries import BOM, front_matter_end, split_lines
from memcurator.storage.memory.harnesses import HARNESSES
from memcurator.storage.memory.layout import role
from memcurator.storage.memory.tools import ToolsError, servers

_SKILL_NAME = re.compile(r"[^\W_]+(?:-[^\W_]+)*")


def problems(path: str, text: str) -> list[str]:
    text = text.removeprefix(BOM)
    kind = role(path)
    if kind == "tools":
        return _tools_problems(text)
    if kind not in ("skill", "flat skill", "subagent"):
        return []
    lines = split_lines(text)
    end = front_matter_end(lines)
    if not end:
        if kind == "skill" or path.startswith(".") or text.startswith("---"):
            return ["it must open with front matter between two `---` lines"]
        return [] if text.strip() else ["it is empty"]
    try:
        fields = yaml.safe_load("".join(lines[1 : end - 1]))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        return [f"its front matter is not YAML ({getattr(error, 'problem', error)})"]
    if not isinstance(fields, dict):
        return ["its front matter must map names to values"]
    required = _required_fields(path)
    missing = [f"its front matter needs a `{key}`" for key in required if not _is_text(fields.get(key))]
    return missing or (_skill_problems(PurePosixPath(path).parent.name, fields) if kind == "skill" else [])


def new_problems(before: Files, after: Files) -> list[str]:
    """Real files break their specifications. A change may keep such a fault, and may not add one."""
    return [
        f"{path} would be invalid: {problem}"
        for path, text in after.items()
        if text != before.get(path)
        for problem in problems(path, text)
        if path not in before or problem not in problems(path, before[path])
    ]


def skill_text(name: str, description: str, body: str, newline: str = "\n") -> str:
    fields = yaml.safe_dump({"name": name, "description": description}, allow_unicode=True, sort_keys=False, width=2000)
    return f"---\n{fields}---\n\n".replace("\n", newline) + body.strip() + newline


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
    limits = {"description": 1024, "compatibility": 500}
    return found + [f"its `{k}` is over {n} characters" for k, n in limits.items() if len(str(fields.get(k))) > n]


def _tools_problems(text: str) -> list[str]:
    try:
        servers(text)
    except ToolsError as error:
        return [str(error)]
    return []
