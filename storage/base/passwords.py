"""Secrets that show by their place: after a name such as "password", in a command that logs in, in a URL or a table."""

import re
from collections.abc import Iterator
from typing import Literal

from ahocorasick_rs import AhoCorasick

Place = tuple[int, int]
Link = Literal["assignment", "label", "sentence", "space"]
"""How a value is joined to its name: `a=b`, `a: b`, `a is b` or `a b`."""

_FLAGS = re.VERBOSE | re.IGNORECASE
_IN_OTHER_LANGUAGES = (
    "密码",
    "密碼",
    "口令",
    "パスワード",
    "비밀번호",
    "пароль",
    "contraseña",
    "wachtwoord",
    "kennwort",
)
_KEY_IN_OTHER_LANGUAGES = ("密钥", "令牌", "トークン")
_NAME = re.compile(
    rf"""(?: (?P<password> pass(?:w(?:or[dt]|d)|[ _-]?phrase|code) | (?<=mot\ de\ )passe | (?<![a-z])senha
                | (?:(?<![a-z])|(?<=require)|(?<=store)|(?<=key)|(?-i:(?<=[a-z])(?=P)))
                  (?P<short>pass|pwd?)(?-i:(?![a-z]))
                | {"|".join(_IN_OTHER_LANGUAGES)} )
           | (?P<secret> secret(?![_-]?key) ) | token | cred(?:ential)?s? | (?P<key> key )
           | (?<![a-z])auth(?:orization)?
           | (?P<scheme> bearer | basic ) | (?<=_)salt | {"|".join(_KEY_IN_OTHER_LANGUAGES)} )
        (?P<rest> (?-i: \d{{0,2}} (?:[_-][A-Za-z0-9]{{1,16}} | [A-Z][a-z]{{1,15}}){{0,3}} (?![A-Za-z0-9]) ) )""",
    _FLAGS,
)
_KIND_OF_KEY = re.compile(
    r"(?:api|access|private|secret|account|auth|licen[cs]e|encryption|signing|master|app|client|hmac|jwt|admin|shared"
    r"|subscription|service|consumer|preshared)[ _-]?$",
    re.IGNORECASE,
)
_ABOUT_A_SECRET = re.compile(
    r"file|path|dir|name|ids?$|ur[li]|len|size|count|type|field|label|env$|var|ref$|policy|reset|regex|pattern|hint|error"
    r"|message|prompt|input|placeholder|header|prefix|expir|ttl|time|limit|usage|method|mode|provider|stdin|algo|encoder"
    r"|authentication|encryption|endpoint|version|rate|manager|store|domain|host|user$|status|strength|column|at$",
    re.IGNORECASE,
)
"""The rest of a name such as `PASSWORD_FILE`, whose value is no secret."""
_LINK = re.compile(
    r"""(?: \\?["'`]\]? | \*\* | __ )?
    (?: (?P<listed> (?:,|\s{0,40}|\\n[ ]{0,40}) \s{0,40} \\?["']? value \\?["']? [ ]?[:=][ ]? )  # name: X, value: Y
      | (?P<argument> (?<=["']), [ ]? | \( | (?<=["'])[ ]\{[^{}]{0,200}?default\s{0,20}=[ ]
                    | (?:(?<=["'])\))? [ ](?:\|\||\?\?|or)[ ] | [ ]for[ ]\S{1,80}[ ]?=[ ]? ) (?=\\?["'])
      | (?P<element> > ) (?=[^<\n]{4,200}</)
      | (?P<assignment> (?: :[ ]?&?[\w.\[\]| ]{2,24}?(?=[ ]=) | [ ]string | \[\d{0,3}\] )?
                        [ \t]{0,40} (?:[:?]?={1,3}>? | :- | <-) [ \t]{0,40} )
      | (?P<label> (?:[ ](?:for|of|to|on)[ ][\w .@-]{1,30}? | [ ]\([\w ]{1,20}\))?
                   (?: [ \t]{0,8}[:：](?:\*\*|__)?\s{0,40} | [ ]{1,40}\|[ ]{1,40} | [ ](?:->|→|–|—|-)[ ] ) )
      | (?P<sentence> (?:[ ][\w'.@-]{1,24}){0,5}?
                      [ ](?:is|was|to|be|as|ist|est|es|é)(?:[ ](?:now|still|just))?[ ]?:?\s{1,4}
                    | (?:是|为|為|は|는|은)[:：]?[ ]? )
      | (?P<space> [ \t]{1,40} | (?<![\x00-\x7f]) )
    )""",
    _FLAGS,
)
_VALUE = re.compile(
    r"""(?:[bfruNE@]|\*\*(?=`))? (?P<quote>\\?["'`]|\*\*)
      (?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\\\n])){4,200}) (?P=quote)
    | [“‘「] (?P<typeset>[^\n”’」]{4,200}) [”’」]
    | (?P<bare> (?:(?![\\"'`,;]|</|&\w{1,30}=)[!-~]){4,2000} )""",
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(
    r"""\$[{(] | \$(?:[A-Z_][A-Z0-9_]*|[a-zA-Z_.:]+|\d)$ | \{\{ | [#]?\{[\w.\[\]]*\}(?:$|\W)
    | <[^>]*(?:>|$) | %(?:\(?\w+[%)]s?|s)$
    | \[[\w ]+\]?$ | ~?\.{0,2}/[\w.-]+(?:/|$) | \w+:// | [A-Z]+(?:_[A-Z0-9]+)+$ | [\W_]+$
    | (?i:x+$|your[ _-]) | .*(?:\*{4}|\.{3}$)
    | --?[a-z-]+$ | \s | [\w/.-]+\.(?:py|[jt]sx?|go|rs|json|ya?ml|txt|md|pem|key|env)(?::\d+)*$""",
    re.VERBOSE,
)
_CODE = re.compile(
    r"""[&*!(\[{@:]* (?:[A-Za-z_$]|(?:32|64|256|[a-z]2)(?![a-z]\d))+
    (?: (?:\??\.|::|->|/)[A-Za-z_][\w.?:>/-]{0,200}(?:[(\[].*)? | !?[(\[<](?!.*[)\]][A-Za-z0-9]).* )$ | [(\[{]""",
    re.VERBOSE,
)
_VARIABLE = re.compile(r"[A-Za-z_]*(?:[Pp]assw(?:or)?d|[Ss]ecret|[Tt]oken|[Kk]ey|Str|String|Type|Field)[A-Za-z_]*")
_NO_VALUE = {
    *("string", "text", "bytes", "bool", "boolean", "number", "varchar", "true", "false", "null", "none", "undefined"),
    *("required", "optional", "password", "secret", "empty", "blank", "hidden", "unknown", "unset", "missing"),
    *("invalid", "incorrect", "await", "lambda", "function", "include", "omit", "same-origin", "inherit", "value"),
    *("self", "this"),
}
_TERM = re.compile(
    r"(?i:(?:sha|md|aes|utf|base|argon|pbkdf|oauth|rsa|[hre]s)-?\d+[a-z-]*|\d+[+-]?(?:-[a-z]+)*|v\d[\d.]*)"
)
"""A word with a digit that is common in talk about passwords."""
_ODD = re.compile(r"\d|[!@#$%^&*]\S|\w!$|\w+-\w+-\w+")
_NAME_LIKE = re.compile(r"(?:[A-Za-z]+\d{0,3}|\d+)(?:[_./:-]+(?:[A-Za-z]+\d{0,3}|\d+))+|[A-Za-z]+\d{0,2}")
_LINE_END = re.compile(r"[ \t|]{0,40}(?:$|\r|\\n|[ ]#)", re.MULTILINE)

_ON_LINE = r"[^\n|;&]{0,160}?"
_USER = r"""["'][\w.@-]{1,60}["'],[ ]?(?=["'])"""
_COMMANDS = {
    "-u": r"(?:(?<=\s)|(?<=\s-))-u(?:ser)?[ =]['\"]?(?!\d+:\d|root:root)[\w.@-]{1,60}:",
    "mysql": rf"mysql\w{{0,9}}\s{_ON_LINE}(?<=\s)(?-i:-p)",
    "mariadb": rf"mariadb{_ON_LINE}(?<=\s)(?-i:-p)",
    "mongo": rf"mongo(?:sh|dump|restore|import|export)?\s{_ON_LINE}(?<=\s)-p[ ](?!\d+:)",
    "redis-cli": rf"redis-cli\s{_ON_LINE}(?<=\s)-a[ ]",
    "sqlcmd": rf"sqlcmd\s{_ON_LINE}(?<=\s)(?-i:-P)[ ]?",
    "ldap": rf"ldap[a-z]{{3,6}}\s{_ON_LINE}(?<=\s)(?-i:-w)[ ]",
    "zip ": rf"zip\s{_ON_LINE}(?<=\s)(?-i:-P)[ ]",
    "identified ": r"identified[ ](?:with[ ]\w{1,40}[ ])?by[ ](?:password[ ])?(?=['\"]|\w{0,30}\d)",
    "securestring": r"securestring[ ](?:-string[ ])?(?=['\"])",
    "login": rf"login(?:\s{_ON_LINE}(?<=\s)-p[ ]|\({_USER})",
    "auth": rf"auth(?:enticate|[ ]?=[ ]?)?\({_USER}",
    "cred": rf"credentials?\({_USER}",
    "pass": r"(?<=ssh)pass[ ]-p[ ]?|(?<=ht)passwd[ ]-\w{0,4}b\w{0,4}[ ]\S{1,99}[ ]\w{1,60}[ ]|(?<=[ ])pass:(?=\S)",
}
"""What stands before the password in a command or a call, keyed by the word with which that begins."""
_LOGIN = r"[a-z ]{0,30}:?[ ][\w.@-]{1,60}[ ]?[/:][ ]?((?=\S{0,99}[\d!@#%])[^\s/]{5,99}[^\s.,/])(?![^\s.,])"
_PHRASES = {
    "login": rf"login{_LOGIN}",
    "log in": rf"log[ ]in{_LOGIN}",
    "sign in": rf"sign[ ]in{_LOGIN}",
    "cred": rf"cred(?:ential)?s{_LOGIN}",
    "pass": r"passphrase(?:[ ]is|:)[ ]((?:[a-z]{3,12}[ ]){3,7}[a-z]{3,12})(?=[.,\n]|$)",
    "phrase": r"(?:(?<=seed[ ])|(?<=recovery[ ]))phrase(?:[ ]is|:)[ ]((?:[a-z]{3,8}[ ]){11,23}[a-z]{3,8})",
    "://": r"://[^\s/:@]{0,200}:([^\s/$<{*][^\s/]{0,200})@",
    "sqlplus": r"sqlplus[ ]\w{1,60}/([^\s@]{4,99})",
    "cookie:": r"cookie:[ ]?([\w.-]{1,60}=[^\n'\"\\]{12,4000})",
    "sig": r"(?<=[?&-])sig(?:nature)?=([\w%+/=-]{16,2000})",
    "echo ": r"""echo[ ](?:-n[ ])?["']?(?:\w{1,32}:)?([^\s"'$|][^\s"'|]{3,99})["']?[ ]?\|[ ]?
        (?:(?:sudo[ ])?chpasswd|sudo[ ]-S|[^\n|]{0,120}?--(?:password-)?stdin)""",
    ":5432:": r":5432:[\w*-]{1,63}:[\w*-]{1,63}:(\S{4,99})",
}
"""Patterns whose group is a secret, keyed by the word with which they begin."""
_BEFORE_TCP = re.compile(r"\w:([^\s:$%{][^\s:]{3,99})$")
_COMMAND_AT = {cue: re.compile(pattern, _FLAGS) for cue, pattern in _COMMANDS.items()}
_PHRASE_AT = {cue: re.compile(pattern, _FLAGS) for cue, pattern in _PHRASES.items()}
_NAME_CUES = {"pass", "pw", "secret", "token", "cred", "key", "auth", "bearer", "basic", "salt", "senha"}
_NAME_CUES |= {*_IN_OTHER_LANGUAGES, *_KEY_IN_OTHER_LANGUAGES}
# A year of transcripts is too much text to try the patterns at every place. A match begins with one of these.
_CUES = (*{*_NAME_CUES, *_COMMANDS, *_PHRASES}, "@tcp(")
_CUE_SEARCH = AhoCorasick(_CUES)
_TABLE = re.compile(r"^(\|.*\|)[ \r]*\n\|[ :|-]+\r?\n((?:\|.*\n?)+)", re.MULTILINE)
_INSERT = re.compile(r"\(([\w\s,\"`]{1,500})\)\s*values\s*((?:\((?:'[^'\n]*'|[^()']|\(\))*\)[\s,]*)+)", re.IGNORECASE)
_SQL_ROW = re.compile(r"\(((?:'[^'\n]*'|[^()']|\(\))*)\)")
_SQL_CELL = re.compile(r"(?:'[^'\n]*'|[^,'])+")
_COLUMN = re.compile(r"\W*(?:\w+_)?(?:password|passwd|pwd|secret|api[ _]key)\W*", re.IGNORECASE)


def places(text: str) -> list[Place]:
    """Return where each secret starts and ends. One may be named more than once."""
    # No place may shift: "İ" would become two letters, and the search takes no lone surrogate.
    lowercase = text.lower() if text.isascii() else text.replace("İ", "I").lower().encode(errors="replace").decode()
    if not (cues := _CUE_SEARCH.find_matches_as_indexes(lowercase, overlapping=True)):
        return []
    found: list[Place] = []
    for cue, at, _ in cues:
        is_inside_last = found and found[-1][0] <= at < found[-1][1]
        if not is_inside_last and (place := _at_cue(text, _CUES[cue], at)):
            found.append(place)
    if "|-" in text or "| -" in text or "|:" in text or "| :" in text:
        found += _in_tables(text)
    if "insert into" in lowercase:
        found += _in_inserts(text)
    return found


def _at_cue(text: str, cue: str, at: int) -> Place | None:
    if cue in _PHRASE_AT and (match := _PHRASE_AT[cue].match(text, at)):
        return match.span(1)
    if cue in _COMMAND_AT and (match := _COMMAND_AT[cue].match(text, at)):
        return _literal(text, match.end())
    if cue == "@tcp(" and (match := _BEFORE_TCP.search(text, max(at - 100, 0), at)):
        return match.span(1)
    return _named(text, at) if cue in _NAME_CUES else None


def _literal(text: str, at: int) -> Place | None:
    """Return the place of the value that begins here, without its quotes. None if it only stands for a secret."""
    if not (match := _VALUE.match(text, at)):
        return None
    group = next(name for name in ("quoted", "typeset", "bare") if match[name])
    value = match[group]
    if group == "bare":
        if _CODE.match(value):
            return None
        value = value.rstrip(".:?")
        for opening, closing in ("()", "[]", "{}"):
            if opening not in value:
                value = value.rstrip(closing)
    if len(value) < 4 or _PLACEHOLDER.match(value):
        return None
    return match.start(group), match.start(group) + len(value)


def _named(text: str, at: int) -> Place | None:
    """Return the place of the secret whose name, or the last part of it, begins here."""
    if not (name := _NAME.match(text, at)) or not (joint := _LINK.match(text, name.end())):
        return None
    if not (place := _literal(text, joint.end())) or _ABOUT_A_SECRET.search(name["rest"]):
        return None
    value, before = text[place[0] : place[1]], text[max(at - 24, 0) : at]
    is_quoted = place[0] > joint.end()
    link = _link(joint, before)
    if link == "space" and name["rest"] and not name[0].isupper():
        return None
    if value.lower() in _NO_VALUE and not (is_quoted and link == "assignment" and value in ("password", "secret")):
        return None
    if not is_quoted and _VARIABLE.fullmatch(value) and not name[0].isupper():
        return None
    is_set = link in ("assignment", "label")
    if name["short"] and not before.endswith(("_", "require", "store")) and not (is_quoted and is_set):
        # Alone, these words are more often a verb, a test's result or the working directory.
        is_test_or_path = re.search(r"[_/]|^Test|^\d+\W", value)
        return place if is_set and _is_odd(value) and not is_test_or_path else None
    is_password = bool(name["password"]) or (bool(name["secret"]) and link == "assignment")
    if joint["argument"] and not (is_password and _is_odd(value)):
        is_secret = _is_key(value, "space")
    elif is_password:
        is_last = bool(_LINE_END.match(text, place[1])) and "\n" not in joint[0] and "|" not in joint[0]
        is_secret = _is_password(value, link, is_quoted=is_quoted, is_last=is_last)
    elif name["scheme"] or (name["key"] and not _KIND_OF_KEY.search(before) and not name[0].isupper()):
        is_secret = _is_key(value, "space") or (name[0] == "Basic" and before.lower().endswith("authorization: "))
    else:
        is_secret = _is_key(value, link)
    return place if is_secret else None


def _link(joint: re.Match[str], before: str) -> Link:
    if joint["label"]:
        return "label"
    if joint["sentence"]:
        return "sentence"
    if joint["space"] is None or re.search(r"(?:(?:^|\s)--[a-z-]*|-store|require|ENV \w*|\slogin \S+\s+)$", before):
        return "assignment"
    return "space"


def _is_odd(value: str) -> bool:
    """Say whether a value is unlike the words that may follow "password" in a sentence."""
    return len(value) >= 6 and " " not in value and bool(_ODD.search(value)) and not _is_term(value)


def _is_term(value: str) -> bool:
    return not value.isdigit() and bool(_TERM.fullmatch(value))


def _is_password(value: str, link: Link, *, is_quoted: bool, is_last: bool) -> bool:
    """Say whether the value after a name such as "password" is one. `is_last` says that it ends its line."""
    if is_quoted:
        is_message = " " in value and bool(re.search(r"passw|required|invalid|must|^\W|[\s:]$", value, re.IGNORECASE))
        return not is_message and (link != "space" or " " not in value)
    if link == "assignment" or (link == "label" and is_last):
        return True
    return _is_odd(value) and (link != "space" or any(map(str.isdigit, value)))


def _is_key(value: str, link: Link) -> bool:
    """Say whether the value after a name such as "token" is a key. A program made it, so it is seldom words."""
    if " " in value or (value.isdigit() and len(value) < 12) or _is_term(value):
        return False
    has_digit = any(map(str.isdigit, value))
    if link == "assignment" and has_digit and value.isalnum():
        return len(value) >= 8
    if _NAME_LIKE.fullmatch(value):
        return link == "assignment" and len(value) >= 16 and not re.search(r"[_./:]", value)
    return len(value) >= (16 if link == "space" else 8) and (has_digit or link == "assignment")


def _in_tables(text: str) -> Iterator[Place]:
    """Yield the cells below a heading such as "Password" in Markdown tables."""
    for table in _TABLE.finditer(text):
        columns = {at for at, heading in enumerate(table[1].split("|")) if _COLUMN.fullmatch(heading)}
        for row in re.finditer(r".+", table[2]) if columns else ():
            for column, cell in enumerate(re.finditer(r"\|[ ]*([^|]*)", row[0]), 1):
                place = _literal(text, table.start(2) + row.start() + cell.start(1)) if column in columns else None
                if place and _is_odd(text[place[0] : place[1]]):
                    yield place


def _in_inserts(text: str) -> Iterator[Place]:
    """Yield the strings that SQL inserts into a column such as `password`."""
    for insert in _INSERT.finditer(text):
        columns = {at for at, name in enumerate(insert[1].split(",")) if _COLUMN.fullmatch(name)}
        for row in _SQL_ROW.finditer(text, *insert.span(2)) if columns else ():
            for column, cell in enumerate(_SQL_CELL.finditer(text, *row.span(1))):
                if column in columns and "'" in cell[0] and (place := _literal(text, text.index("'", cell.start()))):
                    yield place
