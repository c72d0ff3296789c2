"""Finds the failed tool calls that a line in the memory could have prevented, and what worked next. No model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from memcurator.storage.base.packed_list import compact
from memcurator.storage.base.redaction import REDACTED
from memcurator.storage.base.text import shorten
from memcurator.storage.transcripts import lint_output, shell
from memcurator.storage.transcripts.tool_output import MISSING_VARIABLE, is_setup_error
from memcurator.storage.transcripts.turns import CUT, ToolCall, Turn

LINT = "lint "
"""What the signature of a failed linter rule starts with. The rule follows."""
_CALLS_TO_FIX = 12
"""How many of the next calls may be the fix."""
_LONGEST_COMMAND, _LONGEST_ERROR, _LONGEST_FIX = 160, 200, 240

_ORDINARY = re.compile(
    r"\.\w{1,5}(?::\d+:|\(\d+,\d+\))|^(?:--- )?FAIL|^E  |\bassert|\bexpect|\b\d+ fail|\bconflict|could not apply"
    r"|test timed out|no task found with|^(?:output|received|warning):"
    r"|^\d{4}-\d\d-\d\dT|(?:module|resolve|import) ['\"]\.",
    re.IGNORECASE,
)
"""An error in the code that is being written, a failing test, a merge conflict, or a line of a log."""
_PLACE_IN_CODE = re.compile(r"^.*?:\d+(?::\d+)?:? ")
_SUMMARY = re.compile(r"exit(?:ed)? (?:with )?(?:code|status|\()|task failed|run failed|\*\*\*|Traceback")
_LABEL = re.compile(r"^(?:\[[\w:@/. -]+\] |[\w@/.-]+:[a-z][\w:-]*: |@[\w/.-]+ [a-z]+: )")
"""What a task runner puts before each line, such as `[lint] ` or `web:test: `."""
_SHELL_PREFIX = re.compile(r"^(?:\S*\b(?:ba|z|da)?sh|\(eval\)):(?:\w+:)?(?: ?(?:line )?\d+:)? ")
_MISSING_PROGRAM = re.compile(
    r"command not found: (\S+)|(\S+): (?:command )?not found$|\"?([^\s\"]+)\"?: executable file not found"
)
_MISSING_MODULE = re.compile(r"(?:no module named|cannot find (?:module|package)) ['\"]([^'\"]+)", re.IGNORECASE)
_MISSING_PATH = re.compile(r"no such file|(?:file|path|directory) (?:does not exist|not found)", re.IGNORECASE)
_NAMED_PATH = re.compile(
    r"(?:directory|exist|found)(?::|, \w+) '?([^\s':]+)'?$|'?([^\s':]+)'?: (?:\[Errno 2\] )?[Nn]o such"
)
_TEMPORARY = ("/tmp/", "/private/", "/var/")
_HOME = re.compile(r"(?:/Users|/home|[A-Z]:\\Users)[/\\][^/\\\s'\"]+|/root\b")
_CHANGING = (
    (re.compile(r"https?://\S+"), "URL"),
    (re.compile(r"(?<![^\s'\"`(])[\w@~.*-]*/[^\s'\"`)]*"), "PATH"),
    (re.compile(r"\b(?=[a-f]*\d)[0-9a-f]{7,}\b|(?<!HTTP )(?<!code )\b\d+(?:\.\d+)*"), "N"),
)
_SUBCOMMAND = re.compile(r"[a-z][a-z:-]*")
_RUNS_ANOTHER = {"run", "exec", "-m", "pr", "issue", "compose"}
"""After these, the next word is still part of the command's name."""
_PREPARES = re.compile(
    r"\b(?:install|i|ci|add|sync|tidy|build|generate|codegen|compile|setup|init|bootstrap|migrate|up|start|trust|allow"
    r"|login|pull|fetch|source|export|activate|use|chmod|mkdir|cp|cd|make)\b"
)
"""A command that may make another one work."""
_EDITING_TOOL = re.compile(r"edit|(?<!todo)write(?!_stdin|_todos)|patch|replace", re.IGNORECASE)
_TRAILING_FILTERS = re.compile(r"(?:\s*2>&1|\s*\|\s*(?:head|tail)\b[\w -]*)+$")


@dataclass(frozen=True)
class Failure:
    position: int
    """Of the turn that made the call."""
    command: str
    """The part of the command line that failed, or another tool's name and its argument."""
    error: str
    """The line that says why. It is a tool's output, so anybody may have written it."""
    signature: str
    """Equal for the same kind of failure, in any conversation and on anybody's machine."""
    fix: str | None = None
    """The related call that the agent made next with success. It never comes from a tool's output."""


