"""Tells from a tool's output whether the call failed, and picks the lines that say why."""

import re
from typing import Literal

from memcurator.storage.memory import guards
from memcurator.storage.transcripts import lint_output, shell

Outcome = Literal["ok", "failed", "rejected", "unknown"]

SETUP_ERRORS = (
    # A program, script or package is missing.
    *("command not found", ": not found", "not recognized as", "executable file not found", "not installed"),
    *("missing script", "script not found", "no rule to make target", "no task ", "could not find task"),
    *("no module named", "cannot find module", "cannot find package", "could not resolve", "failed to resolve"),
    *("no required module", "could not determine executable", "externally-managed-environment", "no lockfile"),
    # It was called in the wrong way.
    *("unknown option", "unknown flag", "unknown command", "unknown shorthand", "unknown subcommand", "unknown json"),
    *("unrecognized option", "unrecognized argument", "unrecognized subcommand", "unexpected argument"),
    *("invalid option", "illegal option", "invalid choice", "no such option", "no such command", "no such subcommand"),
    *("provided but not defined", "is not a git command", "no matches found", "parse error near"),
    *("bad substitution", "syntax error near", "read-only variable", "invalid command code", "being deprecated"),
    *("(http 40", "(http 422", "unknown skill", "available agents:", "code 126", "code 127"),
    # It was called in the wrong place, or with the wrong name.
    *("no such file", "does not exist", "enoent", "not a git repository", "cannot find main module", "no go files"),
    *("directory not found", "file not found", "does not contain main module", "build constraints exclude"),
    *("matched no packages", "could not find `", "no tests found", "no test files found", "did not match any"),
    *("unknown revision", "bad revision", "invalid reference", "not a valid object name", "couldn't find remote ref"),
    *("has no upstream", "invalid upstream", "already checked out", "already used by worktree", "are ignored by"),
    # The environment is not ready, or refuses.
    *("environment variable ", "is not set", "must be set", "missing env", "not logged in", "not trusted"),
    *("connection refused", "econnrefused", "cannot connect to", "already in use", "eaddrinuse", "unsupported engine"),
    *("permission denied", "operation not permitted", "read-only file system", "has been denied", "by sandbox"),
    *("hook failed", "hook declined", "hook error", "by hook", "hook exited", "script failed (code", "- hook id:"),
    *("updates to go.mod needed", "missing go.sum entry", "lockfile is out", "lockfile needs", "frozen-lockfile"),
    *("protected branch", "not a tty", "not a terminal", "/dev/tty", "failed to sign", "timed out after"),
)
"""Phrases, in lower case, which say that a command could not start its work. A failing test says none of them."""

MISSING_VARIABLE = re.compile(
    r"(?:[Mm]issing|KeyError:|[Ss]et)(?: [a-z]+){0,3}:? \W?[A-Z]+(?:_[A-Z\d]+)+\b"
    r"|\b[A-Z]+(?:_[A-Z\d]+)+\W?(?: [a-z]+){0,3} (?:not set|required|missing|not defined|be set|unbound variable)"
)

_VARIABLE_CUES = ("missing", "keyerror", "required", "not defined", "unbound", "not set")
_QUOTES_AN_ERROR = re.compile(r"\(pass\)|[✓✔]|\bPASS(?:ED)?\b|=== RUN|\b\d+ [|│] |\b(?:throw|raise) ")
"""The name of a test that passed, or a line of source code."""
_ERRORS = ("error", "fail", "fatal", "panic", "err!", "exception", "traceback", "exit status", "exited with")
_ERROR_LINE = re.compile(
    r"(?:[\w@/.:\[\] -]{1,60}[:\]] )?"
    r"(?:(?:[\w.]*Error|error|ERROR|fatal|panic)(?:\[\w+\]| TS\d+)?:|ERROR |npm (?:ERR!|error))"
    r"|(?:--- )?FAIL(?:ED)?\b|Traceback \(|exit status [1-9]|make.*\*\*\*|.*\b[1-9]\d* (?:fail|failed|failing)\b"
)
_SHELLS = ("bash", "zsh", "sh", "dash", "(eval)", "fatal", "error")
_EXIT_CODE = re.compile(
    r"^(?:exit code:?|(?:process|command) exited with code|\[command \w+ with exit code|<returncode>) ?(-?\d+)",
    re.IGNORECASE | re.MULTILINE,
)
_STILL_RUNNING = re.compile(r"^(?:Command running in background|Process running with session ID)", re.MULTILINE)
_NOT_RUN = ("<tool_use_error>Sibling tool call errored", "<tool_use_error>Cancelled: parallel tool call")
_STOPPED_BY_GUARD = re.compile(rf"(?:hook|hook error|blocked): {guards.MARK}")
_TOOL_ERROR = re.compile(r"\s*(?:<tool_use_error>|\w*error\b|failed\b)", re.IGNORECASE)
_HIDES_EXIT_CODE = re.compile(r"[|;\n]")
_NOISE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|</?tool_use_error>")
_SCANNED = 20_000
"""How many characters are searched at each end of an output."""
_STATUS_WITHIN = 300
_LINES_OF_A_KIND = 3
_LONGEST_LINE = 1000


