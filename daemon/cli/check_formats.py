"""Writes what `check` found as SARIF, or as annotations for GitHub Actions."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from urllib.parse import quote

from memcurator.agents.health import Problem

_RULES = {
    "invalid": "A skill, subagent or other memory file is invalid",
    "size": "The memory is too large",
    "repeat": "An entry repeats another",
    "import": "An imported file does not exist",
    "path": "A path or link leads nowhere",
    "script": "A script or target is not defined",
    "symbol": "A symbol is not in the code",
    "version": "A version is older than the project allows",
    "probe": "A rule has stopped working",
    "scenario": "A scenario fails",
}


def sarif(problems: Sequence[Problem]) -> dict[str, object]:
    """Return a SARIF 2.1.0 log. Each problem must have a file."""
    rules = [{"id": kind, "shortDescription": {"text": text}} for kind, text in _RULES.items()]
    driver = {"name": "memcurator", "version": version("memcurator"), "rules": rules}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": [_result(problem) for problem in problems]}],
    }


def _result(problem: Problem) -> dict[str, object]:
    place = {"artifactLocation": {"uri": quote(problem.file or "")}, "region": {"startLine": problem.line or 1}}
    # In SARIF, braces mark placeholders and brackets mark links.
    text = problem.message.translate(str.maketrans({"{": "{{", "}": "}}", "[": r"\[", "]": r"\]"}))
    locations = [{"physicalLocation": place}]
    return {"ruleId": problem.kind, "level": "error", "message": {"text": text}, "locations": locations}


def annotations(problems: Sequence[Problem]) -> Iterator[str]:
    """Yield a workflow command for each problem. Its text is escaped, so that it cannot start another command."""
    for problem in problems:
        file = _escaped(problem.file or "").replace(":", "%3A").replace(",", "%2C")
        yield f"::error file={file},line={problem.line or 1},title={problem.kind}::{_escaped(problem.message)}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
