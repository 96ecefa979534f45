"""An answer depends on the lessons that are searched, and not on how the index came to be."""

import random

from sovara_server.corpus.overlay import LessonEdit
from sovara_server.search.index import Index
from tests.search.test_pure_search import lesson, search, titles

COVERED = ["refund", "payment", "password", "reset", "cancel", "invoice", "parcel", "courier"]
COVERED += ["warranty", "voucher", "coupon", "laptop", "screen", "battery", "charger", "visa"]
OTHER = ["weather", "paris", "haiku", "rain", "poem", "lunch", "garden", "violin", "tiger"]


def scores(index, text):
    return [(hit.lesson_id, hit.score) for hit in search(index, text=text).lessons]


def test_lessons_that_tie_for_a_sentence_come_alike_whatever_their_slots():
    for seed in range(40):
        chance = random.Random(seed)
        heads = [chance.sample(COVERED, 3) for _ in range(4)]
        lessons = [
            lesson(n, " ".join(heads[n % 4]), f"{chance.choice(COVERED)} {n}") for n in range(1, 9)
        ]
        removed = lesson(9, "Refund a parcel", "Reset the laptop.")
        edited = Index.of([removed, *reversed(lessons)]).changed(
            {removed.lesson_id: LessonEdit(removed, None)}
        )
        fresh = Index.of(lessons)
        for _ in range(5):
            lines = [*heads, *([*head, chance.choice(COVERED)] for head in heads)]
            lines += [chance.sample(OTHER, 5) for _ in range(4)]
            text = "\n".join(f"{' '.join(words)}." for words in chance.sample(lines, 4))

            assert scores(edited, text) == scores(fresh, text)


def test_sentences_about_another_folder_do_not_hide_the_one_that_is_searched():
    wanted = lesson(1, "Damaged parcels", "Ask the courier for a photo.", path="shipping/")
    other = lesson(2, "Reset a forgotten password", "Email a reset link.", path="accounts/")
    lines = [f"Reset forgotten password, email reset link{'!' * n}" for n in range(1, 31)]
    text = "\n".join([*lines, *OTHER * 2, "\nThe courier damaged parcels of mine in Oslo today."])
    index = Index.of([wanted, other])

    alone = search(Index.of([wanted]), text=text, min_score=0, explain=True).lessons[0]
    beside = search(index, text=text, path="shipping", min_score=0, explain=True).lessons[0]

    assert abs(beside.explain.keywords - alone.explain.keywords) < 0.02
    assert titles(index, text=text, path="shipping") == [wanted.title]
