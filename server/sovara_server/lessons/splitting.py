"""Splitting lessons into single rules, in as many calls as it takes."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import edits, ids, validation
from sovara_server.corpus.overlay import LessonEdit, Overlay
from sovara_server.corpus.splitting import Piece, Splitter, locate, overlap, pieces_by_parent
from sovara_server.indexing.engine import Engine
from sovara_server.proposals import lookup
from sovara_server.proposals.saving import Draft, save
from sovara_server.services import serves
from sovara_server.store import overlays
from sovara_server.store.snapshot import StoredSnapshot
from sovara_wire import endpoints
from sovara_wire.errors import Invalid, NotFound, SovaraError
from sovara_wire.lessons import Lesson
from sovara_wire.outline import Span
from sovara_wire.plurals import counted
from sovara_wire.tightening import Rule, Split, SplitLessons, SplitPiece

_MOST_FAULTS_SHOWN = 20


class _Faults:
    """Every faulty rule is named at once, so that one more call can mend them all."""

    def __init__(self, rules: list[Rule]) -> None:
        self._numbers = {id(rule): number for number, rule in enumerate(rules, 1)}
        self._found: list[str] = []

    def name(self, rule: Rule) -> str:
        return f"Rule {self._numbers[id(rule)]} ({ids.quoted(rule.title)})"

    @contextmanager
    def of(self, rule: Rule | None) -> Iterator[None]:
        try:
            yield
        except (Invalid, NotFound) as error:
            self._found.append(f"{self.name(rule)}: {error.message}" if rule else error.message)

    def require_none(self) -> None:
        if self._found:
            shown = self._found[:_MOST_FAULTS_SHOWN]
            if more := len(self._found) - len(shown):
                shown.append(f"There are {more:,} more.")
            raise Invalid(
                "\n".join(shown),
                hint="Nothing was saved. Fix these problems, and send the rules again.",
            )


@serves(endpoints.SPLIT_LESSONS)
def split_lessons(call: ProjectCall, engine: Engine, request: SplitLessons) -> Split:
    """Propose splitting lessons into rules, each of them word for word from its lesson."""
    _compile_triggers(request.rules)
    splits: list[_Splitting] = []

    def produce(corpus: StoredSnapshot) -> Draft:
        splits.append(_Splitting(corpus, request.rules))
        return splits[-1].draft()

    saved = save(call, request, produce, on_saved=engine.embed_soon)
    done = splits[-1]
    return Split(
        proposal_id=saved.proposal_id,
        revision_id=saved.revision_id,
        summary=saved.summary,
        rules=[done.made[id(rule)] for rule in request.rules],
        rest=done.rest,
    )


def _compile_triggers(rules: list[Rule]) -> None:
    """Before the write lock is taken. A bad trigger is reported later, with the other faults."""
    for rule in rules:
        if rule.triggers is not None:
            with suppress(SovaraError):
                validation.check_triggers(rule.triggers)


class _Splitting:
    def __init__(self, corpus: StoredSnapshot, rules: list[Rule]) -> None:
        self._corpus, self._rules, self._faults = corpus, rules, _Faults(rules)
        self._overlay = Overlay()
        proposed = overlays.load(corpus.connection, corpus.proposal_id or "")
        self._earlier = pieces_by_parent(proposed)
        self._already_split = {
            key: before
            for key, (before, after) in proposed.lessons.items()
            if before is not None and after is None and key in self._earlier
        }
        self.made: dict[int, SplitPiece] = {}
        self.rest: list[SplitPiece] = []

    def draft(self) -> Draft:
        by_lesson: defaultdict[Lesson, list[Rule]] = defaultdict(list)
        find = cache(self._find)
        for rule in self._rules:
            with self._faults.of(rule):
                by_lesson[find(rule.lesson_id)].append(rule)
        for lesson, rules in by_lesson.items():
            self._split(Splitter(lesson), rules)
        self._faults.require_none()
        summary = (
            f"Split {counted(len(by_lesson), 'lesson')} into {counted(len(self._rules), 'rule')}"
        )
        return Draft(edits.completed(self._corpus, self._overlay), summary, reuses_provenance=True)

    def _find(self, typed: str) -> Lesson:
        """A lesson that the proposal has split can still be named, so its line numbers hold."""
        if prefix := ids.parse_prefix(typed, "lesson"):
            matches = [key for key in self._already_split if key.startswith(prefix)]
            ids.require_one(matches, typed, "lesson")
            if matches:
                return self._already_split[matches[0]]
        lesson = lookup.find_lesson(self._corpus, typed)
        if lesson.overrides:
            raise Invalid("It overrides an inherited lesson, so it has to stay one lesson.")
        return lesson

    def _split(self, splitter: Splitter, rules: list[Rule]) -> None:
        wanted = self._pieces_named(splitter, rules)
        key = splitter.lesson.lesson_id
        for piece in splitter.with_the_rest(wanted, self._make_room(splitter.lesson, wanted)):
            with self._faults.of(piece.rule):
                new = splitter.as_lesson(piece)
                self._overlay.lessons[new.lesson_id] = LessonEdit(None, new)
                made = SplitPiece(new.lesson_id, key, splitter.lines_of(piece.span))
                if piece.rule is None:
                    self.rest.append(made)
                else:
                    self.made[id(piece.rule)] = made

    def _pieces_named(self, splitter: Splitter, rules: list[Rule]) -> list[Piece]:
        pieces: list[Piece] = []
        for rule in rules:
            with self._faults.of(rule):
                span = splitter.span_of(rule)
                for other in pieces:
                    if other.rule is not None and overlap(span, other.span):
                        raise Invalid(f"It shares text with {self._faults.name(other.rule)}.")
                pieces.append(Piece(span, rule))
        return pieces

    def _make_room(self, lesson: Lesson, wanted: list[Piece]) -> list[Span]:
        """Removes the lesson, or else its earlier pieces that are in the way. Gives their spans."""
        if lesson.lesson_id in self._already_split:
            earlier = self._earlier[lesson.lesson_id]
            spans = locate(earlier, lesson.content)
            in_the_way = {
                each: spans[each.lesson_id]
                for each in earlier
                if each.lesson_id in spans
                and any(overlap(spans[each.lesson_id], piece.span) for piece in wanted)
            }
        else:
            in_the_way = {lesson: (0, len(lesson.content))}
        for each in in_the_way:
            if each.lesson_id in self._overlay.lessons:
                raise Invalid(
                    f"{ids.quoted(each.title)} is named both by its own ID and by its lesson's."
                )
            self._overlay.lessons[each.lesson_id] = LessonEdit(each, None)
        return list(in_the_way.values())
