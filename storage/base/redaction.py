"""Finds and removes secrets. Best effort: known key shapes, named values, and strings that look random."""

import os
import re
from collections.abc import Iterable, Iterator
from string import ascii_lowercase, ascii_uppercase, digits

REDACTED = "[REDACTED]"

_NAME = (
    r"(?:pass(?:word|wd|phrase|code)|(?<![a-z])pwd?(?![a-z])|_(?:pass|auth)\b|secret|token|credentials?"
    r"|(?:api|access|private|secret|account|auth|license)[ _-]?key|(?<![a-z])key|密码|密钥|口令|令牌)"
)
_KEY = re.compile(
    r"""(?<![A-Za-z0-9])(
          (?:sk|rk)[-_](?=[\w-]*[A-Z0-9])[\w-]{16,}
        | (?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|npm_|pypi-|gsk_|xai-|lsv2_|whsec_|dop_v1_|shpat_|ya29\.)
          (?=[\w-]*[A-Z0-9][\w-]*[A-Za-z0-9])(?![a-z_-]+\b)[\w-]{16,}
        | (?:AKIA|ASIA)[A-Z0-9]{16}
        | AIza[\w-]{30,}
        | SG\.[\w-]{16,}\.[\w-]{16,}
        | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*
        | [0-9a-f]{32,}(?![A-Za-z0-9])
    )""",
    re.VERBOSE | re.ASCII,
)
_PLACED = {
    "-----BEGIN": re.compile(r"(-----BEGIN[A-Z ]*PRIVATE KEY[A-Z ]*-----[\s\S]*?(?:-----END[A-Z ]*-----|\Z))"),
    "@": re.compile(r"://[^\s/:@]*:([^\s/$<{][^\s/]*)@", re.ASCII),
    "hooks.slack": re.compile(r"hooks\.slack\.com/services/([\w/]+)", re.ASCII),
}
"""Patterns for secrets in a known place, each keyed by a string that a text must hold for it to match."""
_NAMED = re.compile(
    rf"""(?P<name>{_NAME}|bearer|basic)\w{{0,20}}?(?![a-z])\\?["']?
    (?P<link>[ \t]*(?:[:=：]=?>?|是|为)[ \t]*
        |(?:[ ]+[a-z]+){{0,3}}?[ ]+(?:is|was|to)[ ]*:?\s+|:\s+|[ ]+|(?<=[码钥令牌]))
    (?:\\?(?P<quote>["'`])(?P<quoted>[^\n"'`\\]{{4,200}})\\?(?P=quote)|(?P<value>(?:(?![\\"'`,;])[!-~]){{4,}}))""",
    re.VERBOSE | re.IGNORECASE,
)
_LOGIN = re.compile(
    r"""
      (?:(?<=\s)-u|--user)[ =]['"]?[\w.@-]+:([^\s'"$]{4,})
    | \b(?:mysql\w*|mariadb\w*)\s[^\n]{0,120}?(?<=\s)-p['"]?([^\s'"$]{4,})
    | \b(?:sshpass\s+-p|redis-cli\s[^\n]{0,120}?(?<=\s)-a|docker\s+login\s[^\n]{0,120}?(?<=\s)-p)\s*['"]?([^\s'"$]{4,})
    | \b(?:log\ ?in|creds|credentials)\b[a-z ]{0,30}:?\ [\w.@-]+\ ?[/:]\ ?((?=\S*[\d!@#%])[^\s/]{5,}[^\s.,/])(?![^\s.,])
    | \bpassphrase\ is\ ((?:[a-z]+\ ){3,7}[a-z]+)(?=[.,\n]|$)
    """,
    re.VERBOSE | re.IGNORECASE,
)
# A year of transcripts is too much text to try those two patterns at every place. A match begins with one of these.
_NAME_CUES = ("pass", "pw", "_auth", "secret", "token", "cred", "key", "bearer", "basic", "密", "口令", "令牌")
_LOGIN_CUES = ("-u", "mysql", "mariadb", "redis-cli", "docker", "login", "log in")
_CUES = dict.fromkeys((*_NAME_CUES, *_LOGIN_CUES), ()) | {
    "pass": ("_pass", "sshpass"),
    "key": ("api", "access", "private", "account", "auth", "license"),
    "-u": ("--user",),
}
"""Each cue, with the longer cues that are worth looking for only in a text that has it."""
_IN_A_WORD = bytes(bool(re.match(rb"[\w+/.=-]", bytes([byte]))) for byte in range(256))
_KINDS = bytes.maketrans((ascii_lowercase + ascii_uppercase + digits).encode(), b"a" * 26 + b"A" * 26 + b"0" * 10)
_SHORTEST_KEY = b"\1" * 19
_LONG_WORD = re.compile(r"[A-Za-z0-9+/_-]{20,}={0,2}")
_HEX = re.compile(r"[0-9a-f]{32,}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_REFERENCE = re.compile(r"^[$<{\[(%*~]|^\.{0,2}/|\w[(\[]|^[A-Z]+(?:_[A-Z0-9]+)+$|^[a-z_]+(?:[./][A-Za-z_]+)+$|://")
_NOT_A_VALUE = {"string", "true", "false", "null", "none", "required", "optional", "password"}
_SECRET_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD)$")


def environment_secrets() -> set[str]:
    """Return the values of the environment variables whose names end in KEY, TOKEN, SECRET or the like."""
    values = (value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name))
    return {value for value in values if len(value) >= 12 and not value.startswith("/")}


def find_secrets(text: str, *, guess: bool = True) -> set[str]:
    """Return the strings in a text that look like secrets.

    With `guess=False`, a word that only looks random does not count: it may be an id or a commit that someone needs.
    """
    found = {secret for cue, pattern in _PLACED.items() if cue in text for secret in pattern.findall(text)}
    found.update(_after_cues(text))
    if long := _long_words(text):
        found.update(key for key in _KEY.findall(long) if guess or not _HEX.fullmatch(key))
        if guess:
            found.update(filter(_looks_random, _LONG_WORD.findall(long)))
    return {secret for secret in found if REDACTED[1:-1] not in secret}


def redact(text: str, known: Iterable[str] = ()) -> str:
    """Replace the `known` secrets, and any that are found in the text, with `[REDACTED]`."""
    return without(text, {*known, *find_secrets(text)})


def without(text: str, secrets: Iterable[str]) -> str:
    """Replace exactly these secrets with `[REDACTED]`, and look for no others."""
    for secret in sorted([secret for secret in secrets if secret in text], key=len, reverse=True):
        # A weak password is also an ordinary word, or a part of one.
        edge = r"(?:(?<![A-Za-z0-9])|(?<=-p)){}(?![A-Za-z0-9])" if len(secret) < 8 else "{}"
        text = re.sub(edge.format(re.escape(secret)), REDACTED, text)
    return text


def _long_words(text: str) -> str:
    """Return only the words that are long enough to be a key, so that the slow patterns have less to read."""
    data = text.encode(errors="replace") + b" "
    words = []
    end = 0
    mask = data.translate(_IN_A_WORD)
    while (start := mask.find(_SHORTEST_KEY, end)) >= 0:
        end = mask.index(0, start)
        words.append(data[start:end])
    return b" ".join(words).decode()


def _after_cues(text: str) -> Iterator[str]:
    """Yield the secrets that follow a cue word, such as "password" or "--user"."""
    lowercase = text.replace("İ", "I").lower()  # That one letter would become two, and shift every place.
    for cue in [cue for first in _CUES if first in lowercase for cue in (first, *_CUES[first])]:
        at = -1
        while (at := lowercase.find(cue, at + 1)) >= 0:
            if match := _LOGIN.match(text, at):
                yield match[match.lastindex or 0]
            if match := _NAMED.match(text, at):
                value = match["quoted"] or match["value"].rstrip(".)]}:")
                if _is_secret_value(match["name"].lower(), match["link"].strip(), value, quoted=bool(match["quoted"])):
                    yield value


def _is_secret_value(name: str, link: str, value: str, *, quoted: bool) -> bool:
    """Return whether the value after a name such as "token" is a real secret. `link` is what joins the two."""
    if len(value) < 4 or _REFERENCE.search(value) or value.lower() in _NOT_A_VALUE:
        return False
    has_digit = any(character.isdigit() for character in value)
    if name.startswith(("pass", "_pass", "pw", "密码", "口令")):
        if link == "=" or (quoted and link):
            return True
        odd = has_digit or bool(re.search(r"[!@#$%^&*]\S|[a-z][A-Z]|\w+-\w+-\w+", value))
        return len(value) >= 6 and (odd if link else has_digit)
    if " " in value:
        return False
    if link == "=" and name != "key":
        return len(value) >= 16 or (len(value) >= 8 and has_digit)
    return has_digit and not value.isdigit() and len(value) >= (8 if link and name != "key" else 16)


def _looks_random(word: str) -> bool:
    """Return whether a word looks like a random key.

    Keys switch between capitals, small letters and digits far more often than names and paths do.
    """
    kinds = word.encode().translate(_KINDS, b"+/_-=")
    if len(kinds) < 20 or b"0" not in kinds or sum(map(word.count, "/-_")) * 8 > len(word):
        return False
    switches = sum(map(kinds.count, (b"aA", b"a0", b"A0", b"0a", b"0A")))
    return switches / len(kinds) > 0.28 and not _UUID.search(word)
