"""Finds the sentences in a human turn that plainly teach something."""

import re
from collections.abc import Iterator
from itertools import pairwise

from memcurator.agents.curator.plan import Finding
from memcurator.agents.language import cues, words
from memcurator.agents.language.scripts import language_of
from memcurator.storage.database.tables import LessonBasis, LessonKind
from memcurator.storage.transcripts.pasted import own_words
from memcurator.storage.transcripts.turns import REMEMBER

# The dots of `../`, `./...` and `ruff check . before` end no sentence.
_PATH_DOTS = r"\.\.(?=/)|(?<=/)\.{2,3}|(?<= )\.(?= [a-z-])"
_SENTENCE = re.compile(
    rf"(?:`[^`\n]*`|{_PATH_DOTS}|\b(?:e\.g|i\.e|etc|vs)\.|[^.!?。！？\n]|[.!?](?=[^\s.!?]))++[.!?。！？]*"
)
_LONG_QUOTATION = re.compile(r'"[^"]{40,}"|“[^”]{40,}”|「[^」]{20,}」')
_CLAUSE_END = re.compile(rf"(?:^|[,;；]|\b(?:and|but|also|so)|[{words.UNSPACED}][ ，])\s*$")
_LIST_MARKER = re.compile(r"\s*(?:[-*•]|\d+[.)]) ")
_EDGE = " \t,;:，；：、-–—*•"
_LEADING_EDGE = re.compile(rf"^(?:(?!--[a-z]|\*+[./])[{re.escape(_EDGE)}])+")
"""It stops at a flag or a pattern, such as `--force` or `*.lock`."""
_CODE_ENDING = re.compile(r" [.*;](?![.*])|(?<=/)(?:\*+|\.{2,3})|(?<=\w)\.?\*(?!\*)")
"""Signs that belong to the last word, as in `git add .`, `dist/*` and `./...`."""
_EMPHASIS = re.compile(r"(`[^`]*`)|(?<!\S)(\*\*?)(\w[^*\n]*)(?<![\s/])\2(?![\w/*]|\.\w)")
_POLITENESS = re.compile(r"(?<!\bsay)(?<!\bwith)[,\s]+(?:please|pls|thanks|thx)$", re.IGNORECASE)
_MOST_TERMS = 20
_MOST_TERMS_OF_A_CHANGE = 9
# A longer turn is mostly a plan, a paste or a program's prompt.
_LONGEST_TURN = 1200
_MOST_LINES = 4

_Reading = tuple[LessonKind, LessonBasis, str]


def findings(turn: str, position: int) -> Iterator[Finding]:
    """Yield what the turn plainly teaches."""
    if turn.startswith(REMEMBER):
        if said := turn.removeprefix(REMEMBER).strip():
            kind: LessonKind = "retraction" if cues.RETRACTS.match(said) and not _is_limited(said) else "rule"
            yield Finding(position=position, quote=said, statement=_polished(said), kind=kind, basis="stated")
        return
    typed = _LONG_QUOTATION.sub("\n\n", own_words(turn)).strip()
    if len(typed) > _LONGEST_TURN:
        return
    text = _unwrapped(typed)
    sentences = _sentences(text)
    if any(map(_is_only_a_limit, sentences)):
        return
    has_task = any(map(_may_set_a_task, sentences))
    for sentence, announced in _own_sentences(text):
        plain = _without_fillers(sentence)
        reading: _Reading | None
        if cues.RETRACTS.match(plain) or cues.CANCELS.match(plain):
            # The limit may stand in another sentence: "Forget the tests. We have a demo today."
            reading = None if _is_limited(text) or plain.endswith(("?", "？")) else ("retraction", "stated", plain)
        else:
            reading = _read(plain, announced=announced, has_task=has_task)
        if reading:
            kind, basis, statement = reading
            start = text.find(sentence)
            quote = typed[start : start + len(sentence)] if start >= 0 else sentence
            # Two lines with no full stop may be one sentence, or a rule and a task.
            if "\n" in quote and basis == "stated" and not quote.endswith((".", "!", "。", "！")):
                basis = "suspected"
            yield Finding(position=position, quote=quote, statement=_polished(statement), kind=kind, basis=basis)


