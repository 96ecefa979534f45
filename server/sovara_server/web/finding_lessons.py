"""Finding lessons as a person names them: by ID, by title, by trigger or by subject."""

import re
from itertools import chain

from msgspec.structs import astuple

from sovara_server.deliveries import retrieving
from sovara_server.web.visit import Visit
from sovara_wire import limits
from sovara_wire.lessons import Lesson, LessonHead
from sovara_wire.retrieval import Hit, ScoreParts
from sovara_wire.short_text import one_line

MOST_RESULTS = 25
# A shorter start of an ID would too often be a word or a number.
_ID_PREFIX = re.compile("[0-9a-f]{4,16}")


def named(visit: Visit, typed: str, path: str = "") -> list[Lesson]:
    """The lessons with this title, or with an ID that starts so."""
    wanted = _plain(typed)
    is_id = _ID_PREFIX.fullmatch(wanted) is not None
    return [
        lesson
        for lesson in _lessons_under(visit, path)
        if _plain(lesson.title) == wanted or (is_id and lesson.lesson_id.startswith(wanted))
    ]


def search(visit: Visit, text: str, path: str = "") -> list[LessonHead]:
    """Named lessons come first, then those with the text in a trigger, then the most relevant."""
    visit.require(retrieving.retrieve)
    wanted, lessons = _plain(text), _lessons_under(visit, path)
    by_trigger = [lesson for lesson in lessons if any(wanted in t for t in _triggers(lesson))]
    by_title = [lesson for lesson in lessons if wanted in _plain(lesson.title)]
    found: dict[str, LessonHead] = {}
    for lesson in (
        *named(visit, text, path),
        *by_trigger,
        *_retrieved(visit, text, path),
        *by_title,
    ):
        found.setdefault(lesson.lesson_id, lesson)
    return list(found.values())[:MOST_RESULTS]


def _retrieved(visit: Visit, text: str, path: str) -> list[Hit]:
    """The text is also tried as a file and as a command, to find the triggers that it fires."""
    could_be_file = len(text) <= limits.FILE_PATH and len(text.split()) == 1
    hits = visit.ask(
        retrieving.retrieve,
        text=text,
        command=text,
        files=[text] if could_be_file else [],
        path=path,
        compact=True,
        explain=True,
        min_score=0,
        limit=MOST_RESULTS,
    ).lessons
    # Always-on lessons lead every answer, whatever was asked.
    relevant = (hit for hit in hits if not hit.always or any(_fit(hit)))
    return sorted(relevant, key=_fit, reverse=True)


def _fit(hit: Hit) -> tuple[bool, float]:
    """Whether a trigger fired, and how relevant the lesson's text is."""
    assert isinstance(hit.explain, ScoreParts)
    return hit.explain.narrowness is not None, hit.explain.relevance


def _lessons_under(visit: Visit, path: str) -> list[Lesson]:
    return [lesson for lesson in visit.published_lessons if lesson.path.startswith(path)]


def _triggers(lesson: Lesson) -> list[str]:
    return [_plain(trigger) for trigger in chain(*astuple(lesson.triggers))]


def _plain(text: str) -> str:
    return one_line(text).casefold()
