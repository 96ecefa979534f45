from itertools import count

import pytest


@pytest.fixture
def agent(http):
    return lambda session="main", **checkout: Agent(http, session, checkout)


class Agent:
    """Sends the requests that a hook would, for one session."""

    numbers = count()

    def __init__(self, http, session, checkout):
        self.http, self.session, self.checkout = http, session, checkout

    def ask(self, call=(), checked=(), **fields):
        self.request_id = f"request-{next(self.numbers)}"
        request = {
            "session": self.session,
            "max_characters": 9_000,
            "prompt": True,
            "checkout": self.checkout | {"checked": dict(checked)},
            "call": {"request_id": self.request_id, **dict(call)},
        }
        answer = self.http.post("/retrieve", json=request | fields).raise_for_status().json()
        assert len(answer["prompt"].encode()) <= 9_000
        return answer

    def before(self, call=(), **fields):
        return self.ask({"can_refuse": True, **dict(call)}, **fields)

    def refusal(self, call=(), **fields):
        return self.before(call, **fields)["refusal"]

    def rest(self):
        """The answers to events that fire nothing, until one is empty."""
        answers = []
        while (answer := self.before(command="true"))["prompt"]:
            answers.append(answer)
            assert len(answers) < 50
        return answers


def titles(*answers):
    return [lesson["title"] for answer in answers for lesson in answer["lessons"]]