def judge(command: str | None, output: str, *, failed: bool | None) -> tuple[Outcome, list[str]]:
    """Return a call's outcome and, if it failed, the lines that say why.

    `command` is None for a tool that is no shell. `failed` is the harness's own mark, or None if it sets none.
    """
    if output.startswith(_NOT_RUN) or _STOPPED_BY_GUARD.search(output[:_STATUS_WITHIN]):
        return "unknown", []
    if command is None:
        if failed or (failed is None and _TOOL_ERROR.match(output)):
            return "failed", [line for line in _scanned(output).splitlines() if line.strip()][:2]
        return "ok", []
    if not failed and _STILL_RUNNING.search(output[:_STATUS_WITHIN]):
        return "unknown", []
    if failed is None and (codes := _EXIT_CODE.findall(f"{output[:_STATUS_WITHIN]}\n{output[-_STATUS_WITHIN:]}")):
        failed = any(code != "0" for code in codes)
    if failed:
        text = _scanned(output)
        last = [line for line in text.splitlines() if line.strip() and not _EXIT_CODE.match(line)][-2:]
        return "failed", lint_output.findings(command, text) or _error_lines(text) or last
    if failed is False and not _HIDES_EXIT_CODE.search(command):
        return "ok", []
    text = _scanned(output)
    findings = lint_output.findings(command, text)
    if findings and not all(map(shell.only_shows, shell.commands(command))):
        return "failed", findings
    hidden = _hidden_errors(command, _error_lines(text))
    return ("failed" if hidden else "ok"), hidden


def is_setup_error(line: str) -> bool:
    """Say whether a line tells that a command could not start its work."""
    small = line.lower()
    return any(phrase in small for phrase in SETUP_ERRORS) or bool(MISSING_VARIABLE.search(line))


def _scanned(output: str) -> str:
    if len(output) > 2 * _SCANNED:
        # Whole lines only, since half of a secret would not be recognized.
        head, tail = output[:_SCANNED].rpartition("\n")[0], output[-_SCANNED:].partition("\n")[2]
        output = f"{head}\n{tail}"
    return _NOISE.sub("", output)


def _error_lines(text: str) -> list[str]:
    """Return the first few error lines, in their order. Setup errors and other errors each get their share."""
    small = text.lower()
    setup = [phrase for phrase in (*SETUP_ERRORS, *_VARIABLE_CUES) if phrase in small]
    others = [word for word in _ERRORS if word in small]
    if not setup and not others:
        return []
    found: dict[str, bool] = {}
    for line in map(str.strip, text.splitlines()):
        if len(line) > _LONGEST_LINE or _EXIT_CODE.match(line):
            continue
        small = line.lower()
        is_setup = (
            any(phrase in small for phrase in setup) and is_setup_error(line) and not _QUOTES_AN_ERROR.search(line)
        )
        is_error = is_setup or (any(word in small for word in others) and _ERROR_LINE.match(line))
        if is_error and list(found.values()).count(is_setup) < _LINES_OF_A_KIND:
            found[line] = is_setup
    return list(found)


def _hidden_errors(command: str, lines: list[str]) -> list[str]:
    """Return the lines if they show a failure that the exit code did not, as after `make 2>&1 | tail`."""
    if not lines:
        return []
    parts = shell.commands(command)
    reporters = tuple(f"{name}:" for name in (*_SHELLS, *map(shell.program, parts)))
    own = [line for line in lines if line.removeprefix("/usr").removeprefix("/bin/").startswith(reporters)]
    if all(map(shell.only_shows, parts)):
        return [line for line in own if is_setup_error(line)]
    is_failure = own or any(_ERROR_LINE.match(line) or _opens_with_setup_error(line) for line in lines)
    return lines if is_failure else []


def _opens_with_setup_error(line: str) -> bool:
    """Say whether a line is an error message, and not prose or a log line that mentions one."""
    return line.lower().startswith(SETUP_ERRORS) or line.lower().endswith(("not found", "no such file or directory"))
