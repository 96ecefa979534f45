"""`traces import` on the shapes in which teams keep their agents' runs."""

import json
from collections import Counter
from io import BytesIO
from pathlib import Path

import pytest

from sovara_cli.assistants.transcripts import records
from sovara_cli.assistants.transcripts.runs import runs_in
from sovara_cli.assistants.transcripts.transcript import Transcript
from sovara_wire.errors import Invalid
from sovara_wire.tool_errors import reads_as_error
from tests.support.transcripts import as_lines

POLICY, ASKED, FAILED, SAID = "Be fair.", "Cancel my trip", "Error: no such trip", "Sorry, José."
ARGUMENTS = '{"trip": 7}'
STEPS = [
    ("system", None, POLICY, "", False),
    ("user", None, ASKED, "", False),
    ("tool", "cancel", ARGUMENTS, FAILED, True),
    ("assistant", None, SAID, "", False),
]
FUNCTION = {"name": "cancel", "arguments": ARGUMENTS}
SYSTEM, USER = {"role": "system", "content": POLICY}, {"role": "user", "content": ASKED}
REPLY = {"role": "assistant", "content": SAID}
OPENAI = [
    SYSTEM,
    USER,
    {"role": "assistant", "content": None, "tool_calls": [{"id": "c", "function": FUNCTION}]},
    {"role": "tool", "tool_call_id": "c", "content": FAILED},
    REPLY,
]
ITEMS = [
    {"type": "reasoning", "id": "r", "summary": []},
    {"type": "function_call", "id": "fc", "call_id": "c", **FUNCTION},
    {"type": "function_call_output", "call_id": "c", "output": FAILED},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": SAID}]},
]
LANGCHAIN = [
    ("System", {"content": POLICY}),
    ("Human", {"content": ASKED}),
    ("AI", {"content": "", "tool_calls": [{"id": "c", "name": "cancel", "args": {"trip": 7}}]}),
    ("Tool", {"content": FAILED, "tool_call_id": "c", "status": "success"}),
    ("AI", {"content": SAID, "tool_calls": []}),
]
USE = {"type": "tool_use", "id": "c", "name": "cancel", "input": {"trip": 7}}
RESULT = {"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": FAILED}]}
SHAPES = {
    "chat completions": OPENAI,
    "older functions": [
        *OPENAI[:2],
        {"role": "assistant", "content": None, "function_call": FUNCTION},
        {"role": "function", "name": "cancel", "content": FAILED},
        REPLY,
    ],
    "agents sdk": [SYSTEM, USER, *ITEMS],
    "agents sdk for javascript": [
        *OPENAI[:2],
        {"type": "function_call", "callId": "c", **FUNCTION},
        {"type": "function_call_result", "callId": "c", "output": {"type": "text", "text": FAILED}},
        REPLY,
    ],
    "hosted tool": [SYSTEM, USER, {"type": "mcp_call", **FUNCTION, "error": FAILED}, REPLY],
    "responses": {"instructions": POLICY, "input": ASKED, "output": ITEMS},
    "anthropic": {
        "system": [{"type": "text", "text": POLICY}],
        "messages": [
            USER,
            {"role": "assistant", "content": [USE]},
            {"role": "user", "content": [RESULT]},
            REPLY,
        ],
    },
    "tau-bench": {"task_id": 3, "reward": 0.0, "info": {}, "traj": OPENAI, "trial": 0},
    "langchain model_dump": [{"type": kind.lower(), **fields} for kind, fields in LANGCHAIN],
    "langchain messages_to_dict": [
        {"type": kind.lower(), "data": data} for kind, data in LANGCHAIN
    ],
    "langchain dumpd": [
        {"lc": 1, "type": "constructor", "id": ["langchain", f"{kind}Message"], "kwargs": fields}
        for kind, fields in LANGCHAIN
    ],
}


