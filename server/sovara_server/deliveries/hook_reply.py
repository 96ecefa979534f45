"""The answer to one event of a hook, and what the session then remembers. It does no I/O."""

from collections.abc import Iterable, Sequence, Set
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from sovara_server.deliveries import filling, pausing
from sovara_server.deliveries.filling import Offer
from sovara_server.deliveries.memory import Memory, Part, Refused, Waiting, version_of
from sovara_server.deliveries.pausing import Concern, Decision, ToolCall
from sovara_server.deliveries.rule_files import RuleFiles
from sovara_server.search import prompt
from sovara_server.search.firing import Cause
from sovara_server.search.index import Index
from sovara_server.search.order import reading_order
from sovara_server.search.ranking import Match, Ranking
from sovara_server.search.selection import as_hits
from sovara_wire import limits
from sovara_wire.imported_fields import has_reach_of_file
from sovara_wire.lessons import Enforce, Lesson
from sovara_wire.retrieval import Hit, LeftOut, Refusal, Retrieve, ToCheck, Withdrawn

_PAUSED = (
    "Paused so that you can read the team's guidance for this step; the call has not run. "
    "If it agrees with the guidance, repeat the same call{}. Otherwise adjust it.\n"
)
_PAUSE = _PAUSED.format(" and it will go through")
_PAUSE_AGAIN = _PAUSED.format(", which will pause again to show the guidance that didn't fit")
_BLOCK = (
    "The team's rules don't allow this call. It has not run, and repeating it won't help. "
    "Follow the guidance below, or ask the user.\n"
)
_FOLLOWS = "These didn't fit, and follow with your next steps:"
_GIVEN_EARLIER = "These apply too, and you have them already:"
# The text's best matches go ahead of a backlog, so that a prompt's own lessons aren't held up.
_BEST_MATCHES = 2
# Of a reply that can't hold everything, the share that names what is left.
_SHARE_FOR_TITLES = 0.12
_SHARE_FOR_WITHDRAWALS = 0.25
_REMEMBERED_BLOCKS = 20
_STANDING: frozenset[Cause] = frozenset({"standing"})


class Event(NamedTuple):
    ranking: Ranking
    request: Retrieve
    call: ToolCall
    enforce: Enforce
    """For lessons that don't set their own."""
    other_side: Index | None = None


class Reply(NamedTuple):
    memory: Memory
    hits: Sequence[Hit] = ()
    delivered: Sequence[Match] = ()
    """The lessons that the session has in full only with this reply."""
    withdrawn: Sequence[Withdrawn] = ()
    waiting: Sequence[LeftOut] = ()
    refusal: Refusal | None = None
    preface: str = ""
    footer: str = ""
    to_check: Sequence[ToCheck] = ()


def reply_to(
    event: Event,
    memory: Memory | None,
    received: Set[str],
    withdrawn: Sequence[Withdrawn],
    now: float,
) -> Reply:
    """`received` has the versions that the session holds.

    Without a `memory` nothing can be remembered, so nothing pauses and nothing waits.

    - Whatever is due arrives whole, in this reply or in later ones, whatever they are about.
    - No text is sent twice, except as the reason for a refusal.
    - The prompt never passes `max_characters`.
    """
    return _Replier(event, memory, received).reply(withdrawn, now)


