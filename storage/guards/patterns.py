"""Matches a guard's patterns. `*` and `?` are the only wildcards, and `fnmatch` never backtracks over them."""

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase

_MOST_JOINED_LETTERS = 3


def any_command(patterns: Iterable[str], words: list[str]) -> bool:
    """Say whether a command matches one of the patterns."""
    return any(_is_command(pattern.split(), words) for pattern in patterns)


def any_path(patterns: Iterable[str], path: str) -> bool:
    """Say whether a path, or a folder above it, matches one of the patterns."""
    return any(_is_path(pattern, path) for pattern in patterns)


def _is_command(pattern: list[str], words: list[str]) -> bool:
    """Say whether a command matches. The pattern's options may stand anywhere, and its other words must come first."""
    if not _fits(posixpath.basename(words[0]), posixpath.basename(pattern[0])):
        return False
    options = [part for part in pattern[1:] if part.startswith("-")]
    wanted = [part for part in pattern[1:] if not part.startswith("-")]
    return all(_has_option(words[1:], option) for option in options) and _starts_with(words[1:], wanted)


def _starts_with(arguments: list[str], wanted: list[str]) -> bool:
    """Say whether the arguments start with the wanted words. Options and their values are passed over."""
    matched = 0
    may_be_value = False
    for word in arguments:
        if matched == len(wanted):
            break
        if word.startswith("-"):
            may_be_value = "=" not in word and not word.startswith("--no-")
            continue
        if _fits(word, wanted[matched]):
            matched += 1
        elif not may_be_value:
            return False
        may_be_value = False
    return matched == len(wanted)


def _has_option(arguments: list[str], option: str) -> bool:
    """Say whether an option is given: as it is, as `--option=value`, or among joined letters, as `-f` is in `-rf`."""
    if any(_fits(word, option) or _fits(word, f"{option}=*") for word in arguments):
        return True
    letters = "".join(word[1:] for word in arguments if _is_short_option(word))
    return _is_short_option(option) and set(option[1:]) <= set(letters)


def _is_short_option(word: str) -> bool:
    return word.startswith("-") and word[1:].isalpha() and len(word) - 1 <= _MOST_JOINED_LETTERS


def _is_path(pattern: str, path: str) -> bool:
    """Say whether a path matches. As in `.gitignore`, a pattern with no slash before its end does at any depth."""
    pattern = pattern.rstrip("/")
    if "/" in pattern:
        pattern = pattern.removeprefix("./").lstrip("/")
        forms = {pattern, pattern.replace("**/", "")}
    else:
        forms = {pattern, f"*/{pattern}"}
    # With the slash, `dist/*` also covers the removal of `dist` itself.
    return any(_fits(path, form) or _fits(f"{path}/", form) or _fits(path, f"{form}/*") for form in forms)


def _fits(text: str, glob: str) -> bool:
    if "*" not in glob and "?" not in glob:
        return text == glob
    # Most globs fail on their plain parts, which saves the hook from compiling them.
    if not all(part in text for part in glob.replace("?", "*").split("*")):
        return False
    return fnmatchcase(text, glob.replace("[", "[[]"))
