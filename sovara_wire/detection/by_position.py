"""Secrets that their place gives away: in a URL, an HTTP header or a command's arguments."""

import re
from collections.abc import Iterator

from sovara_wire.detection import QUOTE, Span, occurrences
from sovara_wire.detection.values import (
    is_placeholder,
    is_word_in_prose,
    looks_random,
    mixes_letters_and_digits,
)

_CHARACTER = r"""[^\s"'`\\]"""
_ARGUMENT = (
    rf"(?P<quote>{QUOTE})?"
    rf"""(?P<secret>(?(quote)[^\n"'\\]{{4,200}}+|(?!-){_CHARACTER}{{4,200}}+))"""
)
_LATER_IN_COMMAND = r"(?:[^\n|;&`]|(?<=\\)\n){0,300}?[ ]"
_USER = r"[\w.%+@${}-]{0,100}+"
_URL = re.compile(
    r""":\\?/\\?/(?:(?P<user>[\w.%+${}-]{0,100}+(?:@[\w.-]{1,60}+)?):(?!\d{1,5}[/?,])
    (?P<secret>(?:(?!://)[^\s"'`\\@]|(?!)){1,500}+(?:@[^\s"'`\\@,.]{1,60}+(?=@))?)
    |(?P<token>[\w-]{20,500}+))@(?P<host>[\w.\[$<{-]{1,100})""",
    re.VERBOSE,
)
_GO_DSN = re.compile(r":([^\s:]{4,100})@tcp\(")
_HEADER_START = rf"{QUOTE}?\]?[ ]?[:=,][ ]{{0,9}}\[?{QUOTE}?"
_TOKEN = r"(?P<secret>[\w.~+/=|:%-]{8,}+)"
# Headers, and the signature that lets anyone use a URL.
_HEADERS = {
    "authorization": re.compile(rf"(?i)authorization{_HEADER_START}(?:[a-z-]{{3,12}}[ ])?{_TOKEN}"),
    "sig": re.compile(rf"(?i)(?:(?<=[?&])sig|(?:(?<=x-amz-)|(?<=x-goog-))signature)={_TOKEN}"),
    "bearer ": re.compile(rf"(?i)bearer[ ]{_TOKEN}"),
}
_COOKIE = re.compile(
    rf"(?i)cookie{_HEADER_START}(?P<secret>[\w.-]{{1,200}}+=[^\r\n\"'`\\]{{1,8000}}+)"
)
_COOKIE_VALUE = re.compile(r"=([^; ]+)")


def _option(flag: str) -> re.Pattern[str]:
    return re.compile(rf"[\w.-]{{0,20}}+{_LATER_IN_COMMAND}{flag}{_ARGUMENT}")


# By the word that each starts with.
_PASSWORD_ARGUMENTS = {
    ("mysql", "mariadb"): _option(r"-p(?![\d.]+:)"),
    ("sshpass",): re.compile(rf"sshpass -p ?{_ARGUMENT}"),
    ("docker login", "podman login", "az login", "oc login", "registry login"): _option("-p "),
    ("mongosh", "mongodump", "mongorestore"): _option("-p "),
    ("redis-cli",): _option("-a "),
    ("sqlcmd",): _option("-P ?"),
    ("ldapsearch", "ldapmodify", "ldapadd"): _option("-w "),
    ("gh secret set",): _option("(?:--body[ =]|-b ?)"),
    ("secretsmanager ",): _option(rf"--secret-string[ =](?!{QUOTE}?\{{)"),
    ("ssm put-parameter",): _option(
        r"(?:(?<=SecureString[ ])--value[ =]|--value[ =](?=[^\n]{0,300}SecureString))"
    ),
    ("keyvault secret set",): _option("--value[ =]"),
    ("sqlplus", "sqlldr", "expdp", "impdp", "oracle:thin:"): re.compile(
        rf"(?:oracle:thin:|\w++(?: -\w{{1,9}}){{0,4}} (?:userid=)?){QUOTE}?\w{{1,60}}+/{QUOTE}?"
        r"""(?P<secret>[^\s"'`\\@/]{4,200}+)(?!/)"""
    ),
    # A user and a password as a pair in code.
    ("auth=", "auth =", "auth(", "credential(", "credentials("): re.compile(
        rf"(?i)(?:auth ?= ?[(\[]|\w++\()(?:{QUOTE}[\w.@+-]{{0,100}}+{QUOTE}|[\w.]{{1,60}}+), ?"
        rf"(?={QUOTE}){_ARGUMENT}(?={QUOTE}[)\]])"
    ),
    ("identified by ",): re.compile(rf"(?i)identified by (?={QUOTE}){_ARGUMENT}"),
    ("curl",): re.compile(
        rf"curl{_LATER_IN_COMMAND}(?:-[a-zA-Z]{{0,4}}u ?|--user[ =]){QUOTE}?{_USER}:{_ARGUMENT}"
    ),
    # A key that is passed as the user, with no password.
    ("-u ",): re.compile(rf"-u {QUOTE}?(?P<secret>[\w-]{{20,200}}+):(?!{_CHARACTER})"),
    # A line of .pgpass.
    (":5432:",): re.compile(rf":5432:[\w*-]{{1,63}}:[\w*-]{{1,63}}:{_ARGUMENT}"),
}


