"""No field of a lesson is ignored anywhere.

The cases come from the types of `Lesson` and `Triggers`, not from the table, so a new field is
tested as soon as it is declared, and fails until everything handles it.
"""

import csv
import json
from pathlib import Path

import click
import pytest
from msgspec import inspect
from msgspec.structs import replace

from sovara_cli.client.editing import CreateOptions, UpdateOptions
from sovara_cli.terminal import diffs as terminal_diffs
from sovara_server.corpus import validation
from sovara_server.corpus.merge_lesson import merge_lesson
from sovara_server.corpus.settlement import Settlement
from sovara_server.web import diffs as page_diffs
from sovara_wire.changes import LessonChange
from sovara_wire.edits import ImportedLesson, NewLesson, UpdateLesson
from sovara_wire.errors import Invalid
from sovara_wire.lesson_fields import EDITABLE_FIELDS, FIELDS, FIELDS_BY_NAME, INPUTS, TRIGGER_KINDS
from sovara_wire.lessons import Evidence, Lesson, Triggers
from tests.assistants.test_mcp import call
from tests.web.conftest import link, visitor  # noqa: F401

TYPES = {field.name: field.type for field in inspect.type_info(Lesson).fields}
NAMES = [name for name in TYPES if name not in ("lesson_id", "project", "inherited", "personal")]
PLAIN = Lesson(lesson_id="0123456789abcdef", title="Plain", when_to_use="Ever", content="Do it.")


def sample(name, kind, word):
    """A value of this type that is not the field's default, and that holds `word` if it can."""
    if name == "path":
        return f"{word}/"
    if name == "expires_at":
        return f"{2100 + len(word)}-03-31T12:00:00Z" if word in ("kumquat", "lychee") else word
    if name in ("replaces", "switches_off"):
        return validation.digest(word, name)[:8].hex() if word in ("kumquat", "lychee") else word
    match kind:
        case inspect.UnionType():
            return sample(name, kind.types[0], word)
        case inspect.BoolType():
            return not getattr(PLAIN, name)
        case inspect.LiteralType():
            return next(value for value in kind.values if value != getattr(PLAIN, name))
        case inspect.VarTupleType():
            return (sample(name, kind.item_type, word), sample(f"{name}2", kind.item_type, word))
        case inspect.StructType() if kind.cls is Evidence:
            return Evidence(note=f"{word}{name}")
        case inspect.StructType():
            return kind.cls(*(sample(each.name, each.type, word) for each in kind.fields))
        case inspect.StrType():
            return f"{word}{name}"
    pytest.fail(f"Give sample() a value for the type of {name}.")


def filled(word):
    return replace(PLAIN, **{name: sample(name, TYPES[name], word) for name in NAMES})


def variants(word):
    """The plain lesson with one thing changed: each field, and each kind of trigger."""
    full = filled(word)
    found = {name: replace(PLAIN, **{name: getattr(full, name)}) for name in NAMES}
    for kind in Triggers.__struct_fields__:
        triggers = Triggers(**{kind: getattr(full.triggers, kind)})
        found[f"triggers.{kind}"] = replace(PLAIN, triggers=triggers)
    return found


FULL = filled("kumquat")
FULL_FIELDS = {name: getattr(FULL, name) for name in ("lesson_id", *NAMES)}
VARIANTS = variants("kumquat")
every_field = pytest.mark.parametrize("name", VARIANTS)


def inputs_of(lesson):
    return {field.argument_name: field.value_in(lesson) for field in INPUTS}


def test_the_table_and_the_messages_have_every_field():
    editable = {field.name for field in EDITABLE_FIELDS}

    assert sorted(field.name for field in FIELDS) == sorted(NAMES)
    assert tuple(kind.name for kind in TRIGGER_KINDS) == Triggers.__struct_fields__
    assert len({field.input_name for field in INPUTS}) == len(INPUTS)
    assert set(NAMES) <= set(ImportedLesson.__struct_fields__)
    assert editable <= set(UpdateLesson.__struct_fields__)
    assert CreateOptions.__optional_keys__ == set(NewLesson.__struct_fields__)
    assert UpdateOptions.__optional_keys__ == set(UpdateLesson.__struct_fields__)


