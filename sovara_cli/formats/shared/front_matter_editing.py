"""Changing one value in hand-written front matter, and leaving every other character alone."""

import re
from typing import Any

import yaml

from sovara_cli.files.text import field_name
from sovara_cli.formats.shared import front_matter

_COMMENT = re.compile(r"(?<!\S)#.*")


def with_value(front: str, key: str, value: Any) -> str:
    """`front` with the key set, or removed if `value` is None. No comment is lost."""
    return _set(front, (key,), value)


def _set(front: str, keys: tuple[str, ...], value: Any) -> str:
    """All of `keys` but the last name mappings that are there, with one key on each line."""
    mapping = yaml.compose(front, yaml.CBaseLoader)
    for key in keys[:-1]:
        mapping = _entry(mapping, key)[1]
    name, node = _entry(mapping, keys[-1])
    if name is None:
        return front if value is None else _appended(front, mapping, {keys[-1]: value}, keys)
    if isinstance(value, dict) and _is_block(node, yaml.MappingNode):
        gone = [field_name(old.value) for old, _ in node.value]
        # Additions come first, so that the mapping is never empty on the way.
        for key in dict.fromkeys([*value, *gone]):
            front = _set(front, (*keys, key), value.get(key))
        return front
    if value is not None and _plain(node) == value:
        return front
    if isinstance(value, list) and _is_block(node, yaml.SequenceNode):
        return _with_items(front, name, node, value)

    start, end = _line_start(front, name.start_mark.index), _end(front, node)
    margin = " " * name.start_mark.column
    if value is None:
        end = _line_end(front, end)
        return front[:start] + _comments(front, start, end, margin) + front[end:]
    if node.start_mark.line == name.start_mark.line and node.start_mark.index < end:
        lead = front[start : node.start_mark.index]
    else:
        lead = front[start : front.index(":", name.end_mark.index) + 1] + " "
    written = front_matter.inline(value, getattr(node, "style", None))
    return front[:start] + _comments(front, start, end, margin) + lead + written + front[end:]


def _appended(front: str, mapping: Any, entry: dict[str, Any], keys: tuple[str, ...]) -> str:
    place = len(front) if len(keys) == 1 else _line_end(front, _end(front, mapping))
    margin = " " * mapping.value[0][0].start_mark.column if mapping and mapping.value else ""
    rows = front_matter.dump(entry).split("\n")[1:-2]
    return front[:place] + "".join(f"{margin}{row}\n" for row in rows) + front[place:]


def _with_items(front: str, name: Any, sequence: Any, items: list[Any]) -> str:
    """An item that stays keeps its own lines, and the comments above them."""
    first = place = _line_end(front, name.end_mark.index)
    dash = re.compile(r"^( *)-(?=\s)", re.MULTILINE).search(front, first)
    margin = dash[1] if dash else ""
    written: list[str | None] = [None] * len(items)
    orphans = ""
    for node in sequence.value:
        end, old = _line_end(front, _end(front, node)), _plain(node)
        if old in items and written[items.index(old)] is None:
            written[items.index(old)], orphans = orphans + front[place:end], ""
        else:
            orphans += _comments(front, place, end, margin)
        place = end
    rows = (
        row or f"{margin}- {front_matter.inline(item)}\n"
        for row, item in zip(written, items, strict=True)
    )
    return front[:first] + "".join(rows) + orphans + front[place:]


def _comments(front: str, start: int, end: int, margin: str) -> str:
    """The comments between two places, each on a line of its own."""
    if "#" not in front[start:end]:
        return ""
    masked = list(front)
    for token in yaml.scan(front, yaml.CBaseLoader):
        if isinstance(token, yaml.ScalarToken) and token.start_mark and token.end_mark:
            first, last = token.start_mark.index, token.end_mark.index
            if token.style in ("|", ">"):
                first = _line_end(front, first)
            masked[first:last] = (c if c == "\n" else "x" for c in front[first:last])
    found = _COMMENT.finditer("".join(masked), start, end)
    return "".join(f"{margin}{comment[0]}\n" for comment in found)


def _entry(mapping: Any, key: str) -> tuple[Any, Any]:
    entries = mapping.value if mapping else ()
    return next((each for each in entries if field_name(each[0].value) == key), (None, None))


def _plain(node: Any) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {field_name(key.value): _plain(value) for key, value in node.value}
    return list(map(_plain, node.value)) if isinstance(node, yaml.SequenceNode) else node.value


def _is_block(node: Any, kind: type) -> bool:
    return isinstance(node, kind) and not getattr(node, "flow_style", False)


def _end(front: str, node: Any) -> int:
    """YAML's own mark lies after the blank lines and comments that follow a block."""
    if _is_block(node, yaml.MappingNode):
        return _end(front, node.value[-1][1])
    if _is_block(node, yaml.SequenceNode):
        return _end(front, node.value[-1])
    return len(front[: node.end_mark.index].rstrip(" \t\n"))


def _line_start(front: str, place: int) -> int:
    return front.rfind("\n", 0, place) + 1


def _line_end(front: str, place: int) -> int:
    return front.index("\n", place) + 1
