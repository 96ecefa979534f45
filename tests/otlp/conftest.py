import pytest


@pytest.fixture
def send(http):
    def post(document, signal="traces", **options):
        reply = http.post(f"/v1/{signal}", json=document, **options)
        assert reply.status_code == 200, reply.text
        return reply.json()

    return post