@every_field
def test_validation_keeps_it(name):
    assert validation.checked(VARIANTS[name]) == VARIANTS[name]


@pytest.mark.parametrize("word", ["\0", "x" * 70_000], ids=["nul", "too long"])
def test_validation_refuses_bad_text_wherever_text_is_free(word):
    accepted = []
    for name, lesson in variants(word).items():
        # A switch or a choice holds no text of the user's.
        if lesson != VARIANTS[name]:
            try:
                validation.checked(lesson)
                accepted.append(name)
            except Invalid:
                pass

    assert accepted == []


@every_field
def test_a_merge_keeps_a_change_to_it_from_either_side(name):
    other = {"content" if name == "title" else "title": "Changed elsewhere"}
    sides = VARIANTS[name], replace(PLAIN, **other)

    for production, proposed in (sides, reversed(sides)):
        settlement = Settlement()
        merged = merge_lesson(
            base=PLAIN, production=production, proposed=proposed, settlement=settlement
        )
        assert (merged, settlement.open) == (replace(VARIANTS[name], **other), [])


@every_field
def test_two_changes_to_it_are_both_kept_or_conflict(name):
    theirs, ours = VARIANTS[name], variants("lychee")[name]
    settlement = Settlement()

    merged = merge_lesson(base=PLAIN, production=theirs, proposed=ours, settlement=settlement)

    if theirs == ours:
        assert (merged, settlement.open) == (ours, [])
    elif FIELDS_BY_NAME[name.partition(".")[0]].merge == "set":
        assert "kumquat" in repr(merged)
        assert "lychee" in repr(merged)
        assert settlement.open == []
    else:
        assert [conflict.field for conflict in settlement.open] == [name]


@every_field
def test_both_diffs_show_it(name):
    change = LessonChange("updated", PLAIN.lesson_id, PLAIN, VARIANTS[name])
    field = name.partition(".")[0]

    heading, _, rows = click.unstyle(terminal_diffs.change(change)).partition("\n")
    on_the_page = dict(page_diffs.changed_fields(change))

    if name == "path":
        assert heading.endswith("/ → kumquat/")
        return
    assert rows.split()[0] == field
    assert list(on_the_page) == [field]
    if "kumquat" in repr(change.after):
        assert "kumquat" in rows
        assert "kumquat" in repr(on_the_page)


def test_a_diff_shows_reordering_and_entries_that_look_private():
    before = replace(PLAIN, triggers=Triggers(keywords=("a", "b")))
    after = replace(PLAIN, triggers=Triggers(keywords=("b", "a")), source="__init__.py")

    shown = terminal_diffs.change(LessonChange("updated", PLAIN.lesson_id, before, after))

    assert click.unstyle(shown).split()[-5:] == [
        "triggers",
        "reordered",
        "source",
        "+",
        "__init__.py",
    ]


@pytest.mark.parametrize("field", INPUTS, ids=lambda field: field.argument_name)
def test_an_input_reads_the_text_that_it_writes(field):
    for value in (field.value_in(FULL), field.default):
        assert field.from_text(field.to_text(value)) == value


def only_lesson(project, **read):
    (listed,) = project.ls("", recursive=True, **read).lessons
    found = project.get(listed.lesson_id, **read)
    return replace(PLAIN, **{name: getattr(found, name) for name in NAMES})


@pytest.mark.parametrize("name", ["markdown", "jsonl"])
def test_an_export_imports_whole(sovara, project, client, name):
    project.publish_all([FULL_FIELDS])
    other = project.new(client)

    sovara("lessons export out --format", name)
    saved = sovara("lessons import out --project-id", other.name)

    assert only_lesson(other, proposal=saved["proposal_id"]) == FULL


