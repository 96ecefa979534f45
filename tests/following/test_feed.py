"""What the feed gives, and to whom. These use both databases."""

import pytest

from sovara_server.following import feed
from sovara_wire import codec
from sovara_wire.endpoints import READ_FEED
from sovara_wire.errors import NotFound
from sovara_wire.feed import ReadFeed
from sovara_wire.lessons import Evidence
from tests.support.corpus import Project, numbered
from tests.support.in_process import InProcessServer


def read(project, **request):
    return project.client.call(READ_FEED, ReadFeed(**request), project=project.name)


def test_it_gives_only_what_has_changed(client):
    project = Project.new(client)
    project.publish("Kept")
    removed = project.publish("Removed")
    first = read(project)
    assert (first.starts_again, len(first.lessons), first.next_cursor) == (True, 2, None)
    nothing = read(project, position=first.position)
    assert codec.encode(nothing) == codec.encode({"position": first.position})

    project.land(project.remove(lesson_ids=[removed]))
    project.publish("Added")
    second = read(project, position=first.position)
    assert ([each.title for each in second.lessons], second.removed) == (["Added"], [removed])
    assert (second.starts_again, second.head.revision_id) == (False, project.head())

    project.settings(copy_days=2)
    third = read(project, position=second.position)
    assert (third.head.settings.copy_days, third.lessons, third.removed) == (2, [], [])

    for position in ("", "junk", "0-99.abc_00", "0-" + "9" * 500, "\N{SNOWMAN}_-."):
        assert read(project, position=position).starts_again


def test_pages_hold_each_lesson_once(new_database, monkeypatch):
    monkeypatch.setattr(feed, "PAGE_LESSONS", 4)
    server = InProcessServer(new_database())
    project = Project.new(server.client)
    project.publish_all(numbered(10))
    pages = [read(project)]
    while cursor := pages[-1].next_cursor:
        pages.append(read(project, position=pages[-1].position, cursor=cursor))
    server.close()
    assert [len(page.lessons) for page in pages] == [4, 4, 2]
    assert len({lesson.title for page in pages for lesson in page.lessons}) == 10


def test_a_childs_reader_gets_nothing_of_the_parent_but_its_current_lessons(server, client):
    parent, child = Project.new(client), Project.new(client)
    child.extend_project(parent.name)
    reader = Project(
        server.client(client.create_token("agent", "reader", project=child.name).token), child.name
    )
    positions = [None, read(reader).position]
    changed = parent.publish("Shared", "PAST text.", provenance=[Evidence(note="PRIVATE note")])
    removed = parent.publish("PAST title")
    positions.append(read(reader).position)
    parent.land(parent.update(changed, content="Current text."))
    parent.land(parent.remove(lesson_ids=[removed]))
    parent.propose("PRIVATE draft")

    for position in positions:
        for cursor in (None, "0", "z"):
            page = read(reader, position=position, cursor=cursor)
            assert [(each.content, each.project) for each in page.lessons] == [
                ("Current text.", parent.name)
            ]
            assert b"PAST" not in codec.encode(page)
            assert b"PRIVATE" not in codec.encode(page)
    with pytest.raises(NotFound):
        read(Project(reader.client, parent.name))
