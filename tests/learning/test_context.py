"""Every prompt fits a small model's context."""

import json

import pytest

from sovara_server.language_model.context_window import CHARACTERS_PER_TOKEN
from sovara_wire.cases import NewCase
from sovara_wire.errors import ModelFailed
from sovara_wire.traces import NewStep
from tests.learning.test_reflection import APPROVAL
from tests.support.corpus import Project
from tests.support.servers import Server

CONTEXT = 4_096
LONG = 'Say "so",\n' * 1_500


@pytest.fixture
def project(tmp_path, language_model):
    language_model.reset()
    environment = language_model.environment() | {"SOVARA_MODEL_CONTEXT": str(CONTEXT)}
    with Server(tmp_path, str(tmp_path / "small.db"), **environment) as server:
        yield Project.new(server.client())


def test_prompts_are_cut_to_fit_and_a_test_that_cannot_be_is_an_error(project, language_model):
    def script(_, data):
        if "runs" in data:
            (run,) = data["runs"]
            cited = [{"trace_id": run["trace_id"], "step": "2"}]
            change = {"action": "add", "rule": f"Heed {run['trace_id']}.", "runs": cited}
            return {"summary": "A run.", "changes": [change]}
        if "drafts" in data:
            return {"groups": [[1, 0, 99], [1]]}
        return APPROVAL if "lesson" in data else {"summary": "A run.", "candidates": []}

    language_model.script = script
    project.learning_mode("suggest")
    steps = [NewStep(kind="user", text=LONG), NewStep(kind="tool", output=LONG, error=True)] * 10
    runs = [project.record_trace(steps).trace_id for _ in range(3)]
    for number in range(3):
        project.publish(f"Rule {number}", f"{number} {LONG[:3_000]}", always=True)
    proposal = project.propose("Rule", LONG).proposal_id
    project.add_cases([NewCase(input="Say it. " * 2_000, contains=["so"])])

    project.capture(runs[0])
    result = project.reflect()
    assert result.runs == len(runs)
    assert [change.count(" step 2") for change in result.changes] == [2, 1]
    assert [each.rule for each in result.dropped] == [f"Heed {runs[-1]}."]
    assert project.review(proposal).model_review.status == "ran"
    with pytest.raises(ModelFailed, match="model's context"):
        project.test(proposal)

    prompts = [[each["content"] for each in sent["messages"]] for sent in language_model.requests]
    assert len(prompts) == 1 + len(runs) + 1 + 1
    assert max(len("".join(each)) for each in prompts) < CONTEXT * CHARACTERS_PER_TOKEN * 3 / 4
    captured, reflected, *_ = (json.loads(each[-1]) for each in prompts)
    assert captured["steps"][-1]["step"] == reflected["runs"][0]["steps"][-1]["step"] == "20"
