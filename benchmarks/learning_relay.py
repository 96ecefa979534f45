"""A chat-completions server on loopback that answers from files, and never waits for one."""

import hashlib
import json
import re
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

_RANDOM_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{16}(?![0-9a-f])")
_SERVER_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|\+00:00)")
_LONGEST_LINE = 1_500


class Relay(HTTPServer):
    """A request with no answer on disk is written out, and gets an empty reply for now."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.prompts, self.waiting = [], []
        self._index = folder / "index.json"
        self._numbers = json.loads(self._index.read_text()) if self._index.exists() else {}

    def __enter__(self):
        # Those that are still asked will be written again.
        for request in self.folder.glob("*.request.md"):
            if not request.with_name(request.name.replace("request.md", "answer.json")).exists():
                request.unlink()
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def environment(self):
        return {
            "SOVARA_MODEL": "openai:relay",
            "SOVARA_MODEL_BASE_URL": f"http://127.0.0.1:{self.server_port}",
            "SOVARA_MODEL_CONTEXT": "128000",
            "SOVARA_MODEL_TIMEOUT": "3600",
            "OPENAI_API_KEY": "unused",
        }

    def reply_to(self, request):
        schema = request["response_format"]["json_schema"]["schema"]
        self.prompts.append("\n".join(message["content"] for message in request["messages"]))
        page, real_ids = _without_randomness(_page(request["messages"], schema))
        number = self._number_of(page)
        request_file = self.folder / f"{number}.request.md"
        request_file.write_text(_wrapped(page))
        answer = self.folder / f"{number}.answer.json"
        if not answer.exists():
            self.waiting.append(request_file.name)
            return json.dumps(_empty(schema, schema))
        text = answer.read_text(encoding="utf-8-sig")
        return _RANDOM_ID.sub(lambda found: real_ids.get(found[0], found[0]), text)

    def _number_of(self, page):
        key = hashlib.sha256(page.encode()).hexdigest()
        self._numbers.setdefault(key, f"{len(self._numbers) + 1:03}")
        self._index.write_text(json.dumps(self._numbers, indent=1))
        return self._numbers[key]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.reply_to(request)
        read, written = len(self.server.prompts[-1]) // 3, len(reply) // 3
        message = {"role": "assistant", "content": reply}
        completion = {
            "model": "relay",
            "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
            "usage": {"prompt_tokens": read, "completion_tokens": written},
        }
        body = json.dumps(completion).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _page(messages, schema):
    parts = [f"# {message['role']}\n\n{_indented(message['content'])}" for message in messages]
    parts.append(f"# The JSON schema of the answer\n\n{json.dumps(schema, indent=1)}\n")
    return "\n\n".join(parts)


def _indented(content):
    try:
        return json.dumps(json.loads(content), indent=1, ensure_ascii=False)
    except ValueError:
        return content


def _wrapped(page):
    lines = [
        textwrap.fill(line, _LONGEST_LINE, break_on_hyphens=False) for line in page.split("\n")
    ]
    return "\n".join(lines)


def _without_randomness(page):
    """The page with IDs numbered as they appear, and the real ID that each number stands for."""
    found = dict.fromkeys(_RANDOM_ID.findall(page))
    aliases = {real: f"a{position:015}" for position, real in enumerate(found, 1)}
    page = _RANDOM_ID.sub(lambda real: aliases[real[0]], page)
    page = _SERVER_TIME.sub("2026-05-12T10:00:00Z", page)
    return page, {alias: real for real, alias in aliases.items()}


def _empty(schema, root):
    """The least that fits the schema, so that a job goes on to its other requests."""
    if "$ref" in schema:
        return _empty(root["$defs"][schema["$ref"].rsplit("/", 1)[1]], root)
    if "anyOf" in schema:
        return _empty(schema["anyOf"][0], root)
    if "enum" in schema:
        return schema["enum"][0]
    if schema["type"] == "object":
        return {name: _empty(each, root) for name, each in schema["properties"].items()}
    return {"array": [], "string": "", "boolean": False, "null": None}.get(schema["type"], 0)
