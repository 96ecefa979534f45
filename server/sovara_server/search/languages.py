"""Which language a lesson is in, from its common words and its letters.

A wrong guess costs little: words still match as they are written.
"""

import unicodedata
from collections import Counter
from itertools import chain
from typing import NamedTuple

import Stemmer

from sovara_server.search.common_words import COMMON_WORDS
from sovara_server.search.stopwords import ENGLISH


class Language(NamedTuple):
    letters: str = ""
    """Letters that few other languages have."""
    endings: str = ""
    """Accented letters and endings that its stemmer looks for, and that people type without.

    With a colon, an ending that the stemmer misses, and one that it knows.
    """


# By the names of their stemmers.
_KNOWN = {
    "arabic": Language("ةيكى"),
    "armenian": Language("աեո"),
    "basque": Language(),
    "catalan": Language("·", "ó à é í"),
    "czech": Language("ěřůň", "á é í ý ě ů"),
    "danish": Language("æøå"),
    "dutch": Language(),
    "esperanto": Language("ĉĝĥĵŝŭ"),
    "estonian": Language("õä", "ä ü"),
    "finnish": Language("äö", "ä ö"),
    "french": Language("èêàçùûîœ", "é ée és ées ère èrent"),
    "german": Language("äöüß"),
    "greek": Language("αεοι"),
    "hindi": Language("ं"),
    "hungarian": Language("őű", "á é ö ő ü ű ól ről ból"),
    "indonesian": Language(),
    "irish": Language("", "á í ú"),
    "italian": Language("àèìòù", "à ò"),
    "lithuanian": Language("ėįųū", "ą ę ė į ų ū"),
    "nepali": Language(),
    "norwegian": Language("æøå"),
    "persian": Language("پچژگکی"),
    "polish": Language("ąćęłńśźż", "ą ę ł ć ów ść"),
    "portuguese": Language("ãõçê", "ção ções ão ões á ê í"),
    "romanian": Language("ășțî", "ă ț ș"),
    "russian": Language("ыэяйь", "й"),
    "serbian": Language("đćčјљњћђ", "ć č š"),
    "sesotho": Language(),
    "spanish": Language("ñ¿¡áíóú", "ón í á é ó"),
    "swedish": Language("åäö", "ö"),
    "tamil": Language("கதம"),
    "turkish": Language("ığşİçöü", "ı ü ş ğ ç si:sini si:sını su:sunu su:sünü"),
    "yiddish": Language("װױײ"),
}
# An older PyStemmer lacks a few.
LANGUAGES = {name: known for name, known in _KNOWN.items() if name in Stemmer.algorithms()}
_BITS = {name: 1 << place for place, name in enumerate(LANGUAGES)}
# A set of languages is a number with a bit for each. English needs none, since it is the default.
ONLY_ENGLISH, UNKNOWN = 0, -1
_READ_CHARACTERS = 250
# Neighbours such as Danish and Norwegian are hard to tell apart, so a close second counts too.
_CLOSE_SECOND = 0.75

_BY_WORD: dict[str, list[str]] = {}
_BY_LETTER: dict[str, list[str]] = {}
for _name, _language in LANGUAGES.items():
    for _word in COMMON_WORDS[_name].split():
        _BY_WORD.setdefault(_word, []).append(_name)
    for _letter in _language.letters:
        _BY_LETTER.setdefault(_letter, []).append(_name)


def detect(head: str, passage: str) -> int:
    """The languages that it may be in. `UNKNOWN` has every bit, since it could be in any."""
    start = unicodedata.normalize("NFC", f"{head[:_READ_CHARACTERS]} {passage[:_READ_CHARACTERS]}")
    words = set(start.lower().split())
    signs = [_BY_WORD[word] for word in _BY_WORD.keys() & words]
    if not start.isascii():
        signs += [_BY_LETTER[letter] for letter in {*start, *start.lower()} if letter in _BY_LETTER]
    english = len(words & ENGLISH)
    # Each sign counts once for a language, so none could catch up.
    if english > len(signs):
        return ONLY_ENGLISH
    scores = Counter(chain.from_iterable(signs))
    best = max(scores.values(), default=0)
    if best <= english:
        return ONLY_ENGLISH if english > best else UNKNOWN
    return sum(_BITS[name] for name, score in scores.items() if score >= _CLOSE_SECOND * best)


def named(languages: int) -> dict[str, int]:
    """The name and the bit of each in a set."""
    return {name: bit for name, bit in _BITS.items() if languages & bit}
