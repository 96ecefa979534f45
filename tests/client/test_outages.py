"""An agent goes on while its server is away, and is told what that cost."""

import asyncio
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from sovara_cli import AsyncClient, Client
from sovara_cli.client import local_server, outbox, reading, trace_queues
from sovara_wire.errors import Invalid, NotFound, NotSignedIn, Unreachable, Usage
from tests.support.corpus import Project
from tests.support.faulty_proxy import FaultyProxy
from tests.support.servers import clean_environment, wait_until

# Nothing here depends on the database.
pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
FAULTS = ["hang", "drip headers", "drip body", "drop", "gateway"]


def ask_blocking(url, token, *arguments, **options):
    with Client(url, token) as client:
        return client.retrieve(*arguments, **options)


def ask_awaited(url, token, *arguments, **options):
    async def ask():
        async with AsyncClient(url, token) as client:
            return await client.retrieve(*arguments, **options)

    return asyncio.run(ask())


@pytest.fixture(params=[ask_blocking, ask_awaited])
def ask(request):
    return request.param


@pytest.fixture
def proxy(server):
    with FaultyProxy(server.url, "gateway") as running:
        yield running


@pytest.fixture
def away(server, project, proxy):
    client = Client(proxy.url, server.token, retry=False)
    yield Project(client, project.name)
    client.close(0)


def texts(project, trace):
    return [step.text for step in project.probe(trace).steps]


@pytest.mark.parametrize("fault", FAULTS)
def test_the_deadline_covers_every_way_of_waiting(ask, proxy, fault, monkeypatch, caplog):
    proxy.fault = fault
    monkeypatch.setattr(reading, "_RETRIEVE_SECONDS", 0.1)

    answer = ask(proxy.url, "token", "support", "refunds", required=False, prompt=True)

    assert (answer.lessons, answer.prompt) == ([], "")
    assert proxy.url in answer.unavailable
    assert answer.notices == caplog.messages == [f"Going on without lessons: {answer.unavailable}"]


def test_a_connect_that_hangs_raises_by_default(ask, new_database):
    with closing(socket.create_server(("127.0.0.1", 0), backlog=0)) as full, ExitStack() as held:
        for _ in range(3):
            waiting = held.enter_context(socket.socket())
            waiting.setblocking(False)
            waiting.connect_ex(full.getsockname())
        with pytest.raises(Unreachable, match="timed out"):
            ask(f"http://127.0.0.1:{full.getsockname()[1]}", "token", "support", "a", timeout=0.1)


def test_a_reply_that_drips_is_not_read_after_the_deadline(away, proxy):
    proxy.fault = "drip body"
    with pytest.raises(Unreachable, match="timed out"):
        away.retrieve("refunds", timeout=0.2)
    assert proxy.hung_up.wait(8)


def test_a_bad_token_or_request_is_raised_even_if_lessons_are_optional(ask, server, project):
    assert not ask(server.url, server.token, project.name, "a", required=False).unavailable
    for error, token, name, options in [
        (NotSignedIn, "wrong", project.name, {}),
        (NotFound, server.token, "no-such-project", {}),
        (Invalid, server.token, project.name, {"limit": -1}),
        (Usage, server.token, project.name, {"timeout": 0}),
    ]:
        with pytest.raises(error):
            ask(server.url, token, name, "a", required=False, **options)


def test_the_command_line_outwaits_the_default_deadline(sovara, project, monkeypatch):
    project.publish("Refunds")
    monkeypatch.setattr(reading, "_RETRIEVE_SECONDS", 1e-9)
    assert len(sovara("lessons retrieve refunds")["lessons"]) == 1


@pytest.mark.parametrize("fault", ["drop", "gateway"])
def test_a_run_recorded_during_an_outage_arrives_whole(project, away, proxy, fault):
    proxy.fault = fault
    with away.trace("run") as run:
        for number in range(150):
            run.step("user", str(number))
        run.annotate(feedback="down", label="failure")
        assert run.retrieve("refunds", required=False).unavailable
    assert not run.flush(0.01)
    proxy.fault = None

    found = away.probe("run")

    assert [step.text for step in found.steps[:150]] == [str(n) for n in range(150)]
    assert (found.label, found.steps[149].feedback) == ("failure", "down")
    assert "without lessons" in found.steps[150].text
    assert run.flush()


def test_sending_is_retried_with_no_help_from_the_program(project, away, proxy, caplog):
    with away.trace("run") as run:
        run.step("user", "Hello")
    wait_until(lambda: "will be sent later" in caplog.text)
    proxy.fault = None

    wait_until(lambda: project.traces().traces)
    assert texts(project, "run") == ["Hello"]


def test_closing_logs_what_a_hanging_server_never_took(away, proxy, caplog, monkeypatch):
    proxy.fault = "hang"
    monkeypatch.setattr(outbox, "_STALL_SECONDS", 0.05)
    monkeypatch.setattr(outbox, "_SILENCE_SECONDS", 0.2)
    with away.trace("run") as run:
        run.step("user", "Hello")
        run.annotate(label="success")

    away.client.close()

    assert f"Trace run in {away.name} lost 2 steps or annotations" in caplog.text
    assert "may still be stored" in caplog.text
    assert not run.flush()


