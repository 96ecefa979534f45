"""Schemathesis against the server's own description: no 500, and no reply outside it."""

import os
import subprocess
import sys

from tests.support import sample
from tests.support.corpus import Project

CHECKS = "not_a_server_error,response_schema_conformance,content_type_conformance"
EXAMPLES = os.environ.get("FUZZ_EXAMPLES", "15")


def test_generated_requests_get_described_replies(own_server, tmp_path):
    with own_server.client() as client:
        sample.fill(client)
        project = Project(client, "support")
        client.create_project("spare")
        client.create_project("quiet")
        # Real IDs, so that requests get past the look-ups and into the services.
        parameters = {
            "project": "support",
            "lesson": project.ls(recursive=True).lessons[0].lesson_id,
            "proposal": project.create_proposal().proposal_id,
            "token": client.create_token("spare", "reader", project="support").token_id,
        }
    pinned = "".join(f'"path.{name}" = "{value}"\n' for name, value in parameters.items())
    # Another project is archived, since every later write to it is refused unread.
    archiving = 'include-path-regex = "/archive$"\nparameters = { "path.project" = "spare" }\n'
    # Webhooks go to a project that has no events, so that no generated URL is ever requested.
    webhooks = 'include-path-regex = "/webhooks"\nparameters = { "path.project" = "quiet" }\n'
    (tmp_path / "schemathesis.toml").write_text(
        f"[parameters]\n{pinned}[[operations]]\n{archiving}[[operations]]\n{webhooks}"
    )
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"]
    command += ["run", f"{own_server.url}/openapi.json", "--checks", CHECKS, "--seed", "1"]
    command += ["--header", f"Authorization: Bearer {own_server.token}", "--phases", "fuzzing"]
    command += ["--max-examples", EXAMPLES, "--generation-database", "none"]

    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"NO_PROXY": "127.0.0.1"}
    )

    assert done.returncode == 0, done.stdout[-6_000:]
    log = own_server.log.read_text()
    assert "Traceback" not in log
    assert '/lessons", "status": 200' in log and '/retrieve", "status": 400' in log
    with own_server.client() as client:
        assert client.status("support").project.archived_at is None
        assert client.webhooks("support").webhooks == []