def test_a_spreadsheet_sets_every_input(sovara, project):
    with Path("rows.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(field.input_name for field in INPUTS)
        writer.writerow(field.to_text(field.value_in(FULL)) for field in INPUTS)

    saved = sovara("lessons import rows.csv")

    assert inputs_of(only_lesson(project, proposal=saved["proposal_id"])) == inputs_of(FULL)


def test_an_import_and_an_update_keep_what_they_omit(project):
    project.publish_all([FULL_FIELDS])
    kept = ("lesson_id", "content", "when_to_use", "source", "source_key")

    again = ImportedLesson(title="New", **{name: getattr(FULL, name) for name in kept})
    for saved in (project.import_lessons([again]), project.update(FULL.lesson_id, title="New")):
        assert only_lesson(project, proposal=saved.proposal_id) == replace(FULL, title="New")


def test_flags_and_mcp_keep_what_an_update_omits(sovara, project):
    project.publish_all([FULL_FIELDS])
    guard = {"lesson_id": FULL.lesson_id, "expected_revision": project.head()}

    by_flag = sovara("lessons update", FULL.lesson_id, "--title", "New")
    by_mcp = json.loads(call(sovara, "propose_update", title="New", **guard))

    for saved in (by_flag, by_mcp):
        assert only_lesson(project, proposal=saved["proposal_id"]) == replace(FULL, title="New")


def flags_for(lesson):
    flags = []
    for field in INPUTS:
        if field.kind == "switch":
            flags.append(field.flags[-1])
        else:
            flags += [
                f"{field.flags[-1]}={text}" for text in field.to_lines(field.value_in(lesson))
            ]
    return flags


def texts_of(lesson):
    shown = (field for field in INPUTS if field.kind != "switch")
    return [text for field in shown for text in field.to_lines(field.value_in(lesson))]


def test_flags_set_every_input_and_get_shows_it(sovara, project):
    key = project.publish("Plain")
    with project.trace() as run:
        run.step("user", "Hello")

    for command in ("create", f"update {key}", f"teach {run.trace_id} --step 1"):
        saved = sovara(f"lessons {command}", *flags_for(FULL))
        found = project.get(saved["lesson_id"], proposal=saved["proposal_id"])
        assert inputs_of(found) == inputs_of(FULL)

    shown = sovara.text("lessons get", saved["lesson_id"], "--proposal", saved["proposal_id"])
    assert [text for text in texts_of(FULL) if text not in shown] == []


def test_mcp_sets_every_input(sovara, project):
    guard = {"lesson_id": project.publish("Plain"), "expected_revision": project.head()}

    for tool, more in (("propose_lesson", {}), ("propose_update", guard)):
        saved = json.loads(call(sovara, tool, **inputs_of(FULL), **more))
        found = project.get(saved["lesson_id"], proposal=saved["proposal_id"])
        assert inputs_of(found) == inputs_of(FULL)


def test_the_editor_sets_every_input_and_the_page_shows_it(project, visitor):  # noqa: F811
    key, editor = project.publish("Plain"), visitor("publisher")
    form = {field.input_name: field.to_text(field.value_in(FULL)) for field in INPUTS}

    for page in ("new", f"lessons/{key}/edit"):
        empty = editor.get(page).text
        assert [name for name in form if f'name="{name}"' not in empty] == []
        editor.submit(page, "save", revision=project.head(), **form).raise_for_status()
        proposal = project.proposals().proposals[0].proposal_id
        (change,) = project.diff(proposal).changes
        assert inputs_of(change.after) == inputs_of(FULL)

    project.apply(proposal)
    without_history = editor.get(f"lessons/{key}").text.partition('id="history"')
    shown = without_history[0] + without_history[2].partition("<aside>")[2]
    assert [text for text in texts_of(FULL) if text not in shown] == []
