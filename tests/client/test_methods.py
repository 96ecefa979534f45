"""What the blocking client promises, although its operations are coroutines."""

import asyncio
import inspect
import re
import threading
from pathlib import Path
from unittest.mock import create_autospec

import pytest

from sovara_cli import Client
from sovara_cli.client.tracing import BATCH_STEPS
from sovara_wire import endpoints
from sovara_wire.errors import NotFound, Usage
from sovara_wire.lessons import Read
from sovara_wire.traces import NewStep


def test_every_documented_method_is_a_plain_one_with_its_own_signature():
    manual = (Path(__file__).parents[2] / "docs/reference/python.md").read_text()
    methods = manual.partition("## Recording a trace")[0]
    names = re.findall(r"^#### `(\w+)`", methods, re.MULTILINE)
    assert "retrieve" in names
    with Client("http://127.0.0.1", "token") as client:
        for name in names:
            method = getattr(client, name)
            assert not inspect.iscoroutinefunction(method)
            assert not {"sender", "arguments"} & inspect.signature(method).parameters.keys()


def test_a_mock_of_the_client_takes_the_same_arguments():
    client = create_autospec(Client, instance=True)

    client.get("support", "a1b2")

    client.get.assert_called_once_with(project="support", lesson_id="a1b2")
    with pytest.raises(TypeError, match="lesson_id"):
        client.get("support")


def test_it_works_inside_a_running_event_loop(project):
    async def agent():
        return project.review(project.mkdir("a").proposal_id)

    assert asyncio.run(agent()).findings == []


def test_any_endpoint_can_be_called(project):
    lesson, call = project.publish("Refunds"), project.client.call

    found = call(endpoints.GET_LESSON, Read(), project=project.name, lesson=lesson)

    assert found == project.get(lesson)
    with pytest.raises(Usage, match="needs a value for 'lesson'"):
        call(endpoints.GET_LESSON, project=project.name)
    with pytest.raises(NotFound, match="Nothing has the name"):
        call(endpoints.GET_LESSON, project=project.name, lesson="../history")


def test_steps_are_read_on_the_caller_s_thread_while_the_batch_before_is_sent(project, monkeypatch):
    http, caller = project.client._transport.http, threading.current_thread()
    send, sent = http.request, []
    sending_second, reading_third = threading.Event(), threading.Event()

    def request(*arguments, **options):
        sent.append(options)
        if len(sent) == 2:
            sending_second.set()
            assert reading_third.wait(8)
        return send(*arguments, **options)

    def steps():
        for number in range(3 * BATCH_STEPS):
            assert threading.current_thread() is caller
            if number == 2 * BATCH_STEPS:
                assert sending_second.wait(8)
                reading_third.set()
            yield NewStep(kind="user", text=f"Step {number}")

    monkeypatch.setattr(http, "request", request)

    assert project.record_trace(steps()).added == 3 * BATCH_STEPS
