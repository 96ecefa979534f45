"""Adding, listing and removing webhooks, and what a backup does with them."""

from contextlib import closing

import pytest

from sovara_server.process import maintenance
from sovara_server.webhooks.managing import MOST_WEBHOOKS
from sovara_server.webhooks.sending import send_waiting
from sovara_wire.errors import Invalid, ProjectArchived, Usage
from tests.support.corpus import Project
from tests.support.in_process import InProcessServer

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


@pytest.fixture
def quiet(idle_server):
    """It has no event and no sender, so no URL here is ever requested."""
    return Project.new(idle_server.client)


def test_a_bad_url_is_refused_without_being_quoted(quiet):
    for url, cause in {
        "": "must start with https",
        "a.invalid/hush": "must start with https",
        "ftp://a.invalid/hush": "must start with https",
        "https:///hush": "no valid host",
        "https://a..invalid/hush": "no valid host",
        "https://a.invalid:99999/hush": "no valid host",
        "https://a.invalid:port/hush": "not a valid URL",
        "https://[a/hush": "not a valid URL|no valid host",
        "https://a.invalid/hush\r\nHeader: 1": "has a space",
        "https://a.invalid/hush" + "h" * 2_000: "over the limit",
        "http://a.invalid/hush": "plain HTTP",
    }.items():
        with pytest.raises(Invalid, match=cause) as refusal:
            quiet.add_webhook(url)
        assert "hush" not in str(refusal.value.to_json())
    for public_url in ("a.invalid", "https://a.invalid/?b", "https://u:p@a.invalid", "https://a|b"):
        with pytest.raises(Invalid, match="public URL"):
            quiet.add_webhook("https://a.invalid", public_url=public_url)
    with pytest.raises(Usage, match="not its URL"):
        quiet.remove_webhook("https://a.invalid/hush")
    assert quiet.webhooks().webhooks == []


def test_only_the_host_of_a_url_is_shown(quiet):
    quiet.add_webhook(" http://hush:hush@a.invalid:81/hush?hush#hush\n", allow_http=True)

    assert [webhook.address for webhook in quiet.webhooks().webhooks] == ["http://a.invalid:81/…"]


def test_a_loopback_address_is_used_for_links_only_if_the_receiver_is_on_it_too(quiet, receiver):
    assert quiet.add_webhook(receiver.url).public_url == "http://127.0.0.1"
    assert quiet.add_webhook("https://a.invalid").public_url is None


def test_a_project_has_a_limited_number(quiet):
    for number in range(MOST_WEBHOOKS):
        quiet.add_webhook(f"https://a.invalid/{number}")

    with pytest.raises(Invalid, match="at most 20"):
        quiet.add_webhook("https://a.invalid/more")
    assert quiet.add_webhook("https://a.invalid/0", format="slack").format == "slack"


def test_an_archived_project_can_lose_a_webhook_but_not_gain_one(quiet):
    webhook = quiet.add_webhook("https://a.invalid")
    quiet.archive_project()

    with pytest.raises(ProjectArchived):
        quiet.add_webhook("https://b.invalid")
    quiet.remove_webhook(webhook.webhook_id)
    assert quiet.webhooks().webhooks == []


def test_a_restored_backup_sends_nothing_until_it_is_told_to(
    idle_server, hooked, receiver, new_database, tmp_path
):
    hooked.open("Before the backup")
    maintenance.back_up(idle_server.location, tmp_path / "backup")
    location = new_database()
    assert maintenance.restore(location, tmp_path / "backup").webhooks > 0

    with closing(InProcessServer(location)) as restored:
        project = Project(restored.client, hooked.project.name)
        key = project.create_proposal(title="After").proposal_id
        send_waiting(restored.database, hooked.webhook.webhook_id)
        assert (project.webhooks().webhooks[0].paused, receiver.requests) == ("restored", [])

        project.add_webhook(receiver.url)
        send_waiting(restored.database, hooked.webhook.webhook_id)

    assert receiver.events() == [("proposal.opened", key)]
    assert receiver.requests[0].is_signed_with(hooked.webhook.secret)
