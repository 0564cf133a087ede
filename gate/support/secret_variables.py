"""Decides which values of variables are secrets."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import unquote

SHORTEST_SECRET = 6  # a shorter value, such as "1" or "true", would blank out ordinary words
_LONGEST_WORDS = 14

_SURE_NAME = re.compile(
    r"((API|ACCESS|PRIVATE)_?KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)|CREDENTIAL)S?(?![A-Z])"
    r"|(^|_)(PAT|PASS)$|(?<!^OLD)(?<=.)PWD$|_PW$"
)
# These often hold something else: JIRA_PROJECT_KEY, AUTH_MODE, TOKEN_TYPE.
_DOUBTFUL_NAME = re.compile(
    r"(KEY|AUTH|AUTHORIZATION|BEARER|COOKIE|CRED|DSN|JWT|SALT|SIGNATURE|WEBHOOK)S?(?![A-Z])"
    r"|CONN(ECTION)?_?STR|(^|_)(SAS|SIG)$|OTLP.*_HEADERS$"
)
_CREDENTIAL = re.compile(r"(?:^|_)(?:KEY|APIKEY|TOKEN|SECRET|PASSWORD|CREDENTIALS|PAT)(?:_ID)?$")
_DESCRIBES_A_SECRET = re.compile(r"_(NAME|TYPE|MODE|METHOD|PREFIX|FIELD|SCOPE|ID|URL|ENDPOINT)$")
_LOCATES_A_SECRET = re.compile(r"_(FILE|PATH|DIR|SOCK)$")

_URL_PASSWORD = re.compile(r"://[^\s/:@]*:(?!\d+/)([^\s,]+)@")
_URL_USER = re.compile(r"://([^\s/:@]+):?@")
# A field of a query, a connection string or JSON.
_FIELD = re.compile(r"""(?<![\w-])([\w-]+)(?:=|"\s*:\s*")([^\s&;,"']+)""")


class Secret(NamedTuple):
    value: str
    variable: str
    in_ids: bool  # False for a value that an id could hold by chance


def secret_values(variables: Mapping[str, str], declared: Collection[str] = ()) -> list[Secret]:
    """Return the values that are declared secret or named so, and the secrets inside any value."""
    found = []
    for variable, whole in sorted(variables.items()):
        name = "SECRET" if variable in declared else variable
        for part_name, value in ((name, whole.strip()), *_parts(whole)):
            if secret := _as_secret(value, part_name.upper().replace("-", "_"), variable):
                found.append(secret)
    return found


def is_secret(name: str) -> bool:
    """Return True if a variable's name alone says that it belongs among the secrets."""
    return bool(_CREDENTIAL.search(name.upper()))


def looks_random(text: str) -> bool:
    """Return True if some part of the text reads as a generated key, and not as words."""
    if re.search(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}", text):
        return True
    for run in re.findall(r"[A-Za-z0-9+]{12,}", text):
        changes = len(re.findall(r"[A-Za-z]\d|\d(?=[A-Za-z])|[a-z][A-Z]{2}", run))
        if changes >= 3 or len(run) >= 28:
            return True
    return False


def _parts(value: str) -> Iterator[tuple[str, str]]:
    """Yield what a value holds that may be a secret, each with a name that says what it is."""
    for password in _URL_PASSWORD.findall(value):
        yield "PASSWORD", password
        yield "PASSWORD", unquote(password)
    for user in filter(looks_random, _URL_USER.findall(value)):
        yield "TOKEN", user
    for name, field in _FIELD.findall(value):
        yield ("PASSWORD" if name.upper() == "PWD" else name), unquote(field)


def _as_secret(value: str, name: str, variable: str) -> Secret | None:
    is_count = value.isdecimal() and "TOKEN" in name  # such as MAX_TOKENS
    if len(value) < SHORTEST_SECRET or is_count or _LOCATES_A_SECRET.search(name):
        return None
    is_short = len(value) <= _LONGEST_WORDS
    is_words = is_short and bool(re.fullmatch(r"[A-Z]?[a-z_ -]+|[A-Z_ -]+", value))
    if _SURE_NAME.search(name) and not _DESCRIBES_A_SECRET.search(name):
        return Secret(value, variable, not is_words and not (is_short and value.isdecimal()))
    if (_SURE_NAME.search(name) or _DOUBTFUL_NAME.search(name)) and not is_words:
        return Secret(value, variable, looks_random(value))
    return None
