"""A check that runs the review and the golden cases on its plan."""

import re
from contextlib import closing

import pytest
from markdown_it import MarkdownIt
from sqlalchemy import select

from sovara_cli.terminal import sync as render
from sovara_cli.terminal.sync_summary import markdown
from sovara_server.store import tables
from sovara_server.store.database import Database
from sovara_wire import endpoints
from sovara_wire.cases import NewCase
from sovara_wire.errors import NotAllowed
from sovara_wire.sync import Drift
from sovara_wire.tokens import CreateToken
from tests.support.corpus import Project
from tests.support.repository import Repository

CHECK = "lessons sync repo/lessons --check --review --format"


@pytest.fixture
def server(thinking_server, language_model):
    return thinking_server


@pytest.fixture
def repo(project, tmp_path):
    repository = Repository.new(tmp_path / "repo")
    repository.write("billing/refunds.md", "Refund within 30 days.")
    repository.write("pears.md", "Prune in winter.")
    repository.commit()
    project.sync(repository.lessons, mode="apply")
    return repository


@pytest.fixture
def refunds(project, repo):
    (lesson,) = project.ls("billing").lessons
    project.add_cases([NewCase(input="refunds", must_retrieve=[lesson.lesson_id])])
    return lesson.lesson_id


def check(project, repo, **options):
    return project.sync(repo.lessons, mode="check", review=True, **options)


def test_a_readers_check_finds_a_broken_case_and_saves_nothing(server, repo, refunds, acting):
    def stored():
        caches = ("jobs", "receipts", "vectors", "tokens")
        kept = [table for name, table in tables.metadata.tables.items() if name not in caches]
        with closing(Database(server.database)) as database, database.read() as connection:
            return [connection.execute(select(table)).all() for table in kept]

    reader = acting("reader")
    (repo.lessons / "billing/refunds.md").unlink()
    before = stored()

    found = check(reader, repo).behaviour

    assert (found.is_faulty, found.test.summary) == (True, "failed: 0 of 1 with it, 1 without")
    assert [named.lesson_id for named in found.review.retrieval_diff[0].lost] == [refunds]
    assert stored() == before


def test_it_exits_6_for_a_problem_and_not_for_a_change(project, repo, refunds, sovara):
    assert sovara(f"{CHECK} text").code == 0
    repo.write("pears.md", "Prune in February.")
    assert sovara(f"{CHECK} text").code == 0

    repo.write("pears.md", "Prune in \u202eFebruary.")
    faulty = sovara(f"{CHECK} markdown")

    assert (faulty.code, "error  invisible_characters" in faulty.stdout) == (6, True)
    assert sovara("lessons sync repo/lessons --apply --review").code == 2


def test_a_fixed_case_does_not_make_up_for_a_broken_one(project, repo, refunds):
    (pears,) = project.ls().lessons
    project.add_cases([NewCase(input="orchard", must_retrieve=[pears.lesson_id])])
    (repo.lessons / "billing/refunds.md").unlink()
    repo.write("pears.md", "Prune in winter.", front="triggers: {keywords: orchard}\n")

    found = check(project, repo).behaviour

    assert (found.test.verdict, found.is_faulty) == ("passed", True)


def test_only_a_proposer_who_asks_makes_the_model_charge(project, repo, acting, language_model):
    project.add_cases([NewCase(input="refunds", contains=["days"])])
    repo.write("pears.md", "Prune in February.")
    opinion = dict.fromkeys(("actionable", "self_contained", "well_scoped", "consistent"), True)
    language_model.script = lambda *_: opinion | {"feedback": "Fine.", "answer": "30 days"}

    with pytest.raises(NotAllowed, match="proposer"):
        check(acting("reader"), repo, model=True)
    assert (check(project, repo).behaviour.test.skipped, language_model.requests) == (1, [])

    found = check(acting("proposer"), repo, model=True).behaviour
    assert (found.test.verdict, found.review.model_review.status) == ("passed", "ran")


