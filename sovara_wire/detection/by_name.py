"""Secrets that have no shape of their own, and that only the name before them gives away."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from sovara_wire.detection import QUOTE, Span, occurrences
from sovara_wire.detection.values import (
    is_placeholder,
    is_word_in_prose,
    line_before,
    looks_random,
    mixes_letters_and_digits,
    words,
)

KEYWORDS = ("pass", "pw", "secret", "token", "key", "auth", "credential", "_pat")
_PASSWORD = re.compile(r"pass(?:word|wd|phrase)$|^(?:(?:db|require|ssh|store|key)?pass|pwd?)$")
_TOKEN = re.compile(r"(?:secret|token|(?:api|access|secret|private)key)$|^credentials?$")
_SECRET_KEYS = re.compile(
    "access|account|admin|api|app|application|auth|client|consumer|deploy|encryption|hmac|jwt"
    "|licen[sc]e|master|private|role|secret|service|session|shared|signing|subscription|webhook"
)
# As in next_page_token and CACHE_KEY.
_HARMLESS_BEFORE = re.compile(
    "cache|cancellation|continuation|foreign|gpg|idempotency|next|object|page|pagination"
    "|partition|primary|pub|public|publishable|routing|s3|site|sort|sync"
)
# As in TOKEN_URL and password_file.
_HARMLESS_AFTER = re.compile(
    "address|algorithm|arn|at|checksum|digest|dir|endpoint|expires|expiry|file|fingerprint|hash"
    "|header|host|ids?|name|path|pattern|prefix|ref|regex|sha|type|uid|ur[il]|uuid|version"
)
_VARIANT = re.compile(r"\d+|b|base|data|dev|live|new|old|plain|prod|production|staging|value")

# A group with a possessive repeat ends in `|(?!)`, or Python before 3.11.5 matches it wrongly.
# A quote may be escaped any number of times, since tools print JSON inside JSON.
_BREAK = r"(?:\r?\n|(?:\\{1,4}r)?\\{1,4}n)"
_NEXT_FIELD = rf"(?:,?{_BREAK}[ ]{{0,40}}+|,[ ]?){QUOTE}?"
# A field between a name and its value, such as a type. Another name starts another pair.
_OTHER_FIELD = (
    rf"{_NEXT_FIELD}(?!(?i:\w{{0,20}}(?:name|key))\b)\w{{1,30}}+{QUOTE}?[:=]"
    rf"(?:[^\n,{{}}\\]|{QUOTE}|(?!)){{1,200}}+"
)
_NAME_START = re.compile(r"[\w.-]{0,60}")
_AFTER_KEYWORD = re.compile(
    rf"""(?P<rest>[\w-]{{0,50}}+)
    (?: # The name and the value as two fields, as Kubernetes and ECS list variables.
        (?P<listed>{QUOTE}?
          (?: ,?[ ]?(?:{_BREAK}[^\n]{{0,80}}?)?{QUOTE}?
            | (?:{_OTHER_FIELD}){{0,4}}?{_NEXT_FIELD}(?i:parameter|option|output|string)?_? )
          (?i:value){QUOTE}?[:=][ ]?)
        # A string on the next line, unless it is the name of another field.
      | (?:{QUOTE}[ ]?:|{QUOTE}?[ ]?=>?(?:[ ]\()?)[ ]?{_BREAK}[ \t]{{0,40}}+
        (?={QUOTE}[^\n"']{{1,200}}+["'](?![ ]?:))
        # A declaration with a type, and the start of a block in YAML.
      | :[ ](?:[sS]tr(?:ing)?[ ]=[ ]|[|>]-?{_BREAK}[ ]{{1,40}}+)
      | (?:{QUOTE}\]?|\*\*|`|[ ]for[ ][\w@.'-]{{1,60}}+)?
        (?P<sign>[ \t]{{0,40}}+(?:=>|:=|:-|=(?!=)|:(?!:))(?:\*\*(?=[ ]))?[ \t]{{0,40}}+)
      | (?P<tag>>)(?=[^<\s]{{1,500}}+</)
      | (?P<comma>{QUOTE},[ ]?)(?={QUOTE})
      | (?:`|\*\*)?
        (?P<space>[ \t]{{0,40}}+\|[ ]{{0,40}}+|[ \t]{{1,40}}+(?:is:?[ ])?|\\{{1,4}}t) )""",
    re.VERBOSE,
)
_VALUE = re.compile(
    rf"""[br]?(?P<quote>{QUOTE}|`)(?![\s),;])
         (?P<quoted>(?:(?!(?P=quote))(?:\\["']|[^\n])|(?!)){{1,200}}+)(?P=quote)(?!\w)
       | {QUOTE}?(?P<bare>(?:
           # It ends before the next field, a closing tag, a link's target or an escape.
           [^\s"'`\\&;,<\]]++ | [&;,](?![\w. -]{{1,40}}=) | <(?!/) | \](?!\()
         | \\++(?![nrt"'\s]|u0026) |(?!))++)""",
    re.VERBOSE,
)
_LINE_END = re.compile(rf"""[ ]{{0,9}}(?:{_BREAK}|\Z|[ ]\#)""")
_CALL = re.compile(r"[&*!(]*[A-Za-z_][\w.:?>-]*!?(?:[(\[]\s|\(.*\)|\[.*\]|<.*>|[(\[]\W*$)")
_ATTRIBUTE = re.compile(r"[A-Za-z_]\w*(?:[?!)\]]?\.[A-Za-z_]\w*)+!?|\w*(?:Private|Secret)Key\w*")
_IDENTIFIER = re.compile(r"_*[A-Za-z][A-Za-z0-9]*(?:_+[A-Za-z0-9]+)+|[a-z]+(?:[A-Z][a-z]+)+")
_ABOUT_A_SECRET = re.compile(
    "pass(?:word|wd|phrase)|pwd|secrets?|token|key|credentials|cert|hash|field|input"
)
_MESSAGE = re.compile(r"(?i)\b(?:password|secret|must|required|should|invalid|enter|is|the)\b")
# A length, a number, a version, or the name of a product or an algorithm.
_DESCRIPTION = re.compile(
    r"(?:min|max)?\d{1,3}\+?-?(?:char|digit|bit|byte|day|hour|min)[a-z-]*|\d+"
    r"|[<>=~^v]*\d+\.\d+[\w.+-]*"
    r"|1Password|(?:AES|SHA|RSA|PBKDF|HS|RS)-?\d+[\w-]*|[A-Za-z]+\d{0,3}-[a-z]+ed"
)
_PART = r"[a-z]*+\d*+[a-z]*+"
# A column's type, or a name with a number in it.
_TECHNICAL = re.compile(
    r"(?i:n?(?:var)?(?:char|binary)|u?int|float|string|bytes)\d*|[A-Za-z]+\d?[(\[<].*[\d)\]>]"
    rf"|[A-Z]?{_PART}(?:[._/-]{_PART})+|[A-Z]++\d*+(?:[._/-][A-Z]*+\d*+)+"
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_CELL_START = re.compile(r"""(?:^|[|"])[ `*]*$""")
_CELL_END = re.compile(r"""`?(?:[ ]*+(?:[|\t\r\n"]|\\+[nrt"]|\Z)|[ ]{2})""")
_NETRC = re.compile(r"(?:^[\s\d>#+?|:-]*|netrc[:\d-]+\s*|\blogin\s+\S+\s+)$")
# What a longer value holds beyond this changes no verdict.
_LONGEST_JUDGED = 300


class _NamedValue(NamedTuple):
    """A name and its value. `link` is what joins them, and `before` the line up to the name."""

    text: str
    before: str
    name: str
    link: re.Match[str]
    start: int
    end: int
    is_quoted: bool

    @property
    def value(self) -> str:
        return self.text[self.start : self.end]

    @property
    def is_setting(self) -> bool:
        """Whether it is a flag, an environment variable, or a field of a URL."""
        is_field = self.name.isupper() or self.before.endswith(("?", "&", ";", '"'))
        if self.name.startswith("-"):
            return self.link["sign"] in ("=", None)
        return self.link["sign"] == "=" and is_field

    @property
    def is_literal(self) -> bool:
        return self.is_quoted or self.is_setting or bool(self.link["listed"] or self.link["tag"])

    @property
    def is_word_in_prose(self) -> bool:
        return is_word_in_prose(self.text, self.start, self.end)


def named_secrets(text: str, lower: str) -> Iterator[Span]:
    for keyword in KEYWORDS:
        done = 0
        for position in occurrences(lower, keyword):
            if position < done:
                continue
            after = _AFTER_KEYWORD.match(text, position + len(keyword))
            if not after:
                continue
            name = _name(text, position, after.end("rest"))
            kind = kind_of_name(name)
            if kind and (span := _secret_after(text, name, kind, after)):
                done = span.end
                yield span


def _name(text: str, keyword: int, end: int) -> str:
    backwards = _NAME_START.match(text[max(0, keyword - 60) : keyword][::-1])
    start = keyword - (backwards.end() if backwards else 0)
    if text[start - 1 : start + 1] in ("\\n", "\\t", "\\r"):
        start += 1
    return text[start:end]


@lru_cache(maxsize=1024)
def kind_of_name(name: str) -> str | None:
    """A "password" may be any text, a "token" is no plain word, and a "key" must look random."""
    parts = words(name)
    while parts and _VARIANT.fullmatch(parts[-1]):
        parts.pop()
    if not parts or parts[-3:-1] == ["public", "key"] or _HARMLESS_AFTER.fullmatch(parts[-1]):
        return None
    for place in reversed(range(len(parts))):
        word, before = parts[place], parts[place - 1] if place else ""
        is_last = place == len(parts) - 1
        if _PASSWORD.search(word):
            # "pass" is also an ordinary word, as in second_pass.
            is_clear = len(word) > 4 or (before and name.isupper()) or before in ("db", "smtp")
            if not is_last:
                return "key"
            return "password" if is_clear or name == "Pwd" else "token"
        if _HARMLESS_BEFORE.fullmatch(before):
            continue
        if _TOKEN.search(word) or (word == "key" and _SECRET_KEYS.fullmatch(before)):
            if not is_last:
                return "key"
            return "password" if before and "secret" in (word, before) else "token"
        if word == "auth" and is_last:
            return "key"
        if word in ("key", "pat") and before and name.isupper():
            return "key"
    return None


def _secret_after(text: str, name: str, kind: str, after: re.Match[str]) -> Span | None:
    found = _VALUE.match(text, after.end(), after.end() + _LONGEST_JUDGED)
    if not found:
        return None
    start, end = _extent(found)
    if end - start < 4:
        return None
    before = line_before(text, after.end("rest") - len(name))
    named = _NamedValue(text, before, name, after, start, end, is_quoted=bool(found["quoted"]))
    if not _is_secret(named, kind) or is_placeholder(named.value):
        return None
    if found.end() == after.end() + _LONGEST_JUDGED:
        start, end = _extent(_VALUE.match(text, after.end()) or found)
    return Span(start, end, "password" if _PASSWORD.search(name.lower()) else "named-secret")


def _extent(found: re.Match[str]) -> tuple[int, int]:
    if found["quoted"]:
        return found.span("quoted")
    value = found["bare"]
    if not value.endswith("...") and not value.startswith(("{", "[")):
        value = value.rstrip(".,;:)]}")
    return found.start("bare"), found.start("bare") + len(value)


def _is_secret(named: _NamedValue, kind: str) -> bool:
    """The less the syntax says that this is a literal value, the more the value itself must."""
    name, value, link = named.name, named.value, named.link
    if name.startswith("-") and link["space"]:
        if value.startswith("-") or named.is_word_in_prose:
            return False
    elif link["space"] or link["comma"]:
        return _is_secret_without_sign(named, kind)
    is_test_result = (name, link["sign"]) == ("PASS", ": ")
    if is_test_result or _is_code(named) or _is_part_of_a_path(named):
        return False
    if name == "secret" and named.is_quoted:
        kind = "password"
    if " " in value:
        return kind == "password" and not _MESSAGE.search(value)
    if looks_random(value):
        return True
    if kind == "key" or _names_a_secret(named):
        return False
    if kind == "token":
        is_variable = named.is_setting and name.isupper()
        return len(value) >= 8 and (_is_mixed(value) or (is_variable and not value.isdigit()))
    return named.is_literal or _is_mixed(value) or _is_line_of_settings(named)


def _is_secret_without_sign(named: _NamedValue, kind: str) -> bool:
    value = named.value
    if named.name == "requirepass":
        return not named.is_word_in_prose
    if named.name.lower() == "password" and _is_password_statement(named):
        return True
    if kind == "password" and "is" in (named.link["space"] or ""):
        return _is_mixed(value) and not _is_code(named)
    if _is_pair(named) and is_secret_in_a_cell(value, kind):
        return True
    is_one_word = re.fullmatch(r"[\w+/=-]{20,}", value)
    return kind != "key" and bool(is_one_word) and looks_random(value)


def _is_pair(named: _NamedValue) -> bool:
    """Whether the name and the value are two cells of a row, or the arguments of a call."""
    if named.link["comma"]:
        return named.before.rstrip("\\\"' ").endswith("(")
    is_row = named.link["space"] != " " and _CELL_START.search(named.before)
    return bool(is_row and _CELL_END.match(named.text, named.end))


def is_secret_in_a_cell(value: str, kind: str) -> bool:
    """A manual's table describes a field in the same place, so a plain word is not enough."""
    if len(value) < 8 or " " in value or _DATE.match(value) or is_placeholder(value):
        return False
    if looks_random(value) and not re.search(r"[.(]", value):
        return True
    if kind == "key" or (kind == "token" and not value.isalnum()):
        return False
    return _is_mixed(value) and not _TECHNICAL.fullmatch(value)


def _is_code(named: _NamedValue) -> bool:
    value = named.value
    if named.is_quoted:
        return False
    if re.search(r"[(\[<]", value) and _CALL.match(named.text, named.start, named.end + 100):
        is_noise = re.search(r"[@$^#]", value) and looks_random(value)
        return not is_noise
    if _ATTRIBUTE.fullmatch(value):
        if named.is_setting and _is_mixed(value):
            return False
        return "Key" in value or not any(map(looks_random, value.split(".")))
    is_assigned = "=" in (named.link["sign"] or "") and not named.is_literal
    return is_assigned and bool(_IDENTIFIER.fullmatch(value)) and not looks_random(value)


def _is_part_of_a_path(named: _NamedValue) -> bool:
    """As in an image's name and tag, a host and its port, or an ARN."""
    return named.link["sign"] == ":" and not named.is_quoted and named.before.endswith(("/", ":"))


def _names_a_secret(named: _NamedValue) -> bool:
    """Whether the value is the name of a field or of a stored secret, such as "db-password"."""
    if named.is_setting or not re.fullmatch(r"[A-Za-z_./-]+", named.value):
        return False
    return any(map(_ABOUT_A_SECRET.fullmatch, words(named.value)))


def _is_mixed(value: str) -> bool:
    return len(value) >= 6 and mixes_letters_and_digits(value) and not _DESCRIPTION.fullmatch(value)


def _is_password_statement(named: _NamedValue) -> bool:
    """As SQL and .netrc files write one."""
    if named.is_quoted:
        is_sql = named.name.isupper() or named.before.endswith("with ")
        return is_sql and bool(named.link["space"]) and named.text[named.start - 1] == "'"
    if named.name != "password" or not _NETRC.search(named.before) or named.is_word_in_prose:
        return False
    nearby = named.text[max(0, named.start - 200) : named.end + 100]
    return "login" in nearby and ("machine" in nearby or "default" in nearby)


def _is_line_of_settings(named: _NamedValue) -> bool:
    """Whether a bare word is all that follows the name, on a line that is no code or sentence."""
    value, sign = named.value, named.link["sign"] or "="
    if len(value) < 6 or named.is_word_in_prose or named.name.startswith(("self.", "this.")):
        return False
    if not _LINE_END.match(named.text, named.end):
        return False
    if _DESCRIPTION.fullmatch(value):
        return value.isdigit()
    is_indented_assignment = ":" not in sign and sign != "=" and named.before.endswith(" ")
    return not is_indented_assignment
