"""The front matter of other tools' rule files, most of which only looks like YAML."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from sovara_cli.files.text import field_name
from sovara_cli.formats.shared import front_matter
from sovara_cli.formats.shared.format import SourceFile
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Triggers

_GLOBS = ("globs", "apply_to", "applyto", "paths", "file_match_pattern")
_ALWAYS = ("always_apply", "alwaysapply")
_EVERY_FILE = ("**", "**/*", "./**", "./**/*")
_KEY = re.compile(r"""^["']?(\w[\w -]*)["']?[ \t]*:""", re.MULTILINE)
_ANCHOR = re.compile(r"[:\[,-]\s*&[\w-]+\s")
_ALIAS = re.compile(r"[:\[,-]\s*\*\w[\w-]*\s*(?:[,\]]|$)", re.MULTILINE)
_COMMENT = re.compile(r"(?:^|[ \t])#.*", re.MULTILINE)
_LATE = re.compile(r"(?:.*\n){1,5}---\n(?:\w+:.*\n){0,5}(?:globs|applyTo|alwaysApply|paths):")


@dataclass
class RuleHeader:
    body: str
    body_line: int = 1
    title: str = ""
    description: str = ""
    globs: list[str] = field(default_factory=list)
    globs_line: int = 1
    always: bool = False
    settings: dict[str, str] = field(default_factory=dict)
    """The values of the keys that only one format has."""

    @property
    def names_every_file(self) -> bool:
        return any(glob in _EVERY_FILE for glob in self.globs)

    def triggers(self, scope: str) -> Triggers:
        """A rule in a nested folder reaches no file outside it."""
        if not scope:
            is_needless = self.always and self.names_every_file
            return Triggers(files=() if is_needless else tuple(self.globs))
        globs = ["**"] if self.always else self.globs
        return Triggers(files=tuple(_glob_within(scope, glob) for glob in globs))


def read(file: SourceFile, settings: tuple[str, ...] = ()) -> RuleHeader:
    try:
        document = front_matter.split(file.text)
    except Invalid as error:
        raise error.at(file.at(1)) from error
    front = textwrap.dedent(document.front or "")
    if document.front is None and _LATE.match(file.text):
        raise Invalid(
            "It has text above its front matter.", hint="Start the file with the ---."
        ).at(file.at(1))
    if front.strip() and not _KEY.match(_COMMENT.sub("", front).lstrip()):
        # Two rules with prose between them are no front matter.
        if not {field_name(key) for key in _KEY.findall(front)} & {*_GLOBS, *_ALWAYS}:
            return RuleHeader(file.text)
        file.skip(document.front_line, "the front matter starts with no `name: value` line")
    if _ANCHOR.search(front) and _ALIAS.search(front):
        raise Invalid("Its front matter has a YAML alias, which is refused.").at(file.at(1))
    header = RuleHeader(document.body, file.text.count("\n") - document.body.count("\n") + 1)
    for line, key, entry in _entries(front, document.front_line):
        name = field_name(key)
        if name in _GLOBS:
            globs = (glob for item in _items(entry) for glob in split_globs(item))
            # To the hosts, a leading slash means the rules' own folder and not the disk's root.
            header.globs += [f".{glob}" if glob.startswith("/") else glob for glob in globs]
            header.globs_line = line
        elif not (text := _text(entry)):
            continue
        elif name in _ALWAYS and text.lower() in front_matter.TRUTHS:
            header.always = front_matter.TRUTHS[text.lower()]
        elif name in settings:
            header.settings[name] = text
        elif name == "description" and not header.description:
            header.description = text
        elif name in ("name", "title") and not header.title:
            header.title = text
        else:
            file.skip(line, f"`{key}: {text[:60]}` matches no field of a lesson")
    return header


def split_globs(text: str) -> list[str]:
    """At line ends, and at commas and semicolons outside braces."""
    globs, depth, start = [], 0, 0
    for mark in re.finditer(r"[{},;\n]", text + "\n"):
        if mark[0] == "{":
            depth += 1
        elif mark[0] == "}":
            depth = max(0, depth - 1)
        elif mark[0] == "\n" or depth == 0:
            globs.append(text[start : mark.start()].strip().strip("\"'`"))
            depth, start = 0, mark.end()
    return [glob for glob in globs if glob]


def _entries(front: str, line: int) -> Iterator[tuple[int, str, str]]:
    """Each is read alone, so that one that is not YAML doesn't spoil the others."""
    keys = list(_KEY.finditer(front))
    line += front.count("\n", 0, keys[0].start()) if keys else 0
    for key, end in zip(keys, [*(key.start() for key in keys[1:]), len(front)], strict=False):
        yield line, key[1], front[key.end() : end]
        line += front.count("\n", key.start(), end)


def _as_yaml(entry: str, prose: bool) -> object:
    document = front_matter.Document(f"value: {entry}", "")
    return front_matter.load(document, ("value",) if prose else ())["value"]


def _text(entry: str) -> str:
    with suppress(Invalid):
        if isinstance(value := _as_yaml(entry, prose=True), str | None):
            return (value or "").strip()
    text = " ".join(map(str.strip, entry.strip().split("\n")))
    # A comment after a switch is one; after prose, it is part of the sentence.
    switch = _COMMENT.sub("", text).strip()
    return switch if switch.lower() in front_matter.TRUTHS else text


def _items(entry: str) -> list[str]:
    with suppress(Invalid):
        value = _as_yaml(entry, prose=False)
        items = [item for item in (value if isinstance(value, list) else [value]) if item]
        if all(isinstance(item, str) for item in items):
            return [str(item) for item in items]
    text = _COMMENT.sub("", entry).strip()
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    return [line.strip().removeprefix("- ") for line in text.split("\n")]


def _glob_within(scope: str, glob: str) -> str:
    if glob.startswith((f"{scope}/", "!")):
        return glob
    if "/" in glob or glob == "**":
        return f"{scope}/{glob.removeprefix('./')}"
    return f"{scope}/**/{glob}"
