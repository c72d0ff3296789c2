"""Secrets that show by their look: a vendor's prefix, a private key's frame, or random characters."""

import re
from collections.abc import Iterator
from string import ascii_lowercase, ascii_uppercase, digits

_PREFIXES = (
    # Source hosts, package registries and CI.
    r"gh[pousr]_|github_pat_|gl(?:pat|ptt|rt|dt|ft|cbt|imt|oas|soat|agent|ffct)-|GR1348941|ATATT|ATCTT|ATBB|BBDC-"
    r"|npm_|pypi-|rubygems_|CLOJARS_|dckr_(?:pat|oat)_|AKCp|cmVmdGtu|CCIPAT_|bkua_|sq[uap]_|sgp_|tfp_|pul-"
    # Model providers.
    r"|[sr]k[-_]|hf_|api_org_|gsk_|xai-|pplx-|r8_|nvapi-|csk-|fw_|tvly-|pcsk_|lsv2_|ABSK|bedrock-api-key-"
    # Clouds, databases and vaults.
    r"|AIza|ya29\.|GOCSPX-|1//0|LTAI|AKID|do[opr]_v1_|fo1_|fm[12][ar]?_|HRKU-|nfp_|rnd_|sbp_|sb_secret_|dapi|v1\.0-"
    r"|pscale_(?:tkn|pw|oauth)_|AVNS_|npg_|hv[sbr]\.|dp\.(?:pt|st|ct|sa)\.(?:\w{2,35}\.)?|ops_eyJ|tskey-|sha256~"
    r"|AGE-SECRET-KEY-1"
    # Messages, payments, monitoring and other services.
    r"|xox[a-z][-.]|xapp-|xkeysib-|xsmtpsib-|whsec_|shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-|EAA[AMC]|FLWSECK|EZ[AT]K"
    r"|shippo_(?:live|test)_|duffel_(?:live|test)_|glc_|glsa_|NR(?:AK|II|JS)-|sntry[su]_|dt0c01\.\w{24}\.|phx_|PMAK-"
    r"|lin_api_|ntn_|figd_|pat-(?:na|eu)1-|rdme_|pnu_|CFPAT-|p8e-|mcur_"
)
_PREFIXED = re.compile(rf"(?<![A-Za-z0-9])(?:{_PREFIXES})([\w-]{{16,}}(?:[+/][\w+/-]{{8,}})?=*)", re.ASCII)
_SHAPED = re.compile(
    r"""(?<![A-Za-z0-9])(?:
          (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}
        | SG\.[\w-]{16,64}\.[\w-]{16,}                              # SendGrid
        | (?<![_-])eyJ[\w-]{8,}(?:\.[\w-]*){2,4}(?<!\.)             # JWT and JWE
        | [MNO][\w-]{23,27}\.[\w-]{6}\.(?=[\w-]{0,20}\d)[\w-]{27,}  # Discord
        | (?:SK|key-)[0-9a-f]{32} | [0-9a-f]{32}-us\d\d?            # Twilio, Mailgun, Mailchimp
        | pat\w{14}\.[0-9a-f]{64}                                   # Airtable
        | \w{14}\.atlasv1\.[\w=-]{60,}                              # Terraform
    )""",
    re.VERBOSE | re.ASCII,
)
_PRIVATE_KEY = re.compile(r"(-----BEGIN[A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----[\s\S]*?(?:-----END[A-Z0-9 ]*-----|\Z))")
_FRAMED = {
    "-----BEGIN": _PRIVATE_KEY,
    "Private-Lines": re.compile(r"Private-Lines: \d+\s+((?:[\w+/=]+\s+){1,100})(?=Private-MAC)"),
    "hooks.": re.compile(r"hooks\.(?:slack|zapier)\.com/(?:services|workflows|triggers|hooks/catch)/([\w/]{8,})"),
    "/webhook": re.compile(r"(?:discord(?:app)?\.com/api/webhooks|office\.com/webhookb2)/([\w@/-]{20,})"),
    ":AA": re.compile(r"(?<!\d)(\d{8,10}:AA[\w-]{30,})"),  # Telegram
    "Q~": re.compile(r"(?<![\w~.-])([\w~.-]{3}\dQ~[\w~.-]{30,})"),  # Microsoft Entra
    "$": re.compile(
        r"(\$(?:2[abxy]|[156y]|apr1|argon2i?d?|scrypt|pbkdf2[\w-]{0,8})\$[\w./+=,$]{20,}[\w/+=])"
    ),  # Hashes
}
"""Patterns with characters that no word has, each keyed by a string that a text must hold for it to match."""

