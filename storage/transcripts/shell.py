"""Splits a shell command line into its commands. Nothing is run, and unusual syntax is split only roughly."""

import re

_SHELL_TOOL = re.compile(
    r"(?:^|[_.])(?:bash|shell|powershell|terminal|exec_command|execute_command|run_command)(?:$|_)|^(?:execute|exec)$",
    re.IGNORECASE,
)
_HEREDOC = re.compile(
    r"""(?<!<)<<-?\s*\\?(['"]?)(\w+(?:-\w+)*)\1([^\n]*)\n.*?(?:^\s*\2\b|\Z)""", re.DOTALL | re.MULTILINE
)
_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\."""
_COMMAND_OR_BRACKET = re.compile(rf"(?:{_QUOTED}|\$\([^()]*\)|[<>]&|&>|[^;&|()\n])+|[()]", re.DOTALL)
_WORD = re.compile(rf"(?:{_QUOTED}|\$\([^()]*\)|\S)+", re.DOTALL)
_REDIRECTION = re.compile(r"\s+(?:[12]?>&[12]|[12&]?>\s*/dev/null)")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_PREFIXES = {"env", "time", "sudo", "exec", "nohup", "timeout", "if", "then", "else", "do", "!", "{"}
_DURATION = re.compile(r"\d+[smh]?")

_VIEWERS = {
    *("cat", "head", "tail", "less", "nl", "sed", "awk", "cut", "tr", "sort", "uniq", "wc", "jq", "tee", "diff"),
    *("grep", "egrep", "rg", "find", "ls", "tree", "stat", "file", "which", "pwd", "cd", "xargs"),
    *("echo", "printf", "true", "sleep", "for", "while", "done", "fi", "test", "[", "}"),
}
_GIT_VIEWERS = {"diff", "show", "log", "grep", "blame", "status", "cat-file", "ls-tree", "ls-files"}
_VIEWING_WORDS = {"view", "log", "logs", "diff", "api", "checks"}


def is_shell_tool(name: str) -> bool:
    """Say whether a tool of this name runs command lines."""
    return bool(_SHELL_TOOL.search(name))


def commands(line: str) -> list[str]:
    """Return the simple commands of a line, without comments, here-documents and redirections that only hide output."""
    return [part for part in commands_and_brackets(line) if part not in ("(", ")")]


def commands_and_brackets(line: str) -> list[str]:
    """Return the simple commands of a line, with a "(" where a subshell starts and a ")" where it ends."""
    line = _HEREDOC.sub(r"\3", line).replace("\\\n", " ")
    line = re.sub(r"(?m)^\s*#.*$", "", line)
    found = (_REDIRECTION.sub("", part).strip() for part in _COMMAND_OR_BRACKET.findall(line))
    return [part for part in found if part]


def words(command: str) -> list[str]:
    """Return the program's name and its arguments. Variables and prefixes such as `time` are left out."""
    found = [word.strip("'\"") for word in _WORD.findall(command)]
    while found and (found[0] in _PREFIXES or _ASSIGNMENT.match(found[0]) or _DURATION.fullmatch(found[0])):
        del found[0]
    if found[:2] == ["git", "-C"]:
        del found[1:3]
    return found


def program(command: str) -> str:
    """Return the name of the program that a simple command runs, without its folder."""
    return "".join(words(command)[:1]).rpartition("/")[2]


def only_shows(command: str) -> bool:
    """Say whether a simple command only shows or filters text. Its output may quote any error."""
    name, arguments = program(command), words(command)[1:3]
    if name == "git":
        return bool(arguments) and arguments[0] in _GIT_VIEWERS
    if name in ("gh", "glab", "docker", "kubectl"):
        return not _VIEWING_WORDS.isdisjoint(arguments)
    return not name or name in _VIEWERS