def _unwrapped(text: str) -> str:
    """Put a space in the place of each line break that is inside a sentence."""
    lines = text.split("\n")
    joined = lines[0]
    for line, following in pairwise(lines):
        joined += (" " if _continues(line.strip(), following.strip()) else "\n") + following
    return joined


def _continues(line: str, following: str) -> bool:
    """Return whether a line breaks off in mid-sentence, and the following one goes on with it."""
    if not line or not following or line[-1] in ".!?:。！？：" or _LIST_MARKER.match(following):
        return False
    if _opens_with_cue(_without_fillers(following)) and line[-1] not in ",，":
        return False
    last_word = line.split()[-1].lower()
    is_last_word = len(following.split()) == 1 and following.endswith(".") and not cues.REACTS.match(following)
    return line[-1] in ",，、" or last_word in cues.STOP_WORDS or is_last_word or not following[0].isupper()


def _own_sentences(text: str) -> Iterator[tuple[str, bool]]:
    """Yield the sentences that are surely the person's own, each with whether they announced it as a rule.

    What follows "here is their mail:" or "write a notice." is material. What follows "from now on:" is a list of rules.
    """
    announced = False
    in_announced_list = False
    for number, line in enumerate(filter(str.strip, text.splitlines())):
        is_item = bool(_LIST_MARKER.match(line))
        in_announced_list = is_item and (announced or in_announced_list)
        if not in_announced_list and (is_item or number >= _MOST_LINES):
            return
        for sentence in _sentences(line):
            if _is_only_a_cue(sentence):
                announced = True
                continue
            if _brings_material(sentence) and not (announced or in_announced_list):
                return
            yield sentence, announced or in_announced_list
            announced = False
        if line.rstrip().endswith((":", "：", "?", "？")) and not announced:
            return


def _sentences(text: str) -> list[str]:
    """Split the text into sentences. An exception stays with the sentence that it limits."""
    found: list[str] = []
    for match in _SENTENCE.finditer(text):
        if found and cues.EXCEPTIONS.match(match[0].strip()) and not match[0].endswith(("?", "？")):
            found[-1] += match[0]
        elif match[0].strip():
            found.append(match[0].lstrip())
    return list(dict.fromkeys(sentence.strip() for sentence in found))


def _opens_with_cue(text: str) -> bool:
    return any(cue.match(text) for cue in (cues.ANNOUNCES, cues.REMINDS, cues.LASTING, cues.HABITUAL, cues.CANCELS))


def _brings_material(sentence: str) -> bool:
    """Return whether the sentence asks for a text or reports one. "Write dates in full from now on" does neither."""
    text = _without_fillers(sentence).rstrip(".!")
    material, lasting = cues.MATERIAL.search(text), cues.LASTING.search(text)
    if material and material.start() == 0 and lasting and lasting.end() == len(text):
        return bool(re.search("[:：]", text))
    return bool(material) and not _opens_with_cue(text)


def _is_only_a_cue(sentence: str) -> bool:
    text = _without_fillers(sentence)
    cue = cues.ANNOUNCES.match(text) or cues.LASTING.match(text)
    return cue is not None and not text[cue.end() :].strip(f"{_EDGE}.!。")


def _is_only_a_limit(sentence: str) -> bool:
    """Return whether the sentence, like "Just for today.", does nothing but limit the others."""
    return bool(cues.PASSING.search(sentence)) and len(words.terms(cues.PASSING.sub("", sentence))) <= 1


def _is_limited(text: str) -> bool:
    return bool(cues.PASSING.search(text) or cues.LIMITS.search(text))


def _may_set_a_task(sentence: str) -> bool:
    """Return whether the sentence is more than a rule, a complaint or a word of thanks."""
    text = _without_fillers(sentence)
    return len(words.terms(text)) > 1 and not (_opens_with_cue(text) or cues.REACTS.match(text))


