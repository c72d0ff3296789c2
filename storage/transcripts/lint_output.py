"""Finds the rules that a linter's output names. A rule that is broken again and again is worth knowing in advance."""

import re

_FINDING = re.compile(
    r"""
      :\d+(?::\d+)?:\ .*\ \((?P<golangci_or_pylint>[a-z][a-z0-9-]{2,30})\)$
    | :\d+(?::\d+)?:\ error:\ .*\ \[(?P<mypy>[a-z-]{3,30})\]$
    | (?:^|:\d+:\d+:\ )(?P<ruff_or_flake8>[A-Z]{1,4}\d{3,4})\ \S
    | :\d+:\d+\ (?P<biome>lint/\w+/\w+)
    | ^\d+:\d+\ +(?:error|warning)\ .*\ \ (?P<eslint>[@a-z][\w/-]{3,60})$
    | :\d+:\d+:\ [CWEF]:\ (?:\[\w+\]\ )?(?P<rubocop>[A-Z]\w+/\w+):
    | (?P<clippy>clippy::[a-z_]+)\)\]`\ (?:on\ by|implied)
    | \[(?P<shellcheck>SC\d{4})\]$
    """,
    re.VERBOSE,
)
_RUNS_A_LINTER = re.compile(r"lint|check|verify|\b(?:ruff|flake8|mypy|biome|rubocop|clippy|pre-commit|ci)\b")
_COMPILER = {"typecheck", "syntax"}
"""These only say that the code does not compile yet."""
_MOST_RULES = 4
_LONGEST_LINE = 500


def rule_in(line: str) -> str | None:
    """Return the linter rule that a line of output reports, if it reports one."""
    found = _FINDING.search(line) if len(line) <= _LONGEST_LINE else None
    rule = found[found.lastgroup] if found and found.lastgroup else None
    return None if rule in _COMPILER else rule


def findings(command: str, output: str) -> list[str]:
    """Return one line for each of the first few rules in a linter's output."""
    if not _RUNS_A_LINTER.search(command):
        return []
    by_rule: dict[str, str] = {}
    for line in map(str.strip, output.splitlines()):
        if rule := rule_in(line):
            by_rule.setdefault(rule, line)
    return list(by_rule.values())[:_MOST_RULES]
