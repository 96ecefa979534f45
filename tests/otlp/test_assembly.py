"""However spans arrive, a trace holds each message, tool call and error once."""

import random
from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import select

from sovara_server.store.database import Database
from sovara_server.store.sql import timestamp
from sovara_server.store.tables import projects, spans
from sovara_wire.traces import NewStep
from tests.support.credentials import fake_credentials
from tests.support.otlp import (
    CONVERSATION,
    agent,
    calls,
    chat,
    conversation,
    export,
    logs,
    returns,
    says,
    span,
    steps,
    tool,
)

sqlite_only = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


def stored_spans(server, project, *, aged=None):
    ours = spans.c.project_id.in_(
        select(projects.c.project_id).where(projects.c.name == project.name)
    )
    with closing(Database(server.database)) as database, database.write() as connection:
        if aged:
            connection.execute(spans.update().where(ours).values(received_at=timestamp(-aged)))
        return connection.execute(spans.select().where(ours)).all()


def test_spans_sent_one_by_one_and_again_make_one_trace(project, send):
    for each in conversation() * 2:
        assert send(export(each)) == {}

    assert steps(project) == CONVERSATION
    (trace,) = project.traces().traces
    assert (trace.title, trace.errors, trace.source) == ("Refund 7", 2, "opentelemetry")


@sqlite_only
@pytest.mark.parametrize("seed", range(6))
def test_any_order_gives_the_same_steps_and_never_renumbers_one(project, send, server, seed):
    chance = random.Random(seed)
    waiting = conversation() + chance.sample(conversation(), 3)
    chance.shuffle(waiting)
    before = []
    while waiting:
        size = chance.randint(1, 3)
        send(export(*waiting[:size]))
        waiting = waiting[size:]
        now = [step[:2] for step in steps(project)] if project.traces().traces else []
        assert now[: len(before)] == before
        before = now
    stored_spans(server, project, aged=timedelta(minutes=11))

    assert steps(project) == CONVERSATION


def test_spans_wait_redacted_and_are_placed_if_their_parent_never_comes(project, send, server):
    secret = fake_credentials()["GitHub"]
    asked = [says("user", f"Use {secret} please")]
    send(
        export(
            span(2, 1, 1, 2, chat(asked, calls(secret, secret), conversation=secret), error=secret)
        )
    )

    assert project.traces().traces == []
    waiting = str(stored_spans(server, project, aged=timedelta(minutes=11)))
    assert "please" in waiting and secret not in waiting
    assert [step[0] for step in steps(project, f"{1:032x}")] == ["user", "tool", "system"]
    assert "please" not in str(stored_spans(server, project, aged=timedelta(hours=2)))
    project.traces()
    assert stored_spans(server, project) == []


@sqlite_only
def test_an_agent_that_a_tool_calls_is_numbered_inside_it(project, send):
    asked = [says("user", "Go")]
    send(
        export(
            span(2, 1, 1, 2, chat(asked, calls("a", 1), calls("b", 2))),
            span(5, 4, 5, 6, chat(asked, says("assistant", "Inner"), conversation="made-up")),
            span(4, 3, 4, 7, agent("made-up")),
            span(6, 1, 3, 4, tool("b", 2, "Two")),
        )
    )
    send(
        export(
            span(3, 1, 3, 8, tool(None, 1, "One")), span(1, None, 0, 9, {"session.id": "ticket"})
        )
    )

    found = [(step.step, step.output or step.text) for step in project.probe("ticket").steps]
    assert found == [("1", "Go"), ("2", "One"), ("2.1", "Go"), ("2.2", "Inner"), ("3", "Two")]


@sqlite_only
@pytest.mark.parametrize("kept", [1, 2, 100])
def test_what_is_really_said_twice_is_kept_however_short_the_history(project, send, kept):
    history, turns = [], []
    for turn in range(1, 4):
        history.append(says("user", "Yes"))
        fields = chat(history[-kept:], says("assistant", "Sure?"), conversation="ticket")
        turns.append(export(span(turn, None, 2 * turn, 2 * turn + 1, fields, run=turn)))
        history.append(says("assistant", "Sure?"))
    for each in turns * 2:
        send(each)

    assert [step[1] for step in steps(project)] == ["Yes", "Sure?"] * 3


@sqlite_only
def test_a_call_gains_its_result_later_even_if_its_id_is_reused(project, send):
    project.record_trace([NewStep(kind="user", text="Go")], trace_id="ticket")
    history = [says("user", "Go"), calls("a", 1), returns("a", "Error: no"), calls("a", 2)]
    history += [returns("a", "Done"), says("assistant", "Bye")]
    for run in (1, 3, 5):
        fields = chat(history[:run], history[run], conversation="ticket")
        send(export(span(run, None, 2 * run, 2 * run + 1, fields, run=run)))

    assert steps(project) == [
        ("user", "Go", "", False),
        ("tool", '{"order": 1}', "Error: no", True),
        ("tool", '{"order": 2}', "Done", False),
        ("assistant", "Bye", "", False),
    ]


