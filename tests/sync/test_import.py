"""Importing files into a project."""

import json
from pathlib import Path

import pytest

from sovara_cli.client.editing import BATCH_LESSONS
from sovara_cli.formats import markdown
from sovara_wire import limits
from sovara_wire.lessons import Evidence, Lesson, Triggers
from tests.support.corpus import numbered
from tests.support.refusals import nothing_saved, refused
from tests.support.rule_files import put

RULE = {"id": 1, "title": "Café", "content": "One\u2028line", "when_to_use": "Ordering"}
LINE = json.dumps(RULE, ensure_ascii=False)


def write(name, records):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


def counts(result):
    return result["added"], result["updated"], result["unchanged"], len(result["skipped"])


def test_importing_again_updates_by_key_and_removes_nothing(sovara, project):
    write("rules.jsonl", [RULE, RULE | {"id": "b", "title": "Dropped"}])
    project.apply(sovara("lessons import rules.jsonl --path menu")["proposal_id"])
    first = project.ls("menu").lessons[0]
    assert (first.source_key, first.origin) == ("1", "imported")

    with nothing_saved(project):
        same = sovara("lessons import rules.jsonl --path menu")
    assert (same["proposal_id"], counts(same)) == (None, (0, 0, 2, 0))

    write("rules.jsonl", [RULE | {"content": "New"}])
    project.apply(sovara("lessons import rules.jsonl")["proposal_id"])
    assert project.get(first.lesson_id).content == "New"
    assert project.tree() == ["menu/", "menu/Café", "menu/Dropped"]


def test_a_source_is_the_file_s_path_in_its_repository(sovara, project, monkeypatch):
    for clone in ("one", "two"):
        Path(clone, ".git").mkdir(parents=True)
        write(f"{clone}/rules/a.jsonl", [RULE])
        write(f"{clone}/rules/old.jsonl/b.jsonl", [RULE | {"title": "Same ID"}])
    project.apply(sovara("lessons import one/rules")["proposal_id"])
    sources = [lesson.source for lesson in project.ls().lessons]
    assert sources == ["rules/a.jsonl", "rules/old.jsonl/b.jsonl"]

    monkeypatch.chdir("two/rules")
    assert counts(sovara("lessons import .")) == (0, 0, 2, 0)
    another = "lessons import a.jsonl --source menu --path new"
    assert "--renamed rules/a.jsonl menu" in sovara(another).error["hint"]
    assert counts(sovara(f"{another} --separate")) == (1, 0, 0, 0)
    refused(sovara("lessons import a.jsonl --source ''"), "invalid", "source is blank")


def test_a_duplicate_is_skipped_and_reported(sovara, project):
    existing = project.publish(RULE["title"], RULE["content"], RULE["when_to_use"])
    write("rules.jsonl", [*numbered(1), RULE])
    result = sovara("lessons import rules.jsonl")
    assert counts(result) == (1, 0, 0, 1)
    skipped = result["skipped"][0]
    assert (skipped["location"], skipped["lesson_id"]) == ("rules.jsonl, line 2", existing)


def test_a_dry_run_counts_and_saves_nothing(sovara, project):
    with nothing_saved(project):
        result = sovara("lessons import - --dry-run", stdin=LINE)
    assert (result["proposal_id"], counts(result)) == (None, (1, 0, 0, 0))


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{LINE}\r\n",
        f"\n  \n{LINE}  \r\r",
        LINE.replace('"when_to_use"', '"When to use"'),
        json.dumps(RULE | {"path": None, "triggers": None}),
    ],
    ids=["Windows", "blank lines", "spelt-out key", "nulls"],
)
def test_files_as_people_save_them(sovara, project, text):
    Path("rules.jsonl").write_bytes(text.encode())
    project.apply(sovara("lessons import rules.jsonl")["proposal_id"])
    (lesson,) = project.ls().lessons
    assert (lesson.title, lesson.content, lesson.when_to_use) == tuple(RULE.values())[1:]


