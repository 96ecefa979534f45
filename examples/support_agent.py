"""A toy support agent that asks sovara for lessons, and records each conversation as a trace.

    SOVARA_PROJECT=support python examples/support_agent.py "I want a refund" "Yes please"

Each argument is one turn of the conversation. With no argument, it reads one turn a line from
standard input. It stands in for a language model with one habit: it says what a lesson says of
the subject of this turn or the one before, and otherwise gives up. With `--test` it is an agent
for `proposals test --run`.
"""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable

from sovara_cli import Client

GIVING_UP = "Sorry, I don't know."


def answer(question: str, lessons: list[str]) -> str:
    subjects = set(re.findall(r"\w{5,}", question.lower()))
    fitting = (lesson for lesson in lessons if any(word in lesson.lower() for word in subjects))
    return next(fitting, GIVING_UP)


def converse(
    client: Client, project: str, questions: Iterable[str], say: Callable[[str], None] = print
) -> str:
    """Answer each question in turn, and return the ID of the conversation's trace."""
    previous = ""
    with client.trace(project) as trace:
        for question in questions:
            trace.step("user", question)
            # With no text, it reads the trace so far, so "yes please" keeps its subject.
            # Each turn gets all the lessons that fit it, so its prompt can be built afresh.
            # If the server is away there are none, and a warning is logged.
            lessons = trace.retrieve(required=False).lessons
            contents = [str(lesson.content) for lesson in lessons]
            reply = answer(question, contents)
            if reply == GIVING_UP:
                reply = answer(previous, contents)
            previous = question
            trace.step("assistant", reply, error=reply == GIVING_UP)
            say(reply)
    return trace.trace_id


if __name__ == "__main__":
    if sys.argv[1:] == ["--test"]:
        asked = json.load(sys.stdin)
        print(answer(asked["input"], [lesson["content"] for lesson in asked["lessons"]]))
    elif "SOVARA_PROJECT" in os.environ and not {"-h", "--help"} & {*sys.argv}:
        turns = sys.argv[1:] or filter(None, map(str.strip, sys.stdin))
        with Client() as connected:
            print(f"(trace {converse(connected, os.environ['SOVARA_PROJECT'], turns)})")
    else:
        sys.exit(__doc__)
