"""Requests are strict, but replies may hold what only a newer release knows."""

from typing import get_args

import httpx
import msgspec
import pytest

from sovara_wire import codec
from sovara_wire.changes import ChangeKind
from sovara_wire.lessons import Evidence, Origin, Triggers
from sovara_wire.proposals import Diff, Status
from sovara_wire.replies import read_reply
from sovara_wire.reviews import Severity, Verdict
from sovara_wire.tokens import Role
from sovara_wire.traces import StepKind
from sovara_wire.upkeep import Effect
from tests.support.runs import failed_run

CHOICES = {
    "origin": Origin,
    "kind": ChangeKind | StepKind,
    "status": Status,
    "severity": Severity,
    "verdict": Verdict,
    "role": Role,
    "effect": Effect,
}


def known_values(kind):
    return {value for part in get_args(kind) for value in get_args(part) or [part]}


def as_newer(value):
    """Every object gains a field, and every choice takes a value that is not known yet."""
    if isinstance(value, list):
        return list(map(as_newer, value))
    if not isinstance(value, dict):
        return value
    newer = {name: as_newer(item) for name, item in value.items()}
    for name, kind in CHOICES.items():
        if isinstance(value.get(name), str) and value[name] in known_values(kind):
            newer[name] = "novel"
    if "learning_mode" in value:
        newer |= {"learning_mode": "novel", "limit": 5_000}
    return newer | {"novel_field": ["x"]}


@pytest.fixture
def newer_server(monkeypatch):
    """Call it, and the real server's replies become a newer one's."""
    send = httpx.Client.request

    def request(*arguments, **options):
        reply = send(*arguments, **options)
        return httpx.Response(reply.status_code, json=as_newer(reply.json()))

    return lambda: monkeypatch.setattr(httpx.Client, "request", request)


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("lessons get {lesson}", "git push"),
        ("lessons ls", "Refunds"),
        ("lessons retrieve refunds", "Refunds"),
        ("lessons history --lesson {lesson}", "Refunds"),
        ("lessons stats", "Refunds"),
        ("lessons proposals list", "novel"),
        ("lessons proposals diff {proposal}", "novel"),
        ("lessons proposals review {proposal}", "novel"),
        ("projects settings", "novel"),
        ("probe run-1", "novel"),
        ("tokens list", "novel"),
    ],
)
def test_a_command_shows_what_it_knows_of_a_newer_reply(sovara, project, newer_server, line, shown):
    triggers, cited = Triggers(commands=("git push",)), (Evidence("run-1", "1"),)
    lesson = project.publish("Refunds", triggers=triggers, provenance=cited)
    proposal = project.update(lesson, triggers=Triggers(files=("**",))).proposal_id
    project.retrieve("refunds", session="one")
    failed_run(project, trace_id="run-1")
    line = line.format(lesson=lesson, proposal=proposal)
    newer_server()

    assert shown in msgspec.json.encode(sovara(line).json).decode()
    assert shown in sovara.text(line)
    assert "Error" not in sovara.text(line)


def test_the_tolerant_reader_agrees_with_the_strict_one(project):
    project.publish("Refunds", path="a", provenance=(Evidence("run-1", "1"),))
    diff = project.diff(project.move(path="a", to="b").proposal_id)

    assert read_reply(msgspec.json.decode(codec.encode(diff)), Diff) == diff


def test_a_change_of_an_unknown_kind_is_never_left_out_of_a_diff(project):
    diff = msgspec.json.decode(codec.encode(project.diff(project.mkdir("a").proposal_id)))
    diff["changes"][0]["subject"] = "novel"

    with pytest.raises(msgspec.ValidationError):
        codec.decode_reply(codec.encode(diff), Diff)


def test_a_request_with_an_unknown_trigger_kind_is_refused(http):
    lesson = {"title": "T", "content": "C", "when_to_use": "W", "triggers": {"novel": ["x"]}}

    assert "novel" in http.post("/lessons", json=lesson).json()["error"]["message"]
