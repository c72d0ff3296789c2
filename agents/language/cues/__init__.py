"""Cue phrases, a file per language. All languages apply at once, since people mix them."""

import re
import tomllib
from importlib.resources import files
from typing import Any

_LANGUAGES: dict[str, dict[str, Any]] = {
    file.name.removesuffix(".toml"): tomllib.loads(file.read_text(encoding="utf-8"))
    for file in sorted(files(__name__).iterdir(), key=lambda file: file.name)
    if file.name.endswith(".toml")
}


def _patterns(key: str) -> list[str]:
    return [pattern for language in _LANGUAGES.values() for pattern in language.get(key, [])]


def _any_of(key: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in _patterns(key)), re.IGNORECASE)


LASTING = _any_of("lasting")
ANNOUNCES = _any_of("announces")
HABITUAL = _any_of("habitual")
CORRECTS = _any_of("corrects")
REACTS = _any_of("reacts")
REMINDS = _any_of("reminds")
NOT_VERBS = _any_of("not_verbs")
OWN_WORK = _any_of("own_work")
DESCRIBES = _any_of("describes")
MEASURES = _any_of("measures")
SPECIFIES = _any_of("specifies")
PASSING = _any_of("passing")
LIMITS = _any_of("limits")
ASKS = _any_of("asks")
RETRACTS = _any_of("retracts")
CANCELS = _any_of("cancels")
RULE_WORDS = _any_of("rule_words")
CHANGES = _any_of("changes")
FILLERS = _any_of("fillers")
POINTERS = _any_of("pointers")
EXAMPLES = _any_of("examples")
MATERIAL = _any_of("material")
BOUNDS = _any_of("bounds")
CONDITIONS = _any_of("conditions")
NEGATIONS = _any_of("negations")
EXCEPTIONS = _any_of("exceptions")
FORBIDS = _any_of("forbids")
OPENS_FORBIDDING = _any_of("opens_forbidding")
REFUSES = _any_of("refuses")
SUPPOSES = _any_of("supposes")
MAY_BE_ABSENT = _any_of("may_be_absent")
ELSEWHERE = _any_of("elsewhere")
ALL_PROJECTS = _any_of("all_projects")
ONE_PERSON = _any_of("one_person")
PRONOUNS = _any_of("pronouns")
DIRECTS = _any_of("directs")
SAFETY = _any_of("safety")
EVERYDAY = _any_of("everyday")
CATCH_ALLS = _any_of("catch_alls")
SWAPS = [re.compile(pattern, re.IGNORECASE) for pattern in _patterns("swaps")]
ARTICLES = set(_patterns("articles"))
EMPHASIZES = _any_of("emphasizes")
CONNECTIVES = re.compile(f"(?P<or>{_any_of('ors').pattern})|{_any_of('ands').pattern}", re.IGNORECASE)
SCALES = [re.compile(pattern, re.IGNORECASE) for pattern in _patterns("scales")]
TIMES = _any_of("times")
SOURCES = _any_of("sources")
TARGETS = _any_of("targets")
RELATIONS = _any_of("relations")
PASSIVES = _any_of("passives")
STOP_WORDS = {word for language in _LANGUAGES.values() for word in language["stop_words"].split()}
NUMBERS: dict[str, int] = {word: n for language in _LANGUAGES.values() for word, n in language["numbers"].items()}
