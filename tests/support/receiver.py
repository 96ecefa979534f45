"""A webhook's receiver on loopback, which records requests and answers as a test tells it to."""

import hashlib
import hmac
import json
import threading
from base64 import b64decode, b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support.serving import ServesInBackground


class Received(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def id(self):
        return self.headers["webhook-id"]

    @property
    def json(self):
        return json.loads(self.body)

    def is_signed_with(self, secret):
        content = f"{self.id}.{self.headers['webhook-timestamp']}.".encode() + self.body
        digest = hmac.new(b64decode(secret[len("whsec_") :]), content, hashlib.sha256).digest()
        return self.headers["webhook-signature"] == f"v1,{b64encode(digest).decode()}"


class Receiver(ServesInBackground, ThreadingHTTPServer):
    """`answer(request)` gives a status, a status and headers, or pieces of a raw reply."""

    def __init__(self, answer=lambda request: 204):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.requests = answer, []
        self.released = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/services/T0/B0/hush-hush"

    def hang(self, request):
        """An answer that comes only once `released` is set."""
        self.released.wait(120)
        return 204

    def events(self):
        return [(one.json["type"], one.json["data"]["proposal_id"]) for one in self.requests]

    def __exit__(self, *_):
        self.released.set()
        super().__exit__()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        # Senders give up, and get killed.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(self.path, headers, self.rfile.read(length))
        if len(request.body) < length:
            return
        self.server.requests.append(request)
        answer = self.server.answer(request)
        if isinstance(answer, int):
            answer = (answer, {})
        if not isinstance(answer, tuple):
            self.close_connection = True
            self.wfile.writelines(answer)
            return
        self.send_response(answer[0])
        for name, value in {"Content-Length": "0", **answer[1]}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass
