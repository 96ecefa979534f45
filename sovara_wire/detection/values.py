"""Telling a secret from what stands in for one: a placeholder, a variable or a sample."""

import re

from sovara_wire.detection import ELLIPSIS

# A value is a placeholder if it consists of these alone, as "mysecretpassword" does.
_FILLERS = """
    a abc access account actual admin an and api app argon2 argon2id auth bar base64 bcrypt bearer
    bool boolean bytes change changeit client db default demo dev disabled dummy empty enabled
    encrypted env example fake false foo generated guest hashed here hidden id in include integer
    invalid key local long mandatory masked md5 me missing mock my mysql needed new nil no none
    not null number oauth2 old omit optional or pass passphrase passwd password pbkdf2 placeholder
    postgres production pwd random real redacted redis removed replace required root sample scrypt
    secret secure set sha1 sha256 sha512 sk some str string strong test text the this todo token
    true undefined unset user username utf8 valid value varchar wrong xyz yes your
"""
_ONLY_FILLERS = re.compile(
    rf"(?:(?:{'|'.join(sorted(_FILLERS.split(), key=len, reverse=True))})[ _.:-]?|(?!)){{1,8}}+\??"
)
_WELL_KNOWN = re.compile(r"(?:abc|key|pass|password|secret|test|token|xyz)(?:1|123|123456)|tiger")
_SAYS_SO = re.compile(
    r"(?<![a-z])(?:your|example|placeholder|dummy|fake|sample|insert|replace|change[_-]?me)"
    r"(?![a-z])|[_-]here$|^(?:my|test)[_-]"
)
_MASKED = re.compile(
    r"(?i:x{6}|(?<![a-z0-9])x{3,}$|redacted)|\*{3}|\.{3}|\\u2026|EXAMPLE|^(.)\1*$"
    # What `sovara erase` leaves.
    r"|^erased-[0-9a-f]{8}$"
)
_REFERENCE = re.compile(
    r"""# A variable of a shell, of Windows, or of a program.
        \\*\$(?:[{(]|\d$|[A-Z_][A-Z0-9_]*(?![^\W_])|[A-Za-z_]+\d?(?:$|[.:/-]))
      | %\w+%$ | [&*:@][a-z_-]+$ | (?:process\.env|os\.environ|secrets|var)\.
        # A slot in a template or a format string.
      | [<{\[] .* [>}\]]$ | <[A-Za-z_-]+$ | [{\[]+[\w.-]*$ | \{\{ | <% | [#%]\{ | %\( | %\w$
      | @[\w.]+@$ | __\w+__$
        # A pattern, another flag, a YAML tag, or an encrypted value.
      | \([\[?] | \[.*\][+*]$ | --[a-z]{3} | ![A-Za-z]+$ | ENC[\[(]
        # Where the secret is kept: a URL or a path.
      | (?:op|vault|env|file|arn|ssm|secretsmanager|https?): | (?:~|\.\.?)/ | [A-Z]:\\
      | (?:/[a-z_.][a-z0-9_.-]*){2} | /[a-z]+$""",
    re.VERBOSE,
)
_CONSTANT_NAME = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z]+\d{0,2})+")
# Parts of the samples in the manuals of jwt.io, Stripe, Azurite and HTTP's Basic scheme.
_SAMPLES = re.compile(
    "SflKxwRJSMeKKF2QT4fwpMeJf36POk6yJV|4eC39HqLyjWDarjtT1zdp7dc|Eby8vdM02xNOcqFlqUwJPLlmEtl"
    "|^QWxhZGRpbjpvcGVuIHNlc2FtZQ|^dXNlcjpwYXNz(?:d29yZA=*)?$|^dXNlcm5hbWU6cGFzc3dvcmQ=?$"
)
_PIECES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_NO_WORD = re.compile(
    r"^..?$|^(?![AEIOU][a-z])[^aeiouy]*$|^[^aeiouyAEIOUY]{4}|[^aeiouyAEIOUY]{5}|.{21}"
)
# Random letters and digits change their case or kind after about two characters.
_SHORTEST_MEAN_WORD = 2.8
_LONGEST_JUDGED = 80
_PROSE = re.compile(
    r"(?<![\w./-])(?:the|an?|to|of|in|on|or|and|is|are|be|with|for|not|never|always|avoid|use"
    r"|don't|must|should|instead|prefer|via|when|your|requires|flag|option|argument)(?= |$)",
    re.IGNORECASE,
)


def is_placeholder(value: str) -> bool:
    if ELLIPSIS in value or _MASKED.search(value):
        return True
    if _REFERENCE.match(value) or _SAMPLES.search(value):
        return True
    lower = value.lower()
    if _ONLY_FILLERS.fullmatch(lower) or _WELL_KNOWN.fullmatch(value):
        return True
    parts = re.split("[_ -]", value)
    if any(
        looks_random(part) or (len(part) > 6 and mixes_letters_and_digits(part)) for part in parts
    ):
        return False
    return bool(_SAYS_SO.search(lower) or _CONSTANT_NAME.fullmatch(value))


def looks_random(value: str) -> bool:
    """Whether it is long, and made by a machine rather than of words."""
    if len(value) < 16:
        return False
    value = value[:_LONGEST_JUDGED]
    pieces = _PIECES.findall(value.lower() if value.isupper() else value)
    length = sum(map(len, pieces))
    in_words = sum(len(piece) for piece in pieces if not _NO_WORD.search(piece))
    is_choppy = length < _SHORTEST_MEAN_WORD * len(pieces)
    numbers = max(sum(map(str.isdigit, words(part))) for part in re.split("[_. -]", value))
    return length >= 14 and (is_choppy or in_words < length / 2 or numbers >= 3)


def mixes_letters_and_digits(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def words(name: str) -> list[str]:
    """The lower-case words and numbers of a name in any style."""
    return [piece.lower() for piece in _PIECES.findall(name)]


def is_word_in_prose(text: str, start: int, end: int) -> bool:
    """Whether this is an ordinary word of a sentence, as "flag" in "the --password flag"."""
    if not re.fullmatch(r"\(?[A-Za-z][a-z/-]*[.,:;!?)]*", text[start:end]):
        return False
    line = line_before(text, start) + text[start : end + 80].partition("\n")[0]
    return bool(_PROSE.search(line)) or not text[end - 1].isalpha()


def line_before(text: str, position: int) -> str:
    """The end of it, if it is long. A line break may be escaped, as in JSON."""
    return text[max(0, position - 100) : position].rpartition("\n")[2].rpartition("\\n")[2]
