"""The laws of `decide` and `reply_to`, over sessions that are made up at random."""

import random
from collections import defaultdict
from itertools import count

import pytest

from sovara_server.deliveries.hook_reply import Event, reply_to
from sovara_server.deliveries.memory import Memory, version_of
from sovara_server.deliveries.pausing import SAME_TURN_SECONDS, ToolCall
from sovara_server.search import prompt
from sovara_server.search.index import Index
from sovara_server.search.query import read_query
from sovara_server.search.ranking import Ranking
from sovara_wire.lessons import Lesson, Triggers
from sovara_wire.projects import Settings
from sovara_wire.retrieval import Retrieve, Written

TOPICS = ("red", "green", "blue")
ROOM = 4_000
seeds = pytest.mark.parametrize("seed", range(40))


def some_lessons(dice, lengths):
    lessons = []
    for number in range(dice.randint(1, 10)):
        kind, topic = dice.choice(("files", "commands", "content")), dice.choice(TOPICS)
        words = dice.choices(("word ", "<lesson ", "退款", "line\n"), k=dice.choice(lengths))
        lessons.append(
            Lesson(
                lesson_id=f"{dice.getrandbits(64):016x}",
                title=f"Rule {number} " + dice.choice(("", "退" * 190)),
                content="".join(words),
                when_to_use="Ever",
                always=dice.random() < 0.2,
                enforce=dice.choice((None, None, "pause", "inform", "block")),
                triggers=Triggers(**{kind: (topic,)}),
            )
        )
    return lessons


class Session:
    """A host and a server's storage, with a clock that moves only when it is told to."""

    def __init__(self, dice, lessons):
        self.dice, self.lessons, self.index = dice, lessons, Index.of(lessons)
        self.memory, self.received, self.now = Memory(), set(), 0.0
        self.names_turns, self.turn, self.numbers = dice.random() < 0.5, 0, count()

    def some_call(self):
        """Its request's fields, the lessons that it fires, and their kind of trigger."""
        topic, name = self.dice.choice(TOPICS), next(self.numbers)
        fields, kind = self.dice.choice(
            (
                ({"files": [f"{topic}/{name}"]}, "files"),
                ({"read_files": [f"{topic}/{name}"]}, "files"),
                ({"command": f"{topic} {name}"}, "commands"),
                ({"written": [Written(text=f"{topic} {name}")]}, "content"),
            )
        )
        fired = [each for each in self.lessons if topic in getattr(each.triggers, kind)]
        return fields, fired, kind

    def next_turn(self, seconds):
        self.turn += 1
        self.now += seconds

    def send(self, fields, *, is_lost=False):
        self.now += 0.05
        request = Retrieve(**fields, max_characters=ROOM)
        ranking = Ranking(self.index, read_query(request, Settings()), None, {})
        turn, name = str(self.turn) if self.names_turns else None, str(next(self.numbers))
        call = ToolCall(name, name, repr(fields), turn, self.now, can_refuse=True)
        event = Event(ranking, request, call, "pause")
        versions = set(map(version_of, self.received))
        reply = reply_to(event, self.memory, versions, [], self.now + 0.01)
        assert len((reply.preface + prompt.block(reply.hits, [], reply.footer)).encode()) <= ROOM
        if is_lost:
            self.memory = reply.memory.without([name])
        else:
            self.memory = reply.memory
            self.received.update(match.lesson for match in reply.delivered)
        return reply


@pytest.mark.parametrize("first_seed", range(0, 400, 100))
def test_a_call_is_refused_exactly_when_the_model_has_not_read_what_it_must(first_seed):
    for seed in range(first_seed, first_seed + 100):
        check_refusals(random.Random(seed))


def check_refusals(dice):
    session = Session(dice, some_lessons(dice, [2])[:4])
    read, read_in_a_pause = set(), set()
    for _ in range(5):
        session.next_turn(0 if session.names_turns else SAME_TURN_SECONDS + 1)
        sent, paused_for = set(), set()
        for _ in range(dice.randint(1, 4)):
            fields, fired, kind = session.some_call()
            enforced = [] if "read_files" in fields else fired
            known = read if kind == "files" else read_in_a_pause
            unread = {each.lesson_id for each in enforced if each.enforce != "inform"} - known
            is_lost = dice.random() < 0.1

            reply = session.send(fields, is_lost=is_lost)

            if any(each.enforce == "block" for each in enforced):
                assert reply.refusal == "block"
            elif not unread:
                standing = {each.lesson_id for each in session.lessons if each.always} - read
                may_pause = standing and ("files" in fields or "command" in fields)
                assert reply.refusal is None or (may_pause and reply.refusal == "pause")
            # Without the turn's name, a read beside a change looks like one before it.
            elif session.names_turns or kind != "files" or unread - sent or unread & paused_for:
                assert reply.refusal == "pause"
            if not is_lost:
                sent.update(hit.lesson_id for hit in reply.hits)
                paused_for.update(unread if reply.refusal == "pause" else ())
        read |= sent
        read_in_a_pause |= paused_for


@seeds
def test_a_repeat_goes_through_at_once_unless_the_pause_said_otherwise(seed):
    dice = random.Random(seed)
    session = Session(dice, some_lessons(dice, [2, 200, 1_500]))
    for _ in range(8):
        fields, fired, _ = session.some_call()
        reply = session.send(fields)
        for _ in range(100):
            if "pause again" not in reply.preface:
                break
            reply = session.send(fields)
            assert reply.refusal == "pause"
        if reply.refusal == "pause":
            assert session.send(fields).refusal is None
            assert {each for each in fired if each.enforce != "inform"} <= session.received


@seeds
def test_all_that_is_due_arrives_whole_and_once(seed):
    dice = random.Random(seed)
    lessons = some_lessons(dice, [2, 200, 1_500])
    session, texts = Session(dice, lessons), defaultdict(list)
    due = {each for each in lessons if each.always}

    def send(fields, *, is_lost):
        had = {each.lesson_id for each in session.received}
        reply = session.send(fields, is_lost=is_lost)
        for hit in () if is_lost else reply.hits:
            assert reply.refusal or hit.lesson_id not in had
            if hit.lesson_id not in had:
                texts[hit.lesson_id].append(hit.content)
        return reply

    for _ in range(6):
        fields, fired, _ = session.some_call()
        if send(fields, is_lost=False).refusal != "block":
            due.update(fired)
    for _ in range(200):
        if not send({}, is_lost=dice.random() < 0.2).hits:
            break

    assert due <= session.received
    for lesson in session.received:
        assert "".join(texts[lesson.lesson_id]) == lesson.content
