"""A trace, and findings about it."""

from sovara_wire.learning import Suggestion, TraceFindings
from sovara_wire.traces import NewStep


def failed_run(project, question="Run the tests", **options):
    steps = [
        NewStep(kind="user", text=question),
        NewStep(kind="tool", name="Bash", text="pytest", output="no such table", error=True),
        NewStep(kind="assistant", text="They fail."),
    ]
    return project.record_trace(steps, **options).trace_id


def findings(*rules, **fields):
    given = [Suggestion(rule=rule, evidence="It failed.", steps=["2"], **fields) for rule in rules]
    return TraceFindings(summary="A run.", candidates=given)
