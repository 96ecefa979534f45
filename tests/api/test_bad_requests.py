"""A request that is malformed, too large or not signed in is refused cleanly."""

import json

import pytest

from sovara_wire.limits import MIB
from tests.support.refusals import assert_refused, nothing_saved

LESSON = {"title": "T", "content": "C", "when_to_use": "W"}


def test_the_limit_of_a_request(http, project):
    body = json.dumps(LESSON).encode().ljust(32 * MIB)
    with nothing_saved(project):
        assert_refused(http.post("/lessons", content=iter([body, b" "])), 413, "32 MiB")
    assert http.post("/lessons", content=body).status_code == 200


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "missing required field `title`"),
        (b'{"title": "T"', "not valid JSON"),
        (b"title=T", "not valid JSON"),
        (b'{"title": "\xff"}', "UTF-8"),
        (b"[]", "Expected `object`"),
        (b'{"title": 7}', "$.title"),
        (json.dumps(LESSON | {"expected_revison": "1"}).encode(), "expected_revison"),
    ],
)
def test_a_malformed_body(http, project, body, cause):
    with nothing_saved(project):
        assert_refused(http.post("/lessons", content=body), 400, cause)


@pytest.mark.parametrize("query", ["limit=0", "limit=many", "path=a&path=b", "recursiv=true"])
def test_a_malformed_query(http, query):
    assert_refused(http.get(f"/lessons?{query}"), 400, query.partition("=")[0])


def test_deep_nesting_is_refused_at_every_depth_around_the_stack_s_limit(http, project):
    lesson = project.publish("Refunds")
    proposal = project.create_proposal().proposal_id
    with nothing_saved(project):
        for depth in (500, *range(950, 1_001), 100_000):
            nest = "[" * depth + '"x"' + "]" * depth
            patch = f'{{"patch": [{{"op": "add", "path": "/title", "value": {nest}}}]}}'
            choice = f'{{"resolutions": {{"{lesson}": {{"title": {nest}}}}}}}'
            patched = http.patch(f"/lessons/{lesson}", content=patch)
            resolved = http.post(f"/proposals/{proposal}/resolve", content=choice)
            assert (patched.status_code, resolved.status_code) == (400, 400), depth
    assert_refused(patched, 400, "nested too deeply")


def test_a_connection_is_kept_only_if_the_body_was_read(http):
    for path in ("/proposals", "/learning/reflect"):
        read = http.post(path, json={})
        refused = http.post(path, json={}, headers={"Authorization": "Bearer wrong"})
        assert read.status_code != 404
        assert [each.headers.get("Connection") for each in (read, refused)] == [None, "close"]
