"""Every feature, as each interface calls it. A feature prepares its data, and returns its calls."""

import json
from itertools import count
from typing import NamedTuple
from urllib.parse import quote

from benchmarks.corpora import Writer
from sovara_cli.formats.folders.exporting import export
from sovara_wire import codec
from sovara_wire.cases import NewCase
from sovara_wire.edits import ImportedLesson
from tests.support.runs import failed_run, findings

FEATURES = {}


class Calls(NamedTuple):
    python: object
    cli: list | None = None
    mcp: tuple | None = None
    hook: dict | None = None
    page: str | None = None


class Fixture:
    def __init__(self, project, folder):
        self.project, self.folder = project, folder
        self.writer, self.numbers = Writer(seed="sweep"), count()
        # A folder of ten lessons at every size, so that its job is the same.
        for _ in range(10):
            project.land(project.create(**self.writer.lesson() | {"path": "ten"}))
        self.ten = [lesson.lesson_id for lesson in project.ls("ten").lessons]
        project.add_cases(
            [NewCase(input=self.writer.query(), must_not_retrieve=self.ten[:1]) for _ in range(20)]
        )
        project.learning_mode("suggest")

    def proposal(self):
        return self.project.create(**self.writer.lesson()).proposal_id

    def name(self, stem):
        return f"{stem}{next(self.numbers)}"


def feature(name, *, whole=False):
    """`whole` marks one whose job is the whole corpus, or the whole of history."""
    return lambda prepare: FEATURES.setdefault(name, (prepare, whole))


def on_proposal(action, *, mcp=None, page=None):
    @feature(action)
    def _(s):
        key = s.proposal()
        return Calls(
            lambda: getattr(s.project, action)(key),
            ["lessons", "proposals", action, key],
            mcp and (mcp, {"proposal": key}),
            page=page and page.format(key),
        )


@feature("status", whole=True)
def _(s):
    return Calls(s.project.status, ["status"])


@feature("get")
def _(s):
    key = s.ten[0]
    mcp = "get_lesson", {"lesson_id": key}
    return Calls(lambda: s.project.get(key), ["lessons", "get", key], mcp, page=f"lessons/{key}")


@feature("ls, ten lessons")
def _(s):
    mcp = "list_lessons", {"path": "ten"}
    return Calls(
        lambda: s.project.ls("ten"), ["lessons", "ls", "ten"], mcp, page="lessons?path=ten"
    )


@feature("retrieve by text")
def _(s):
    text = s.writer.query()
    return Calls(
        lambda: s.project.retrieve(text, session=s.name("s")),
        ["lessons", "retrieve", text],
        ("retrieve_lessons", {"text": text}),
        {"hook_event_name": "UserPromptSubmit", "prompt": text},
        page=f"retrieve?text={quote(text)}",
    )


@feature("retrieve, 1,000 words", whole=True)
def _(s):
    text = ". ".join(s.writer.sentence(12) for _ in range(84))
    hook = {"hook_event_name": "UserPromptSubmit", "prompt": text}
    return Calls(lambda: s.project.retrieve(text), ["lessons", "retrieve", text], hook=hook)


@feature("retrieve by trigger")
def _(s):
    command = s.name("make target-")
    return Calls(
        lambda: s.project.retrieve(command=command, session=s.name("s")),
        ["lessons", "retrieve", "--cmd", command],
        ("retrieve_lessons", {"command": command}),
        {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}},
    )


@feature("create")
def _(s):
    fields = {name: s.writer.sentence(8) for name in ("title", "content", "when_to_use")}
    flags = [
        part for name, text in fields.items() for part in (f"--{name.replace('_', '-')}", text)
    ]
    mcp = "propose_lesson", fields
    return Calls(lambda: s.project.create(**fields), ["lessons", "create", *flags], mcp)


@feature("update")
def _(s):
    key, text = s.ten[1], s.writer.query()
    return Calls(
        lambda: s.project.update(key, content=text),
        ["lessons", "update", key, "--content", text],
        (
            "propose_update",
            {"lesson_id": key, "content": text, "expected_revision": s.project.head()},
        ),
    )


@feature("mv, ten lessons")
def _(s):
    return Calls(lambda: s.project.move(path="ten", to="x"), ["lessons", "mv", "ten", "x"])


@feature("cp, ten lessons")
def _(s):
    return Calls(lambda: s.project.copy(path="ten", to="x"), ["lessons", "cp", "ten", "x"])


@feature("rm, ten lessons")
def _(s):
    return Calls(lambda: s.project.remove(path="ten"), ["lessons", "rm", "-r", "ten"])