class _Replier:
    def __init__(self, event: Event, memory: Memory | None, received: Set[str]) -> None:
        self._ranking, self._request, self._call, self._enforce, other_side = event
        self._remembers = memory is not None
        # An earlier attempt of this same request never arrived.
        self._memory = (memory or Memory()).without([self._call.request_id])
        self._memory.forget_parts_unless(received)
        self._memory.refused = pausing.with_shown_marked(self._call, self._memory.refused)
        self._files = RuleFiles(self._request.checkout, self._memory)
        self._files.remember(self._ranking.index, other_side)
        # One that came in parts may have lost a part since, with an abandoned request.
        self._whole = (received - self._memory.parts.keys()) | self._memory.loaded

    def reply(self, withdrawn: Sequence[Withdrawn], now: float) -> Reply:
        fired = [m for m in self._ranking.triggered() if self._files.applies(m.lesson)]
        concerned = _distinct(fired + self._overdue())
        decision = self._decide(concerned)
        is_shown = self._request.call is None or self._request.call.shown
        if not (is_shown or decision.refusal):
            return Reply(self._memory)
        unsent = [match for match in fired if self._is_candidate(match.lesson)]
        by_text, backlog = self._by_text(), self._backlog()
        refusing = _among(concerned, decision.blocking + decision.pausing)
        candidates = {m.lesson.lesson_id: m.lesson for m in refusing + unsent + by_text + backlog}
        if to_check := self._files.unchecked(candidates.values()):
            return Reply(self._memory, to_check=to_check)
        if not (candidates or withdrawn):
            return Reply(self._memory)

        unsent, by_text, backlog = map(self._to_send, (unsent, by_text, backlog))
        reasons = _among(concerned, decision.blocking or decision.pausing)
        reply = self._filled(decision.refusal, reasons, unsent, by_text, backlog, withdrawn)
        self._remember(reply, reasons, now)
        return reply

    def _overdue(self) -> list[Match]:
        """Always-on lessons that have not arrived by the time of a change. They never block."""
        request = self._request
        may_change = request.files or (request.command and not request.read_files)
        if not (self._call.can_refuse and may_change):
            return []
        overdue = [match for match in self._to_send(self._backlog()) if match.lesson.always]
        refused = self._memory.refused
        is_repeat = any(each.shown and each.action == self._call.action for each in refused)
        if not is_repeat and (unread := pausing.unread_versions(refused)):
            # The calls that came with a paused one are held too.
            overdue += _among(self._ranking.always(), unread)
        return [match._replace(causes=_STANDING) for match in overdue]

    def _has(self, lesson: Lesson) -> bool:
        version = version_of(lesson)
        if version in self._whole:
            return True
        return version in self._memory.parts and not self._memory.unsent(lesson, version)[1]

    def _is_candidate(self, lesson: Lesson) -> bool:
        """One that was just checked stays, so that the checked request weighs the same lessons."""
        return self._files.was_checked(lesson) or not self._has(lesson)

    def _decide(self, fired: list[Match]) -> Decision:
        same_turn = self._call.turn is not None and self._call.turn == self._memory.turn
        unread = self._memory.sent_in_turn if same_turn else []
        concerns = [
            Concern(
                version_of(lesson),
                lesson.enforce or self._enforce,
                pausing.causes_that_refuse(lesson, causes),
                seen=self._has(lesson) and version_of(lesson) not in unread,
            )
            for lesson, _, _, causes in fired
        ]
        decision = pausing.decide(self._call, concerns, self._memory.refused)
        return decision if self._remembers else Decision(decision.blocking, [])

    def _by_text(self) -> list[Match]:
        matches = (
            match
            for match in self._ranking.by_text()
            if not self._files.is_foreign(match.lesson)
            and self._is_candidate(match.lesson)
            and (not has_reach_of_file(match.lesson) or self._ranking.names_file_of(match.lesson))
        )
        return list(islice(matches, self._ranking.query.limit))

    def _backlog(self) -> list[Match]:
        """Always-on lessons, and those that earlier replies had no room for."""
        matches = self._ranking.always(but_for=self._whole)
        for lesson_id, waiting in self._memory.waiting.items():
            if waiting.sent_by is None and (lesson := self._ranking.index.lesson(lesson_id)):
                matches.append(Match(lesson, 1.0, (waiting.matched,)))
        return [
            match
            for match in matches
            if self._is_candidate(match.lesson)
            and self._files.is_worth_asking(match.lesson, anew=self._call.is_prompt)
        ]

    def _to_send(self, matches: list[Match]) -> list[Match]:
        return [m for m in matches if self._files.may_send(m.lesson) and not self._has(m.lesson)]

    def _filled(
        self,
        refusal: Refusal | None,
        reasons: list[Match],
        triggered: list[Match],
        by_text: list[Match],
        backlog: list[Match],
        withdrawn: Sequence[Withdrawn],
    ) -> Reply:
        whole = self._request.max_characters or limits.ANSWER
        told = _within(withdrawn, int(whole * _SHARE_FOR_WITHDRAWALS))
        room = whole - prompt.FRAME_CHARACTERS - sum(map(_withdrawal_size, told))
        room -= len(_PAUSE_AGAIN) if refusal else 0
        if refusal == "block":
            # The call is abandoned, so what else it fired no longer matters.
            triggered, by_text, backlog = [], [], []

        wanted = _distinct(reasons + triggered + by_text + backlog)
        sent = self._fill(wanted, room)
        for_titles = int(whole * _SHARE_FOR_TITLES)
        if sum(len(piece.span) for piece in sent) < sum(len(self._offer(m).span) for m in wanted):
            by_task = self._ranking.by_task
            begun = [m for m in backlog if self._memory.parts.get(_version(m))]
            wanted = _distinct(
                sorted(by_task(reasons), key=self._urgency)
                + by_task(triggered)
                + by_text[:_BEST_MATCHES]
                + begun
                + by_task(backlog)
                + by_text
            )
            sent = self._fill(wanted, room - for_titles)

        pieces = {piece.hit.lesson_id: piece for piece in sent}
        delivered, waiting, earlier = [], [], []
        for match in wanted:
            lesson, piece = match.lesson, pieces.get(match.lesson.lesson_id)
            if self._has(lesson):
                earlier += [] if piece else [lesson.title]
            elif piece and self._note_piece(lesson, piece):
                delivered.append(match)
            else:
                waiting.append(match)
        self._note_waiting(waiting, delivered)

        footer = prompt.titles(_GIVEN_EARLIER, earlier, for_titles // 2)
        if self._remembers:
            titles = [match.lesson.title for match in waiting]
            footer += prompt.titles(_FOLLOWS, titles, for_titles - len(footer.encode()))
        else:
            footer += prompt.did_not_fit(len(waiting))
        preface = _BLOCK if refusal == "block" else ""
        if refusal == "pause":
            preface = _PAUSE_AGAIN if _among(reasons, map(_version, waiting)) else _PAUSE
        if all(match.lesson.personal for match in reasons):
            preface = preface.replace("team's", "user's")
        reason = "waiting" if self._remembers else "token_budget"
        left_out = [LeftOut(m.lesson.lesson_id, m.lesson.title, reason) for m in waiting]
        hits = [pieces[key].hit for key in _as_read(wanted, reasons) if key in pieces]
        return Reply(self._memory, hits, delivered, told, left_out, refusal, preface, footer)

    def _urgency(self, match: Match) -> int:
        """First a reminder that this call alone can give, and last what another call has given."""
        version = _version(match)
        if any(version in each.paused_for for each in self._memory.refused):
            return 3
        if not match.causes.isdisjoint(("command", "content")):
            return 0
        return 2 if self._has(match.lesson) else 1

    def _fill(self, matches: list[Match], room: int) -> list[Offer]:
        most = self._request.max_lessons or len(matches)
        return filling.fill([self._offer(match) for match in matches], room, most)

    def _offer(self, match: Match) -> Offer:
        lesson = match.lesson
        (hit,) = as_hits([match], self._ranking, self._request)
        if file := self._files.outdated_file(lesson):
            hit = replace(hit, newer_than=file)
        if self._has(lesson):
            return Offer(hit, range(len(lesson.content)))
        part, span = self._memory.unsent(lesson, version_of(lesson))
        return Offer(hit, span, part)

    def _note_piece(self, lesson: Lesson, piece: Offer) -> bool:
        """Whether the session now has all of the lesson."""
        version = version_of(lesson)
        if not piece.hit.part:
            self._memory.parts.pop(version, None)
            return True
        part = Part(
            piece.span.start, piece.span.stop, not piece.hit.truncated, self._call.request_id
        )
        self._memory.parts.setdefault(version, []).append(part)
        return self._has(lesson)

    def _note_waiting(self, waiting: list[Match], delivered: list[Match]) -> None:
        queue = self._memory.waiting
        for match in waiting:
            if self._files.may_send(match.lesson) and not match.lesson.always:
                queue[match.lesson.lesson_id] = Waiting(match.matched[0])
        for match in delivered:
            if match.lesson.lesson_id in queue:
                queue[match.lesson.lesson_id] = Waiting(match.matched[0], self._call.request_id)

    def _remember(self, reply: Reply, reasons: list[Match], now: float) -> None:
        call, memory = self._call, self._memory
        arrived = [_version(match) for match in reply.delivered]
        if call.turn and arrived:
            earlier = memory.sent_in_turn if memory.turn == call.turn else []
            memory.turn, memory.sent_in_turn = call.turn, earlier + arrived
        if reply.refusal is None:
            return
        # An always-on lesson keeps the one pause that its own triggers are due.
        fired = [match for match in reasons if match.causes != _STANDING]
        paused_for = tuple(
            _version(match)
            for match in fired
            if reply.refusal == "pause" and (self._has(match.lesson) or _version(match) in arrived)
        )
        refused = Refused(
            call.request_id, call.name, call.action, call.turn, now, paused_for, tuple(arrived)
        )
        # Blocks can go on for ever, and matter only while their results are still coming in.
        older = memory.refused[:-_REMEMBERED_BLOCKS]
        recent = memory.refused[-_REMEMBERED_BLOCKS:]
        memory.refused = [*(each for each in older if each.paused_for), *recent, refused]


def _version(match: Match) -> str:
    return version_of(match.lesson)


def _among(matches: list[Match], versions: Iterable[str]) -> list[Match]:
    wanted = set(versions)
    return [match for match in matches if _version(match) in wanted]


def _distinct(matches: list[Match]) -> list[Match]:
    first: dict[str, Match] = {}
    for match in matches:
        first.setdefault(_version(match), match)
    return list(first.values())


def _as_read(matches: list[Match], reasons: list[Match]) -> list[str]:
    """Their IDs: a refusal's reasons, then always-on lessons in their own order, then the rest."""
    refusing = {match.lesson.lesson_id for match in reasons}
    first = [match for match in matches if match.lesson.lesson_id in refusing]
    standing = [match for match in matches if match.lesson.always]
    standing.sort(key=lambda match: reading_order(match.lesson))
    return [match.lesson.lesson_id for match in _distinct(first + standing + matches)]


def _withdrawal_size(lesson: Withdrawn) -> int:
    return len(prompt.withdrawal(lesson).encode())


def _within(withdrawn: Sequence[Withdrawn], room: int) -> list[Withdrawn]:
    """The others are told in later replies."""
    told: list[Withdrawn] = []
    for lesson in withdrawn:
        room -= _withdrawal_size(lesson)
        if room < 0 and told:
            break
        told.append(lesson)
    return told
