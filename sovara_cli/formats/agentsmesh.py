"""AgentsMesh's lessons.json: lessons that refer to topics and triggers by ID."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha1
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from sovara_cli.files.text import read_start
from sovara_cli.formats import jsonl
from sovara_cli.formats.shared.format import (
    Format,
    NotCarried,
    OneFile,
    SourceFile,
)
from sovara_cli.formats.shared.length_limits import cut, pieces, split_to_fit
from sovara_cli.formats.shared.not_carried import parts_not_carried
from sovara_cli.formats.shared.rule_header import RuleHeader
from sovara_wire import codec, limits
from sovara_wire.edits import ImportedLesson
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Evidence, Lesson, Triggers
from sovara_wire.short_text import one_line

_FILE_NAME = "lessons.json"
_NEWEST_VERSION = 2
_LONGEST_TITLE = 80
# A full stop after three characters or more, unlike those in "e.g.".
_SENTENCE_END = re.compile(r"(?<=[^\s.]{3})\.(?:\s|$)")
_LESSONS = re.compile(r'"lessons"\s*:\s*\{')
_LESSON_KEY = re.compile(r'"([^"\\\n]+)"\s*:\s*\{(?=\s*"(?!summary"|kind"|pattern"))')
# A date is required and a lesson has none. Today's would make each export differ.
_NO_DATE = "1970-01-01"
_ROOT_TOPIC = "general"
_ID = re.compile(r"[a-z0-9-]+")
_TRIGGER_PREFIXES = {"file_glob": "t-glob-", "command_pattern": "t-cmd-", "keyword": "t-kw-"}
_LONGEST_GLOB = 256
_REFUSED_IN_GLOB = re.compile(r"[()\\]|\[!|\[:|\{[^{},]*\}|[^/]\*\*|\*\*[^/]")
# RE2's flags, classes and escapes that JavaScript refuses or reads otherwise.
_ONLY_RE2 = re.compile(r"\(\?[^:<]|\[:\^?[a-z]+:\]|\[\^?\]|\\[aACpPQz0-9]|\\x\{")


class _Topic(Struct):
    summary: str = ""


class _Trigger(Struct):
    kind: str
    pattern: str


class _Lesson(Struct):
    rule: str
    status: str
    topics: list[str]
    triggers: list[str] = []
    evidence: list[str] = []
    rationale: str | None = None
    scope: Literal["always"] | None = None


class _Graph(Struct):
    version: int
    lessons: dict[str, Any]
    topics: dict[str, _Topic]
    triggers: dict[str, _Trigger]


_KNOWN_FIELDS = {*_Lesson.__struct_fields__, "createdAt", "supersededBy"}


def detect(file: Path) -> bool:
    if file.name.lower() != _FILE_NAME:
        return False
    return ".agentsmesh" in file.parts or _has_lessons_object(file)


def detect_if_named(file: Path) -> bool:
    if file.suffix.lower() != ".json":
        return False
    return _has_lessons_object(file) or not jsonl.holds_lessons(file)


def _has_lessons_object(file: Path) -> bool:
    return _LESSONS.search(read_start(file)) is not None


def read(file: SourceFile) -> Iterator[ImportedLesson]:
    try:
        graph = codec.decode(file.text, _Graph, "The AgentsMesh file")
        if graph.version > _NEWEST_VERSION:
            raise Invalid(f"It is version {graph.version}; the newest known is {_NEWEST_VERSION}.")
    except Invalid as error:
        raise error.at(file.name) from error
    lines = _lines(file.text)
    for key, fields in graph.lessons.items():
        line = lines.get(key, 1)
        try:
            entry = codec.convert(fields, _Lesson, f"The lesson {key}")
        except Invalid as error:
            file.skip(line, error.message)
            continue
        if entry.status.strip().lower() != "active":
            file.skip(line, f"{key} is {entry.status}, not active")
        elif not entry.rule.strip():
            file.skip(line, f"{key} has no rule")
        else:
            for unknown in sorted(fields.keys() - _KNOWN_FIELDS):
                file.skip(line, f"the field {unknown!r} of {key} matches no field of a lesson")
            yield from split_to_fit(_lesson(file, line, key, entry, graph))


def _lesson(file: SourceFile, line: int, key: str, entry: _Lesson, graph: _Graph) -> ImportedLesson:
    patterns: dict[str, list[str]] = {kind: [] for kind in _TRIGGER_PREFIXES}
    for name in entry.triggers:
        if (trigger := graph.triggers.get(name)) and trigger.kind in patterns:
            patterns[trigger.kind].append(trigger.pattern)
        else:
            file.skip(line, f"the trigger {name} of {key} is missing, or of an unknown kind")
    globs, commands, keywords = patterns.values()
    always = entry.scope == "always"
    files = RuleHeader("", globs=globs, always=always).triggers(file.scope).files
    first_line = entry.rule.strip().partition("\n")[0].lstrip("# ") or key
    title = cut(_SENTENCE_END.split(first_line)[0], _LONGEST_TITLE)
    summaries = (graph.topics.get(name, _Topic()).summary.strip() or name for name in entry.topics)
    notes = (note for evidence in entry.evidence for note in pieces(evidence, limits.NOTE))
    return ImportedLesson(
        title=title,
        content=f"{entry.rule}\n\nWhy: {entry.rationale}" if entry.rationale else entry.rule,
        when_to_use="; ".join(summaries) or title,
        path="/".join(filter(None, [file.scope, *entry.topics[:1]])),
        triggers=Triggers(files=files, commands=tuple(commands), keywords=tuple(keywords)),
        always=always and not file.scope,
        provenance=tuple(Evidence(note=note) for note in notes),
        source_key=key,
        location=file.at(line),
    )


def _lines(text: str) -> dict[str, int]:
    """Where each lesson starts, which a JSON decoder doesn't tell."""
    lines, line, counted = {}, 1, 0
    for found in _LESSON_KEY.finditer(text):
        line += text.count("\n", counted, found.start())
        lines[found[1]], counted = line, found.start()
    return lines


