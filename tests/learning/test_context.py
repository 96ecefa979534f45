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
    replies = {
        "steps": {"summary": "A run.", "candidates": []},
        "runs": {"summary": "Nothing shared.", "changes": []},
        "lesson": APPROVAL,
    }
    language_model.script = lambda _, data: next(replies[key] for key in replies if key in data)
    project.learning_mode("suggest")
    steps = [NewStep(kind="user", text=LONG), NewStep(kind="tool", output=LONG, error=True)] * 10
    runs = [project.record_trace(steps).trace_id for _ in range(6)]
    for number in range(3):
        project.publish(f"Rule {number}", f"{number} {LONG[:3_000]}", path="learned", always=True)
    proposal = project.propose("Rule", LONG).proposal_id
    project.add_cases([NewCase(input="Say it. " * 2_000, contains=["so"])])

    project.capture(runs[0])
    assert 0 < project.reflect().runs < len(runs)
    assert project.review(proposal).model_review.status == "ran"
    with pytest.raises(ModelFailed, match="model's context"):
        project.test(proposal)

    prompts = [[each["content"] for each in sent["messages"]] for sent in language_model.requests]
    assert len(prompts) == 3
    assert max(len("".join(each)) for each in prompts) < CONTEXT * CHARACTERS_PER_TOKEN * 3 / 4
    captured, reflected, _ = (json.loads(each[-1]) for each in prompts)
    assert captured["steps"][-1]["step"] == reflected["runs"][0]["steps"][-1]["step"] == "20"
