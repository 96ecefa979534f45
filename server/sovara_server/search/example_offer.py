"""The offer to add a request that missed a lesson to that lesson's examples."""

import shlex

import regex

from sovara_server.corpus import ids
from sovara_server.search import passages
from sovara_server.search.replies import names_nothing
from sovara_server.search.words import terms
from sovara_wire import limits
from sovara_wire.credentials import redact
from sovara_wire.lessons import Lesson
from sovara_wire.retrieval import ExampleOffer
from sovara_wire.short_text import one_line

# A terminal would not show these as they are. Joiners stay, since some scripts need them.
_UNSEEN = regex.compile(r"[[\p{Cc}\p{Cf}]--[\s\u200c\u200d]]", regex.V1)


def example_offer(lesson: Lesson, request: str) -> ExampleOffer | None:
    """None if the request would be no use as an example."""
    text = _UNSEEN.sub("", redact(request))
    example, what = one_line(text), "the request"
    if len(example) > limits.EXAMPLE:
        example, what = _closest_sentence(lesson, text), "this part of the request"
    if not terms(example) or names_nothing(example) or example in lesson.examples:
        return None
    words = ["sovara", "lessons", "update", ids.short(lesson.lesson_id), "--example", example]
    message = f"If it should have been found, add {what} as an example."
    replaces = None
    if len(lesson.examples) >= limits.EXAMPLES:
        replaces = _most_redundant(lesson.examples)
        words += ["--remove-example", replaces]
        message += (
            f" A lesson has at most {limits.EXAMPLES}, so this also removes the one that adds "
            "the fewest words to the others."
        )
    if lesson.inherited_from:
        message += (
            " The lesson is inherited, so this proposes a replacement in this project. To fix it "
            f"for every project, add the example in {ids.quoted(lesson.inherited_from)} instead."
        )
    return ExampleOffer(message, example, replaces, shlex.join(words), bool(lesson.personal))


def _closest_sentence(lesson: Lesson, text: str) -> str:
    """A long text is searched by sentence too, so one of them is enough to find the lesson."""
    known = set(terms(f"{passages.head(lesson)}\n{lesson.content}"))

    def closeness(sentence: str) -> tuple[int, int]:
        said = set(terms(sentence))
        return len(said & known), len(said)

    best = max(passages.sentences(text), key=closeness)
    return passages.split(one_line(best), limits.EXAMPLE)[0].strip()


def _most_redundant(examples: tuple[str, ...]) -> str:
    def own_terms(example: str) -> int:
        others = " ".join(other for other in examples if other != example)
        return len(set(terms(example)).difference(terms(others)))

    return min(examples, key=own_terms)
