"""What a child's agents and tokens get of a parent, and what they don't."""

import pytest

from sovara_wire import endpoints
from sovara_wire.errors import NotAllowed, NotFound, StaleRevision
from sovara_wire.lessons import Evidence, ImportedFrom, ListLessons, content_hash
from sovara_wire.retrieval import Checkout, InheritedFrom
from tests.support.corpus import Project, numbered


def test_every_hit_names_its_project(sovara, project, parent):
    key = parent.publish("Refunds abroad")
    project.publish("Refunds at home")
    name = parent.rename_project(f'{parent.name}"><lesson id="x').name

    answer = project.retrieve("refunds", prompt=True)

    marks = {hit.title: (hit.project, bool(hit.inherited)) for hit in answer.lessons}
    assert marks == {"Refunds abroad": (name, True), "Refunds at home": (project.name, False)}
    assert answer.inherited_from == [InheritedFrom(name, parent.head())]
    escaped = f"{parent.name}&quot;&gt;&lt;lesson id=&quot;x"
    assert f'<lesson id="{key}" project="{escaped}">' in answer.prompt
    assert f"{name}: /" in sovara.text("lessons retrieve refunds")
    assert "project" not in sovara("lessons retrieve refunds --project-id", name)["lessons"][0]


def test_a_session_hears_of_a_parents_changes(client, project, parent):
    first, second = parent.publish("Refunds abroad"), parent.publish("Refunds at home")

    def news():
        answer = project.retrieve("refunds", session="s")
        return [hit.lesson_id for hit in answer.lessons], [x.lesson_id for x in answer.withdrawn]

    assert set(news()[0]) == {first, second}
    assert [each.session for each in project.deliveries(first).deliveries] == ["s"]
    assert parent.deliveries(first).deliveries == []
    parent.land(parent.update(first, content="Refunds take a week."))
    assert news() == ([first], [])
    parent.land(parent.remove(lesson_ids=[first]))
    assert news() == ([], [first])
    project.extend_project(parent.name, remove=True)
    assert news() == ([], [second])
    assert news() == ([], [])


@pytest.mark.parametrize("for_hook", [True, False])
def test_a_rule_from_a_parents_repository_is_sent_elsewhere(project, parent, for_hook):
    (rule,) = numbered(1, always=True)
    source = ImportedFrom("example.com/rules", "AGENTS.md", "Rule", content_hash(rule["content"]))
    parent.publish_all([{**rule, "imported_from": source}])

    def asked(asker, repository):
        answer = asker.retrieve(
            "hello", checkout=Checkout(repository=repository, for_hook=for_hook)
        )
        return len(answer.lessons), len(answer.to_check)

    assert asked(project, "example.com/shop") == asked(project, None) == (1, 0)
    assert asked(project, "example.com/rules") == (0, 1)
    assert asked(parent, "example.com/shop") == (0, 0)


def test_a_listing_has_what_agents_get_on_pages_of_any_size(sovara, client, project, parent):
    top = Project.new(client)
    parent.extend_project(top.name)
    shared = {"lesson_id": "0123456789abcdef", "path": "a"}
    rules = numbered(5, path="a")
    top.publish_all([*rules[:3], rules[3] | shared, rules[4] | {"path": "b"}])
    parent.publish_all([rules[1], rules[3] | shared | {"title": "Own"}])
    project.publish("Not inherited", path="a")
    (unwanted,) = project.retrieve("Case 0", limit=1).lessons
    project.land(project.remove(lesson_ids=[unwanted.lesson_id]))

    def page(limit, cursor):
        request = ListLessons(path="a", inherited=True, limit=limit, cursor=cursor)
        return client.call(endpoints.LIST_LESSONS, request, project=project.name)

    for limit in (1, 2, 100):
        pages = [page(limit, None)]
        while pages[-1].next_cursor:
            pages.append(page(limit, pages[-1].next_cursor))
        listed = [lesson.title for each in pages for lesson in each.lessons]
        assert listed == ["Own", "Rule 1", "Rule 1", "Rule 2"]
    assert "5 inherited lessons" in sovara.text("lessons ls --inherited")
    cursor = page(1, None).next_cursor
    top.publish("Later")
    with pytest.raises(StaleRevision):
        page(1, cursor)


@pytest.mark.parametrize("role", ["reader", "admin"])
def test_a_childs_token_gets_only_a_parents_current_lessons(acting, project, parent, role):
    key = parent.publish("Refunds", "Old text.", provenance=(Evidence("trace-7", note="Private"),))
    past, removed = parent.head(), parent.publish("Removed")
    parent.land(parent.update(key, content="New text."))
    parent.land(parent.remove(lesson_ids=[removed]))
    pending = parent.propose("Refunds pending")
    child = acting(role)

    seen = [
        child.get(key[:8]),
        *child.get_many([key]).lessons,
        *child.ls(inherited=True, with_content=True).lessons,
        *child.retrieve("refunds").lessons,
    ]

    assert [(each.content, each.provenance) for each in seen] == [("New text.", ())] * 4
    assert child.history().publications == []
    for attempt in (
        lambda: child.get(removed),
        lambda: child.get(pending.lesson_id),
        lambda: child.get(key, at=past),
        lambda: child.get(key, proposal=pending.proposal_id),
        lambda: child.history(lesson_id=key),
        lambda: child.retrieve("refunds", at=past),
        lambda: child.client.get(parent.name, key),
        lambda: child.client.retrieve(parent.name, "refunds"),
    ):
        with pytest.raises((NotFound, NotAllowed)):
            attempt()
