"""A proxy on loopback that fails in the way that a test chooses, until it is told to stop."""

import threading
from contextlib import suppress

from tests.support.lossy_proxy import LossyProxy


class FaultyProxy(LossyProxy):
    """With no `fault` it passes requests on. `hung_up` is set when a client leaves a drip."""

    def __init__(self, upstream, fault):
        super().__init__(upstream, lambda *_: False)
        self.fault = fault
        self._ended, self.hung_up = threading.Event(), threading.Event()

    def _pass_on(self, request):
        fault = self.fault
        if fault is None:
            super()._pass_on(request)
        elif fault == "slow":
            self._ended.wait(0.8)
            super()._pass_on(request)
        elif fault == "hang":
            self._ended.wait(30)
        elif fault == "gateway":
            request.rfile.read(int(request.headers.get("Content-Length", 0)))
            request.send_error(502)
        elif fault == "drip headers":
            self._drip(request, b"HTTP/1.1 200 OK\r\nX-Slow: ")
        elif fault == "drip body":
            self._drip(request, b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n")
        else:
            assert fault == "drop"

    def _drip(self, request, start):
        with suppress(OSError):
            request.wfile.write(start)
            for _ in range(3_000):
                if self._ended.wait(0.01):
                    return
                request.wfile.write(b" ")
        self.hung_up.set()

    def __exit__(self, *details):
        self._ended.set()
        super().__exit__(*details)