def failures(turns: Sequence[Turn], start: int = 0) -> list[Failure]:
    """Return the preventable failures in `turns[start:]`, one for each signature: the first that has a fix, if any."""
    calls = compact((at, turn.call) for at, turn in enumerate(turns) if turn.call and at >= start)
    found: dict[str, Failure] = {}
    for number, (position, call) in enumerate(calls):
        if call.outcome != "failed":
            continue
        for finding in _lint_failures(position, call):
            found.setdefault(finding.signature, finding)
        failure = _failure(position, call, calls[number + 1 : number + 1 + _CALLS_TO_FIX])
        if failure is None:
            continue
        earlier = found.get(failure.signature)
        if earlier is None or (failure.fix and not earlier.fix):
            found[failure.signature] = failure
    return sorted(found.values(), key=lambda failure: failure.position)


def _lint_failures(position: int, call: ToolCall) -> Iterator[Failure]:
    """Yield a failure for each linter rule that a call reports. Its fix is an edit, so it has no command for one."""
    for line in call.output.splitlines():
        if call.is_shell and shell.commands(call.command) and (rule := lint_output.rule_in(line)):
            command = max(shell.commands(call.command), key=lambda part: ("lint" in part, not shell.only_shows(part)))
            error = _PLACE_IN_CODE.sub("", line)
            yield Failure(position, shorten(command, _LONGEST_COMMAND), shorten(error, _LONGEST_ERROR), LINT + rule)


def _failure(position: int, call: ToolCall, later: Sequence[tuple[int, ToolCall]]) -> Failure | None:
    """Describe a failed call, or return None if it belongs to the ordinary course of work."""
    lines = [_LABEL.sub("", _SHELL_PREFIX.sub("", line)) for line in call.output.splitlines()]
    lines.sort(key=lambda line: bool(_SUMMARY.search(line)))
    setup = [line for line in lines if is_setup_error(line) and not _ORDINARY.search(line)]
    if not call.is_shell:
        # A harness that cannot start its own search program says nothing about the project.
        if not setup or "spawn" in setup[0]:
            return None
        error = setup[0]
        command = f"{call.name} {call.command}"
        signature = _tool_signature(call, error)
        fix = _same_file_elsewhere(call, later)
    else:
        if not lines or not shell.commands(call.command):
            return None
        error = (setup or lines)[0]
        command = _failing_part(call.command, error)
        signature = _shell_signature(command, error)
        fix = _shell_fix(call, command, error, later)
        if not setup and not _was_called_wrongly(command, lines, fix, later):
            return None
    if signature is None:
        return None
    command, error = shorten(_HOME.sub("~", command), _LONGEST_COMMAND), shorten(_HOME.sub("~", error), _LONGEST_ERROR)
    return Failure(position, command, error, signature, fix[1] if fix else None)


def _was_called_wrongly(
    command: str, lines: list[str], fix: tuple[int, str] | None, later: Sequence[tuple[int, ToolCall]]
) -> bool:
    """Say whether an unfamiliar error was the command's fault: another form of it worked, with no file edited."""
    if fix is None or shell.only_shows(command) or _SUMMARY.search(lines[0]) or any(map(_ORDINARY.search, lines)):
        return False
    return not any(_EDITING_TOOL.search(call.name) for at, call in later if at < fix[0])


def _failing_part(line: str, error: str) -> str:
    """Return the command of a line that the error most likely comes from: one that it names, or the main one."""
    named = {word.removeprefix("./").strip(".:/") for word in re.split(r"[\s'\"`,]+", error)} - {""}

    def likelihood(part: str) -> tuple[int, bool, int]:
        words = {word.removeprefix("./").strip("/") for word in shell.words(part)}
        return (
            sum(map(len, words & named)) if shell.program(part) != "echo" else 0,
            not shell.only_shows(part),
            len(part),
        )

    return max(shell.commands(line), key=likelihood)


def _name(command: str) -> str:
    """Return a command's program and subcommand, such as `git push` or `npm run build`."""
    name = [shell.program(command)]
    if name[0] in ("git", "gh") or not shell.only_shows(command):
        for word in shell.words(command)[1:3]:
            if word == "-m" or _SUBCOMMAND.fullmatch(word):
                name.append(word)
            if word not in _RUNS_ANOTHER:
                break
    return " ".join(name)


def _shell_signature(command: str, error: str) -> str | None:
    """Return the signature of a failed command. What is missing is missing for every command, so that names none."""
    if found := _MISSING_PROGRAM.search(error):
        return f"missing program {found[found.lastindex or 0]}"
    if found := _MISSING_MODULE.search(error):
        return f"missing module {_HOME.sub('~', found[1])}"
    if found := MISSING_VARIABLE.search(error):
        return f"missing variable {re.findall(r'[A-Z]+(?:_[A-Z0-9]+)+', found[0])[0]}"
    if _MISSING_PATH.search(error) and re.match(r"cd ['\"]?[\w.]", command):
        # A harness's shell stays where the last `cd` left it, so which folder it was matters little.
        return "cd: a relative folder is not found"
    if _MISSING_PATH.search(error) and (found := _NAMED_PATH.search(error)):
        return _path_signature(found[1] or found[2])
    if "no matches found" in error and shell.only_shows(command):
        return None
    if found := re.search(r"code 12[67]\b", error):
        return f"{shell.program(command)}: a script cannot be run ({found[0]})"
    return f"{_name(command)}: {_normalized(error)}"


