"""What holds for every format in the registry."""

import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from sovara_cli import formats
from sovara_cli.formats import attachment, registry
from sovara_cli.formats.shared.format import NotCarried, OneFile
from sovara_wire.lessons import Lesson
from tests.support.rule_files import put, read_lessons

READ_AND_WRITTEN = [each for each in registry.FORMATS if each.read and each.export]


def test_every_format_module_is_listed_under_a_name_of_its_own():
    names = [found.name for found in pkgutil.iter_modules(formats.__path__) if not found.ispkg]
    modules = [import_module(f"sovara_cli.formats.{name}") for name in names if name != "registry"]
    listed = [each.name for each in (*registry.FORMATS, attachment.FORMAT)]
    assert sorted(listed) == sorted({module.FORMAT.name for module in modules})


def test_a_format_that_detects_files_reads_them():
    detecting = [each for each in registry.FORMATS if each.detect or each.detect_if_named]
    assert [each.name for each in detecting if each.read is None] == []


@pytest.mark.parametrize("format", READ_AND_WRITTEN, ids=lambda each: each.name)
def test_what_a_format_writes_is_detected_as_it_and_read_back(format):
    lesson = Lesson(lesson_id="ab" * 8, title="Refunds", when_to_use="Asked", content="In 14 days.")
    if isinstance(format.export, OneFile):
        name, text = format.export.name, format.export.render([lesson], NotCarried())
    else:
        name = f"refunds{format.export.suffix}"
        text = format.export.render(lesson, "", NotCarried())
    put({name: text})

    lessons, skipped = read_lessons(["."])

    assert registry.detect(Path(name)) is format
    assert ([each.content for each in lessons], skipped) == (["In 14 days."], [])


def formats_imported_by(*modules):
    script = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    return {name.split(".")[2] for name in imported if name.startswith("sovara_cli.formats.")}


def test_commands_that_read_no_lesson_file_import_no_format():
    names = ("root", "reading", "retrieving", "editing", "proposals", "cases", "capture", "mcp")
    assert formats_imported_by(*(f"sovara_cli.commands.{name}" for name in names)) == set()


def test_sync_imports_no_format_but_markdown():
    imported = formats_imported_by("sovara_cli.formats.folders.synced_folder")
    assert imported == {"folders", "shared", "markdown"}
