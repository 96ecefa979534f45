"""Forwarding by a real copy, over a network that fails. The soak adds `kill -9`."""

from contextlib import closing

from sovara_server.following.copies import Copies
from sovara_server.following.follower import Pace
from sovara_server.indexing.embedding_model import Model
from sovara_wire.following import Upstream
from sovara_wire.retrieval import AgentCall, Retrieve
from tests.support.lossy_proxy import LossyProxy
from tests.support.servers import wait_until


def test_each_delivery_counts_once_after_lost_replies_and_a_restart(server, project, tmp_path):
    lesson_id = project.publish("Refunds")
    token = project.client.create_token("laptop", "reader", project=project.name).token

    def started():
        return closing(Copies(tmp_path / "copies", Model("none"), Pace(poll_seconds=0.02)))

    def deliver(session, **call):
        request = Retrieve(text="refunds", session=session, call=AgentCall(**call))
        return copies.retrieve(Upstream(proxy.url, token, {}), project.name, request).lessons

    with LossyProxy(server.url, lambda method, *_: method == "POST") as proxy:
        with started() as copies:
            assert deliver("kept") and deliver("abandoned", request_id="unseen")
            wait_until(lambda: project.stats().deliveries == 2)
        proxy.loses = lambda *_: True
        with started() as copies:
            assert deliver("offline") and not deliver("kept")
            deliver("abandoned", abandoned=["unseen"], shown=False)
            assert copies.status()[0].queued == 4
            proxy.loses = lambda *_: False
            wait_until(lambda: copies.status()[0].queued == 0)

    counted = [(each.session, each.user) for each in project.deliveries(lesson_id).deliveries]
    assert counted == [("offline", "laptop"), ("kept", "laptop")]