_IN_A_WORD = bytes(bool(re.match(rb"[\w+/.=~-]", bytes([byte]))) for byte in range(256))
_KINDS = bytes.maketrans((ascii_lowercase + ascii_uppercase + digits).encode(), b"a" * 26 + b"A" * 26 + b"0" * 10)
_SHORTEST_KEY = b"\1" * 19
_LONG_WORD = re.compile(r"[A-Za-z0-9+/_-]{20,}={0,2}")
_HEX = re.compile(r"(?<![A-Za-z0-9])[0-9a-f]{32,}(?![A-Za-z0-9])")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_WORD = re.compile(r"(?:[a-z]+|[A-Z]+|(?:[A-Z][a-z]{2,})+)?\d{0,4}")
_PATH = re.compile(r"^(?:~|\.\.?)/|(?:^|/)\.?[a-z][a-z_.-]{2,}/|\.[a-z]{2,5}\.?$")
_DIGEST = re.compile(r"sha\d+-")
_FEWEST_SWITCHES = 3
_COMMIT_LENGTH = 40
_AROUND = 48
_BEFORE_A_DIGEST = re.compile(
    rb"(?:commit|sha-?\d*(?:sum)?|md5(?:sum)?|hash|digest|checksum|etag|rev(?:ision)?|tree|parent|blob|oid|h1"
    rb"|container|image|trace[_ ]?id)(?: is| id)?\W{1,6}$",
    re.IGNORECASE,
)
_BEFORE_A_KEY = re.compile(rb"(?:key|token|secret|login)\b[a-z ]{0,24}(?::\s*|[ =])[\"'`]?\Z", re.IGNORECASE)
_BEFORE_A_FILE_NAME = re.compile(rb" [ *][\w./-]")


def keys(text: str, *, guess: bool) -> set[str]:
    """Return the keys in a text. Only with `guess` do those count that have no known shape, and just look random."""
    found = set()
    for cue, pattern in _FRAMED.items():
        if cue in text:
            found.update(pattern.findall(text))
    # Only long words are given to the slow patterns.
    data = text.encode(errors="replace") + b" "
    mask = data.translate(_IN_A_WORD)
    end = 0
    while (start := mask.find(_SHORTEST_KEY, end)) >= 0:
        end = mask.index(0, start)
        word = data[start:end]
        kinds = word.translate(_KINDS)
        if b"0" not in kinds and b"AA" not in kinds:
            continue  # Names and paths, which most long words are.
        found.update(_known(word.decode()))
        if guess and sum(map(kinds.count, (b"a0", b"A0", b"0a", b"0A", b"aA"))) >= _FEWEST_SWITCHES and b"0" in kinds:
            found.update(_guessed(word.decode(), data[max(start - _AROUND, 0) : start], data[end : end + 3]))
    return found


def whole_private_keys(text: str) -> list[str]:
    """Return the private keys of which a text has both the first and the last line."""
    return [key for key in _PRIVATE_KEY.findall(text) if "-----END" in key]


def _known(word: str) -> Iterator[str]:
    yield from _SHAPED.findall(word)
    for match in _PREFIXED.finditer(word):
        if not _is_made_of_words(match[1]):
            yield match[0]


def _is_made_of_words(text: str) -> bool:
    """Say whether a text is a name, such as `learn-compatible-estimators-v2`."""
    return all(len(part) < 16 and _WORD.fullmatch(part) for part in re.split(r"[_/-]", text))


def _guessed(word: str, before: bytes, after: bytes) -> Iterator[str]:
    """Yield the random parts of a word, other than paths, commit hashes and checksums."""
    if word.startswith("//"):
        # A URL is a path too, but some carry a key.
        parts = word.split("/")
    else:
        parts = [part for part in re.split(r"=(?=[^=])", word) if not _PATH.search(part)]
    for part in parts:
        found = [key for key in _HEX.findall(part) if len(key) != _COMMIT_LENGTH or _BEFORE_A_KEY.search(before)]
        found += [key for key in _LONG_WORD.findall(part) if _looks_random(_HEX.sub("", key))]
        if found and not _is_digest(part, before + word[:_AROUND].partition(part[:_AROUND])[0].encode(), after):
            yield from found


def _is_digest(word: str, before: bytes, after: bytes) -> bool:
    is_listed = _HEX.fullmatch(word) and _BEFORE_A_FILE_NAME.match(after)
    return bool(is_listed or _DIGEST.match(word) or _BEFORE_A_DIGEST.search(before))


def _looks_random(word: str) -> bool:
    """Return whether a word looks like a random key.

    Keys switch between capitals, small letters and digits far more often than names and paths do.
    """
    kinds = word.encode().translate(_KINDS, b"+/_-=")
    if len(kinds) < 20 or b"0" not in kinds or sum(map(word.count, "/-_")) * 8 > len(word):
        return False
    switches = sum(map(kinds.count, (b"aA", b"a0", b"A0", b"0a", b"0A")))
    return switches / len(kinds) > 0.28 and not _UUID.search(word)