@pytest.mark.parametrize("failed_before", [False, True])
def test_closing_waits_for_a_slow_server(project, away, proxy, caplog, monkeypatch, failed_before):
    monkeypatch.setattr(outbox, "_STALL_SECONDS", 0.3)
    proxy.fault = "gateway" if failed_before else "slow"
    with away.trace("run") as run:
        run.step("user", "Hello")
        run.annotate(label="success")
    if failed_before:
        wait_until(lambda: "will be sent later" in caplog.text)
        proxy.fault = "slow"

    away.client.close()

    assert (texts(project, "run"), project.probe("run").label) == (["Hello"], "success")


def test_closing_soon_gives_up_on_a_server_that_fails(away, caplog, monkeypatch):
    monkeypatch.setattr(outbox, "_STALL_SECONDS", 0.3)
    for _ in range(20):
        with away.trace() as run:
            run.step("user", "Hello")
    began = time.monotonic()

    away.client.close()

    assert time.monotonic() - began < outbox._SILENCE_SECONDS / 2
    assert caplog.text.count("lost 1 step") == 20


def test_a_full_buffer_drops_steps_and_marks_the_gap(project, away, proxy, caplog, monkeypatch):
    monkeypatch.setattr(trace_queues, "MOST_CHARACTERS", 2_500)
    with away.trace("run") as run:
        for number in range(7):
            run.step("user", str(number))
        proxy.fault = None
        assert not run.flush()
        run.annotate(step="4", feedback="up", label="success")

    found = away.probe("run")
    assert texts(away, "run") == ["0", "1", "2", "3", "3 steps could not be recorded here."]
    assert (found.label, {step.feedback for step in found.steps}) == ("success", {None})
    assert "is losing steps" in caplog.text and "lost feedback" in caplog.text


def test_a_program_that_outruns_a_working_server_loses_nothing(project, monkeypatch):
    monkeypatch.setattr(trace_queues, "MOST_CHARACTERS", 2_500)
    with project.trace("run") as run:
        for number in range(20):
            run.step("user", str(number))

    assert texts(project, "run") == [str(n) for n in range(20)]


def test_a_refused_trace_is_logged_and_holds_up_no_other(project, caplog):
    with project.client.trace("no-such-project", "refused") as refused:
        refused.step("user", "Hello")
    with project.trace("empty"):
        pass

    assert not refused.flush()
    assert "Trace refused in no-such-project lost 1 step" in caplog.text
    assert texts(project, "empty") == []


def test_another_client_sees_a_run_at_once(server, project, monkeypatch):
    monkeypatch.setattr(outbox, "_END_OF_RUN_SECONDS", 0)
    with server.client() as other:
        with project.trace("run") as run:
            run.step("assistant", "Hello")
        assert other.teach(project.name, "run", "1", "Greet first.").lesson_id


FORKING = """
import asyncio, multiprocessing, os, sys
from sovara_cli import AsyncClient, Client

client, project = Client(), sys.argv[1]

def record(name):
    client.retrieve(project, name, timeout=30)
    # The block is never ended, so only the exit sends this.
    client.trace(project, name).step("user", name)

record("parent")
child = multiprocessing.get_context("fork").Process(target=record, args=["multiprocessing"])
child.start()
child.join()
if os.fork() == 0:
    record("fork")
    sys.exit()
os.wait()
asyncio.run(AsyncClient().trace(project, "async").step("user", "async"))
"""


def test_each_process_sends_its_own_steps_once_as_it_exits(project, signed_in):
    command = [sys.executable, "-c", FORKING, project.name]
    subprocess.run(command, env=clean_environment(**signed_in), check=True, timeout=60)

    for name in ("parent", "multiprocessing", "fork", "async"):
        assert texts(project, name) == [name]


def test_the_async_example_answers_each_customer(project, signed_in):
    project.publish("Refunds", "A refund takes three days.")
    example = Path(__file__).parents[2] / "examples" / "async_agent.py"

    printed = subprocess.check_output(
        [sys.executable, example, "My refund?", "Hours?"], env=clean_environment(**signed_in)
    )

    assert printed.decode().splitlines() == ["A refund takes three days.", "Sorry, I don't know."]
    assert [trace.step_count for trace in project.traces().traces] == [3, 3]


def test_a_local_server_that_is_starting_is_not_away(server, project, monkeypatch):
    def start_slowly(home):
        if not is_running.wait(0.8):
            is_running.set()
        return server

    is_running = threading.Event()
    monkeypatch.setattr(local_server, "ensure_running", start_slowly)
    monkeypatch.setattr(outbox, "_STALL_SECONDS", 0.5)
    monkeypatch.setattr(outbox, "_SILENCE_SECONDS", 0.5)
    monkeypatch.setattr(reading, "_RETRIEVE_SECONDS", 0.5)
    monkeypatch.setenv("SOVARA_SERVER_URL", "http://127.0.0.1:1")
    with Client("local") as client:
        assert client.retrieve(project.name, "a", timeout=0.01, required=False).unavailable
        assert client.retrieve(project.name, "a").lessons == []
        is_running.clear()
        with client.trace(project.name, "run") as run:
            run.step("user", "Hello")

    assert texts(project, "run") == ["Hello"]


def test_a_run_costs_no_more_when_many_wait_for_the_server(away):
    def record(runs, pause=0):
        began = time.process_time()
        for _ in range(runs):
            with away.trace() as t:
                t.step("user", "Hello")
            # So that the threads that send get their turn.
            time.sleep(pause)
        return time.process_time() - began

    record(5)
    with_few = record(50, pause=0.001)
    record(10_000)

    # The least of three, since a collection of garbage may fall in any one.
    assert min(record(50, pause=0.001) for _ in range(3)) < 3 * with_few + 0.02
