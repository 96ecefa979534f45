"""Each check reads a proposal, merged into production, and yields findings."""

import time
from collections import Counter
from collections.abc import Callable, Iterator

from msgspec import UNSET

from sovara_server.corpus.ids import quoted, short
from sovara_server.proposals.merged_proposal import MergedProposal
from sovara_server.proposals.secret_scan import added_credentials
from sovara_server.review import findability
from sovara_server.review.examples import faulty_examples
from sovara_server.review.invisible_characters import invisible_characters
from sovara_server.review.layers import affected_projects
from sovara_server.review.lost_text import lost_text
from sovara_server.review.overlap import MOST_SEARCHES, overlaps
from sovara_server.review.removed_sentences import removed_sentences
from sovara_server.search import budget
from sovara_server.search.words import terms
from sovara_wire import codec, expiry, limits
from sovara_wire.retrieval import Hit
from sovara_wire.reviews import Finding

Check = Callable[[MergedProposal], Iterator[Finding]]
MOST_OF_A_KIND = 50


def conflicts(merged: MergedProposal) -> Iterator[Finding]:
    for conflict in merged.merge.conflicts:
        lesson_ids = [] if conflict.lesson_id is UNSET else [conflict.lesson_id]
        yield Finding("conflict", "error", lesson_ids, conflict.message)


def new_secrets(merged: MergedProposal) -> Iterator[Finding]:
    """Saving refuses these, unless it was told not to, or an earlier release saved them."""
    for lesson in merged.changed_lessons():
        before = merged.merge.overlay.lessons[lesson.lesson_id].before
        if added := added_credentials((text for _, text in codec.strings(lesson)), before):
            # Not by its title, which may be where the secret is.
            message = (
                f"Lesson {short(lesson.lesson_id)} seems to hold a secret ({min(added)[0]}). "
                "History would keep it, so remove it before you apply, and rotate it."
            )
            yield Finding("secret", "warning", [lesson.lesson_id], message)


def when_to_use_repeats_title(merged: MergedProposal) -> Iterator[Finding]:
    for lesson in filter(findability.depends_on_its_wording, merged.changed_lessons()):
        if set(terms(lesson.when_to_use)) <= {*terms(lesson.title), "use"}:
            message = (
                f"The when_to_use of {quoted(lesson.title)} only repeats its title. "
                "Describe the situation in the words that an agent would see."
            )
            yield Finding("hint_repeats_title", "warning", [lesson.lesson_id], message)


def overlong_content(merged: MergedProposal) -> Iterator[Finding]:
    """Always-on lessons have room of their own, which `always_on_budget` checks."""
    for lesson in merged.changed_lessons():
        size = budget.tokens(lesson.shown_as(Hit, score=0, matched=()))
        if size > limits.DEFAULT_TOKENS and not lesson.always:
            message = (
                f"{quoted(lesson.title)} has about {size:,} tokens, and a whole answer has "
                f"{limits.DEFAULT_TOKENS:,} by default, so it would be cut short or left out. "
                "Split it into shorter lessons."
            )
            yield Finding("long_content", "warning", [lesson.lesson_id], message)


def already_expired(merged: MergedProposal) -> Iterator[Finding]:
    now = time.time()
    for lesson in merged.changed_lessons():
        if lesson.expires_at and expiry.state(lesson.expires_at, now) == "expired":
            message = (
                f"{quoted(lesson.title)} expired on {expiry.shown(lesson.expires_at)}, so no agent "
                "would get it. Give it a later date, or `--expires never`."
            )
            yield Finding("expired", "warning", [lesson.lesson_id], message)


def always_on_budget(merged: MergedProposal) -> Iterator[Finding]:
    if not any(lesson.always for lesson in merged.changed_lessons() + merged.restored_lessons()):
        return
    room = merged.project.settings.always_tokens
    always = merged.index.unexpired(time.time()).always
    hits = [lesson.shown_as(Hit, score=0, matched=()) for lesson in always]
    if left_out := budget.fit_always(hits, room, limits.MOST_TOKENS).left_out:
        message = (
            f"Always-on lessons need about {sum(map(budget.tokens, hits)):,} tokens and have "
            f"{room:,}, so {len(left_out):,} would be left out of answers other than the hook's. "
            "Give some of them triggers instead, or raise always_tokens with `sovara projects "
            "settings`."
        )
        yield Finding("always_on_budget", "warning", [hit.lesson_id for hit in left_out], message)


def large_proposal(merged: MergedProposal) -> Iterator[Finding]:
    if (count := len(merged.changed_lessons())) > MOST_SEARCHES:
        message = (
            f"Of {count:,} changed lessons, only {MOST_SEARCHES:,} were checked for paraphrases "
            "and searched for by their when_to_use. The other checks read them all."
        )
        yield Finding("partly_checked", "info", [], message)


def _capped(check: Check) -> Check:
    """Severities are counted apart, so that no error is hidden behind warnings."""

    def capped(merged: MergedProposal) -> Iterator[Finding]:
        counts: Counter[tuple[str, str]] = Counter()
        for finding in check(merged):
            kind = finding.code, finding.severity
            counts[kind] += 1
            if counts[kind] <= MOST_OF_A_KIND:
                yield finding
        for (code, _), count in counts.items():
            if count > MOST_OF_A_KIND:
                message = f"Only {MOST_OF_A_KIND} of {count:,} {code} findings are shown."
                yield Finding("more_findings", "info", [], message)

    return capped


_LESSON_CHECKS = (
    invisible_characters,
    new_secrets,
    lost_text,
    removed_sentences,
    overlaps,
    findability.unfindable,
    findability.not_retrievable,
    faulty_examples,
    findability.over_broad_triggers,
    findability.over_broad_when_to_use,
    findability.rules_without_a_condition,
    when_to_use_repeats_title,
    overlong_content,
    already_expired,
    affected_projects,
)
CHECKS = (conflicts, *map(_capped, _LESSON_CHECKS), always_on_budget, large_proposal)
