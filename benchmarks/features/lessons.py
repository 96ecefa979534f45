"""Reading, retrieving, editing and tidying lessons."""

import json
import shlex
import sys

from benchmarks.corpora import lesson_flags
from benchmarks.features.registry import PROJECT_PAGE, Calls, feature, plain_feature
from sovara_cli.formats.folders.exporting import export
from sovara_wire.edits import ImportedLesson

_APPEND = "import sys; open(sys.argv[1], 'a').write('More.')"

plain_feature("status", "status", whole=True)


@feature("lessons get", page=PROJECT_PAGE + "/lessons/{lesson}")
def _(s):
    key = s.ten[0]
    mcp = "get_lesson", {"lesson_id": key}
    return Calls(lambda: s.project.get(key), [key], mcp, page={"lesson": key})


@feature("lessons ls", "ten lessons", page=PROJECT_PAGE + "/lessons")
def _(s):
    folder = {"path": "ten"}
    return Calls(lambda: s.project.ls("ten"), ["ten"], ("list_lessons", folder), page=folder)


@feature("lessons ls", "the top folder", page=PROJECT_PAGE + "/lessons")
def _(s):
    return Calls(s.project.ls, mcp=("list_lessons", {}))


@feature("lessons retrieve", "by text", page=PROJECT_PAGE + "/retrieve")
def _(s):
    text = s.inputs.query()
    return Calls(
        lambda: s.project.retrieve(text, session=s.name("s")),
        ["--", text],
        ("retrieve_lessons", {"text": text}),
        {"hook_event_name": "UserPromptSubmit", "prompt": text},
        page={"text": text},
    )


@feature("lessons retrieve", "1,000 words", whole=True)
def _(s):
    text = s.inputs.long_query(1_000)
    hook = {"hook_event_name": "UserPromptSubmit", "prompt": text}
    return Calls(lambda: s.project.retrieve(text), ["--", text], hook=hook)


@feature("lessons retrieve", "by trigger")
def _(s):
    command = s.name("make target-")
    return Calls(
        lambda: s.project.retrieve(command=command, session=s.name("s")),
        ["--cmd", command],
        ("retrieve_lessons", {"command": command}),
        {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}},
    )


@feature("lessons deliveries")
def _(s):
    return Calls(lambda: s.project.deliveries(s.ten[0]), [s.ten[0]])


@feature("lessons create", page=PROJECT_PAGE + "/new")
def _(s):
    fields = {name: s.writer.sentence(8) for name in ("title", "content", "when_to_use")}
    mcp = "propose_lesson", fields
    return Calls(lambda: s.project.create(**fields), lesson_flags(fields), mcp)


@feature("lessons update")
def _(s):
    key, text = s.ten[1], s.writer.query()
    mcp = {"lesson_id": key, "content": text, "expected_revision": s.project.head()}
    return Calls(
        lambda: s.project.update(key, content=text),
        [key, "--content", text],
        ("propose_update", mcp),
    )


@feature("lessons edit", page=PROJECT_PAGE + "/lessons/{lesson}/edit")
def _(s):
    editor = shlex.join([sys.executable, "-Sc", _APPEND])
    return Calls(None, [s.ten[1]], page={"lesson": s.ten[1]}, environment={"VISUAL": editor})


@feature("lessons mkdir")
def _(s):
    return Calls(lambda: s.project.mkdir("x"), ["x"])


@feature("lessons mv", "ten lessons")
def _(s):
    return Calls(lambda: s.project.move(path="ten", to="x"), ["ten", "x"])


@feature("lessons cp", "ten lessons")
def _(s):
    return Calls(lambda: s.project.copy(path="ten", to="x"), ["ten", "x"])


@feature("lessons rm", "ten lessons")
def _(s):
    return Calls(lambda: s.project.remove(path="ten"), ["-r", "ten"])


@feature("lessons merge")
def _(s):
    return Calls(lambda: s.project.merge(*s.ten[2:4]), s.ten[2:4])


@feature("lessons revert")
def _(s):
    revision = s.project.apply(s.proposal()).revision_id
    return Calls(lambda: s.project.revert(revision), [revision])


@feature("lessons history", "20", page=PROJECT_PAGE + "/history")
def _(s):
    return Calls(lambda: s.project.history(limit=20), ["--limit", "20"])


@feature("lessons history", "of a lesson")
def _(s):
    return Calls(lambda: s.project.history(lesson_id=s.ten[4]), ["--lesson", s.ten[4]])


@feature("lessons import", "ten lessons")
def _(s):
    lessons = [{**lesson, "triggers": None} for lesson in s.writer.lessons(10)]
    file = s.file("\n".join(map(json.dumps, lessons)), ".jsonl")
    items = [ImportedLesson(**lesson) for lesson in lessons]
    return Calls(lambda: s.project.import_lessons(items), [file])


@feature("lessons sync", "ten files")
def _(s):
    name = s.name("synced")
    (s.folder / name).mkdir()
    for number in range(10):
        (s.folder / name / f"{number}.md").write_text(s.writer.query())
    arguments = [s.folder / name, "--path", name, "--separate"]
    return Calls(lambda: s.project.sync(s.folder / name, path=name, separate=True), arguments)


@feature("lessons ls", "all", whole=True)
def _(s):
    return Calls(lambda: s.project.ls(recursive=True), ["-R"])


@feature("lessons export", "as JSON Lines", whole=True)
def _(s):
    place = str(s.folder / s.name("export"))
    return Calls(lambda: export(s.client, "bench", place, "jsonl"), [place, "--format", "jsonl"])


plain_feature("lessons history", "history", case="all", whole=True)
plain_feature("lessons stats", "stats", whole=True)
plain_feature("lessons validate", "validate", whole=True)
plain_feature("lessons prune", "prune", whole=True)
