"""Trigger patterns. Globs become RE2 too, so that no user's pattern can stall the server."""

import re
import unicodedata
from functools import lru_cache
from typing import Any, NamedTuple, NoReturn

import bracex
import re2

from sovara_server.corpus import braces
from sovara_server.corpus.caching import SizedCache
from sovara_server.corpus.ids import quoted
from sovara_server.corpus.required_text import outline
from sovara_wire.errors import Invalid
from sovara_wire.limits import MIB

MOST_EXPANSIONS = 256
_OUTSIDE = re.compile(r"/|~/|~$|[A-Za-z]:/")
_GLOB_PIECE = re.compile(r"\*+|\?|\[[!^]?\]?(?:\[:[a-z]+:\]|[^\]])*\]|[^*?\[]+|\[")
_WILDCARD = re.compile(r"[*?\[]")
_BRACKET = re.compile(r"(\[:[a-z]+:\])|[\[\]]")
_CHOICES = re.compile(r"[{\[].*[}\]]", re.DOTALL)
_WORD = re.compile(r"\w+")
_ROUTE_PARAMETER = re.compile(r"\[+\.*\w{2,}(?:-\w+)+\]")
_CACHED_GLOB_BYTES = 32 * MIB
_OBJECT_BYTES = 100
_OTHER_DIALECTS = {
    re.compile(
        r"\n|[,;][^,;]*\*|\s\*+[./]"
    ): "lists several globs; give each as a trigger of its own",
    re.compile(r"[?+@!]\(.*\)|\*\(.*\|"): "is an extended glob; write its choices as {a,b}",
    re.compile(r"""^(["'`]).*\1$"""): "is in quotes, which would have to be part of a file's name",
}
_OPTIONS = re2.Options()
_OPTIONS.log_errors = False
_OPTIONS.never_capture = True
_OPTIONS.max_mem = 1 << 20


class Expression(NamedTuple):
    """An RE2 pattern, with the parts of its outline that an index needs."""

    pattern: str
    needles: tuple[str, ...]
    letters: int

    @classmethod
    def of(cls, pattern: str) -> "Expression":
        shape = outline(pattern)
        return cls(pattern, tuple(map(str.casefold, shape.needles)), shape.letters)


class Glob(NamedTuple):
    expressions: tuple[Expression, ...]
    """It matches where any of these does, in lines of "/" + a relative path."""
    choices: int

    def memory(self) -> int:
        texts = [text for each in self.expressions for text in (each.pattern, *each.needles)]
        return sum(map(len, texts)) + _OBJECT_BYTES * (len(texts) + len(self.expressions) + 2)


@lru_cache(maxsize=4096)
def compiled(expression: str) -> Any:
    return re2.compile(expression, _OPTIONS)


def check_expression(noun: str, pattern: str, field: str) -> Any:
    try:
        return compiled(pattern)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")[:100]
        message = f"The {noun} {quoted(pattern)} is not an RE2 pattern ({reason})."
        raise Invalid(message, field=field) from error


@lru_cache(maxsize=4096)
def check_command(pattern: str) -> None:
    program = check_expression("command trigger", pattern, "triggers")
    if program.programsize == 1 or outline(pattern).impossible:
        _refuse("command", pattern, r"can never match; write \$ or \^ for the character itself")


def content_expression(pattern: str) -> str:
    """Written text has many lines, so ^ and $ match at the ends of each."""
    return "(?m)" + pattern


@lru_cache(maxsize=4096)
def check_content(pattern: str) -> None:
    program = check_expression("content trigger", pattern, "triggers")
    # Only a pattern that can match a line break has a use for an anchor in its middle.
    within_a_line = not re.search(r"\\[nsWD]|\[\^|\(\?|\n", pattern)
    if program.programsize == 1 or (within_a_line and outline(pattern).impossible):
        _refuse("content", pattern, r"can never match; write \$ or \^ for the character itself")


@lru_cache(maxsize=4096)
def check_glob(glob: str) -> None:
    expressions = glob_expressions(glob)
    try:
        # Only a class can be at fault. A range of letters such as {Z..a} holds a bracket too.
        if "[" in glob or ".." in glob:
            for expression in expressions:
                compiled(expression)
    except re2.error:
        _refuse("file", glob, "has a [...] class that is not valid")
    unbraced, groups = glob.strip(), 1
    while groups:
        unbraced, groups = braces.INNERMOST.subn("_", unbraced)
    for sign, reason in _OTHER_DIALECTS.items():
        if sign.search(unbraced):
            _refuse("file", glob, reason)


