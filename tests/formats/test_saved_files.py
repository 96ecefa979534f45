"""Files as people really save them give what clean ones do, or a message that names the cause."""

import json
from collections import Counter
from pathlib import Path

import pytest

from sovara_cli.assistants.transcripts import otlp
from sovara_cli.assistants.transcripts.opening import open_transcript
from sovara_cli.assistants.transcripts.runs import runs_in
from sovara_cli.assistants.transcripts.transcript import Transcript
from sovara_cli.files import findings
from sovara_cli.files.cases import read_cases
from sovara_cli.files.messages import read_messages
from sovara_cli.files.rules import read_rules
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Triggers
from tests.support.otlp import conversation, export, span
from tests.support.rule_files import read_lessons

MESSAGES = [{"role": "user", "content": "Café?"}, {"role": "assistant", "content": "Yes."}]
LESSONS = [{"title": title, "content": "Café", "when_to_use": "Ordering"} for title in "AB"]
EXPORTS = [export(span) for span in conversation()]
RULE = {"lesson_id": "3f9a1c07", "title": "Push", "when_to_use": "Pushing"}


def as_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def as_list(records):
    return json.dumps(records, indent=2, ensure_ascii=False)


def fenced(records):
    return f"```json\n{as_list(records)}\n```\n"


def saved(name, text, encoding="utf-8", ending="\n"):
    Path(name).write_bytes(text.replace("\n", ending).encode(encoding))
    return name


ways_of_saving = pytest.mark.parametrize("way", [("utf-8-sig", "\r\n"), ("utf-8", "\r")], ids=str)
other_encodings = pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])


@ways_of_saving
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", as_lines(LESSONS[:1])),
        ("a.json", as_list(LESSONS[:1])),
        ("a.jsonl", fenced(LESSONS[:1])),
        ("a.tsv", "Title\tContent\tWhen to use\nA\tCafé\tOrdering\n"),
        ("a.md", "---\ntitle: A\nwhen_to_use: Ordering\n---\nCafé\n"),
    ],
    ids=["lines", "list", "fenced", "sheet", "markdown"],
)
def test_lessons(name, text, way):
    (lesson,), skipped = read_lessons([saved(name, text, *way)])

    assert (lesson.title, lesson.content, lesson.when_to_use) == ("A", "Café", "Ordering")
    assert skipped == []


@other_encodings
@pytest.mark.parametrize(
    ("name", "text"),
    [("a.jsonl", as_lines(LESSONS)), ("a.md", "---\nwhen_to_use: Ordering\n---\nCafé\n")],
    ids=["lines", "markdown"],
)
def test_lessons_in_another_encoding_are_not_passed_over_in_a_folder(name, text, encoding):
    saved(name, text, encoding, "\r\n")

    with pytest.raises(Invalid, match=f"{name}, line .: the file is not UTF-8"):
        read_lessons(["."])


@ways_of_saving
@pytest.mark.parametrize("layout", [as_lines, as_list, fenced])
def test_cases_and_messages(layout, way):
    cases = [{"input": text, "must_retrieve": ["3f9a1c07"]} for text in ("Café?", "Tea?")]

    found = read_cases(saved("cases.json", layout(cases), *way))

    assert [case.input for case in found] == ["Café?", "Tea?"]
    assert read_messages(saved("messages.json", layout(MESSAGES), *way)) == MESSAGES


def test_rules_may_have_a_fence_nulls_and_names_as_people_type_them():
    typed = {"Lesson ID": "3f9a1c07", "Title": "Push", "whenToUse": "Pushing", "examples": None}

    (rule,) = read_rules(saved("a.json", fenced([typed | {"Triggers": {"Commands": ["git"]}}])))

    assert (rule.when_to_use, rule.triggers) == ("Pushing", Triggers(commands=("git",)))


def test_a_fault_in_json_is_named_by_its_line():
    text = fenced([RULE]).replace('"Push",', '"Push"')

    with pytest.raises(Invalid, match=r"\(line 6\)"):
        read_rules(saved("a.json", text))


def test_a_fault_in_findings_is_named_by_its_line_below_a_sentence():
    with pytest.raises(Invalid, match=r"\(line 4\)"):
        findings.read('Here they are:\n```json\n{"summary": "A"\n"candidates": []}\n```', "a.json")


def read_transcript(name):
    skipped = Counter()
    with open_transcript(name) as file:
        if otlp.is_otlp(file):
            return otlp.read_spans(file, name, skipped), skipped
        runs = runs_in(file, name, skipped)
        return [step.text for run in runs for step in Transcript(run, name, skipped).steps], skipped


@other_encodings
@pytest.mark.parametrize(
    "records",
    [MESSAGES[::-1], [EXPORTS[0], export(span(9, 0, 1, 2, {"note": "Café"}))]],
    ids=["chat", "spans"],
)
def test_a_transcript_in_another_encoding_is_refused_and_not_read_in_part(records, encoding):
    with pytest.raises(Invalid, match="is not UTF-8"):
        read_transcript(saved("a.jsonl", as_lines(records), encoding, "\r\n"))


def test_a_line_that_was_cut_off_within_a_character_is_only_skipped():
    whole = as_lines(MESSAGES).encode()
    cut = whole[: whole.index("é".encode()) + 1]
    Path("a.jsonl").write_bytes(whole + cut + b"\n" + whole)

    assert read_transcript("a.jsonl") == (["Café?", "Yes."] * 2, {"broken": 1})


def test_a_transcript_whose_lines_are_not_json_is_told_so(sovara, project):
    error = sovara("traces import", saved("a.json", fenced(MESSAGES))).error

    assert "No whole JSON object was found on 12 lines" in error["message"]


@pytest.mark.parametrize("layout", [as_lines, as_list])
def test_transcripts_and_spans(layout):
    way = "utf-8-sig", "\r\n"

    def spans(name):
        with open_transcript(name) as file:
            assert otlp.is_otlp(file)
            return otlp.read_spans(file, name, Counter())

    clean = spans(saved("clean.json", json.dumps(export(*conversation()))))
    assert spans(saved("spans.json", layout(EXPORTS), *way)) == clean
    with open_transcript(saved("chat.json", layout(MESSAGES), *way)) as file:
        assert [list(run.records) for run in runs_in(file, "chat", Counter())] == [MESSAGES]


def test_a_run_whose_reward_is_nan_has_no_label():
    runs = [{"messages": MESSAGES, "reward": reward} for reward in (float("nan"), 0, 1)]

    with open_transcript(saved("runs.jsonl", as_lines(runs))) as file:
        labels = [run.label for run in runs_in(file, "runs", Counter())]

    assert labels == [None, "failure", "success"]
