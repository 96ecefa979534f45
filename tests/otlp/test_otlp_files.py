"""`sovara traces import` of OTLP's JSON."""

import json
from collections import Counter

import pytest

from sovara_cli.assistants.transcripts.otlp import read_spans
from tests.support.credentials import fake_credentials
from tests.support.otlp import CONVERSATION, chat, conversation, export, says, span, steps

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
LINES = "".join(json.dumps(export(each)) + "\r\n" for each in reversed(conversation()))
FILES = {
    "document": "\ufeff" + json.dumps(export(*conversation()), indent=2),
    "lines": f'{{"resourceMetrics": []}}\n\n{LINES}{{"resourceSp',
}


@pytest.mark.parametrize("form", FILES)
def test_a_file_gives_what_its_export_would_once(project, sovara, tmp_path, form):
    file = tmp_path / "spans.json"
    file.write_text(FILES[form], encoding="utf-8")

    first, again = sovara("traces import", file).json, sovara("traces import", file).json

    assert (first["added"], again["added"], first["skipped"]) == (7, 0, int(form == "lines"))
    assert steps(project) == CONVERSATION
    sovara("traces import --trace-id mine", file)
    assert steps(project, "mine") == CONVERSATION


def test_a_file_is_redacted_before_upload_and_needs_no_root(project, sovara, tmp_path):
    secret = fake_credentials()["GitHub"]
    fields = chat([], says("assistant", f"It is {secret}")) | {"gen_ai.prompt": "Half \ud83d"}
    del fields["gen_ai.input.messages"]
    file = tmp_path / "spans.json"
    file.write_text(json.dumps(export(span(2, 1, 1, 2, fields))))

    with file.open("rb") as opened:
        read = str(read_spans(opened, "spans.json", Counter()))

    assert "It is" in read and secret not in read
    assert sovara("traces import", file)["step_count"] == 2


def test_a_file_without_genai_spans_is_refused(project, sovara, tmp_path):
    file = tmp_path / "spans.json"
    file.write_text(json.dumps(export(span(1, None, 1, 2))))

    assert "no usable spans" in sovara("traces import", file).error["message"]


def test_a_system_prompt_is_read_under_its_other_spelling(project, sovara):
    fields = chat([says("user", "Hi")], says("assistant", "Hello"))
    fields["gen_ai.system.instructions"] = json.dumps([{"type": "text", "content": "Be fair."}])

    found = sovara("traces import -", stdin=json.dumps(export(span(2, 1, 1, 2, fields))))

    first = project.probe(found["trace_id"]).steps[0]
    assert (first.kind, first.text) == ("system", "Be fair.")


@pytest.mark.parametrize("status", ["\ud800", {"code": "\ud800"}, {"code": float("inf")}])
def test_a_value_that_protobuf_chokes_on_is_refused(project, sovara, tmp_path, status):
    file = tmp_path / "spans.json"
    file.write_text(json.dumps(export(span(1, None, 1, 2) | {"status": status})))

    assert "not valid OTLP" in sovara("traces import", file).error["message"]
