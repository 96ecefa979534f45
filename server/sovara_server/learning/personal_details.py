"""What a model's rule repeats from runs that may identify a person."""

import re
from collections.abc import Iterable, Iterator

from sovara_wire.lessons import Lesson
from sovara_wire.short_text import one_line

_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_LONG_NUMBER = re.compile(r"\d(?:[ ().-]{0,2}\d){5,}")
_WORD = re.compile(r"[^\W\d_]{2,}")
# Any word has a capital at the start of a sentence, so there it says nothing.
_WORD_WITHIN_SENTENCE = re.compile(rf"(?<=[\w,] ){_WORD.pattern}")
# Anyone might write a shorter text, such as "run the tests".
_LEAST_COPIED_BYTES = 25


class PersonalDetails:
    def __init__(self, runs: Iterable[str], published: Iterable[Lesson]) -> None:
        """What a published lesson says is no longer private."""
        text = "\n".join(runs)
        self._text = one_line(text).casefold()
        self._names = _names(text)
        self._private = _terms(text)
        for lesson in published:
            self._private -= _terms(_text_of(lesson))

    def has_address(self, lesson: Lesson) -> bool:
        return self.has_address_in(_text_of(lesson))

    def is_copied(self, example: str) -> bool:
        """Whether a run has it word for word, or has an e-mail address that is in it."""
        words = example.casefold().rstrip(".?!。？！")
        is_quote = len(words.encode()) >= _LEAST_COPIED_BYTES and words in self._text
        return is_quote or self.has_address_in(example)

    def has_address_in(self, text: str) -> bool:
        return not self._private.isdisjoint(_ADDRESS.findall(text.casefold()))

    def possible(self, lesson: Lesson) -> list[str]:
        """Its names and long numbers from the runs. This is a guess, for a person to check."""
        text = _text_of(lesson)
        # A title may have a capital on every word, so it can't show a name by itself.
        sentences = "\n".join((lesson.content, lesson.when_to_use, *lesson.examples))
        names = _names(sentences) | self._names.intersection(_WORD.findall(text))
        return sorted(
            each for each in {*names, *_numbers(text)} if each.casefold() in self._private
        )


def _text_of(lesson: Lesson) -> str:
    return "\n".join((lesson.title, lesson.when_to_use, lesson.content, *lesson.examples))


def _terms(text: str) -> set[str]:
    folded = text.casefold()
    return {*_WORD.findall(folded), *_ADDRESS.findall(folded), *_numbers(text)}


def _names(text: str) -> set[str]:
    return {word for word in _WORD_WITHIN_SENTENCE.findall(text) if word.istitle()}


def _numbers(text: str) -> Iterator[str]:
    return (re.sub(r"\D", "", number) for number in _LONG_NUMBER.findall(text))
