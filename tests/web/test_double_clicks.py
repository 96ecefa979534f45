"""A form that is sent twice is carried out once, and both sendings get the same answer."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from sovara_wire.lesson_fields import INPUTS
from tests.web.visitors import hidden_fields

SQLITE = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


def double_click(http, path, do, /, **typed):
    """Two sendings at once, and then a late third. Returns the page that they lead to."""
    page = http.get(path)
    form = hidden_fields(page) | typed | {"do": do}

    def send(_):
        return http.post(page.url, data=form, follow_redirects=False)

    with ThreadPoolExecutor() as pool:
        answers = [*pool.map(send, range(2)), send(2)]
    assert [answer.status_code for answer in answers] == [303] * 3
    (answer,) = {(each.headers["Location"], each.headers.get("Set-Cookie")) for each in answers}
    return http.get(page.url.join(answer[0]))


def test_each_form_is_carried_out_once(project, visitor):
    http, blank = visitor("publisher"), {field.input_name: "" for field in INPUTS}
    lesson = blank | {"title": "Mine", "when_to_use": "Now", "content": "Text."}

    double_click(http, "new", "save", **lesson)
    (proposal,) = (each.proposal_id for each in project.proposals().proposals)
    path, added = f"proposals/{proposal}", project.diff(proposal).changes[0].lesson_id
    for _ in range(2):
        double_click(http, path, "comment", body="The same words, meant twice.")
    double_click(http, path, "rename", new_title="Ours")
    dropped = double_click(http, path, f"drop:{added}")
    double_click(http, path, "close", reason="Not needed")

    kinds = [event.kind for event in project.timeline(proposal).events]
    assert kinds[2:] == ["commented", "commented", "renamed", "dropped", "closed"]
    assert 'id="news"' not in dropped.text


@SQLITE
def test_history_shows_a_pending_or_applied_revert(project, visitor):
    project.publish("Refunds")
    http, published = visitor("publisher"), project.head()

    def revert():
        double_click(http, "history", "revert", publication=published)
        (proposal,) = project.proposals().proposals
        return proposal.proposal_id

    def offered():
        return f'name="publication" value="{published}"' in http.get("history").text

    first = revert()
    assert "Revert proposed" in http.get("history").text and not offered()
    assert revert() == first
    project.close_proposal(first)
    assert offered()
    undone = project.apply(revert()).revision_id
    assert "Reverted" in http.get("history").text and not offered()
    project.land(project.revert(undone))
    assert offered()
