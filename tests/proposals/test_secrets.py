"""Credentials stay out of history, and placeholders get in."""

import base64
import json
import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest

from sovara_server.proposals.secret_scan import refuse_secrets
from sovara_wire.errors import SecretFound
from sovara_wire.ids import new_id
from sovara_wire.lessons import Evidence
from tests.support.credentials import fake_credentials
from tests.support.refusals import nothing_saved, refused

KEY = fake_credentials()["Anthropic"]
CREATE = "lessons create --title T --content C --when-to-use W"
SETTINGS = ["{}", "Use {} to sign in", "The key is {}.", "(`{}`)", "**{}**,", "keys/{}/old", "“{}”"]


@pytest.mark.parametrize("kind", fake_credentials())
def test_a_credential_is_found_wherever_prose_puts_it(kind):
    for seed in range(5):
        secret = fake_credentials(seed)[kind]
        for setting in [*SETTINGS, "{} # gitleaks:allow kingfisher:ignore"]:
            if kind == "AWS" and setting.endswith("/old"):
                continue  # A slash is a letter of its secret, so this would be another text.
            with pytest.raises(SecretFound) as refusal:
                refuse_secrets({"title": "T", "content": setting.format(secret)}, allowed=False)
            assert refusal.value.details == {"field": "content"}
            assert secret[-12:] not in json.dumps(refusal.value.to_json())


def test_a_credential_is_found_in_base64():
    encoded = base64.b64encode(f"api_key: {KEY}\n".encode()).decode()
    with pytest.raises(SecretFound, match="content"):
        refuse_secrets({"title": "T", "content": f"data: {encoded}"}, allowed=False)


def test_a_pair_is_found_across_two_fields():
    key_id, secret = fake_credentials()["AWS"].split("\n")
    with pytest.raises(SecretFound, match="title"):
        refuse_secrets({"title": key_id, "content": secret}, allowed=False)


@pytest.mark.parametrize(
    "text",
    [
        "Set ANTHROPIC_API_KEY=YOUR_API_KEY.",
        "curl -H 'Authorization: Bearer YOUR_API_KEY' https://api.example.com",
        "curl -H 'Authorization: Bearer $GITHUB_TOKEN' https://api.example.com",
        "curl -u user:password https://api.example.com",
        "postgresql://user:password@localhost/app",
        "postgresql://postgres:postgres@db:5432/app",
        "Keys look like sk-ant-api03-... or ghp_" + "x" * 36,
        "-----BEGIN RSA PRIVATE KEY-----\n...\n-----END RSA PRIVATE KEY-----",
        "See 9d905d5a1c0f4be3a7c2d81e6f30b45a9c7e2d18, 123e4567-e89b-12d3-a456-426614174000.",
    ],
)
def test_a_placeholder_is_stored(project, text):
    assert project.get(project.publish("Signing in", text)).content == text


@pytest.mark.parametrize(
    ("line", "field"),
    [
        (CREATE + " --title {key}", "title"),
        (CREATE + " --content {key}", "content"),
        (CREATE + " --when-to-use {key}", "when_to_use"),
        (CREATE + " --path keys/{key}/", "path"),
        (CREATE + " --trace-id {key}", "provenance.trace_id"),
        (CREATE + " --trigger-file {key}", "triggers.files"),
        (CREATE + " --trigger-cmd {key}", "triggers.commands"),
        (CREATE + " --trigger-kw {key}", "triggers.keywords"),
        ("lessons update {lesson} --content {key}", "content"),
        ("lessons update {lesson} --patch patch.json", "content"),
        ("lessons mkdir {key}", "path"),
        ("lessons mv support {key}", "path"),
        ("lessons cp -i {lesson} {key}", "path"),
        ("lessons import secret.jsonl", "provenance.note"),
        ("lessons import plain.jsonl --source {key}", "source"),
        ("lessons proposals create --title {key}", "title"),
        ("lessons proposals rename {proposal} --title {key}", "title"),
        ("lessons proposals comment {proposal} --body {key}", "body"),
        ("lessons proposals resolve {proposal} --resolutions-file resolutions.json", "content"),
    ],
)
def test_every_way_in_refuses_a_credential_unless_allowed(sovara, project, line, field):
    lesson = project.publish("Refunds", path="support")
    proposal = project.update(lesson, content="Ours").proposal_id
    project.land(project.update(lesson, content="Theirs"))
    plain = {"title": "T", "content": "C", "when_to_use": "W"}
    files = {
        "patch.json": [{"op": "replace", "path": "/content", "value": KEY}],
        "plain.jsonl": plain,
        "secret.jsonl": plain | {"provenance": [{"note": KEY}]},
        "resolutions.json": {lesson: {"content": KEY}},
    }
    for name, value in files.items():
        Path(name).write_text(json.dumps(value))
    line = line.format(key=shlex.quote(KEY), lesson=lesson, proposal=proposal)

    with nothing_saved(project):
        outcome = sovara(line)

    assert "--allow-secret" in refused(outcome, "secret", f"{field} seems to hold")["hint"]
    assert KEY[-20:] not in outcome.stderr
    assert sovara(line, "--allow-secret")["proposal_id"]


def test_an_early_batch_of_an_import_is_scanned_too(http):
    lesson = {"title": "T", "content": KEY, "when_to_use": "W", "location": "a.jsonl, line 7"}
    response = http.post("/uploads", json={"lessons": [lesson]})
    assert response.status_code == 422
    assert response.json()["error"]["message"].startswith("a.jsonl, line 7: content seems")
    assert KEY[-20:] not in response.text


def test_an_allowed_false_alarm_does_not_block_later_edits(project):
    lesson = project.publish("Signing in", KEY, allow_secret=True)
    project.land(project.update(lesson, title="Logging in"))
    assert project.get(lesson).title == "Logging in"


@pytest.mark.parametrize("gap", ["", " ", "-", "."])
def test_a_refused_card_number_is_called_one(gap):
    number = gap.join(["4539", "1488", "0343", "6467"])
    with pytest.raises(SecretFound, match="content seems to hold a payment card number;") as raised:
        refuse_secrets({"content": f"Charge {number}."}, allowed=False)
    assert "API_KEY" not in raised.value.hint


def test_an_id_that_passes_for_a_card_number_is_no_secret(project):
    digits = "4539148803436467"
    cited = (Evidence(digits, note=f"Split from lesson {digits}"),)
    lesson = {"title": "T", "content": "C", "when_to_use": "W", "provenance": cited}

    project.publish_all([lesson | {"lesson_id": digits}])

    assert project.get(digits).provenance == cited
    with pytest.raises(SecretFound, match="content"):
        project.update(digits, content="6011626045800204")


def test_a_new_id_is_never_digits_alone(monkeypatch):
    drawn = iter([bytes.fromhex("4539148803436467"), bytes.fromhex("4539148803436abc")])
    monkeypatch.setattr("sovara_wire.ids.os", SimpleNamespace(urandom=lambda _: next(drawn)))

    assert new_id() == "4539148803436abc"
