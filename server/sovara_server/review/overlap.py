"""Lessons that repeat or contradict one another."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import compress

import numpy as np

from sovara_server.corpus import paths
from sovara_server.corpus.ids import quoted, short
from sovara_server.proposals.merged_proposal import MergedProposal
from sovara_server.review.claims import claim, subject_terms
from sovara_server.review.likeness import SHARED_ENOUGH_ALONE, Relation, relation, resembles
from sovara_server.review.neighbours import Neighbours
from sovara_server.review.term_sets import TermSets
from sovara_server.search.embeddings import Embeddings, TextEmbedder
from sovara_server.search.index import Index
from sovara_server.search.words import plain_words, terms
from sovara_server.store import overlays
from sovara_wire.lessons import Lesson
from sovara_wire.reviews import Excerpt, Finding

# A search reads the whole corpus, so one for each lesson of an import would take quadratic time.
MOST_SEARCHES = 1_000
_MOST_PENDING = 2_000
_MOST_PENDING_PER_PROPOSAL = 500
_EXCERPT_CHARACTERS = 2_000
_TERSE_TERMS = 3
_NEAREST = 5
_MOST_LISTED_REPEATS = 5
_FROM_RUNS = ("taught", "captured", "reflected")
_WORDING = {
    "same": ("near_duplicate", "reads much like", "Keep one, or correct one if they disagree."),
    "contradicts": ("contradiction", "may contradict", "Correct one, or say when each applies."),
    "resembles": (
        "related_lesson",
        "resembles",
        "If it replaces that rule, edit or remove the older lesson.",
    ),
}


def overlaps(merged: MergedProposal) -> Iterator[Finding]:
    """With production as the proposal would leave it, and with other open proposals."""
    if not (changed := merged.changed_lessons() + merged.restored_lessons()):
        return
    pending = _pending_lessons(merged)
    index = _index_with(merged.index, pending)
    merged.engine.await_vectors(index)
    embeddings = merged.engine.embeddings(index)
    pairs: list[tuple[Lesson, Lesson, str]] = list(_related(index, changed, embeddings))
    reported = {frozenset((lesson.lesson_id, other.lesson_id)) for lesson, other, _ in pairs}
    for lesson, other in _resembling(merged, changed, embeddings.embedder if embeddings else None):
        key = frozenset((lesson.lesson_id, other.lesson_id))
        if key not in reported:
            reported.add(key)
            pairs.append((lesson, other, "resembles"))
    repeats = _repeated_proposals(pairs, pending)
    for other_proposal, lesson_ids in repeats.items():
        message = (
            f"{len(lesson_ids):,} of its lessons read much like those of proposal "
            f"{short(other_proposal)}. If one replaces the other, close the earlier one."
        )
        yield Finding("near_duplicate", "warning", lesson_ids[:_MOST_LISTED_REPEATS], message)
    for lesson, other, found in pairs:
        code, verb, advice = _WORDING[found]
        proposal_id = pending.get(other)
        if found == "same" and proposal_id in repeats:
            continue
        where = f"proposal {short(proposal_id)}" if proposal_id else place_of(other)
        if other.inherited or lesson.inherited:
            advice = inherited_advice(other if other.inherited else lesson)
        message = (
            f"{quoted(lesson.title)} {verb} {quoted(other.title)} "
            f"({short(other.lesson_id)} in {where}). {advice}"
        )
        pair = [_excerpt(lesson, None), _excerpt(other, proposal_id)]
        yield Finding(code, "warning", [lesson.lesson_id, other.lesson_id], message, pair)


def _repeated_proposals(
    pairs: list[tuple[Lesson, Lesson, str]], pending: Mapping[Lesson, str]
) -> dict[str, list[str]]:
    """By open proposal, the IDs of the lessons that repeat it, where they are too many to list."""
    repeating: dict[str, dict[str, None]] = {}
    for lesson, other, found in pairs:
        if found == "same" and other in pending:
            repeating.setdefault(pending[other], {})[lesson.lesson_id] = None
    return {key: list(ids) for key, ids in repeating.items() if len(ids) > _MOST_LISTED_REPEATS}


def place_of(lesson: Lesson) -> str:
    if lesson.inherited_from:
        return f"the project {quoted(lesson.inherited_from)}"
    return paths.shown(lesson.path)


def inherited_advice(inherited: Lesson) -> str:
    key = short(inherited.lesson_id)
    return (
        f"{quoted(inherited.title)} is inherited: `sovara lessons update {key}` replaces it in "
        f"this project, and `sovara lessons rm {key}` switches it off."
    )


def similar_pairs(index: Index, lessons: Iterable[Lesson]) -> Iterator[tuple[Lesson, Lesson]]:
    """Each of the lessons with any other in the index that has nearly its words; each pair once."""
    suspects = _may_be_similar(index.lessons())
    if searched := [lesson for lesson in lessons if lesson.lesson_id in suspects]:
        for lesson, other, _ in _related(index, searched, None):
            yield lesson, other


def _may_be_similar(lessons: list[Lesson]) -> set[str]:
    """The IDs of all that `lesson_relation` could relate to another, when it has no embedder."""
    subjects = TermSets(subject_terms(lesson.content) for lesson in lessons)
    suspect = subjects.may_have_a_twin(SHARED_ENOUGH_ALONE)
    if not subjects.sizes.all():
        subjects = TermSets(subject_terms(_with_situation(lesson)) for lesson in lessons)
        suspect |= subjects.may_have_a_twin(SHARED_ENOUGH_ALONE)
    return {lesson.lesson_id for lesson in compress(lessons, suspect)}


def _resembling(
    merged: MergedProposal, changed: list[Lesson], embedder: TextEmbedder | None
) -> Iterator[tuple[Lesson, Lesson]]:
    """A new lesson from a run often corrects an old one, or one sentence of it."""
    learned = [
        lesson
        for lesson in changed
        if lesson.origin in _FROM_RUNS and merged.production.lesson(lesson.lesson_id) is None
    ]
    for lesson in learned[:MOST_SEARCHES]:
        for other in merged.engine.nearest(merged.index, lesson, _NEAREST):
            if resembles(lesson.content, other.content, embedder):
                yield lesson, other


def _related(
    index: Index, lessons: Iterable[Lesson], embeddings: Embeddings | None
) -> Iterator[tuple[Lesson, Lesson, Relation]]:
    neighbours, reported = Neighbours(index), set()
    for number, lesson in enumerate(lessons):
        embedders: dict[Lesson, TextEmbedder | None] = dict.fromkeys(neighbours.by_words(lesson))
        if embeddings and number < MOST_SEARCHES:
            embedders |= dict.fromkeys(
                neighbours.by_meaning(lesson, embeddings), embeddings.embedder
            )
        for other, embedder in embedders.items():
            found = lesson_relation(lesson, other, embedder)
            pair = frozenset((lesson.lesson_id, other.lesson_id)), found
            if found and pair not in reported:
                reported.add(pair)
                yield lesson, other, found


def lesson_relation(ours: Lesson, theirs: Lesson, embedder: TextEmbedder | None) -> Relation | None:
    texts = [ours.content, theirs.content]
    subjects = [claim(text).subject for text in texts]
    if not all(subjects):
        texts = [_with_situation(ours), _with_situation(theirs)]
    found = relation(texts[0], texts[1], embedder)
    if found is None or (found == "same" and subjects[0] == subjects[1]):
        return found
    if _differ_in_one_name(ours.when_to_use, theirs.when_to_use):
        return None
    if found == "contradicts" and _answer_other_situations(ours, theirs):
        return None
    return found


def _with_situation(lesson: Lesson) -> str:
    """A rule with no subject, such as "30 days", says nothing without its situation."""
    return f"{lesson.when_to_use}: {lesson.content}"


def _differ_in_one_name(ours: str, theirs: str) -> bool:
    """As "Editing YAML files" and "Editing Python files" do."""
    left, right = plain_words(ours), plain_words(theirs)
    if len(left) != len(right) or len(left) < 2:
        return False
    swaps = [pair for pair in zip(left, right, strict=True) if terms(pair[0]) != terms(pair[1])]
    return len(swaps) == 1 and all(terms(word) and not word.endswith("ing") for word in swaps[0])


def _answer_other_situations(ours: Lesson, theirs: Lesson) -> bool:
    """A terse rule leaves its subject to its situation: "Live chat: reply within two minutes"."""
    our_rule, their_rule = claim(ours.content).subject, claim(theirs.content).subject
    our_case, their_case = set(terms(ours.when_to_use)), set(terms(theirs.when_to_use))
    is_terse = min(len(our_rule), len(their_rule)) <= _TERSE_TERMS
    names_its_subject = bool(our_rule & their_rule & (our_case | their_case))
    each_has_its_own = bool(our_case - their_case - their_rule and their_case - our_case - our_rule)
    return is_terse and each_has_its_own and not names_its_subject


def _pending_lessons(merged: MergedProposal) -> dict[Lesson, str]:
    """What other open proposals say that is new, with the proposal that says it."""
    with merged.call.database.read() as connection:
        found = overlays.in_other_proposals(
            connection, merged.proposal, _MOST_PENDING, _MOST_PENDING_PER_PROPOSAL
        )
    pending = {}
    for proposal_id, lesson in found:
        # Two edits of one lesson are a matter for the merge.
        if lesson.lesson_id in merged.merge.overlay.lessons or lesson.switches_off:
            continue
        known = merged.index.lesson(lesson.lesson_id)
        if known is None or known.content != lesson.content:
            pending[lesson] = proposal_id
    return pending


def _index_with(index: Index, lessons: Iterable[Lesson]) -> Index:
    """Unlike `changed`, it keeps every version of a lesson."""
    arriving = [slot for lesson in lessons for slot in index.table.add(lesson)]
    missing = max(arriving, default=0) + 1 - len(index.alive)
    alive = np.pad(index.alive, (0, max(missing, 0)))
    alive[arriving] = True
    return Index(index.table, alive)


def _excerpt(lesson: Lesson, proposal_id: str | None) -> Excerpt:
    content = lesson.content[:_EXCERPT_CHARACTERS]
    return Excerpt(
        lesson.lesson_id, lesson.title, content, lesson.path, proposal_id, lesson.inherited_from
    )