def render(lessons: Sequence[Lesson], not_carried: NotCarried) -> str:
    """AgentsMesh refuses the whole file for one unknown key, or one pattern that it can't run."""
    topics = _topics(lessons)
    graph: dict[str, Any] = {
        "version": _NEWEST_VERSION,
        "lessons": {},
        "topics": topics,
        "triggers": {},
    }
    rules: dict[str, dict[str, Any]] = {}
    for lesson, key in zip(lessons, _keys(lessons), strict=True):
        topic, patterns = _topic_id(lesson), _patterns(lesson)
        evidence = tuple(map(_evidence_text, lesson.provenance))
        # It refuses two lessons with the same rule, so they become one.
        same = one_line(lesson.content.lower())
        if same not in rules:
            entry = {"rule": lesson.content, "status": "active", "createdAt": _NO_DATE}
            rules[same] = graph["lessons"][key] = entry
        else:
            not_carried["repeated_content"] += 1
        triggers = [
            _trigger_id(graph["triggers"], kind, pattern)
            for kind, group in zip(_TRIGGER_PREFIXES, patterns, strict=True)
            for pattern in group
        ]
        for field, items in (("topics", [topic]), ("triggers", triggers), ("evidence", evidence)):
            rules[same].setdefault(field, {}).update(dict.fromkeys(items))
        if lesson.always:
            rules[same]["scope"] = "always"
        globs, commands, keywords = patterns
        not_carried.update(
            parts_not_carried(
                lesson,
                when_to_use=topics[topic]["summary"],
                path=f"{topic}/",
                always=True,
                file_triggers=globs,
                command_triggers=commands,
                keyword_triggers=keywords,
                provenance=lesson.provenance,
            )
        )
    for rule in rules.values():
        rule.update({field: list(rule[field]) for field in ("topics", "triggers", "evidence")})
    return json.dumps(graph, indent=2, sort_keys=True, ensure_ascii=False) + "\n"


def _topics(lessons: Sequence[Lesson]) -> dict[str, dict[str, str]]:
    """A topic's summary is its lessons' `when_to_use` if they share one, or else their folder."""
    topics: dict[str, dict[str, str]] = {}
    for lesson in lessons:
        topic = topics.setdefault(_topic_id(lesson), {"summary": lesson.when_to_use})
        if topic["summary"] != lesson.when_to_use:
            topic["summary"] = lesson.path.rstrip("/") or _ROOT_TOPIC
    return topics


def _topic_id(lesson: Lesson) -> str:
    return _slug(lesson.path) or _ROOT_TOPIC


def _keys(lessons: Sequence[Lesson]) -> list[str]:
    """A lesson keeps the key that it was imported by, where that is valid and its alone."""
    own = [f"{_slug(lesson.title)[:40] or 'lesson'}-{lesson.lesson_id}" for lesson in lessons]
    imported = [lesson.source_key or "" for lesson in lessons]
    uses = Counter(own + imported)
    return [
        key if uses[key] == 1 and _ID.fullmatch(key) else fallback
        for key, fallback in zip(imported, own, strict=True)
    ]


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", plain.lower()))


def _patterns(lesson: Lesson) -> tuple[tuple[str, ...], ...]:
    """The globs, commands and keywords that AgentsMesh can run."""
    globs = tuple(filter(_is_accepted_glob, lesson.triggers.files))
    commands = tuple(filter(_means_the_same_in_javascript, lesson.triggers.commands))
    return globs, commands, lesson.triggers.keywords


def _is_accepted_glob(glob: str) -> bool:
    return len(glob) <= _LONGEST_GLOB and not _REFUSED_IN_GLOB.search(glob)


def _means_the_same_in_javascript(pattern: str) -> bool:
    # An escaped backslash starts no escape.
    return not _ONLY_RE2.search(pattern.replace("\\\\", "_"))


def _trigger_id(known: dict[str, dict[str, str]], kind: str, pattern: str) -> str:
    """Adds the trigger to those `known`."""
    trigger = {"kind": kind, "pattern": pattern}
    digest = sha1(f"{kind}|{pattern}".encode(), usedforsecurity=False).hexdigest()
    key = _TRIGGER_PREFIXES[kind] + digest[:8]
    if known.setdefault(key, trigger) != trigger:
        key = _TRIGGER_PREFIXES[kind] + digest
        known[key] = trigger
    return key


def _evidence_text(evidence: Evidence) -> str:
    trace = evidence.trace_id and f"trace:{evidence.trace_id}"
    step = evidence.step and f"step:{evidence.step}"
    return " ".join(filter(None, (trace, step, evidence.note)))


FORMAT = Format(
    name="agentsmesh",
    description="an AgentsMesh lessons.json",
    read=read,
    export=OneFile(_FILE_NAME, render),
    detect=detect,
    detect_if_named=detect_if_named,
    usual_names=(_FILE_NAME,),
    is_rule_file=True,
    has_ids=True,
    tool_folders=(".agentsmesh",),
)
