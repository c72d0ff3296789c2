"""Turns a tool call into steps: the commands that it runs and the files that it edits, in order."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from memcurator.storage.transcripts import shell

_LONGEST_LINE = 20_000
_DEEPEST = 3
_EDIT_TOOLS = {"edit", "write", "multiedit", "notebookedit", "write_file", "edit_file", "replace"}
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_TOKEN = re.compile(r"""(\d?>>?|&>>?|<+)|((?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\$\([^()]*\)|[^\s<>])+)""", re.DOTALL)
_QUOTING = re.compile(r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)""", re.DOTALL)
_COMMENT = re.compile(r"""('[^']*'|"(?:\\.|[^"\\])*"|\\.)|(?<!\S)#[^\n]*""", re.DOTALL)
_SUBSTITUTION = re.compile(r"'[^']*'|\\.|\$\(([^()]*)\)|`([^`]*)`")
_NOT_THE_PROGRAM = re.compile(r"[A-Za-z_]\w*=.*|-.*|[\d.]+[smh]?", re.DOTALL)
_SHELLS = {"sh", "bash", "zsh", "dash"}
_KEYWORDS = {"if", "then", "elif", "else", "while", "until", "do", "!", "{"}
# Programs that only run another one, each with its options that take a value.
_WRAPPERS = {
    "env": ("-u", "-C"),
    "sudo": ("-u", "-g"),
    "timeout": ("-s", "-k"),
    "xargs": ("-I", "-d"),
    **dict.fromkeys(("time", "nice", "nohup", "exec", "command", "stdbuf"), ()),
}


class Ran(NamedTuple):
    words: list[str]
    """The program, and its arguments."""
    is_elsewhere: bool = False
    """Whether it surely runs outside the project."""


class Edited(NamedTuple):
    path: str
    """Relative to the project's folder."""


Step = Ran | Edited


class _Folders(NamedTuple):
    """A shell's folder, the one that `cd -` returns to, and those that `popd` returns to."""

    current: str
    previous: str
    pushed: tuple[str, ...] = ()

    def after(self, program: str, argument: str) -> "_Folders":
        """Return the folders after a `cd`, `pushd` or `popd`."""
        if program == "popd":
            return _Folders(self.pushed[-1], self.current, self.pushed[:-1]) if self.pushed else self
        target = self.previous if argument == "-" else _resolved(argument, self.current)
        return _Folders(target, self.current, (*self.pushed, self.current) if program == "pushd" else self.pushed)


def steps_of(tool: str, argument: str, cwd: str, project: str) -> list[Step]:
    """Return the steps of a tool call. `argument` is its command line, path or patch.

    `cwd` and `project` are absolute folders. Edits outside the project are left out.
    """
    found: list[Step] = []
    if tool.lower() in _EDIT_TOOLS:
        found += _edits([argument], cwd)
    elif shell.is_shell_tool(tool):
        found += _shell_steps(_shortened(argument), cwd, project, _DEEPEST)
    if tool.endswith("apply_patch") or any(isinstance(step, Ran) and step.words[0] == "apply_patch" for step in found):
        found += _edits([path.strip() for path in _PATCHED.findall(argument)], cwd)
    inside = project.rstrip("/") + "/"
    return [
        step if isinstance(step, Ran) else Edited(step.path.removeprefix(inside))
        for step in found
        if isinstance(step, Ran) or step.path.startswith(inside)
    ]


def _shortened(line: str) -> str:
    """Cut a very long line, and close a quotation that this leaves open, so that its text is not taken for commands."""
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + " \n'\""


def _edits(paths: list[str], cwd: str) -> list[Edited]:
    return [Edited(_resolved(path, cwd)) for path in paths if path]


def _resolved(path: str, cwd: str) -> str:
    """Return an absolute path. One that starts with `~` or a variable is taken to be outside the project."""
    return posixpath.normpath(posixpath.join("/" if path.startswith(("~", "$")) else cwd, path))


def _shell_steps(line: str, cwd: str, project: str, depth: int) -> Iterator[Step]:
    if not depth:
        return
    folders = _Folders(cwd, cwd)
    outside_subshells = []
    for command in shell.commands_and_brackets(_COMMENT.sub(r"\1", line)):
        if command == "(":
            outside_subshells.append(folders)
            continue
        if command == ")":
            if outside_subshells:
                folders = outside_subshells.pop()
            continue
        for in_brackets, in_backticks in _SUBSTITUTION.findall(command):
            yield from _shell_steps(in_brackets or in_backticks, folders.current, project, depth - 1)
        words, outputs = _split(command)
        if words := _unwrapped(words):
            program = posixpath.basename(words[0])
            yield Ran(words, _is_elsewhere(words, folders.current, project))
            if program in ("cd", "pushd", "popd"):
                folders = folders.after(program, words[-1] if words[1:] else "~")
            elif program in _SHELLS and len(words) > 2 and words[1].startswith("-") and words[1].endswith("c"):
                yield from _shell_steps(words[2], folders.current, project, depth - 1)
            outputs += _written_by(program, words[1:])
        yield from _edits(outputs, folders.current)


def _is_elsewhere(words: list[str], cwd: str, project: str) -> bool:
    """Say whether a command runs outside the project. A folder with `~` or a variable in it may be inside."""
    folder = _resolved(words[2], cwd) if words[:2] == ["git", "-C"] and words[2:] else cwd
    is_known = not any(sign in folder for sign in "~$`")
    return is_known and not f"{folder}/".startswith(project.rstrip("/") + "/")


def _split(command: str) -> tuple[list[str], list[str]]:
    """Return a simple command's words without their quotes, and the files that its output is redirected to."""
    words: list[str] = []
    outputs: list[str] = []
    redirection = ""
    for operator, raw in _TOKEN.findall(command):
        word = _QUOTING.sub(lambda quoted: "".join(quoted.groups("")), raw)
        if raw and not redirection:
            words.append(word)
        elif ">" in redirection and not word.startswith("&"):
            outputs.append(word)
        redirection = operator
    return words, outputs


def _unwrapped(words: list[str]) -> list[str]:
    """Return the words from the real program on: without variables, keywords and wrappers such as `sudo -u x`."""
    if words[:2] in (["command", "-v"], ["command", "-V"]):
        return words
    takes_value: tuple[str, ...] = ()
    for at, word in enumerate(words):
        if posixpath.basename(word) in _WRAPPERS:
            takes_value = _WRAPPERS[posixpath.basename(word)]
        elif not (word in _KEYWORDS or _NOT_THE_PROGRAM.fullmatch(word) or (at and words[at - 1] in takes_value)):
            return words[at:]
    return []


def _written_by(program: str, arguments: list[str]) -> list[str]:
    """Return the files that one of the common file commands changes. What other programs write is not known."""
    operands = [word for word in arguments if word and not word.startswith("-")]
    if program in ("rm", "mv", "tee", "touch", "truncate"):
        return operands
    if program == "cp":
        return arguments[arguments.index("-t") + 1 :][:1] if "-t" in arguments else operands[-1:]
    if program == "git" and operands[:1] in (["rm"], ["mv"]) and "--cached" not in arguments:
        return operands[1:]
    if program in ("sed", "perl") and any(re.match(r"-[Enpr0]*i|--in-place", word) for word in arguments):
        return operands[1:]
    return []