def read(text):
    skipped = Counter()
    runs = [
        [(s.kind, s.name, s.text, s.output, s.error) for s in Transcript(run, "f", skipped).steps]
        for run in runs_in(BytesIO(text.encode()), "f", skipped)
    ]
    assert not skipped
    return runs


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_the_same_steps_alone_or_among_many(shape):
    run = SHAPES[shape]

    for indent in (None, 2):
        assert read(json.dumps(run, indent=indent)) == [STEPS]
        assert read(json.dumps([run] * 3, indent=indent)) == [STEPS] * 3
        assert read(json.dumps({"results": [run] * 2}, indent=indent)) == [STEPS] * 2
    assert read(as_lines([run] * 2)) == [STEPS] * 2
    if isinstance(run, list):
        assert read(as_lines(run)) == [STEPS]


@pytest.mark.parametrize(("flag", "output"), [(True, "Nothing found"), (False, FAILED)])
def test_a_results_own_flag_outranks_its_words(flag, output):
    result = RESULT | {"is_error": flag, "content": output}

    ((step,),) = read(json.dumps([{"role": "user", "content": [result]}]))

    assert step[-1] is flag


def test_only_a_result_that_opens_as_an_error_is_one():
    failures = [
        *("Error: no", " ERROR: no", "Error 404: no", "ValueError: no", "KeyError('a')"),
        "An error occurred while running the tool. Please try again.",
        *("Error executing tool x: no", "Traceback (most recent call last):", '{"error": "no"}'),
    ]
    others = ["", "Errors: 0", "Error rates fell", "log.txt: Error: no", '{"error": null}', "{"]

    assert [text for text in failures + others if reads_as_error(text)] == failures


def test_a_list_may_be_longer_than_any_record(monkeypatch):
    text = json.dumps([{"messages": OPENAI}] * 40, indent=1, ensure_ascii=False)

    for longest in range(700, 720):
        monkeypatch.setattr(records, "LONGEST_RECORD", longest)
        assert read(text) == [STEPS] * 40
    for broken in (text[:-1], text[:-200], text + "]", text.replace("},\n {", "}\n {", 1)):
        with pytest.raises(Invalid, match="not valid JSON"):
            read(broken)


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_each_run_becomes_a_trace_with_its_reward_as_the_label(sovara, project):
    def result(task, reward, traj=OPENAI):
        return {"task_id": task, "reward": reward, "info": {}, "traj": traj, "trial": 0}

    file = Path("results.json")
    runs = [result(1, "0.0"), result(2, 1.0), result(3, 0.0, traj=[])]
    file.write_text(json.dumps(runs, indent=2)[:-5])
    assert sovara("traces import", file).code == 1 and project.traces().traces == []

    file.write_text(json.dumps(runs, indent=2))
    first = sovara("traces import", file)
    assert [(t["label"], t["errors"]) for t in first["traces"]] == [("failure", 1), ("success", 1)]
    assert first["skipped_by_cause"] == {"empty run": 1}

    project.annotate(first["trace_id"], label="unresolved")
    file.write_text(json.dumps([result(4, 1), *reversed(runs)]))
    assert "Added 4 steps to 3 traces" in sovara.text("traces import", file)
    assert project.probe(first["trace_id"]).label == "unresolved"


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_runs_that_open_alike_stay_apart(sovara):
    lines = as_lines([{"messages": OPENAI}, {"messages": OPENAI[:2]}])

    hashed = sovara("traces import -", stdin=lines)["traces"]
    named = sovara("traces import - --trace-id night", stdin=lines)["traces"]

    assert [trace["step_count"] for trace in hashed] == [4, 2]
    assert [trace["trace_id"] for trace in named] == ["night-1", "night-2"]


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_what_a_task_expected_becomes_the_ground_truth(sovara, project):
    call = {"name": "cancel", "kwargs": {"trip": 8}}
    tasks = [{"actions": [call], "outputs": ["327"]}, {"actions": []}, {"actions": [call] * 2000}]
    runs = as_lines([{"reward": 0, "info": {"task": task}, "traj": OPENAI} for task in tasks])

    called, refused, long = sovara("traces import --trace-id t -", stdin=runs)["traces"]

    assert called["groundtruth"] == (
        'The expected calls were:\ncancel {"trip": 8}\nThe user was to be told: ["327"]'
    )
    assert refused["groundtruth"] == "No data was to change."
    assert long["groundtruth"].startswith("The expected calls")
    project.annotate("t-1", groundtruth="Trip 8.")
    sovara("traces import --trace-id t -", stdin=runs)
    assert project.probe("t-1").groundtruth == "Trip 8."