def test_a_reader_learns_nothing_of_traces_or_other_jobs(server, project, repo, acting):
    project.add_cases([NewCase(input="Acme wants out", retrieves_nothing=True, trace_id="run")])
    repo.write("pears.md", "Prune in winter.", front="triggers: {keywords: Acme}\n")

    withheld = check(acting("reader"), repo).behaviour
    assert (withheld.withheld_cases, withheld.review.retrieval_diff) == (1, [])
    assert check(acting("proposer"), repo).behaviour.is_faulty

    def of_one_user(role):
        request = CreateToken(name=role, role=role, project=project.name, user="lead")
        return server.client(project.client.call(endpoints.CREATE_TOKEN, request).token)

    proposer, reader = of_one_user("proposer"), of_one_user("reader")
    proposal = Project(proposer, project.name).mkdir("new").proposal_id
    job = proposer.call(endpoints.TEST, project=project.name, proposal=proposal)
    with pytest.raises(NotAllowed):
        reader.call(endpoints.SHOW_JOB, project=project.name, job=job.job_id)


def test_a_reader_cannot_have_a_huge_plan_reviewed(repo, acting):
    for number in range(36):
        repo.write(f"{number}.md", "Some words. " * 5_000)

    with pytest.raises(NotAllowed, match="2 MiB"):
        check(acting("reader"), repo)


def test_the_branchs_own_proposal_is_no_duplicate_of_the_plan(project, repo, acting):
    repo.write("tax.md", "Add VAT to every invoice that goes to a customer in Europe.")
    project.sync(repo.lessons)

    findings = check(acting("reader"), repo).behaviour.review.findings

    assert [finding for finding in findings if finding.pair] == []


def test_it_names_the_protected_folders_that_the_plan_touches(project, repo, sovara):
    project.protect("billing", require_pass=True)
    repo.write("pears.md", "Prune in February.")
    assert check(project, repo).protected == []

    repo.write("billing/refunds.md", "Refund within 14 days.")

    for style in ("text", "markdown"):
        shown = sovara(f"{CHECK} {style}").stdout
        assert "billing/ needs one approval from a publisher and a passing test" in shown


def test_lessons_text_stays_text_and_fits_a_comment(project, repo, refunds):
    nasty = "::error::MARK ``` <img src=x> @all | #1 [a](b) ##[warning]x ##vso[task]"
    (repo.lessons / "::error::MARK.md").write_text(f"# {nasty}\n```\n{nasty}\n  ::stop::\n````\n")
    project.add_cases([NewCase(input=nasty, retrieves_nothing=True)])
    result = check(project, repo)
    review, test = result.behaviour.review, result.behaviour.test
    result.drift = [Drift("::error::MARK" + "💶" * 900, refunds, "removed", [])]
    assert review.findings and review.retrieval_diff and test.changed

    for times in (1, 400):
        for items in (result.changes, result.drift, review.findings, test.changed):
            items *= times
        review.retrieval_diff *= times
        shown = markdown(result)

        assert len(shown.encode()) < 65_536
        blocks = MarkdownIt("gfm-like", {"linkify": False}).parse(shown)
        assert {block.type for block in blocks if "MARK" in block.content} == {"fence"}
        assert "added" in [block for block in blocks if block.type == "fence"][-1].content
        for log in (shown, render.text(result, "")):
            assert not re.search(r"^\s*::|##(vso)?\[", log, re.MULTILINE)


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_a_lists_unchanged_items_are_not_shown_as_changes(project, repo):
    steps = "- Ask why.\n+ Smile.\nThen - wait.\n- Refund {}."
    repo.write("pears.md", steps.format("all"))
    project.sync(repo.lessons, mode="apply")
    repo.write("pears.md", steps.format("half"))

    rows = markdown(project.sync(repo.lessons, mode="check")).split("\n")

    assert "  - Ask why." in rows
    signed = [row for row in rows if row.startswith(("+", "-"))]
    assert signed == ["- - Refund all.", "+ - Refund half."]


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_a_check_with_require_pass_is_pointed_at_review(repo, sovara):
    error = sovara("lessons sync repo/lessons --check --require-pass").error
    assert error["message"] == "--require-pass needs --apply."
    assert "--check --review" in error["hint"]
