"""Serving a session its side of a trial, and counting it once the two sides would differ.

Until then both sides' answers are drafted, from the same history and in the same order. So
whether and when a session is counted never depends on the side that it is on.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from sovara_server.access.call import ProjectCall
from sovara_server.corpus.trial_sides import side_of
from sovara_server.deliveries import hook_events, plain_answers
from sovara_server.deliveries.asked import Asked, Draft
from sovara_server.deliveries.copy_call import CopyCall
from sovara_server.deliveries.sessions import AgentSession
from sovara_server.indexing.trial_index import trial_index
from sovara_server.layers.stack import Stack
from sovara_server.search.index import Index
from sovara_server.search.ranking import Ranking
from sovara_server.store import forward_queue, trial_sessions
from sovara_server.store.sql import timestamp
from sovara_wire.errors import StorageFull
from sovara_wire.forwarding import AffectedSession
from sovara_wire.retrieval import Answer, ToCheck
from sovara_wire.trials import RunningTrial, Side, TrialSide

# A busy session's row is written no more often than this.
_SEEN_EVERY = timedelta(minutes=5)
_OTHER: dict[Side, Side] = {"production": "proposal", "proposal": "production"}

Rank = Callable[[Index], tuple[Ranking, str | None]]


class SessionInTrial:
    def __init__(self, call: ProjectCall, session: AgentSession, trial: RunningTrial) -> None:
        self._call, self._session, self._trial = call, session, trial
        with call.database.connect() as connection:
            self._counted = trial_sessions.find(connection, trial.trial_id, session.key.session)

    @property
    def _side(self) -> Side:
        """A session that has been counted keeps its side, whatever becomes of the share."""
        if self._counted:
            return self._counted.side
        return side_of(self._trial.trial_id, self._session.key.session, self._trial.share)

    def answer(self, asked: Asked, stack: Stack, production: Index, rank: Rank) -> Answer:
        proposed = trial_index(self._call.database, stack, production, self._trial.trial_id)
        indexes: dict[Side, Index] = {"production": production, "proposal": proposed.searched}
        answers = hook_events if asked.request.is_from_hook else plain_answers
        earlier = self._counted
        to_check: list[ToCheck] = []
        if earlier or not asked.delivers:
            ranking, cause = rank(indexes[self._side])
        else:
            ranked = {side: rank(index) for side, index in indexes.items()}
            asks = {side: asked._replace(other_side=indexes[_OTHER[side]]) for side in indexes}
            drafts = [answers.draft(asks[side], ranked[side][0]) for side in indexes]
            if _differ(*drafts):
                self._save(asked, failed=False)
            else:
                to_check = _checks_of(*drafts)
            asked, (ranking, cause) = asks[self._side], ranked[self._side]

        if self._side == "proposal":
            self._session.trial_of = proposed.changed
        if to_check:
            answer = plain_answers.ask_to_check(asked, ranking, to_check)
        else:
            answer = answers.answer(asked, ranking, cause)
        # A failure that is reported as the session is first affected came before any lesson.
        if earlier and (self._session.has_failed or _is_news(asked, earlier.hook_seen_at)):
            self._save(asked, failed=self._session.has_failed)
        answer.trial = TrialSide(self._trial.trial_id, self._side)
        return answer

    def _save(self, asked: Asked, *, failed: bool) -> None:
        key, now = self._session.key, timestamp()
        affected = AffectedSession(
            trial_id=self._trial.trial_id,
            session=key.session,
            share=self._trial.share,
            affected_at=now,
            hook_seen_at=now if _reports_failures(asked) else None,
            hook_failed=failed,
        )
        with suppress(StorageFull), self._session.write() as connection:
            trial_sessions.save(connection, key.project_id, affected)
            if isinstance(self._call, CopyCall):
                forward_queue.add_affected(connection, key, affected.trial_id)
            # A parallel request may have counted it first, under another share.
            self._counted = trial_sessions.find(connection, affected.trial_id, key.session)


def _reports_failures(asked: Asked) -> bool:
    """Only then does a session that reports no failure show that it had none."""
    return asked.request.is_from_hook and asked.project.settings.outcomes


def _is_news(asked: Asked, hook_seen_at: str | None) -> bool:
    return _reports_failures(asked) and (hook_seen_at or "") < timestamp(-_SEEN_EVERY)


def _differ(one: Draft, other: Draft) -> bool:
    if checks := _checks_of(one, other):
        # The checkout gives one verdict for each lesson, which can't serve two texts of it.
        return len({check.lesson_id for check in checks}) < len(checks)
    return _given(one) != _given(other)


def _checks_of(one: Draft, other: Draft) -> list[ToCheck]:
    """Both sides' questions go to the checkout, whichever side the session is on."""
    asked = {check.lesson_id: check for check in one.to_check}
    return [*one.to_check, *(each for each in other.to_check if asked.get(each.lesson_id) != each)]


def _given(draft: Draft) -> object:
    """All that matters to the agent. Scores and order don't."""
    lessons = {(hit.lesson_id, hit.title, hit.content, hit.when_to_use) for hit in draft.hits}
    withdrawn = {lesson.lesson_id for lesson in draft.withdrawn}
    return lessons, withdrawn, draft.waiting, draft.refusal, draft.paused_for