CALL = {"id": "a", "function": {"name": "refund", "arguments": '{"order":7}'}}
EVENTS = [
    ("gen_ai.user.message", {"content": "Go"}),
    ("gen_ai.assistant.message", {"tool_calls": [CALL]}),
    ("gen_ai.tool.message", {"id": "a", "content": "Done"}),
    ("gen_ai.choice", {"index": 0, "message": {"content": "Bye"}}),
]
INDEXED = {
    "gen_ai.prompt.10.role": "tool",
    "gen_ai.prompt.10.tool_call_id": "a",
    "gen_ai.prompt.10.content": "Done",
    "gen_ai.prompt.0.role": "user",
    "gen_ai.prompt.0.content": '[{"type": "text", "text": "Go"}]',
    "gen_ai.prompt.2.role": "assistant",
    "gen_ai.prompt.2.tool_calls.0.id": "a",
    "gen_ai.prompt.2.tool_calls.0.name": "refund",
    "gen_ai.prompt.2.tool_calls.0.arguments": '{"order":7}',
    "gen_ai.completion.0.content": "Bye",
}
STRUCTURED = {
    "gen_ai.input.messages": [says("user", "Go"), calls("a", 7), returns("a", "Done")],
    "gen_ai.output.messages": [says("assistant", "Bye")],
}
BARE = {"gen_ai.operation.name": "chat", "session.id": "ticket"}
FORMS = {
    "indexed": [export(span(1, None, 1, 2, INDEXED | {"session.id": "ticket"}))],
    "structured": [export(span(1, None, 1, 2, BARE | STRUCTURED))],
    "span events": [export(span(1, None, 1, 2, BARE, events=EVENTS))],
    "logs first": [logs(1, *EVENTS), export(span(1, None, 1, 2, BARE))],
    "logs last": [export(span(1, None, 1, 2, BARE)), logs(1, *EVENTS[:3]), logs(1, EVENTS[3])],
    "wrapped twice": [export(span(2, 1, 2, 3, INDEXED), span(1, None, 1, 4, BARE | STRUCTURED))],
}


@sqlite_only
@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_the_conventions_gives_the_same_steps(project, send, form):
    for document in FORMS[form] * 2:
        send(document, "logs" if "resourceLogs" in document else "traces")

    assert steps(project) == [
        ("user", "Go", "", False),
        ("tool", '{"order": 7}', "Done", False),
        ("assistant", "Bye", "", False),
    ]
    assert project.probe("ticket").title == "Go"


@sqlite_only
def test_a_failed_evaluation_labels_a_trace_that_has_no_label(project, send):
    def evaluated(label):
        events = [("gen_ai.evaluation.result", {"gen_ai.evaluation.score.label": label})]
        send(export(span(1, None, 1, 2, BARE | STRUCTURED, events=events)))
        return project.probe("ticket").label

    assert [evaluated("pass"), evaluated("fail")] == [None, "failure"]
    project.annotate("ticket", label="success")
    assert evaluated("fail") == "success"


@sqlite_only
def test_a_trace_says_why_its_messages_are_missing(project, send, sovara):
    hidden = chat([{"role": "user", "parts": [{"type": "text"}]}], conversation="ticket")
    cut = BARE | {"session.id": "cut", "gen_ai.input.messages": '[{"role": "user", "par'}

    reply = send(export(span(1, None, 1, 2, hidden), span(2, None, 1, 2, cut, run=2)))

    assert "content capture" in reply["partialSuccess"]["errorMessage"]
    assert "content capture" in sovara.text("probe ticket")
    assert "LENGTH_LIMIT" in steps(project, "cut")[0][1]


@sqlite_only
def test_a_question_is_kept_when_only_the_failed_agents_span_has_it(project, send):
    fields = agent("ticket") | {"pydantic_ai.all_messages": [says("user", "Go")]}

    send(export(span(2, 1, 1, 2, BARE, error="Down"), span(1, None, 0, 3, fields, error="Down")))

    assert steps(project) == [("user", "Go", "", False), ("system", "Oops: Down", "", True)]


@sqlite_only
def test_a_removed_trace_does_not_come_back_from_its_waiting_spans(project, send, server):
    def turn(name, run, parent):
        fields = chat([says("user", f"Turn {run}")], says("assistant", "Yes"), conversation=name)
        return span(2, parent, run, run + 1, fields, run=run)

    send(export(turn("ticket", 1, None), turn("ticket", 2, 1), turn("other", 3, 1)))

    project.remove_trace("ticket")

    stored_spans(server, project, aged=timedelta(minutes=11))
    assert [trace.trace_id for trace in project.traces().traces] == ["other"]
