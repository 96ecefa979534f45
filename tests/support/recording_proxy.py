"""A relay on loopback that keeps every byte that is sent to a server."""

import socket
from contextlib import suppress
from select import select
from socketserver import BaseRequestHandler, ThreadingTCPServer

from tests.support.serving import ServesInBackground


class _Relay(BaseRequestHandler):
    def handle(self):
        address = ("127.0.0.1", self.server.upstream_port)
        with suppress(OSError), socket.create_connection(address) as upstream:
            other = {self.request: upstream, upstream: self.request}
            while data := (source := select([*other], [], [])[0][0]).recv(1 << 16):
                if source is self.request:
                    self.server.sent += data
                other[source].sendall(data)


class RecordingProxy(ServesInBackground, ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, upstream_port):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream_port, self.sent = upstream_port, bytearray()
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
