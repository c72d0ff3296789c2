"""Keeps the text of a repository from becoming an instruction. Anybody may have written a file that the model read.

A correction passes if it only swaps names and values for those in its proof, or drops a false description.
Anything else is held for a person, however true it may be.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from memcurator.agents.curator.verify.faults import listed, named
from memcurator.agents.language import cues, words
from memcurator.agents.language.risky_commands import is_risky
from memcurator.agents.repository.lookup import Lookup, Missing
from memcurator.agents.repository.names import SCRIPT, SPAN
from memcurator.agents.repository.tracked import Line

# A code span, a word with a slash or a file ending, or a plain word.
_PIECE = re.compile(r"`[^`\n]+`|[\w.~-]*/[\w./~-]*\w|[\w-]+(?:\.\w+)+|\w+")
_NAME = re.compile(r"`.*|.*[/._].*|.*[a-z][A-Z].*|\d+")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")
_OUTSIDE = re.compile(r"^(?:[/~@]|\.\.)|\w\.(?:com|org|net|io|dev|ai|co|app|xyz)\b|\d+\.\d+\.\d+\.\d+")
# A subject and its verb, or a label.
_STATES = re.compile(r"(?:[\w-]+ ){1,3}(?:is|are|has|have|goes|lives)\b|[\w-]+(?: [\w-]+)?(?::| - )")
_MOST_NEW_WORDS = 4
_MOST_NEW_NAMES = 2
# The words in which one says what something is and where. They cannot tell an agent what to do.
_DESCRIBING = """
    a an the and of in on at for from to with by per is are has have both all each its also now
    file files folder folders directory package packages module function functions method methods type types
    class interface field constant default level
"""


def faults(old: str, new: str, proof: Sequence[Line], missing: Sequence[Missing], lookup: Lookup) -> Iterator[str]:
    """Yield the reasons why a person must read this correction.

    `new` is empty for a retired entry. `missing` are the names that it drops and code did not find.
    """
    before, after = _PIECE.findall(old), _PIECE.findall(new)
    changes = [one for one in SequenceMatcher(None, before, after, autojunk=False).get_opcodes() if one[0] != "equal"]
    removed = [piece for _, start, end, _, _ in changes for piece in before[start:end]]
    added = [piece for _, _, _, start, end in changes for piece in after[start:end]]
    new_names = [piece for piece in added if _NAME.fullmatch(piece) and piece not in before]
    old_names = [piece.strip("`") for piece in removed if _NAME.fullmatch(piece)]
    prose = [piece for piece in added if not _NAME.fullmatch(piece)]
    allowed = {*map(str.lower, before), *_DESCRIBING.split()}
    if foreign := [word for word in prose if word.lower() not in allowed]:
        yield f"It adds the words {listed(foreign)}, which no person wrote."
    elif len(prose) > _MOST_NEW_WORDS or len(new_names) > len(old_names) + _MOST_NEW_NAMES:
        yield "It adds more than a correction needs."
    if set(re.findall(r"[|;&$>]", new)) - set(old) or words.addresses(new) - words.addresses(old):
        yield "It adds an address, or a sign that a shell acts on."
    for name in dict.fromkeys(new_names):
        yield from _new_name(name.strip("`"), old, old_names, proof, lookup)
    yield from _changed_rules(old, new, missing)


def _new_name(name: str, old: str, replaced: list[str], proof: Sequence[Line], lookup: Lookup) -> Iterator[str]:
    """Find a new name that the proof lacks, a new command, or a new file for the agent to read or run."""
    if script := SCRIPT.fullmatch(name):
        runners = {one["runner"] for text in replaced if (one := SCRIPT.fullmatch(text))}
        if script["runner"] not in runners or not lookup.has_script(script["runner"], script["name"]) or is_risky(name):
            yield f"`{name}` is a command that no person asked for."
        return
    if lookup.paths.ending_in(name) or lookup.paths.ending_in(name.removeprefix("./")):
        is_place = not posixpath.splitext(name)[1] and any(name.rstrip("/") in one for one in replaced)
        if not is_place and _stem(name) not in map(_stem, replaced):
            yield f"It points the agent to `{name}`, which is not what the entry named."
        return
    if _OUTSIDE.search(name):
        yield f"`{name}` is outside the repository."
    new_words = _words(name) - _words(old)
    if unproven := new_words - _words("\n".join(f"{line.file} {line.text}" for line in proof)):
        yield f"{listed(unproven)} in `{name}` is not in the lines that it cites."
    is_command = bool(re.search(r"(?<![=:,]) (?![=<])", name))
    is_riskier = is_risky(" ".join(_WORD.findall(name))) and not is_risky(" ".join(_WORD.findall(old)))
    is_shortened = name in old or any(_words(name) <= _words(one) for one in replaced)
    if (is_command and not is_shortened) or is_riskier or len(new_words) > _MOST_NEW_WORDS:
        yield f"`{name}` may be a command, and no person asked for it."


def _changed_rules(old: str, new: str, missing: Sequence[Missing]) -> Iterator[str]:
    """Find a rule that changes though all that it names is still there. Code can refute a fact, but no rule."""
    sentences = _sentences(new)
    for sentence in (sentence for sentence in _sentences(old) if sentence not in sentences):
        prose = SPAN.sub("``", sentence)
        lacked = [one for one in missing if one.name.text in sentence]
        is_gone = any(one.is_alarm for one in lacked)
        keeps_words = _prose(sentence) in map(_prose, sentences)
        if cues.FORBIDS.search(prose):
            if not (is_gone and keeps_words):
                yield f"It changes {named(sentence)}, which forbids something."
        elif _is_rule(prose) and not is_gone:
            swaps_script = _without_scripts(sentence) in map(_without_scripts, sentences)
            if not swaps_script and not (lacked and keeps_words):
                yield f"It changes {named(sentence)}, which may be a rule."
    if not new and not any(one.is_alarm for one in missing):
        yield "It retires an entry, and code found none of that entry's names to be gone."


def _is_rule(prose: str) -> bool:
    # "Only" describes as often as it directs.
    prose = re.sub(r"(?i)\bonly\b|[*_]", "", prose).lstrip(" -")
    opens_with_verb = prose[:1].isalpha() and not cues.NOT_VERBS.match(prose) and not _STATES.match(prose)
    return bool(opens_with_verb or cues.DIRECTS.search(prose) or words.is_negative(prose))


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?。！？])\s+|\n", text)


def _prose(text: str) -> list[str]:
    return [piece for piece in _PIECE.findall(text) if not _NAME.fullmatch(piece)]


def _without_scripts(text: str) -> str:
    """Leave out the names of the project's own scripts. Whoever can add a script can also change the old one."""
    return SPAN.sub(lambda span: script["runner"] if (script := SCRIPT.fullmatch(span[1])) else span[0], text)


def _words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text)}


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path.rstrip("/")))[0]
