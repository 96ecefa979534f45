"""`sovara mcp`: through the official SDK's client, and line by line."""

import json
import re
from importlib.metadata import metadata, requires

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp_types.methods import validate_server_result
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from sovara_wire import limits
from sovara_wire.lessons import Evidence, Triggers
from tests.support.refusals import nothing_saved
from tests.support.runs import failed_run
from tests.support.servers import SOVARA, clean_environment, free_port

STATELESS = "2026-07-28"
VERSION = "io.modelcontextprotocol/protocolVersion"
META = {VERSION: STATELESS, "io.modelcontextprotocol/clientCapabilities": {}}
LESSON = {"title": "Kumquats", "content": "Peel them.", "when_to_use": "Serving fruit"}


def request(method, key=1, **params):
    return {"jsonrpc": "2.0", "id": key, "method": method, "params": params}


def initialize(version):
    host = {"name": "test", "version": "1"}
    return request("initialize", protocolVersion=version, capabilities={}, clientInfo=host)


def exchange(terminal, *messages, flags=""):
    lines = (each if isinstance(each, str) else json.dumps(each) for each in messages)
    outcome = terminal(f"mcp {flags}", stdin="\n".join(lines))
    assert (outcome.code, outcome.stderr) == (0, "")
    return [json.loads(line) for line in outcome.stdout.splitlines()]


def call(terminal, tool, *, failing=False, flags="", **arguments):
    message = request("tools/call", name=tool, arguments=arguments, _meta=META)
    (reply,) = exchange(terminal, message, flags=flags)
    text = reply["result"]["content"][0]["text"]
    assert reply["result"]["isError"] == failing, text
    assert len(text.encode()) < 33_000
    return json.loads(text)["error"] if failing else text


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", STATELESS)])
def test_the_official_client_calls_every_tool(project, signed_in, home, mode, version):
    kept = project.publish("Refunds", path="support", triggers=Triggers(files=("db/*.sql",)))
    doomed, head = project.publish("Faxes"), project.head()
    environment = clean_environment(**signed_in)
    process = StdioServerParameters(command=SOVARA[0], args=[*SOVARA[1:], "mcp"], env=environment)

    async def converse():
        async with Client(process, mode=mode) as host:
            uncalled = {tool.name for tool in (await host.list_tools()).tools}

            async def use(name, **arguments):
                uncalled.discard(name)
                result = await host.call_tool(name, arguments)
                text = result.content[0].text
                assert not result.is_error, text
                return json.loads(text) if text.startswith("{") else text

            assert host.protocol_version == version
            assert "retrieve_lessons" in host.instructions
            assert kept in await use("retrieve_lessons", files=[str(home.path.parent / "db/a.sql")])
            assert (await use("list_lessons"))["folders"] == ["support/"]
            read = await use("get_lesson", lesson_id=kept[:8])
            change = {"content": "Ask first.", "expected_revision": read["revision_id"]}
            saved = await use("propose_update", lesson_id=kept, **change)
            draft = {"proposal": saved["proposal_id"]}
            saved = await use("propose_lesson", **LESSON, **draft, trace_id="run-7", step="3")
            guard = {"expected_revision": saved["revision_id"]}
            await use("propose_removal", lesson_id=doomed, **guard, **draft)
            extra = await use("propose_lesson", **LESSON | {"title": "Unwanted"}, **draft)
            guard = {"expected_revision": extra["revision_id"]}
            await use("drop_changes", lesson_ids=[extra["lesson_id"]], **guard, **draft)
            kinds = sorted(
                change["kind"] for change in (await use("show_diff", **draft))["changes"]
            )
            assert kinds == ["added", "removed", "updated"]
            assert "Peel them." in await use("preview_proposal", text="kumquats", **draft)
            assert "No lesson fits." in await use("retrieve_lessons", text="kumquats")
            said = [{"role": "user", "content": text} for text in ("kumquats", "yes")]
            assert "Peel them." in await use("preview_proposal", messages=said, **draft)
            trace = {"trace_id": failed_run(project)}
            assert (await use("read_trace", **trace))["steps"][1]["error"]
            rule = {"rule": "Migrate first.", "evidence": "No table.", "steps": [2]}
            handed = {"summary": "A run.", "candidates": [rule], **trace}
            (candidate,) = (await use("propose_findings", **handed))["candidates"]
            assert project.candidates().candidates[0].candidate_id == candidate["candidate_id"]
            assert (
                "not stored" in (await host.call_tool("propose_findings", handed)).content[0].text
            )
            assert "propose_split" in await use("read_tightening_guide")
            assert "1|Ask first." in await use("list_rules", all=True, **draft)
            whole = {"lesson_id": kept, "title": "Asking", "when_to_use": "Refunding an order"}
            await use("propose_split", rules=[whole], **draft)
            assert "start_tokens" in await use("review_proposal", **draft)
            assert (await use("read_candidates"))["candidates"] == [candidate]
            await use("propose_candidates", candidate_ids=[candidate["candidate_id"]])
            # These need a repository and a transcript, which tests/tightening gives them.
            for name in ("move_rules_out", "import_session"):
                uncalled.discard(name)
                assert (
                    "hint" in json.loads((await host.call_tool(name, {})).content[0].text)["error"]
                )
            assert uncalled == set()
            return project.get(saved["lesson_id"], **draft)

    assert anyio.run(converse).provenance == (Evidence("run-7", "3"),)
    assert project.head() == head


