"""Recording and reading traces, teaching from them, and gaps."""

from contextlib import closing
from datetime import timedelta
from functools import partial

import pytest

from sovara_server.store.database import Database
from sovara_server.store.sql import timestamp
from sovara_server.store.tables import trace_steps, traces
from sovara_wire.errors import Invalid, NotAllowed, NotFound
from sovara_wire.lessons import Evidence
from sovara_wire.traces import NewStep, clean
from tests.support.corpus import Project
from tests.support.runs import failed_run, findings


def test_a_run_is_recorded_with_numbered_steps_and_its_deliveries(project, sovara):
    lesson = project.publish("Refund window")

    with pytest.raises(KeyError), project.trace("runs/2027 #1") as run:
        run.step("user", "refund window?")
        with run.nested():
            run.retrieve("refund window")
            with run.nested():
                run.step("tool", "lookup", name="orders", output="none")
            run.step("assistant", "Checking.")
        raise KeyError("order")

    shown = sovara("probe", run.trace_id).json
    assert [step["step"] for step in shown["steps"]] == ["1", "1.1", "1.1.1", "1.2", "2"]
    assert (shown["steps"][1]["lesson_ids"], shown["errors"]) == ([lesson], 1)
    inside = sovara("probe --step 1.1", run.trace_id)["steps"]
    assert [step["step"] for step in inside] == ["1.1", "1.1.1"]
    assert project.deliveries(lesson).deliveries[0].session == "runs/2027 #1"
    assert "KeyError" in sovara.text("probe", run.trace_id)
    assert "no step" in sovara("probe --step 9", run.trace_id).error["message"]


def test_recording_from_the_start_appends_only_what_is_new(project):
    def record(count):
        steps = (NewStep(kind="user", text=f"{n} " + "x" * 30_000 * (n == 0)) for n in range(count))
        return project.record_trace(steps, trace_id="t", from_start=True).added

    assert [record(250), record(250), record(700)] == [250, 0, 450]
    steps = project.probe("t").steps
    assert [step.text.split()[0] for step in steps] == [str(n) for n in range(700)]
    assert len(steps[0].text) <= 20_000


def test_only_its_uploader_and_publishers_see_a_trace(project, acting):
    uploader, other = acting("proposer"), acting("proposer")
    trace = failed_run(uploader, trace_id="run-1")

    assert [len(who.traces().traces) for who in (uploader, other, acting("publisher"))] == [1, 0, 1]
    for attempt in (other.probe, other.remove_trace, other.capture, other.capture_brief):
        with pytest.raises(NotFound):
            attempt(trace)
    with pytest.raises(NotAllowed):
        failed_run(other, trace_id=trace)


def test_annotate_add_a_case_and_remove(project, sovara):
    trace = failed_run(project, "What is the refund window?")

    sovara("traces annotate", trace, "--label", "failure", "--groundtruth", "14 days")
    sovara("traces annotate --step 3 --feedback down", trace)
    refused = sovara("traces annotate --feedback up", trace)
    assert refused.code == 1 and "sovara probe" in refused.error["hint"]

    shown = project.probe(trace)
    assert (shown.label, shown.groundtruth, shown.steps[2].feedback) == (
        "failure",
        "14 days",
        "down",
    )
    case = sovara("cases add --from-trace", trace)
    assert (case["input"], case["trace_id"]) == ("What is the refund window?", trace)
    assert "14 days" in case["judge"]
    sovara("traces rm", trace)
    assert sovara("traces --project-id", project.name)["traces"] == []


def test_traces_expire(project, server):
    trace = failed_run(project)
    project.settings(trace_days=2)
    with closing(Database(server.database)) as database:
        with database.write() as connection:
            old = {"updated_at": timestamp(timedelta(days=-3))}
            connection.execute(traces.update().filter_by(trace_id=trace).values(old))

        assert project.traces().traces == []
        failed_run(project)
        with database.read() as connection:
            assert connection.execute(trace_steps.select().filter_by(trace_id=trace)).all() == []


def test_teach_takes_a_missing_title_and_hint_from_the_rule(project, sovara):
    trace = failed_run(project)

    saved = sovara("lessons teach", trace, "--step", "2", "--content", "Migrate first.", "-p", "db")

    lesson = project.get(saved["lesson_id"], proposal=saved["proposal_id"])
    assert (lesson.origin, lesson.path, lesson.provenance) == (
        "taught",
        "db/",
        (Evidence(trace, "2"),),
    )
    assert (lesson.title, lesson.when_to_use) == ("Migrate first", "Migrate first.")
    assert sovara("lessons teach --step 9 --content x", trace).error["code"] == "not_found"
    assert project.tree() == []


