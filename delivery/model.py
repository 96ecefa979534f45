"""A model server that asks for the tool calls in its script, and keeps what it was sent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Model(ThreadingHTTPServer):
    def __init__(self, stream, turns, observe):
        """Each turn is a list of tool calls, which `stream` turns into the API's events.

        `observe` is called as each request arrives, to note what the calls so far have done.
        """
        super().__init__(("127.0.0.1", 0), _Handler)
        self.stream, self.turns, self.observe = stream, list(turns), observe
        self.requests, self.observed = [], []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, body):
        # A request without tools is the host's own errand, such as naming the session.
        if not json.loads(body).get("tools"):
            return self.stream([], 0)
        self.requests.append(body)
        self.observed.append(self.observe())
        calls = self.turns.pop(0) if self.turns else []
        return self.stream(calls, len(self.requests))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if "count_tokens" in self.path:
            self._reply("application/json", json.dumps({"input_tokens": 1}))
        else:
            self._reply("text/event-stream", "".join(map(_event, self.server.answer(body))))

    def _reply(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"
