"""A proxy on loopback that passes each request on, and loses the replies that a test chooses."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from tests.support.serving import ServesInBackground


class LossyProxy(ServesInBackground, ThreadingHTTPServer):
    """`loses(method, path, key)` says whether to drop a reply. `lost` lists those dropped."""

    def __init__(self, upstream, loses):
        self.loses, self.lost = loses, []
        self._upstream = httpx.Client(base_url=upstream, trust_env=False, verify=False, timeout=60)
        proxy = self

        class Handler(BaseHTTPRequestHandler):
            def pass_on(self):
                proxy._pass_on(self)

            do_GET = do_POST = do_PATCH = pass_on

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def _pass_on(self, request):
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        headers = dict(request.headers.items())
        reply = self._upstream.request(request.command, request.path, content=body, headers=headers)
        if self.loses(request.command, request.path, request.headers["Idempotency-Key"]):
            self.lost.append((request.command, request.path))
            return
        request.send_response(reply.status_code)
        request.send_header("Content-Length", str(len(reply.content)))
        request.end_headers()
        request.wfile.write(reply.content)

    def __exit__(self, *_):
        super().__exit__()
        self._upstream.close()


def first_reply_to_each_write():
    seen = set()

    def loses(method, path, key):
        is_first = key not in seen
        seen.add(key)
        return is_first and method != "GET"

    return loses