def test_a_liked_answer_with_no_lesson_is_a_gap_that_is_drafted_once(project, sovara):
    project.publish("Refund window")
    project.publish("Tone", always=True)
    for question, thumb in (("refund window", "up"), ("Do you ship?", "up"), ("Hours?", "down")):
        with project.trace() as run:
            run.step("user", question)
            run.retrieve(question)
            run.step("assistant", "Yes,\n  everywhere.")
            run.annotate(feedback=thumb)

    (gap,) = sovara("learn gaps")["gaps"]
    saved = sovara("learn gaps --draft", gap["gap_id"][:8])

    lesson = project.get(saved["lesson_id"], proposal=saved["proposal_id"])
    assert (lesson.when_to_use, lesson.content) == ("Yes, everywhere.", "Yes,\n  everywhere.")
    project.close_proposal(saved["proposal_id"])
    assert sovara("learn gaps")["gaps"] == []
    assert "drafted already" in sovara("learn gaps --draft", gap["gap_id"]).error["message"]


@pytest.mark.parametrize(
    "line",
    [
        "export DB_PASSWORD=%s",
        'password = "%s and more"',
        r'"{\"client_secret\": \"%s\"}"',
        "mysql -u root --password=%s",
        "  password: %s",
        "> Authorization: Bearer %s",
        "Set-Cookie: id=%s; Path=/",
    ],
)
def test_a_credential_that_only_its_name_betrays_is_redacted(line):
    cleaned = clean(line % "plum7orchard42")

    assert "orchard" not in cleaned and "REDACTED" in cleaned
    assert clean(cleaned) == cleaned


@pytest.mark.parametrize(
    "line", ["mysql --password=%s -u root", "db?user=a&password=%s now", "password: %s\r\nport: 1"]
)
def test_a_password_needs_no_digit_to_be_redacted(line):
    assert clean(line % "plumorchard") == line % "[REDACTED]"


def test_code_and_prose_about_passwords_are_kept():
    text = (
        "def log_in(password: str): password = hash256(password)\nPASSWORD=$DB_PASSWORD\n"
        'Reset the password: choose another. input("Password: "), print("ok")'
    )
    assert clean(text) == text


@pytest.mark.parametrize(("ending", "errors"), [(KeyboardInterrupt(), 1), (SystemExit(0), 0)])
def test_an_interrupted_run_keeps_its_steps(project, ending, errors):
    with pytest.raises(type(ending)), project.trace("t") as run:
        run.step("user", "Hello")
        with pytest.raises(Invalid, match="output"):
            run.step("tool", "lookup", output={"rows": 0})
        raise ending

    found = project.probe("t")
    assert (found.steps[0].text, found.step_count, found.errors) == ("Hello", 1 + errors, errors)


def test_steps_outlast_a_server_that_is_down_for_a_while(own_server):
    project = Project.new(own_server.client())
    with project.trace("t") as run:
        own_server.kill()
        for number in range(150):
            run.step("user", str(number))
        own_server.start()

    assert [step.text for step in project.probe("t").steps] == [str(n) for n in range(150)]


def test_a_chosen_id_is_never_taken_for_a_longer_one(project):
    failed_run(project, trace_id="run-10")

    for change in (
        project.remove_trace,
        project.capture,
        partial(project.annotate, label="failure"),
    ):
        with pytest.raises(NotFound):
            change("run-1")

    random_id = failed_run(project)
    assert project.remove_trace(random_id[:6]).trace_id == random_id


def test_an_expired_or_removed_trace_leaves_no_words_in_candidates(project, server):
    rule = "Run the migrations before the tests."
    removed, expired = failed_run(project), failed_run(project)
    project.capture(removed, findings=findings(rule, title="From the first"))
    project.capture(expired, findings=findings(rule, title="From the second"))

    project.remove_trace(removed)
    assert [found.title for found in project.candidates().candidates] == ["From the second"]

    with closing(Database(server.database)) as database, database.write() as connection:
        old = {"updated_at": timestamp(timedelta(days=-91))}
        connection.execute(traces.update().filter_by(trace_id=expired).values(old))
    assert project.candidates().candidates == []


def test_traces_are_listed_by_label(sovara, project):
    for label in ("failure", "success", None):
        with project.trace(f"run-{label}") as run:
            run.annotate(label=label)

    def listed(command):
        return [trace["trace_id"] for trace in sovara(command)["traces"]]

    assert listed("traces list --label failure") == ["run-failure"]
    assert listed("traces list --label unresolved") == []
    assert len(listed("traces")) == 3
