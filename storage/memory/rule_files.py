"""Rule files: Markdown in a harness's rule folder, which front matter may limit to some paths."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import yaml

from memcurator.storage.memory.entries import BOM, front_matter_end, split_lines
from memcurator.storage.memory.harnesses import CLAUDE_RULES, COPILOT_RULES, RULE_FOLDERS, RuleFolder

_EVERY_PATH = {"**", "**/*"}
# A comma inside braces, as in `*.{ts,tsx}`, is part of its pattern.
_PATTERN = re.compile(r"(?:\{[^{}]*\}|[^,])+")


@dataclass(frozen=True)
class Reach:
    """When a harness loads a rule file. With neither field set, it does so only on request."""

    is_always: bool
    patterns: tuple[str, ...] = ()


def folder_of(path: str) -> RuleFolder | None:
    """Return the rule folder of a rule file, or None for any other path."""
    name = path.lower()
    return next((one for one in RULE_FOLDERS if name.startswith(f"{one.path}/") and name.endswith(one.suffix)), None)


@lru_cache(maxsize=256)
def reach(path: str, text: str) -> Reach:
    """Return when a rule file is loaded."""
    folder = folder_of(path)
    if folder is None:
        return Reach(is_always=False)
    header = _header(text)
    patterns = _values(header, folder.patterns_key)
    is_forced = folder.always_key and [value.lower() for value in _values(header, folder.always_key)] == ["true"]
    if is_forced or _EVERY_PATH.intersection(patterns) or (folder.loads_unlimited and not patterns):
        return Reach(is_always=True)
    return Reach(is_always=False, patterns=tuple(patterns))


def front_matter(folder: RuleFolder, patterns: Sequence[str]) -> str:
    """Return the front matter that limits a new file in this folder to these patterns."""
    if folder == CLAUDE_RULES:
        value = "".join(f"\n  - {json.dumps(pattern, ensure_ascii=False)}" for pattern in patterns)
    elif folder == COPILOT_RULES:
        value = f" {json.dumps(','.join(patterns), ensure_ascii=False)}"
    else:
        value = f" {','.join(patterns)}"
    return f"---\n{folder.patterns_key}:{value}\n---\n"


def problems(path: str, text: str) -> list[str]:
    """Return why a harness would not load this rule file as its author meant."""
    folder, header = folder_of(path), _header(text)
    lines = split_lines(text.removeprefix(BOM))
    if folder is None or not lines or lines[0].rstrip() != "---":
        return []
    if not front_matter_end(lines):
        return ["its front matter has no closing `---` line"]
    if _values(header, folder.patterns_key) or reach(path, text).is_always != folder.loads_unlimited:
        return []
    return [
        f"its patterns are under `{other.patterns_key}`, and in this folder the field is `{folder.patterns_key}`"
        for other in RULE_FOLDERS
        if other != folder and not _EVERY_PATH.issuperset(_values(header, other.patterns_key))
    ]


def _header(text: str) -> str:
    lines = split_lines(text.removeprefix(BOM))
    end = front_matter_end(lines)
    return "".join(f"{line.rstrip()}\n" for line in lines[1 : end - 1]) if end else ""


def _values(header: str, key: str) -> list[str]:
    """Return a field's values, whether it is a list or one text with commas.

    Harnesses accept `globs: *.ts`, which is not YAML. So each field is read alone, and as plain lines if need be.
    """
    found = re.search(rf"^{key}:(.*\n(?:(?:[ \t#-].*)?\n)*)", header, re.MULTILINE)
    if not found:
        return []
    try:
        given = yaml.safe_load(found[0])[key]
    except (yaml.YAMLError, ValueError, TypeError, RecursionError):
        lines = (re.sub(r"(?:^|\s)#.*", "", line).strip() for line in found[1].splitlines())
        given = [re.sub(r"^\[(.*)\]$", r"\1", line.removeprefix("- ")) for line in lines]
    texts = [str(one) for one in (given if isinstance(given, list) else [given]) if isinstance(one, str | bool)]
    values = (part.strip().strip("\"'") for text in texts for part in _PATTERN.findall(text))
    return [value for value in values if value]
