"""YAML front matter, read as text: `title: no` and `title: 1.10` stay what they say."""

import re
from typing import Any, NamedTuple

import yaml

from sovara_cli.files.text import field_name
from sovara_wire.errors import Invalid

TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_FENCED = re.compile(r"(?:[ \t]*\n)*---[ \t]*\n(.*?)^---[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_OPENING = re.compile(r"(?:[ \t]*\n)*---[ \t]*\n\s*[\w -]+:")
_NULLS = ("", "~", "null")
_DEEPEST = 8
_QUOTE_IT = "Put the value in double quotes."


class Document(NamedTuple):
    front: str | None
    body: str
    front_line: int = 1
    """The line of the file on which `front` starts."""


def split(text: str) -> Document:
    """The text must have plain newlines."""
    if fenced := _FENCED.match(text):
        return Document(fenced[1], text[fenced.end() :], text.count("\n", 0, fenced.start(1)) + 1)
    if _OPENING.match(text):
        raise Invalid("Its front matter is never closed.", hint="End it with a line of ---.")
    return Document(None, text)


def load(document: Document, prose: tuple[str, ...] = ()) -> dict[str, Any]:
    """Text, lists and mappings; an empty value is None. Keys in `prose` are never null."""
    front = document.front or ""
    # Each open list or mapping collects its items; a mapping's keys and values alternate.
    nests: list[list[Any]] = [[]]
    try:
        for event in yaml.parse(front, yaml.CBaseLoader):
            kind, items = type(event), nests[-1]
            if kind is yaml.ScalarEvent:
                is_top_level_value = len(nests) == 2 and len(items) % 2 == 1
                is_prose = is_top_level_value and field_name(str(items[-1])) in prose
                items.append(_scalar(event, front, is_prose))
            elif kind in (yaml.MappingStartEvent, yaml.SequenceStartEvent):
                nests.append([])
                if len(nests) > _DEEPEST:
                    raise Invalid("Its front matter is nested too deeply.")
            elif kind in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
                nests.pop()
                nests[-1].append(items if kind is yaml.SequenceEndEvent else _mapping(items))
            elif kind is yaml.AliasEvent:
                raise Invalid(
                    "Its front matter has a YAML alias, which is refused.", hint=_QUOTE_IT
                )
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {document.front_line + mark.line}" if mark else ""
        cause = getattr(error, "problem", None) or getattr(error, "reason", "")
        raise Invalid(
            f"Its front matter is not valid YAML{where}: {cause}.",
            hint='Put double quotes around a value that holds ": " or starts with a symbol.',
        ) from error
    top = nests[0] or [{}]
    if len(top) > 1 or not isinstance(top[0], dict):
        raise Invalid("Its front matter is not a set of `name: value` lines.")
    return top[0]


class _Dumper(yaml.CSafeDumper):
    """Writes a line break as \\n, which no editor will reflow or trim."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, '"' if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def dump(fields: dict[str, Any]) -> str:
    """With its fences. Other YAML readers get the same text back too."""
    front = yaml.dump(fields, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=1 << 30)
    return f"---\n{front}---\n"


def inline(value: Any, quotes: str | None = None) -> str:
    """A value on one line. A text keeps the kind of `quotes` that its place had, if it can."""
    if isinstance(value, str) and quotes in ("'", '"') and value.isprintable():
        options: dict[str, Any] = {"default_style": quotes}
    elif isinstance(value, str) and not value.isprintable():
        options = {"default_style": '"'}
    else:
        options = {"default_flow_style": True}
    written: str = yaml.dump(
        value, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=1 << 30, **options
    )
    return written.removesuffix("\n").removesuffix("\n...")


def _scalar(event: Any, front: str, is_prose: bool) -> str | None:
    value: str = event.value
    if event.tag or event.anchor:
        raise Invalid(
            "Its front matter has a YAML tag or anchor, which is refused.", hint=_QUOTE_IT
        )
    if event.style:
        return value
    if is_prose and front[event.end_mark.index :].partition("\n")[0].lstrip().startswith("#"):
        raise Invalid(
            f'YAML would drop what follows the "#" after {value[:60]!r} as a comment.',
            hint=_QUOTE_IT,
        )
    if is_prose:
        return value or None
    return None if value in _NULLS else value


def _mapping(items: list[Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in zip(items[::2], items[1::2], strict=True):
        if (name := field_name(str(key))) in fields:
            raise Invalid(f"Its front matter gives {name[:60]!r} twice.")
        fields[name] = value
    return fields
