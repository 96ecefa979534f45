"""The example, with the real framework and its real exporter, against a model on loopback."""

import json
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.support.otlp import steps
from tests.support.servers import clean_environment
from tests.support.serving import in_background

EXAMPLE = Path(__file__).parents[2] / "examples" / "pydantic_ai_agent.py"


class RefundingModel(BaseHTTPRequestHandler):
    """Refunds the order that the user names last, and then says whether that worked."""

    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        last = [message for message in messages if message["role"] in ("user", "tool")][-1]
        message = {
            "role": "assistant",
            "content": "Done." if "Refunded" in last["content"] else "Sorry.",
        }
        if last["role"] == "user":
            arguments = json.dumps({"order": int(last["content"].split()[-1])})
            function = {"name": "refund", "arguments": arguments}
            call = {"id": f"call_{len(messages)}", "type": "function", "function": function}
            message = {"role": "assistant", "tool_calls": [call]}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        reply = {"id": "1", "object": "chat.completion", "created": 1, "model": "mock"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply | {"choices": [choice]}).encode())


@pytest.fixture
def model_url():
    with in_background(HTTPServer(("127.0.0.1", 0), RefundingModel)) as model:
        yield f"http://127.0.0.1:{model.server_port}"


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_the_example_yields_a_labelled_trace_tied_to_its_lessons(
    project, server, signed_in, model_url
):
    lesson = project.publish("Refund an order", "A refund of an order takes three days.")
    environment = clean_environment(
        **signed_in,
        OPENAI_BASE_URL=model_url,
        OPENAI_API_KEY="unused",
        OTEL_EXPORTER_OTLP_ENDPOINT=f"{server.url}/v1/projects/{project.name}",
        OTEL_EXPORTER_OTLP_HEADERS=f"Authorization=Bearer%20{server.token}",
        OTEL_BSP_MAX_EXPORT_BATCH_SIZE="3",
    )
    command = [sys.executable, EXAMPLE, "ticket", "Refund order 7", "Refund order 1042"]

    subprocess.run(command, env=environment, check=True, timeout=120)

    instructions, *rest = steps(project)
    assert instructions[0] == "system" and "takes three days" in instructions[1]
    assert rest == [
        ("user", "Refund order 7", "", False),
        ("tool", '{"order": 7}', "There is no order 7.", True),
        ("assistant", "Sorry.", "", False),
        ("user", "Refund order 1042", "", False),
        ("tool", '{"order": 1042}', "Refunded $30.", False),
        ("assistant", "Done.", "", False),
    ]
    assert project.probe("ticket").label == "success"
    assert {each.session for each in project.deliveries(lesson).deliveries} == {"ticket"}
