"""Whether a user's message goes on with a conversation's subject, or starts another.

Length, digits and question marks serve in any language. The word lists settle more cases in the
languages that they know.
"""

import re
from enum import Enum

from sovara_server.search import passages
from sovara_server.search.common_words import COMMON_WORDS
from sovara_server.search.stopwords import ENGLISH, REPLIES, STOPWORDS
from sovara_server.search.words import CLITIC, fold, plain_words


class Kind(Enum):
    BARE = "It names nothing, as 'yes please' doesn't."
    REPLY = "It adds to the subject, as 'order 4471' does."
    UNSURE = "It is a reply, unless it finds a lesson by itself."
    REQUEST = "It has a subject of its own."


def _words(text: str) -> frozenset[str]:
    return frozenset(fold(text).split())


_YES = _words("yes yeah yep yup sure ja oui sí sim sì evet tak да так نعم हाँ kyllä ano igen ναι כן")
_TALK = _words("""
    absolutely ahead alright both cheers continue cool correct definitely done either exactly first
    former go got great hmm k last latter lets let nah neither next option perfect pls plz proceed
    second sounds thank thanks third thx try understood works hello hey hi
    hallo super prima gut wäre vielen dank bonjour parfait beaucoup hola perfecto muchas
    merhaba olur teşekkür ederim
    bitte danke gerne gern genau nein weiter merci non accord plaît volontiers favor gracias vale
    claro adelante obrigado obrigada não grazie favore certo graag nee bedankt tack nej kiitos
    hayır lütfen tamam teşekkürler nie proszę dziękuję нет пожалуйста спасибо хорошо давай شكرا
""")
_NO_SUBJECT = STOPWORDS | REPLIES | _YES | _TALK
_COMMON = _words(" ".join(COMMON_WORDS.values()))
# Without the pause, it may begin a request, as in "no sound" or "no puedo entrar".
_STARTS_WITH_NO = re.compile(fold(r"(?:no|nope|nah|nein|non|não|nee|nej|nie|hayır|нет) ?[,.!;—–-]"))
_UNSPACED_TALK = re.compile(
    "はい|いいえ|お願い(?:します)?|ありがとう(?:ございます)?|好的|是的|谢谢|감사합니다|부탁(?:합니다|해요)"
)
_POINTS_BACK = re.compile(
    r"\b(?:it|that|them|those|instead|same)\b| ones?\b|\bthis\W*$|^(?:and|but) "
    r"|\b(?:das|cela|eso|esto|isso)\W*$"
)
_STARTS_REQUEST = re.compile(
    r"(?:(?:ok|okay|thanks|now|also|please)\W+)*"
    r"(?:add|build|change|check|create|explain|find|fix|give|help|how|implement|list|make|move"
    r"|refactor|remove|rename|show|summari[sz]e|tell|translate|update|what|where|who|why|write"
    r"|(?:can|could) you|i (?:need|want))\b"
)
_ANNOUNCES_CHANGE = re.compile(
    r"\b(?:by the way|btw|unrelated|never ?mind\W+\w|forget (?:it|that)\W+\w|something else"
    r"|(?:another|different|new|separate) (?:question|subject|thing|topic))"
)
_QUESTION_MARK = re.compile("[?？؟]")
_CLOSES_SUBJECT = re.compile(
    r"\b(?:(?:anything|something|what|how) else|other questions|what[^.!?]{0,40} next|can i help"
    r"|can i do for you"
    r"|sonst noch|noch etwas|autre chose|algo mas|mais alguma)\b"
)
_ASKS_FOR_DETAIL = re.compile(
    r"\b(?:(?:what|which|when|where|who|why|how|or|(?:have|know|confirm|and) your)\b[^.!?]*\?"
    r"|(?:tell|give|send) me|need (?:your|the|to know)|please (?:confirm|provide|send|share))"
)
_ASKS_YES_OR_NO = re.compile(r"\b(?:shall|should|would|can|do|does|did|is|are|want)\b[^.!?]*\?")
# Scripts without spaces are read a letter at a time, and a word has about this many.
_LETTERS_A_WORD = 2.5
_FEW_WORDS = 3


def kind_of(message: str, asked: str) -> Kind:
    """`asked` is the end of what the assistant said just before, if anything."""
    asked = fold(asked)
    is_open = not _CLOSES_SUBJECT.search(asked)
    wants_detail = is_open and bool(_ASKS_FOR_DETAIL.search(asked))
    if len(message) > passages.SHORT_QUERY_CHARACTERS:
        return Kind.UNSURE if wants_detail else Kind.REQUEST
    text = fold(message)
    size = subject_words(message)
    if not size:
        return Kind.BARE if names_nothing(message) else Kind.REPLY
    if _ANNOUNCES_CHANGE.search(text):
        return Kind.REQUEST
    is_asked = is_open and bool(_QUESTION_MARK.search(asked))
    if is_asked and (_YES.intersection(plain_words(text)[:1]) or _STARTS_WITH_NO.match(text)):
        return Kind.REPLY
    if size <= _FEW_WORDS and _POINTS_BACK.search(text):
        return Kind.REPLY if is_open else Kind.UNSURE
    if _QUESTION_MARK.search(text) or _STARTS_REQUEST.match(text):
        return Kind.UNSURE if subject_words(message, _COMMON) <= 1 else Kind.REQUEST
    if wants_detail:
        return Kind.REPLY
    if is_open and size < _FEW_WORDS and re.search(r"\d{3}", text):
        return Kind.REPLY
    if is_asked and size <= _FEW_WORDS and not _ASKS_YES_OR_NO.search(asked):
        return Kind.REPLY
    is_a_sentence = size > 1 and not ENGLISH.isdisjoint(plain_words(text))
    return Kind.REQUEST if is_a_sentence or size >= _FEW_WORDS else Kind.UNSURE


def names_nothing(text: str) -> bool:
    """Whether it is only talk, as "yes please", "danke" and "hello" are."""
    return not subject_words(text) and not re.search(r"\d", text)


def subject_words(text: str, but_for: frozenset[str] = frozenset()) -> float:
    """How many of its words could name a subject. Numbers don't."""
    said = plain_words(_UNSPACED_TALK.sub(" ", CLITIC.sub("", text)))
    named = [word for word in said if word not in _NO_SUBJECT and not re.search(r"\d", word)]
    return sum(1 if len(word) > 1 else 1 / _LETTERS_A_WORD for word in named if word not in but_for)


def ending(turn: str) -> str:
    """What a user replies to: an assistant's last few sentences, up to its last question."""
    questions = list(_QUESTION_MARK.finditer(turn))
    sentences = passages.sentences(turn[: questions[-1].end()] if questions else turn)
    kept = ""
    for sentence in reversed(sentences):
        if kept and len(sentence) + len(kept) >= passages.SHORT_QUERY_CHARACTERS:
            break
        kept = f"{sentence} {kept}"
    return kept.strip()