def placed_secrets(text: str, lower: str) -> Iterator[Span]:
    yield from _in_urls(text)
    yield from _in_headers(text, lower)
    if "@tcp(" in text:
        for found in _GO_DSN.finditer(text):
            if not is_placeholder(found[1]):
                yield Span(*found.span(1), "url-password")
    for starts, pattern in _PASSWORD_ARGUMENTS.items():
        for start in starts:
            if start not in lower:
                continue
            for found in _matches(text, lower, start, pattern):
                span = Span(*found.span("secret"), "password")
                if not (is_placeholder(found["secret"]) or is_word_in_prose(text, *span[:2])):
                    yield span


def _in_urls(text: str) -> Iterator[Span]:
    if "@" not in text:
        return
    for found in _URL.finditer(text):
        if found["token"]:
            is_web = text.endswith(("http", "https"), 0, found.start())
            if is_web and looks_random(found["token"]) and not is_placeholder(found["token"]):
                yield Span(*found.span("token"), "url-token")
            continue
        password = found["secret"]
        # Such as postgres:postgres, or a plain word that opens a developer's own database.
        is_local = found["host"] in ("localhost", "127.0.0.1") and password.isalpha()
        is_default = password == found["user"] or (is_local and password.islower())
        if password == "x-oauth-basic" and looks_random(found["user"]):
            yield Span(*found.span("user"), "url-token")
        elif not (is_default or is_placeholder(password) or password == "x-oauth-basic"):
            yield Span(*found.span("secret"), "url-password")


def _in_headers(text: str, lower: str) -> Iterator[Span]:
    for start, pattern in _HEADERS.items():
        for found in _matches(text, lower, start, pattern):
            token = found["secret"] if "..." in found["secret"] else found["secret"].rstrip(".:")
            if _is_token(token):
                yield Span(
                    found.start("secret"), found.start("secret") + len(token), "bearer-token"
                )
    for found in _matches(text, lower, "cookie", _COOKIE):
        for value in _COOKIE_VALUE.finditer(text, *found.span("secret")):
            if _is_token(value[1]):
                yield Span(*value.span(1), "cookie")


def _is_token(value: str) -> bool:
    is_mixed = len(value) >= 8 and mixes_letters_and_digits(value)
    is_name = re.fullmatch(r"[A-Za-z]+\d{0,3}(?:[._-][A-Za-z]+\d{0,3})+", value)
    is_base64 = len(value) >= 12 and value.endswith("=")
    is_opaque = looks_random(value) or is_base64 or (is_mixed and not is_name)
    return is_opaque and not is_placeholder(value)


def _matches(
    text: str, lower: str, start: str, pattern: re.Pattern[str]
) -> Iterator[re.Match[str]]:
    done = 0
    for position in occurrences(lower, start):
        if position >= done and (found := pattern.match(text, position)):
            done = found.end()
            yield found