def test_an_unknown_field_gets_one_notice(sovara):
    write("rules.jsonl", numbered(3, colour="red"))
    result = sovara("lessons import rules.jsonl")
    assert (result["added"], result.stderr.count("colour")) == (3, 1)
    assert [skip["location"] for skip in result["skipped"]] == ["rules.jsonl, line 1"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"title": "T",', "not valid JSON"),
        (b'{"title": "T", "content": "C"}', "when_to_use"),
        (b'{"title": "\\ud800"}', "surrogate"),
        (b'{"title": "caf\xe9"}', "not UTF-8"),
        (b'{"title": ' + b"[" * 100_000, "nested too deeply"),
        (json.dumps(RULE | {"id": 1.5}).encode(), "id must be"),
        (json.dumps(RULE | {"id": 2, "content": " "}).encode(), "content is blank"),
        (json.dumps(RULE | {"id": 2, "triggers": {"files": ["!a"]}}).encode(), "negation"),
        (json.dumps(RULE | {"title": "Other"}).encode(), "already used by rules.jsonl, line 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_bad_line_refuses_the_file_and_is_named(sovara, project, line, cause):
    Path("rules.jsonl").write_bytes(LINE.encode() + b"\n\n" + line)
    with nothing_saved(project):
        error = refused(sovara("lessons import rules.jsonl"), "invalid", cause)
    assert error["message"].startswith("rules.jsonl, line 3: ")


def test_an_object_on_several_lines_is_told_what_json_lines_is(sovara):
    outcome = sovara("lessons import -", stdin=json.dumps(RULE, indent=2))
    assert "one whole object on each line" in outcome.error["hint"]


def test_a_change_outside_the_text_is_not_lost_when_the_source_has_a_new_name(sovara, project):
    write("rules.jsonl", [RULE | {"expires_at": "2130-03-31"}])
    project.apply(sovara("lessons import rules.jsonl")["proposal_id"])
    # Within a repository, a source is named from its root.
    Path(".git").mkdir()
    assert sovara("lessons import rules.jsonl")["proposal_id"] is None
    write("rules.jsonl", [RULE | {"expires_at": None}])

    hint = sovara("lessons import rules.jsonl").error["hint"]

    flags = hint.partition("pass ")[2].partition(" once")[0]
    project.apply(sovara(f"lessons import rules.jsonl {flags}")["proposal_id"])
    assert [lesson.expires_at for lesson in project.ls().lessons] == [None]


def test_several_batches_make_one_proposal_or_none(sovara, project):
    lessons = numbered(2 * BATCH_LESSONS + 1)
    write("rules.jsonl", [*lessons, RULE | {"title": " "}])
    with nothing_saved(project):
        refused(sovara("lessons import rules.jsonl"), "invalid", f"line {len(lessons) + 1}")

    write("rules.jsonl", lessons)
    draft = sovara("lessons import rules.jsonl")["proposal_id"]
    assert [entry.proposal_id for entry in project.proposals().proposals] == [draft]
    project.apply(draft)
    assert project.status().project.lessons == len(lessons)


def test_an_unfinished_upload_is_nothing_that_can_be_applied(http, project):
    with nothing_saved(project):
        upload = http.post("/uploads", json={"lessons": numbered(2)}).json()
        assert http.post(f"/proposals/{upload['upload_id']}/apply").status_code == 404

    assert http.post("/import", json=upload | {"lessons": []}).json()["added"] == 2
    assert http.post("/import", json=upload | {"lessons": []}).status_code == 404


def imported(sovara, project, files):
    put(files)
    result = sovara("lessons import .")
    if result["proposal_id"]:
        project.apply(result["proposal_id"])
    return result


def test_a_rule_saved_on_windows_is_its_plain_twin(sovara, project):
    rule = "---\ndescription: Billing: check totals\nglobs: *.sql, api/**/*.{py,pyi}\n---\nA\nB\n"
    imported(sovara, project, {"a.mdc": "\ufeff" + rule.replace("\n", "\r\n")})
    assert counts(imported(sovara, project, {"a.mdc": rule})) == (0, 0, 1, 0)
    (lesson,) = project.ls().lessons
    assert (lesson.when_to_use, lesson.content) == ("Billing: check totals", "A\nB")
    assert lesson.triggers.files == ("*.sql", "api/**/*.{py,pyi}")


def test_inserting_sections_and_rows_rewrites_no_other(sovara, project):
    text, head = "## Web\n### Tests\nOne\n## API\n### Tests\nTwo\n", "title,content,when_to_use\n"
    imported(sovara, project, {"CLAUDE.md": text, "a.csv": f"{head}A,a,Now"})
    longer = "## App\n### Tests\nNew\n" + text.replace("Two", "Three")
    again = imported(sovara, project, {"CLAUDE.md": longer, "a.csv": f"{head}B,b,Now\nA,a,Now"})
    assert counts(again) == (2, 1, 2, 0)


def test_unusable_globs_of_another_tool_are_dropped_and_reported(sovara, project):
    good = [f"src/{n}/**" for n in range(limits.TRIGGERS + 1)]
    files = {"a.mdc": f"---\ndescription: D\nglobs: !dist/**, {','.join(good)}\n---\nText"}
    negation, extra = imported(sovara, project, files)["skipped"]
    assert project.ls().lessons[0].triggers.files == tuple(good[:-1])
    assert negation["location"] == "a.mdc, line 3"
    assert "!dist/**" in negation["reason"] and good[-1] in extra["reason"]


def test_overlong_text_is_all_kept(sovara, project):
    heading = " ".join(f"h{n}" for n in range(600))
    paragraphs = [f"Paragraph {n}. " + "Word. " * 100 + "End." for n in range(150)]
    files = {"AGENTS.md": f"# {heading}\n" + "\n\n".join(paragraphs)}
    assert counts(imported(sovara, project, files)) == (2, 0, 0, 0)
    kept = "\n\n".join(lesson.content for lesson in project.ls().lessons)
    assert all(kept.count(text) == 1 for text in [heading, *paragraphs])
    assert counts(imported(sovara, project, files)) == (0, 0, 2, 0)


def test_an_exported_lesson_keeps_its_id_and_its_lack_of_a_source(sovara, project):
    lesson = Lesson(
        lesson_id="0123456789abcdef",
        title="no",
        content="Text\n",
        when_to_use="1.10",
        path="menu/",
        triggers=Triggers(keywords=("tea",)),
        provenance=(Evidence("trace", "3"),),
    )
    imported(sovara, project, {"menu/a.md": markdown.render(lesson)})
    assert markdown.render(project.get(lesson.lesson_id)) == markdown.render(lesson)

    Path("menu").rename("drinks")
    assert counts(imported(sovara, project, {})) == (0, 1, 0, 0)
    assert project.get(lesson.lesson_id).path == "drinks/"

    put({"copy.md": markdown.render(lesson)})
    refused(sovara("lessons import ."), "invalid", "already used by copy.md")


def test_any_other_id_is_a_source_key(sovara, project):
    text = "---\nid: refund-window\ntitle: T\nwhen_to_use: W\n---\n"
    imported(sovara, project, {"a.md": text + "One"})
    assert counts(imported(sovara, project, {"a.md": text + "Two"})) == (0, 1, 0, 0)
    (lesson,) = project.ls().lessons
    assert (lesson.source_key, lesson.content) == ("refund-window", "Two")
