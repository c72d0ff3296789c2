"""Tells Chinese, Japanese and Korean apart by their scripts, for the few words that code writes into a memory."""

import re
from typing import Literal

Language = Literal["en", "zh", "ja", "ko"]

_SCRIPTS: dict[Language, str] = {"ko": r"[\uac00-\ud7af]", "ja": r"[\u3041-\u30fa]", "zh": r"[\u3400-\u9fff]"}


def language_of(text: str, surroundings: str = "") -> Language:
    """Return a text's language, which is English for all in other scripts.

    A Japanese or Korean heading may have only Chinese characters. The text around it then tells.
    """
    own: Language = "en" if _is_mostly_latin(text) else _by_script(text)
    around = _by_script(surroundings) if own == "zh" else own
    return own if around == "en" else around


def _is_mostly_latin(text: str) -> bool:
    """Say whether a text has more Latin words than characters of the other scripts. Code does not count."""
    prose = re.sub(r"`[^`]*`", "", text)
    return len(re.findall(r"[A-Za-z]+", prose)) > len(re.findall("|".join(_SCRIPTS.values()), prose))


def _by_script(text: str) -> Language:
    """Return the language by counts of characters. A few kana in a Chinese text are a name or an example."""
    counts = {language: len(re.findall(script, text)) for language, script in _SCRIPTS.items()}
    total = sum(counts.values())
    return next((language for language, count in counts.items() if 5 * count > total), "en")