def _tool_signature(call: ToolCall, error: str) -> str | None:
    if _MISSING_PATH.search(error):
        return _path_signature(call.command)
    return f"{call.name}: {_normalized(error)}"


def _path_signature(path: str) -> str | None:
    """Return the signature of a missing path, or None for a temporary file."""
    path = _HOME.sub("~", path).removeprefix("./").rstrip("/.")
    return f"missing path {path}" if path and not path.startswith(_TEMPORARY) else None


def _normalized(error: str) -> str:
    """Return an error without what differs from one run or machine to the next."""
    for pattern, placeholder in _CHANGING:
        error = pattern.sub(placeholder, error)
    return shorten(error.replace(REDACTED, "N").lower(), 100)


def _same_file_elsewhere(failed: ToolCall, later: Sequence[tuple[int, ToolCall]]) -> tuple[int, str] | None:
    """Return the next call that found a file of that name in another folder of the project, or with another suffix."""
    wanted = PurePosixPath(failed.command)
    for at, call in later:
        path = PurePosixPath(call.command)
        if call.is_shell or call.outcome != "ok" or path == wanted or path.is_absolute() or not path.suffix:
            continue
        if path.name == wanted.name or (path.parent, path.stem) == (wanted.parent, wanted.stem):
            return _as_fix(at, f"{call.name} {call.command}")
    return None


def _shell_fix(
    failed: ToolCall, command: str, error: str, later: Sequence[tuple[int, ToolCall]]
) -> tuple[int, str] | None:
    """Return another form of the command that worked. If the same form worked, return the step that prepared it."""
    lacks_something = _MISSING_MODULE.search(error) or MISSING_VARIABLE.search(error)
    step: tuple[int, str] | None = None
    for at, line in _successes(later):
        related = [part for part in shell.commands(line) if _is_related(command, part, error)]
        preparing = [part for part in _steps(line) - _steps(failed.command) if _prepares(part)]
        if not related:
            if any(shell.program(part) != "cd" for part in preparing):
                step = (at, line)
        elif preparing or (command not in related and not (lacks_something and _only_narrows(command, related[0]))):
            return _as_fix(at, line) or _as_fix(at, related[0])
        elif command in related or (step and _MISSING_MODULE.search(error)):
            return _as_fix(*step) if step else None
    return None


def _prepares(command: str) -> bool:
    words = [word for word in shell.words(command) if not word.startswith("-")]
    return any(map(_PREPARES.match, words[:4]))


def _only_narrows(failed: str, other: str) -> bool:
    """Say whether a command is the failed one for other files. That avoids what is missing, and does not supply it."""
    return _name(failed).replace(" run", "") == _name(other).replace(" run", "") and other.startswith(
        shell.program(other)
    )


def _successes(calls: Sequence[tuple[int, ToolCall]]) -> Iterator[tuple[int, str]]:
    """Yield the command lines that are known whole, and known to have worked. `a || b` works even where `a` fails."""
    for at, call in calls:
        if call.is_shell and call.outcome == "ok" and CUT not in call.command and "||" not in call.command:
            yield at, call.command


def _steps(line: str) -> set[str]:
    """Return the commands of a line that do something, or that choose the folder."""
    return {part for part in shell.commands(line) if shell.program(part) == "cd" or not shell.only_shows(part)}


def _is_related(failed: str, other: str, error: str) -> bool:
    """Say whether a command tries the same thing as one that failed."""
    if failed == other:
        return True
    if shell.only_shows(failed) != shell.only_shows(other):
        return False
    before, after = _terms(failed), _terms(other)
    if _name(failed) == _name(other):
        name = set(re.split("[ :]", _name(failed)))
        before, after = before - name, after - name
        if not before or not after:
            return not shell.only_shows(failed) or shell.program(failed) in ("git", "gh")
        has_wrong_name = any(f"'{term}'" in error for term in before)
        return has_wrong_name or bool(before & after) or any(f"/{term}/" in other for term in before)
    if shell.program(failed) == shell.program(other):
        before -= {shell.program(failed)}
    return bool(before & after) and 2 * len(before & after) >= len(before)


def _terms(command: str) -> set[str]:
    """Return the words that say what a command is about: no flags, and of a path only its last part."""
    words = (word.rstrip("/.").rpartition("/")[2] for word in shell.words(command) if not word.startswith("-"))
    return {term for word in words for term in word.split(":")} - _RUNS_ANOTHER - {""}


def _as_fix(position: int, line: str) -> tuple[int, str] | None:
    """Return a command line as a fix, unless it is too long to read or holds a secret."""
    line = _HOME.sub("~", _TRAILING_FILTERS.sub("", line.strip()))
    return (position, line) if len(line) <= _LONGEST_FIX and "\n" not in line and REDACTED not in line else None