@feature("merge")
def _(s):
    return Calls(lambda: s.project.merge(*s.ten[2:4]), ["lessons", "merge", *s.ten[2:4]])


on_proposal("diff", mcp="show_diff", page="proposals/{}")
on_proposal("review")
on_proposal("test")
on_proposal("apply")


@feature("preview")
def _(s):
    key, text = s.proposal(), s.writer.query()
    return Calls(
        lambda: s.project.preview(key, text),
        ["lessons", "proposals", "preview", key, text],
        ("preview_proposal", {"proposal": key, "text": text}),
    )


@feature("resolve")
def _(s):
    key = s.project.update(s.ten[4], content=s.name("Ours ")).proposal_id
    s.project.land(s.project.update(s.ten[4], content=s.name("Theirs ")))
    line = ["lessons", "proposals", "resolve", key, "--take", "proposal"]
    return Calls(lambda: s.project.resolve(key, take="proposal"), line)


@feature("revert")
def _(s):
    revision = s.project.apply(s.proposal()).revision_id
    return Calls(lambda: s.project.revert(revision), ["lessons", "revert", revision])


@feature("open proposals")
def _(s):
    return Calls(s.project.proposals, ["lessons", "proposals", "list"], page="")


@feature("history, 20")
def _(s):
    return Calls(
        lambda: s.project.history(limit=20), ["lessons", "history", "--limit", "20"], page="history"
    )


@feature("history of a lesson")
def _(s):
    key = s.ten[4]
    return Calls(lambda: s.project.history(lesson_id=key), ["lessons", "history", "--lesson", key])


@feature("deliveries")
def _(s):
    return Calls(lambda: s.project.deliveries(s.ten[0]), ["lessons", "deliveries", s.ten[0]])


@feature("import, ten lessons")
def _(s):
    lessons = [{**lesson, "triggers": None} for lesson in s.writer.lessons(10)]
    file = s.folder / s.name("import")
    file.with_suffix(".jsonl").write_text("\n".join(map(json.dumps, lessons)))
    items = [ImportedLesson(**lesson) for lesson in lessons]
    return Calls(lambda: s.project.import_lessons(items), ["lessons", "import", f"{file}.jsonl"])


@feature("sync, ten files")
def _(s):
    name = s.name("synced")
    (s.folder / name).mkdir()
    for number in range(10):
        (s.folder / name / f"{number}.md").write_text(s.writer.query())
    line = ["lessons", "sync", s.folder / name, "--path", name, "--separate"]
    return Calls(lambda: s.project.sync(s.folder / name, path=name, separate=True), line)


@feature("record a trace")
def _(s):
    return Calls(lambda: failed_run(s.project))


@feature("teach")
def _(s):
    trace, text = failed_run(s.project), s.writer.query()
    line = ["lessons", "teach", trace, "--step", "2", "--content", text]
    return Calls(lambda: s.project.teach(trace, "2", text), line)


@feature("capture")
def _(s):
    trace, given = failed_run(s.project), findings(s.writer.query())
    file = s.folder / s.name("findings")
    file.write_bytes(codec.encode(given))
    line = ["lessons", "capture", trace, "--from", file]
    return Calls(lambda: s.project.capture(trace, findings=given), line)


@feature("candidates propose")
def _(s):
    captured = s.project.capture(failed_run(s.project), findings=findings(s.writer.query()))
    s.project.decide("use", [captured.candidates[0].candidate_id])
    return Calls(s.project.propose_candidates, ["candidates", "propose"])


@feature("flagged")
def _(s):
    return Calls(s.project.flagged, ["learn", "flagged"], page="learning")


@feature("ls -R", whole=True)
def _(s):
    return Calls(lambda: s.project.ls(recursive=True), ["lessons", "ls", "-R"])


@feature("history, all", whole=True)
def _(s):
    return Calls(s.project.history, ["lessons", "history"])


@feature("export as JSON Lines", whole=True)
def _(s):
    place = str(s.folder / s.name("export"))
    line = ["lessons", "export", place, "--format", "jsonl"]
    return Calls(lambda: export(s.project.client, s.project.name, place, "jsonl"), line)


@feature("stats", whole=True)
def _(s):
    return Calls(s.project.stats, ["lessons", "stats"])


@feature("validate", whole=True)
def _(s):
    return Calls(s.project.validate, ["lessons", "validate"])


@feature("prune", whole=True)
def _(s):
    return Calls(s.project.prune, ["lessons", "prune"])
