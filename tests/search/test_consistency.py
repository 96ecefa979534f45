"""A retrieval sees the newest revision, and the whole of it."""

import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.corpus import Project, numbered


def test_retrieval_follows_an_edit_and_a_move_at_once_and_after_a_restart(own_server):
    def found(text):
        with own_server.client() as client:
            return [(h.lesson_id, h.path, h.title) for h in client.retrieve("p", text).lessons]

    with own_server.client() as client:
        project = Project(client, client.create_project("p").name)
        key = project.publish("Pin the kumquat driver", "Use 1.2.", "Upgrades", path="old")
        assert found("kumquat") == [(key, "old/", "Pin the kumquat driver")]
        saved = project.update(key, title="Pin the papaya driver")
        project.land(project.move(lesson_ids=[key], to="new", proposal=saved.proposal_id))

    for change in (lambda: None, own_server.restart):
        change()
        current = [(key, "new/", "Pin the papaya driver")]
        assert found("papaya") == found("pin the driver") == current
        assert found("kumquat") in ([], current)


def test_readers_see_whole_revisions_while_200_lessons_are_applied(server, project):
    def edition(number):
        lessons = numbered(200, content=f"Walrus edition {number}.")
        return [lesson | {"source_key": lesson["title"]} for lesson in lessons]

    editions = {project.publish_all(edition(0)): "Walrus edition 0."}
    reading, finished = threading.Barrier(5), threading.Event()

    def read():
        with server.client() as client:

            def ask():
                return client.retrieve(
                    project.name, "walrus", limit=50, max_tokens=8000, min_score=0
                )

            answers = [ask()]
            reading.wait(30)
            while not finished.is_set():
                answers.append(ask())
            return [*answers, ask()]

    with ThreadPoolExecutor(4) as pool:
        readers = [pool.submit(read) for _ in range(4)]
        try:
            reading.wait(30)
            for number in range(1, 4):
                editions[project.publish_all(edition(number))] = f"Walrus edition {number}."
        finally:
            finished.set()

    for reader in readers:
        answers = reader.result()
        assert answers[-1].revision_id == project.head()
        for answer in answers:
            assert [hit.content for hit in answer.lessons] == [editions[answer.revision_id]] * 50
