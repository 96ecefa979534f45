"""A scripted model server on loopback that speaks both providers' protocols strictly."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support import provider_rules
from tests.support.serving import ServesInBackground


class Raw(NamedTuple):
    """A reply other than a well-formed one."""

    text: str = ""
    ending: str = "complete"
    status: int = 200
    body: str | None = None
    input_tokens: int = 100
    retry_after_ms: int = 1


HANG = object()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model = self.server
        model.requests.append(request)
        model.keys.append(self.headers["x-api-key"] or self.headers["Authorization"])
        reply = self._reply_to(request)
        if reply is HANG:
            model.released.wait(60)
            return
        raw = reply if isinstance(reply, Raw) else Raw(json.dumps(reply))
        shape = _anthropic if self.path.endswith("/messages") else _openai
        body = (json.dumps(shape(raw)) if raw.body is None else raw.body).encode()
        with suppress(OSError):
            self.send_response(raw.status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", str(raw.retry_after_ms))
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def _reply_to(self, request):
        try:
            provider_rules.check(self.path, self.headers, request)
        except provider_rules.Refusal as refusal:
            self.server.refusals.append(str(refusal))
            error = {"type": "invalid_request_error", "message": str(refusal)}
            return Raw(status=refusal.status, body=json.dumps({"type": "error", "error": error}))
        instructions = request.get("system") or request["messages"][0]["content"]
        return self.server.script(instructions, json.loads(request["messages"][-1]["content"]))

    def log_message(self, *_):
        pass


def _openai(raw):
    message = {"role": "assistant", "content": raw.text}
    message["refusal"] = "I can't." if raw.ending == "refused" else None
    finish = "length" if raw.ending == "cut off" else "stop"
    usage = {"prompt_tokens": raw.input_tokens, "completion_tokens": 10}
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": usage}


def _anthropic(raw):
    return {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": raw.text}],
        "stop_reason": {"refused": "refusal", "cut off": "max_tokens"}.get(raw.ending, "end_turn"),
        "usage": {"input_tokens": raw.input_tokens, "output_tokens": 10},
    }


class ScriptedModel(ServesInBackground, ThreadingHTTPServer):
    """`script(instructions, data)` returns the reply's object, a `Raw`, or `HANG`."""

    def __init__(self, host="127.0.0.1"):
        super().__init__((host, 0), _Handler)
        self.released = threading.Event()
        self.reset()

    def reset(self):
        self.requests, self.keys, self.refusals = [], [], []
        self.script = lambda instructions, data: Raw(status=500)

    def environment(self, provider="openai"):
        return {
            "SOVARA_MODEL": f"{provider}:scripted",
            "SOVARA_MODEL_BASE_URL": f"http://{self.server_address[0]}:{self.server_port}",
            "SOVARA_MODEL_CONTEXT": "128000",
            f"{provider.upper()}_API_KEY": provider_rules.KEY,
        }

    def __exit__(self, *_):
        self.released.set()
        super().__exit__()
