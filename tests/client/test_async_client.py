"""`AsyncClient` has the client's own operations, unchanged, and never blocks its loop."""

import asyncio
import threading

import pytest

from sovara_cli import AsyncClient
from sovara_cli.client import destination
from sovara_cli.client.editing import BATCH_LESSONS
from sovara_cli.client.settings import Choice
from sovara_wire import endpoints
from sovara_wire.edits import ImportedLesson
from sovara_wire.errors import NotFound, Usage
from sovara_wire.traces import NewStep
from tests.support.corpus import Project
from tests.support.lossy_proxy import LossyProxy


@pytest.fixture
def drive(server, project):
    """Runs a coroutine on the project."""

    def run(scenario, url=server.url):
        async def main():
            async with AsyncClient(url, server.token) as client:
                return await scenario(Project(client, project.name))

        return asyncio.run(main())

    return run


def test_batches_pages_and_jobs(drive):
    count = BATCH_LESSONS + 1
    lessons = [
        ImportedLesson(title=f"Rule {n}", content=f"Text {n}.", when_to_use=f"Case {n}")
        for n in range(count)
    ]

    async def scenario(project):
        sent = []
        imported = await project.import_lessons(lessons, on_progress=sent.append)
        assert sent == [BATCH_LESSONS, 1]
        await project.apply(imported.proposal_id)
        saved = await project.mkdir("a")
        listing, review = await asyncio.gather(project.ls(), project.review(saved.proposal_id))
        assert len(listing.lessons) == count
        assert review.revision_id == saved.revision_id
        with pytest.raises(NotFound):
            await project.client.call(endpoints.GET_LESSON, project=project.name, lesson="f" * 16)

    drive(scenario)


def test_a_long_trace_is_stored_and_read_back_in_pages(drive):
    texts = [f"Step {number}" for number in range(1_050)]

    async def scenario(project):
        steps = (NewStep(kind="user", text=text) for text in texts)
        assert (await project.record_trace(steps, trace_id="run")).added == len(texts)
        return await project.probe("run")

    assert [step.text for step in drive(scenario).steps] == texts


def test_a_run_is_recorded_with_its_error(drive, project):
    project.publish("Refunds")

    async def scenario(project):
        async with project.trace("run") as run:
            await run.step("user", "Hello")
            await run.retrieve("refunds")
            raise ValueError("no")

    with pytest.raises(ValueError, match="no"):
        drive(scenario)
    found = [(step.text, step.output) for step in project.probe("run").steps]
    assert found == [("Hello", ""), ("refunds", "Refunds"), ("ValueError: no", "")]


def test_a_sync(drive, project, tmp_path):
    (tmp_path / "lessons").mkdir()
    lesson = "---\ntitle: Refunds\nwhen_to_use: A refund\n---\nWithin 30 days.\n"
    (tmp_path / "lessons" / "refunds.md").write_text(lesson)

    drive(lambda project: project.sync(tmp_path / "lessons", source="s", mode="apply"))

    assert [lesson.title for lesson in project.ls().lessons] == ["Refunds"]


def test_a_write_whose_reply_is_lost_is_sent_again_and_done_once(drive, server, project):
    losses = iter([True])
    with LossyProxy(server.url, lambda *_: next(losses, False)) as proxy:
        saved = drive(lambda project: project.mkdir("a"), proxy.url)

    assert len(proxy.lost) == 1
    assert [found.proposal_id for found in project.proposals().proposals] == [saved.proposal_id]


def test_a_cancelled_retrieval_is_made_good_by_the_next(drive, server, project):
    project.publish("Refunds")
    answered, cancelled = threading.Event(), threading.Event()

    def hold_the_first_reply(*_):
        if answered.is_set():
            return False
        answered.set()
        return cancelled.wait(8)

    async def scenario(project):
        first = asyncio.create_task(project.retrieve("refunds", session="one"))
        assert await asyncio.to_thread(answered.wait, 8)
        first.cancel()
        await asyncio.wait([first])
        cancelled.set()
        return await project.retrieve("refunds", session="one")

    with LossyProxy(server.url, hold_the_first_reply) as proxy:
        assert [hit.title for hit in drive(scenario, proxy.url).lessons] == ["Refunds"]


def test_tasks_that_share_a_run_each_have_their_own_nesting(drive, project):
    async def scenario(project):
        inside, recorded = asyncio.Event(), asyncio.Event()

        async def nested(run):
            with run.nested():
                await run.step("tool", "inner")
                inside.set()
                await recorded.wait()

        async with project.trace("run") as run:
            await run.step("user", "first")
            task = asyncio.create_task(nested(run))
            await inside.wait()
            await run.step("user", "second")
            recorded.set()
            await task
        with pytest.raises(Usage, match="async with"), project.trace():
            pass

    drive(scenario)
    assert [step.step for step in project.probe("run").steps] == ["1", "1.1", "2"]


def test_a_cancelled_run_is_stored(drive, project):
    async def scenario(project):
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.01), project.trace("run") as run:
                await run.step("user", "Hello")
                await asyncio.Event().wait()

    drive(scenario)
    assert [step.error for step in project.probe("run").steps] == [False, True]


def test_cancelling_at_any_moment_leaves_the_client_working(drive):
    async def scenario(project):
        await project.ls()
        for turns in range(40):
            task = asyncio.create_task(project.ls())
            for _ in range(turns):
                await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task])
        names = [f"Question {n}" for n in range(12)]

        async def converse(name):
            async with project.trace(name) as run:
                await run.step("user", name)
                await run.retrieve(name, timeout=30)
            return (await project.probe(name)).title

        assert await asyncio.gather(*map(converse, names)) == names

    drive(scenario)


def test_the_loop_runs_while_the_server_is_found_and_the_client_outlives_it(
    server, project, monkeypatch
):
    loop_ran, lookups = threading.Event(), []

    def slow_lookup(home):
        lookups.append(loop_ran.wait(8))
        return Choice(server.url, "a test", signed_in=True, token=server.token)

    async def first_requests():
        asyncio.get_running_loop().call_later(0.02, loop_ran.set)
        await asyncio.gather(client.ls(project.name), client.retrieve(project.name, "a"))

    async def in_another_loop():
        async with client:
            return await client.ls(project.name)

    monkeypatch.setattr(destination, "chosen_server", slow_lookup)
    client = AsyncClient()
    asyncio.run(first_requests())

    assert asyncio.run(in_another_loop()).lessons == []
    assert lookups == [True]