def test_nothing_installed_at_run_time_depends_on_starlette():
    def needed(name, extras):
        waiting, seen = [(name, extra) for extra in ("", *extras)], set()
        for name, extra in waiting:
            if (name, extra) not in seen:
                seen.add((name, extra))
                for need in map(Requirement, requires(name) or ()):
                    if need.marker is None or need.marker.evaluate({"extra": extra}):
                        waiting += [(need.name, each) for each in ("", *need.extras)]
        return {canonicalize_name(name) for name, _ in seen}

    extras = set(metadata("sovara-cli").get_all("Provides-Extra")) - {"test", "lint"}
    at_run_time = needed("sovara-cli", extras)
    assert {"mcp-types", "pydantic", "psycopg"} <= at_run_time
    assert "starlette" not in at_run_time
    assert "starlette" in needed("mcp", ())


@pytest.mark.parametrize("asked", [*HANDSHAKE_PROTOCOL_VERSIONS, "2099-01-01"])
def test_a_handshake_needs_no_project_or_server(terminal, home, asked):
    ready = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    replies = exchange(terminal, initialize(asked), ready, request("ping"), request("tools/list"))
    hello, pong, listed = (reply["result"] for reply in replies)

    version = asked if asked in HANDSHAKE_PROTOCOL_VERSIONS else "2025-11-25"
    assert (hello["protocolVersion"], pong) == (version, {})
    validate_server_result("tools/list", version, listed)
    texts = [hello["instructions"], *(tool["description"] for tool in listed["tools"])]
    assert max(len(text.encode()) for text in texts) < 2_000
    assert not re.search(r"\$ref|anyOf", json.dumps(listed))
    writers = [tool["name"] for tool in listed["tools"] if not tool["annotations"]["readOnlyHint"]]
    others = {name for name in writers if not name.startswith("propose_")}
    assert others == {"review_proposal", "move_rules_out", "import_session", "drop_changes"}
    assert not home.running_server()


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("{", -32700),
        ("[" * 100_000, -32700),
        ("[]", -32600),
        ("7", -32600),
        ({"jsonrpc": "2.0", "id": 1}, -32600),
        (request("resources/list", _meta=META), -32601),
        (request("ping", _meta=META), -32601),
        (request("tools/list"), -32602),
        (request("tools/list", _meta={VERSION: STATELESS}), -32602),
        (request("tools/list", _meta=META | {VERSION: "2099-01-01"}), -32022),
        (request("tools/call", name="apply", _meta=META), -32602),
        (request("tools/call", name="get_lesson", arguments=[], _meta=META), -32602),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_message_is_refused_and_the_next_is_answered(terminal, message, code):
    refusal, discovery = exchange(terminal, message, "", request("server/discover", _meta=META))
    assert refusal["error"]["code"] == code
    assert discovery["result"]["supportedVersions"] == [STATELESS]


def test_a_batch_is_answered_as_one(terminal):
    batch = [request("ping", "a"), {"jsonrpc": "2.0", "method": "x"}, request("ping", 0)]
    _, replies = exchange(terminal, initialize("2025-03-26"), batch, batch[1:2])
    assert [reply["id"] for reply in replies] == ["a", 0]


def test_each_call_says_what_is_missing(terminal, monkeypatch):
    assert "sovara onboard" in call(terminal, "list_lessons", failing=True)["hint"]
    monkeypatch.setenv("SOVARA_SERVER_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("SOVARA_API_KEY", "token")
    for chosen in ({"project": "support"}, {"flags": "--project-id support"}):
        error = call(terminal, "list_lessons", failing=True, **chosen)
        assert (error["code"], error["hint"]) == ("unreachable", "Is the server running?")


def test_an_edit_needs_the_revision_that_was_read(sovara, project):
    lesson, read = project.publish("Refunds"), project.head()
    project.land(project.update(lesson, content="Newer."))

    with nothing_saved(project):
        for tool, change in (("propose_update", {"title": "Mine"}), ("propose_removal", {})):
            given = {"lesson_id": lesson, "failing": True, **change}
            assert "expected_revision" in call(sovara, tool, **given)["message"]
            error = call(sovara, tool, expected_revision=read, **given)
            assert error["code"] == "stale_revision" and project.head() in error["hint"]


def test_bad_arguments_are_results(sovara, project):
    guarded = {"lesson_id": project.publish("Refunds"), "expected_revision": project.head()}
    with nothing_saved(project):
        for tool, arguments, cause in (
            ("propose_lesson", LESSON | {"title": 7}, "title"),
            ("propose_lesson", LESSON | {"content": "\ud800"}, "surrogate"),
            ("propose_lesson", LESSON | {"allow_secret": True}, "allow_secret"),
            ("propose_lesson", LESSON | {"step": "3"}, "trace ID"),
            ("propose_update", guarded, "Nothing to change"),
            ("list_lessons", {"part": 2}, "no part 2"),
        ):
            assert cause in call(sovara, tool, failing=True, **arguments)["message"]
    assert "Refunds" in call(sovara, "list_lessons", path=None)


def test_a_long_result_comes_whole_in_parts(sovara, project):
    content = "退款😀" * (limits.CONTENT // 3)
    lesson = project.publish("Refunds", content)

    first = call(sovara, "get_lesson", lesson_id=lesson)
    count = int(re.search(r"Part 1 of (\d+)\. .* part=2", first)[1])
    parts = (call(sovara, "get_lesson", lesson_id=lesson, part=n + 1) for n in range(count))
    assert json.loads("".join(part.rpartition("\n")[0] for part in parts))["content"] == content
    assert 'truncated="true"' in call(sovara, "retrieve_lessons", text="refunds")
