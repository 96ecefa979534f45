"""A set's query a few turns back in a conversation, with other queries before it.

The assistant's turns and the replies are model-written.
"""

import random
from statistics import mean

from benchmarks import calibrate

_QUERIES = 120
_BARE, _ANSWER = "a bare reply", "a short answer to a question"
# Most of the shorter ones, such as "fix it", are replies and not changes of subject.
_ORDINARY = [text for text in calibrate.ORDINARY if len(text.split()) > 3]
_OFFERS = (
    "I can help with that. Shall I go ahead?",
    "Let me look into it for you.",
    "There are a couple of ways to handle this. Would you like me to walk you through them?",
    "Got it. I'll need a moment to check the details. Is that okay?",
    "Thanks for explaining. I think I see what is going on. Do you want the full answer?",
    "Happy to help! I have had a first look, and it seems doable. Want me to continue?",
    "Understood. I can start on this right away.",
)
_BARE_REPLIES = (
    *(
        "yes please",
        "ok",
        "Sure, go ahead",
        "yep, do it",
        "sounds good, thanks!",
        "please do",
        "👍",
    ),
    *("that would be great", "alright then", "why not", "carry on", "yes, I'd appreciate it"),
    *(
        "ja bitte",
        "oui, merci",
        "sí, por favor",
        "evet lütfen",
        "да, давайте",
        "はい、お願いします",
    ),
    *("好的，请继续", "joo, sopii", "iya, silakan", "vâng ạ", "ndiyo tafadhali"),
)
_QUESTIONS = (
    ("Could you give me your reference number?", "order 4471"),
    ("I see two ways: a quick one and a thorough one. Which do you prefer?", "the second one"),
    ("Who am I speaking with?", "Maria Lopez"),
    ("When did this start?", "last Tuesday, around noon"),
    ("Please send me the email address that you use.", "it's m.lopez@example.com"),
    ("Which version are you on?", "8.0.2 I think"),
    ("How urgent is it?", "end of the week would be fine"),
    ("Is this for you or for someone else?", "for my brother"),
    ("I can sort that out.", "how long will that take?"),
    ("Wie lautet Ihre Kundennummer?", "Die Nummer ist 88213"),
    ("¿En qué ciudad está?", "En Buenos Aires"),
)
_ENDINGS = (
    "That's done. Is there anything else I can help with?",
    "All sorted.",
    "Here is what I found, with the steps to follow. Does that help?",
    "I hope that clears it up. Let me know if you need more.",
    "Done! What would you like to do next?",
    *_OFFERS[:3],
)


def run(report, folder, options):
    if options.sets is None:
        report.note("skipped: pass --sets DIR")
        return
    rows = calibrate.measure_each_set(options.sets, measure)
    alone, _ = rows["right lesson, for the query alone"]
    least = round(alone - 0.05, 3)
    for row, (value, each) in rows.items():
        if row.endswith((_BARE, _ANSWER)):
            report.bar(row, value, at_least=least, detail=each)
        else:
            report.note(f"{row}: {value:.3f} ({each})")


def measure(ask, queries, count=_QUERIES):
    chance = random.Random(0)
    rows = [
        _outcomes(ask, query, queries, chance)
        for query in chance.sample(queries, min(count, len(queries)))
    ]
    return {name: mean(row[name] for row in rows) for name in rows[0]}


def _outcomes(ask, query, queries, chance):
    text, ordinary = query["query"], chance.choice(_ORDINARY)
    earlier = []
    for other in chance.choices(queries, k=chance.randint(1, 3)):
        earlier += [other["query"], chance.choice(_ENDINGS)]

    def bare(times):
        exchanges = ((chance.choice(_OFFERS), chance.choice(_BARE_REPLIES)) for _ in range(times))
        return [turn for exchange in exchanges for turn in exchange]

    def after(*turns):
        roles = "user", "assistant"
        said = enumerate([*earlier, *turns])
        return ask(messages=[{"role": roles[place % 2], "content": each} for place, each in said])

    def is_right(found):
        return not set(found).isdisjoint(query["relevant"])

    alone, changed = ask(text), after(text)
    replied = after(text, *bare(chance.randint(1, 3)))
    answered = after(text, *bare(chance.randint(0, 1)), *chance.choice(_QUESTIONS))
    raised = after("Hello", f"{text[-200:]} Shall I help with that?", chance.choice(_BARE_REPLIES))
    return {
        "right lesson, for the query alone": is_right(alone),
        f"right lesson, after {_BARE}": is_right(replied),
        f"right lesson, after {_ANSWER}": is_right(answered),
        "right lesson, when the assistant says the query's last 200 characters": is_right(raised),
        "right lesson, after a change of subject": is_right(changed),
        "lessons, for the query alone": len(alone),
        "lessons, when the user has replied": len(replied),
        "lessons, after a change of subject": len(changed),
        "silence, for an ordinary request alone": not ask(ordinary),
        "silence, after a change to it": not after(ordinary),
        "silence, for a reply after that change": not after(ordinary, *bare(1)),
    }
