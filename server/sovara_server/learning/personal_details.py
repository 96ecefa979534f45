"""What a model's rule repeats from runs that may identify a person."""

import re
from collections.abc import Iterable, Iterator

from sovara_wire.lessons import Lesson

_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_LONG_NUMBER = re.compile(r"\d(?:[ ().-]{0,2}\d){5,}")
_WORD = re.compile(r"[^\W\d_]{2,}")
# Any word has a capital at the start of a sentence, so there it says nothing.
_WORD_WITHIN_SENTENCE = re.compile(rf"(?<=[\w,] ){_WORD.pattern}")


class PersonalDetails:
    def __init__(self, runs: Iterable[str], published: Iterable[Lesson]) -> None:
        """What a published lesson says is no longer private."""
        text = "\n".join(runs)
        self._names = _names(text)
        self._private = _terms(text)
        for lesson in published:
            self._private -= _terms(_text_of(lesson))

    def has_address(self, lesson: Lesson) -> bool:
        return not self._private.isdisjoint(_ADDRESS.findall(_text_of(lesson).casefold()))

    def possible(self, lesson: Lesson) -> list[str]:
        """Its names and long numbers from the runs. This is a guess, for a person to check."""
        text = _text_of(lesson)
        # A title may have a capital on every word, so only the content can show a name by itself.
        names = _names(lesson.content) | self._names.intersection(_WORD.findall(text))
        return sorted(
            each for each in {*names, *_numbers(text)} if each.casefold() in self._private
        )


def _text_of(lesson: Lesson) -> str:
    return f"{lesson.title}\n{lesson.when_to_use}\n{lesson.content}"


def _terms(text: str) -> set[str]:
    folded = text.casefold()
    return {*_WORD.findall(folded), *_ADDRESS.findall(folded), *_numbers(text)}


def _names(text: str) -> set[str]:
    return {word for word in _WORD_WITHIN_SENTENCE.findall(text) if word.istitle()}


def _numbers(text: str) -> Iterator[str]:
    return (re.sub(r"\D", "", number) for number in _LONG_NUMBER.findall(text))
