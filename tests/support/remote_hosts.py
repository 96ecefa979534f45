"""A loopback stand-in for any team server: asked directly, over TLS, or as a proxy."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec

from sovara_wire import __version__
from sovara_wire.feed import Feed, FeedHead
from sovara_wire.lessons import Lesson
from sovara_wire.projects import Identity, ServerStatus, Settings
from sovara_wire.retrieval import ModelStatus
from tests.support.serving import ServesInBackground

TOKEN = "a-good-token"
LESSON = "Refund within 30 days."
_MODEL = ModelStatus(name="", state="off", reason=None, received_bytes=0, total_bytes=0)
_STATUS = ServerStatus(__version__, Identity("laptop", "reader"), _MODEL, language_model=None)
_HEAD = FeedHead(
    project_id="p",
    name="p",
    revision_id="r",
    inherited_from=[],
    settings=Settings(),
    ineffective={},
)
_ALWAYS = Lesson(lesson_id="a", title="Refunds", content=LESSON, when_to_use="Any", always=True)
_FEED = Feed(position="r", head=_HEAD, starts_again=True, lessons=[_ALWAYS])


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(_FEED if "/feed" in self.path else _STATUS)

    def _answer(self, reply):
        token = self.headers["Authorization"].removeprefix("Bearer ")
        self.server.asked.append((self.path.partition("?")[0], token))
        if self.server.redirect_to:
            self.send_response(307)
            self.send_header("Location", self.server.redirect_to)
            self.end_headers()
        elif token.startswith(TOKEN):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(msgspec.json.encode(reply))
        else:
            self.send_error(401)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(501)

    def do_CONNECT(self):
        """Plays the far end of the tunnel itself."""
        self.server.asked.append((self.path, self.headers["Authorization"]))
        self.send_response(200)
        self.end_headers()
        self.server.serve_tls(self.connection, self.client_address)

    def log_message(self, *_):
        pass


class RemoteHosts(ServesInBackground, ThreadingHTTPServer):
    """Forwards nothing. `asked` lists each request's target and token."""

    request_queue_size = 32

    def __init__(self, tls, *, direct_tls=False):
        super().__init__(("127.0.0.1", 0), _Handler)
        self._tls, self._direct_tls = tls, direct_tls
        self.url = f"{'https' if direct_tls else 'http'}://127.0.0.1:{self.server_port}"
        self.asked, self.redirect_to = [], None

    def finish_request(self, request, client_address):
        serve = self.serve_tls if self._direct_tls else super().finish_request
        serve(request, client_address)

    def serve_tls(self, connection, client_address):
        try:
            secured = self._tls.wrap_socket(connection.dup(), server_side=True)
        except OSError:
            return  # The client refused the certificate.
        with secured:
            _Handler(secured, client_address, self)

    def stand_in_for_every_host(self, monkeypatch):
        for spell in (str.upper, str.lower):
            monkeypatch.delenv(spell("NO_PROXY"), raising=False)
            for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
                monkeypatch.setenv(spell(name), self.url)