def check_keyword(phrase: str) -> None:
    if not any(letter.isalnum() for letter in phrase):
        _refuse("keyword", phrase, "has no letter or digit, so it can never match")


def glob_expressions(glob: str) -> list[str]:
    return [expression.pattern for expression in read_glob(glob).expressions]


def glob_words(glob: str) -> list[str]:
    """Text that every matching path contains. This is far quicker than to translate the glob."""
    return _WORD.findall(_CHOICES.sub("*", unicodedata.normalize("NFC", glob)))


def _read_glob(glob: str) -> Glob:
    written = _plainly(unicodedata.normalize("NFC", glob))
    if written.startswith("!"):
        _refuse("file", glob, "is a negation; list the files that it should match")
    if written.count("{") != written.count("}"):
        _refuse("file", glob, "has an unbalanced brace")
    try:
        expansion = braces.expand(written, MOST_EXPANSIONS)
    except (bracex.ExpansionLimitException, RecursionError):
        _refuse("file", glob, f"has braces with more than {MOST_EXPANSIONS} choices or levels")
    if not expansion.globs:
        _refuse("file", glob, "names no file, so it can never match")
    alternations = {
        ord(placeholder): "(?:" + "|".join(_name(choice, glob) for choice in choices) + ")"
        for placeholder, choices in expansion.placeholders.items()
    }
    wild = {
        placeholder
        for placeholder, choices in expansion.placeholders.items()
        if _WILDCARD.search(choices[0])
    }
    translated = (_translate(each, glob, wild).translate(alternations) for each in expansion.globs)
    return Glob(tuple(map(Expression.of, dict.fromkeys(translated))), expansion.choices)


# Saving a lesson reads its globs, so an apply and the searches after it find that done.
read_glob = SizedCache(_read_glob, Glob.memory, _CACHED_GLOB_BYTES)


def _plainly(glob: str) -> str:
    """Without the other spellings that rule files use."""
    written = re.sub(r"\\\[([^\\/]*)\\\]", r"[\1]", glob.strip()).replace("\\", "/")
    written = re.sub(r"\.\{(\w+)\}", r".\1", written)
    written = re.sub(r"(?<=/)\*\*(?=\.)", "**/*", written)
    return braces.INNERMOST.sub(lambda group: re.sub(", +", ",", group[0]), written)


def _translate(choice: str, glob: str, wild_placeholders: set[str]) -> str:
    if _OUTSIDE.match(choice) or ".." in choice.split("/"):
        _refuse("file", glob, "points outside the repository; write it from the root, as ./src/**")
    names = [name for name in choice.split("/") if name not in ("", ".")]
    if not names:
        _refuse("file", glob, "names no file, so it can never match")
    # As in .gitignore, a pattern with no inner slash matches at any depth.
    start = "^" if "/" in choice.rstrip("/") else ""
    body = "".join(r"(?:/[^/\n]+)*" if name == "**" else "/" + _name(name, glob) for name in names)
    if names[-1] == "**" or choice.endswith("/"):
        end = r"/[^/\n]"
    elif _WILDCARD.search(names[-1]) or not wild_placeholders.isdisjoint(names[-1]):
        end = "$"
    else:
        end = "(?:/|$)"
    return "(?m)" + start + body + end


def _name(name: str, glob: str) -> str:
    pieces = []
    for piece in _GLOB_PIECE.findall(name):
        if piece == "[":
            _refuse("file", glob, "has a [ that is never closed")
        if piece[0] in "*?":
            pieces.append(r"[^/\n]*" if piece[0] == "*" else r"[^/\n]")
        elif piece[0] == "[" and not _is_only_a_name(piece):
            negated = piece[1] in "!^"
            members = _BRACKET.sub(lambda m: m[1] or "\\" + m[0], piece[1 + negated : -1])
            if negated:
                members = r"^\n/" + re.sub("^-", r"\\-", members)
            # Web frameworks put brackets in file names, as in app/[id]/page.tsx.
            pieces.append(f"(?:[{members}]|{_literal(piece)})")
        else:
            pieces.append(_literal(piece))
    return "".join(pieces)


def _is_only_a_name(piece: str) -> bool:
    """As [post-id] is, where t-i would be a range that runs backwards."""
    ranges = re.findall(r"(?=(\w)-(\w))", piece)
    return bool(_ROUTE_PARAMETER.fullmatch(piece)) and any(low > high for low, high in ranges)


def _literal(text: str) -> str:
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


def _refuse(kind: str, pattern: str, reason: str) -> NoReturn:
    raise Invalid(f"The {kind} trigger {quoted(pattern)} {reason}.", field="triggers")