def _read(text: str, *, announced: bool, has_task: bool) -> _Reading | None:
    """Return the kind, basis and statement of what one sentence teaches."""
    if text.endswith(("?", "？", ":", "：", "...", "…")) or cues.PASSING.search(text):
        return None
    if cue := cues.ANNOUNCES.match(text) or (not has_task and cues.REMINDS.match(text)):
        return _rule(_without_fillers(text[cue.end() :]))
    if announced:
        return _rule(text)
    if cue := cues.LASTING.search(text):
        order = _order_around(text, cue)
        return _rule(order) if _is_order(order) and not cues.DESCRIBES.search(order) else None
    if cues.HABITUAL.match(text):
        # In "Add an export. Always include a header row.", the habit is the export's.
        return _rule(text) if _is_order(text) and (not has_task or cues.OWN_WORK.search(text)) else None
    if cues.ASKS.match(text) or not _stands_alone(text):
        return None
    if cues.CORRECTS.match(text):
        return "rule", "inferred", text
    has_value = words.literals(text) or any(swap.search(text) for swap in cues.SWAPS)
    if has_value and cues.CHANGES.search(text) and len(words.terms(text)) <= _MOST_TERMS_OF_A_CHANGE:
        return "fact", "stated", text
    return None


def _is_order(text: str) -> bool:
    """Return whether the text lacks the signs of a description ("always returns") and of a feature request."""
    habit = cues.HABITUAL.match(text)
    if habit and cues.NOT_VERBS.match(text[habit.end() :]):
        return False
    return bool(cues.OWN_WORK.search(text)) or not cues.SPECIFIES.search(text)


def _order_around(text: str, cue: re.Match[str]) -> str:
    """Return the order that a cue such as "from now on" belongs to, without the cue, or "" where that is unclear."""
    before = text[: cue.start()].rstrip()
    after = text[cue.end() :]
    if _CLAUSE_END.search(text[: cue.start()]) and words.terms(after):
        # In "Send this one, and from now on copy me", the rule starts at its cue.
        return f"{before} {_without_fillers(after)}" if cues.CONDITIONS.search(before) else _without_fillers(after)
    return before.rstrip(",") + after if re.match(r"\s*(?:[,;.!]|please|$)", after) else ""


def _rule(text: str) -> _Reading | None:
    # "Always use pnpm" has one term, and is whole all the same.
    if not _stands_alone(text, fewest_terms=1 if len(text.split()) > 1 else 2):
        return None
    return "rule", "suspected" if cues.EXAMPLES.search(text) else "stated", text


def _stands_alone(text: str, fewest_terms: int = 2) -> bool:
    """Return whether the sentence can be understood outside its conversation."""
    size = len(words.terms(cues.EXAMPLES.sub("", text)))
    return fewest_terms <= size <= _MOST_TERMS and not (cues.POINTERS.search(text) or text.endswith(("吗", "吗。")))


def _without_fillers(text: str) -> str:
    marker = _LIST_MARKER.match(text)
    text = _plain(text[marker.end() if marker else 0 :])
    while filler := cues.FILLERS.match(text):
        text = _plain(text[filler.end() :])
    return text


def _plain(text: str) -> str:
    """Return the text without emphasis, and without punctuation at its start."""
    return _LEADING_EDGE.sub("", _EMPHASIS.sub(r"\1\3", text))


def _polished(text: str) -> str:
    """Return the person's words as a sentence. A first word that may be a command keeps its case."""
    whole = _plain(text)
    text = whole.rstrip(f"{_EDGE}.!。！")
    if ending := _CODE_ENDING.match(whole, len(text)):
        text += ending[0]
    text = _POLITENESS.sub("", text)
    if re.match(r"[a-z']+[ ,]", text):
        text = text[0].upper() + text[1:]
    if text.endswith("."):
        return text
    return text + ("。" if language_of(text) in ("zh", "ja") else ".")
