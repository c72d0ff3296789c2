"""Finds the sentences in a human turn that plainly teach something."""

import re
from collections.abc import Iterator

from memcurator.agents.curator.plan import Finding
from memcurator.agents.language import cues, words
from memcurator.storage.database.tables import LessonBasis, LessonKind
from memcurator.storage.transcripts.pasted import own_words
from memcurator.storage.transcripts.turns import REMEMBER

_SENTENCE = re.compile(r"(?:`[^`\n]*`|\b(?:e\.g|i\.e|etc|vs)\.|[^.!?。！？\n]|[.!?](?=[^\s.!?]))++[.!?。！？]*")
_LONG_QUOTATION = re.compile(r'"[^"]{40,}"|“[^”]{40,}”|「[^」]{20,}」')
_CLAUSE_END = re.compile(rf"(?:^|[;:；]|\b(?:and|but|also|so)|[{words.UNSPACED}][ ，])\s*$")
_EDGE = " \t,;:，；：、-–—*•"
_MOST_TERMS = 30
_LONGEST_SENTENCE = 600


def findings(turn: str, position: int) -> Iterator[Finding]:
    if turn.startswith(REMEMBER):
        said = turn.removeprefix(REMEMBER).strip()
        if said:
            kind: LessonKind = "retraction" if cues.RETRACTS.search(said) else "rule"
            yield Finding(position=position, quote=said, statement=_polished(said), kind=kind, basis="stated")
        return
    is_own, announced = True, False
    for number, line in enumerate(filter(str.strip, _LONG_QUOTATION.sub("\n", own_words(turn)).splitlines())):
        sentences = _sentences(line)
        announced = announced and (number < 2 or bool(re.match(r"\s*(?:[-*•]|\d+[.)]) ", line)))
        vouched = _vouched_for(sentences)
        material = next((at for at, sentence in enumerate(sentences) if cues.MATERIAL.search(sentence)), len(sentences))
        for at, sentence in enumerate(sentences):
            if found := _read(sentence, vouched=announced or at in vouched):
                kind, basis, statement = found
                # "Write a notice. Never mention prices." is about the notice, unless it says that it lasts.
                is_material = at > material and not cues.LASTING.search(sentence)
                is_reported = re.search("[:：]", sentence) and cues.MATERIAL.search(sentence)
                if basis == "stated" and (not is_own or number > 3 or is_material or is_reported) and not announced:
                    basis = "suspected"
                yield Finding(position=position, quote=sentence, statement=statement, kind=kind, basis=basis)
        if line.rstrip().endswith((":", "：", "?", "？")) and sentences:
            # What follows "here is their mail:" is someone else's. What follows "from now on:" is a list of rules.
            announced = is_own and bool(cues.LASTING.search(sentences[-1]))
            is_own = is_own and announced


def _sentences(line: str) -> list[str]:
    """An exception stays with the sentence that it limits."""
    found: list[str] = []
    for match in _SENTENCE.finditer(line):
        if found and cues.EXCEPTIONS.match(match[0].strip()) and not match[0].endswith(("?", "？")):
            found[-1] += match[0]
        elif match[0].strip():
            found.append(match[0].lstrip())
    return list(dict.fromkeys(sentence.strip() for sentence in found if len(sentence) <= _LONGEST_SENTENCE))


def _vouched_for(sentences: list[str]) -> set[int]:
    """A cue on its own speaks for the next sentence ("New rule."), or at the end for the last ("Every time.")."""
    bare = (at for at, sentence in enumerate(sentences) if _is_bare_cue(sentence))
    return {at + 1 if at + 1 < len(sentences) else at - 1 for at in bare}


def _is_bare_cue(sentence: str) -> bool:
    has_cue = cues.LASTING.search(sentence) or cues.HABITUAL.search(f" {sentence}")
    return bool(has_cue) and not words.terms(cues.HABITUAL.sub("", f" {cues.LASTING.sub('', sentence)}"))


def _read(sentence: str, *, vouched: bool) -> tuple[LessonKind, LessonBasis, str] | None:
    text = _without_fillers(sentence)
    if cues.RETRACTS.search(text) and not text.endswith(("?", "？")):
        return "retraction", "stated", _polished(text)
    lasting = cues.LASTING.search(text)
    if lasting and cues.PASSING.match(text, lasting.start()):
        return None
    if lasting:
        before, after = text[: lasting.start()], text[lasting.end() :]
        # "Send this one, and from now on copy me": the rule starts at its cue.
        starts_rule = len(words.terms(after)) >= 2 and _CLAUSE_END.search(before) and not cues.CONDITIONS.search(before)
        text = _without_fillers(after if starts_rule else _cut(text))
    # "Always use pnpm" has one term, and is whole all the same.
    is_whole = cues.HABITUAL.match(text) and len(text.split()) > 2 and not cues.PRONOUNS.search(text)
    size = len(words.terms(text))
    if (
        text.endswith(("?", "？", "吗", ":", "："))
        or cues.PASSING.search(text)
        or not (1 if is_whole else 2) <= size <= _MOST_TERMS
    ):
        return None
    if lasting or vouched or cues.HABITUAL.search(text):
        return "rule", "suspected" if cues.POINTERS.search(text) else "stated", _polished(text)
    if cues.CHANGES.search(text) and (words.literals(text) or any(swap.search(text) for swap in cues.SWAPS)):
        return "fact", "stated", _polished(text)
    return ("rule", "inferred", _polished(text)) if cues.CORRECTS.search(sentence) else None


def _cut(text: str) -> str:
    """The sentence without its cues, and without the commas that set them off."""
    return re.sub(r"\s*([,，])(?:\s*[,，])*", r"\1", re.sub(r" {2,}", " ", cues.LASTING.sub("", text)))


def _without_fillers(text: str) -> str:
    text = re.sub(r"^\s*\d+[.)] ", "", text).lstrip(_EDGE)
    while filler := cues.FILLERS.match(text):
        text = text[filler.end() :].lstrip(_EDGE)
    return text


def _polished(text: str) -> str:
    """The person's words, as a sentence. A first word that may be a command keeps its case."""
    text = re.sub(r"[,\s]+(?:please|pls|thanks|thx)$", "", text.rstrip(".!。！ ").strip(_EDGE), flags=re.IGNORECASE)
    if re.match(r"[a-z']+[ ,]", text):
        text = text[0].upper() + text[1:]
    return text + ("。" if re.search(f"[{words.UNSPACED}]", text) else ".")
