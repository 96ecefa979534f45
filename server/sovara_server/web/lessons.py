"""Production's lessons: folders, search, and one lesson."""

from collections.abc import Sequence

from sovara_server.corpus import paths
from sovara_server.deliveries import recipients
from sovara_server.lessons import editing, reading
from sovara_server.upkeep import expiring
from sovara_server.web import destinations, finding_lessons, form_words, layers, pins, questions
from sovara_server.web.visit import PAGE_SIZE, Visit
from sovara_wire.errors import Invalid, NotFound, StaleRevision
from sovara_wire.lessons import LessonHead

_HISTORY_SIZE = 5
_DELIVERIES_SIZE = 10


def show_folder(visit: Visit) -> None:
    cursor, text = visit.query("cursor") or None, questions.asked(visit, "q")
    path = paths.normalise(visit.query("path"))
    listing = visit.ask(reading.list_lessons, path=path, cursor=cursor, limit=PAGE_SIZE)
    tree = {
        folder: visit.ask(reading.list_lessons, path=folder, limit=1).folders
        for folder in {"", *paths.with_ancestors([path])}
    }
    found: Sequence[LessonHead] | None = None
    if text:
        try:
            with form_words.labelled(text="Search"):
                found = finding_lessons.search(visit, text, path)
        except Invalid as error:
            visit.fail(error)
    elif visit.query("expiring"):
        due = visit.ask(expiring.list_expiring).lessons
        found = [lesson for lesson in due if lesson.path.startswith(path)]
    visit.render(
        "lessons",
        text=text,
        listing=listing,
        tree=tree,
        found=found,
        ancestors=layers.ancestors(visit),
    )


def search(visit: Visit) -> None:
    asked = {"q": questions.asked(visit, "q")}
    questions.go_to_answer(visit, "lessons", asked, path=visit.query("path"))


def show(visit: Visit, lesson: str) -> None:
    """A lesson that was removed still has its history and its deliveries.

    An inherited one has no history here, since that is its own project's.
    """
    before, cursor = visit.query("before") or None, visit.query("cursor") or None
    try:
        current = visit.ask(reading.get_lesson, lesson=lesson)
    except NotFound:
        current = None
    history, override = None, None
    if current and current.inherited:
        override = layers.override_of(visit, current)
    else:
        history = visit.ask(
            reading.list_history, lesson_id=lesson, before=before, limit=_HISTORY_SIZE
        )
        if current is None and not history.publications:
            raise NotFound("The lesson has no earlier history.")
    latest = visit.ask(recipients.list_deliveries, lesson=lesson)
    visit.render(
        "lesson",
        lesson=current,
        history=history,
        override=override,
        open_proposals=destinations.offered_for_removal(visit, current.lesson_id)
        if current
        else [],
        latest=latest,
        runs=visit.ask(recipients.count_runs, lesson=lesson),
        listed=visit.ask(
            recipients.list_deliveries, lesson=lesson, cursor=cursor, limit=_DELIVERIES_SIZE
        ),
    )


def remove(visit: Visit, lesson: str) -> None:
    visit.require(editing.remove)
    revision, proposal = visit.field("revision"), destinations.chosen(visit)
    if proposal is not None:
        shown = visit.ask(reading.get_lessons, lesson_ids=[lesson], at=revision).lessons[0]
        revision, proposed = destinations.read_lesson(visit, lesson, proposal)
        if proposed != shown:
            raise StaleRevision(
                "That proposal has another version of this lesson, which the removal would "
                "discard; nothing was saved.",
                hint="Drop that change from the proposal first, or choose a new proposal.",
            )
    saved = visit.ask(
        editing.remove, lesson_ids=[lesson], proposal=proposal, expected_revision=revision
    )
    pins.go_to_own_edit(visit, saved)
