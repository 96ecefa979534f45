"""Traces, candidates and gaps."""

import json

from benchmarks.features.registry import PROJECT_PAGE, Calls, feature, plain_feature
from sovara_wire import codec, endpoints
from sovara_wire.learning import Capture
from sovara_wire.plans import GivenPlan
from tests.support import otlp
from tests.support.runs import failed_run, findings


@feature("traces import", "messages")
def _(s):
    roles = ("user", "assistant") * 10
    messages = [{"role": role, "content": s.writer.query()} for role in roles]
    return Calls(None, [s.file(json.dumps(messages), ".json")])


@feature(case="Record a trace")
def _(s):
    return Calls(lambda: failed_run(s.project))


@feature("traces import", "OTLP")
def _(s):
    """From Python, it is sent as an exporter sends it."""
    run = int(s.name("1"))
    chat = otlp.chat([otlp.says("user", s.writer.query())], otlp.calls("a", 7))
    spans = otlp.export(
        otlp.span(2, 1, 1, 2, chat, run=run),
        otlp.span(3, 1, 3, 4, otlp.tool("a", 7, "No such order"), run=run),
        otlp.span(1, None, 0, 5, otlp.agent(), run=run),
    )
    return Calls(
        lambda: s.exporter.post("/v1/projects/bench/v1/traces", json=spans).raise_for_status(),
        [s.file(json.dumps(spans), ".json")],
    )


plain_feature("traces list", "traces")


@feature("probe", page=PROJECT_PAGE + "/trace")
def _(s):
    trace = failed_run(s.project)
    mcp = "read_trace", {"trace_id": trace}
    return Calls(lambda: s.project.probe(trace), [trace], mcp, page={"id": trace})


@feature("traces annotate")
def _(s):
    trace = failed_run(s.project)
    return Calls(lambda: s.project.annotate(trace, label="failure"), [trace, "--label", "failure"])


@feature("traces rm")
def _(s):
    trace = failed_run(s.project)
    return Calls(lambda: s.project.remove_trace(trace), [trace])


@feature("lessons teach", page=PROJECT_PAGE + "/teach")
def _(s):
    trace, text = failed_run(s.project), s.writer.query()
    return Calls(
        lambda: s.project.teach(trace, "2", text),
        [trace, "--step", "2", "--content", text],
        page={"id": trace, "step": "2"},
    )


@feature("lessons capture")
def _(s):
    trace, given = failed_run(s.project), findings(s.writer.query())
    file = s.file(codec.encode(given).decode())
    return Calls(lambda: s.project.capture(trace, findings=given), [trace, "--from", file])


@feature(case="A job's page", page=PROJECT_PAGE + "/jobs/{job}")
def _(s):
    request = Capture(traces=[failed_run(s.project)], findings=findings(s.writer.query()))
    job = s.client.call(endpoints.CAPTURE, request, project="bench")
    return Calls(page={"job": job.job_id})


def _candidate(s, *decisions):
    captured = s.project.capture(failed_run(s.project), findings=findings(s.writer.query()))
    key = captured.candidates[0].candidate_id
    for decision in decisions:
        s.project.decide(decision, [key])
    return key


def on_candidate(decision, *earlier):
    @feature(f"candidates {decision}")
    def _(s):
        key = _candidate(s, *earlier)
        return Calls(lambda: s.project.decide(decision, [key]), [key])


@feature("candidates propose")
def _(s):
    _candidate(s, "use")
    return Calls(s.project.propose_candidates)


plain_feature("candidates list", "candidates")
on_candidate("use")
on_candidate("undo", "use")
on_candidate("part")
on_candidate("dismiss")
on_candidate("add")


@feature("candidates related")
def _(s):
    key = _candidate(s, "use")
    mcp = "read_candidates", {"candidate_ids": [key]}
    return Calls(lambda: s.project.placing_brief([key]), [key], mcp)


@feature("candidates place")
def _(s):
    plans = [GivenPlan(candidate_id=_candidate(s, "use"), action="add", path="ten")]
    file = s.file(codec.encode(plans).decode(), ".json")
    return Calls(lambda: s.project.place_candidates(plans=plans), ["--from", file])


plain_feature("learn mode", "learning_mode")
plain_feature("learn flagged", "flagged", page=PROJECT_PAGE + "/learning")


@feature("learn gaps", page=PROJECT_PAGE + "/gaps/{gap}")
def _(s):
    s.project.annotate(failed_run(s.project), step="3", feedback="up")
    return Calls(s.project.gaps, page={"gap": s.project.gaps().gaps[0].gap_id})
