"""Whether an imported lesson's text is still in this checkout, and whether the host has it."""

import os
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal

from sovara_cli.assistants.hook.host_files import HostFiles, read_inside
from sovara_wire.rule_text import MOVED_FILE, RuleText, moved_lessons

State = Literal["loaded", "loads_later", "not_loaded", "gone"]


def states(
    root: str | Path,
    host: str,
    start_folder: str | Path,
    host_read_files: Iterable[str],
    to_check: Iterable[Mapping[str, Any]],
) -> dict[str, State]:
    """The state of each lesson in `to_check`, by its ID.

    `host_read_files` are those that this call reads with the host's own tool, which may make it
    load more rules. Paths are absolute, or from `root`. A host that is not known loads nothing.
    """
    top = Path(os.path.realpath(root))
    files = HostFiles(top, host, Path(os.path.realpath(top / start_folder)))
    loaded = files.at_start()
    for name in host_read_files:
        loaded += files.on_reading(Path(os.path.realpath(top / name)))
    moved = moved_lessons(read_inside(top, top / MOVED_FILE))
    parsed, later = cache(RuleText), cache(files.later_near)

    def state(lesson: Mapping[str, Any]) -> State:
        file, rule = top / lesson["file"], lesson["text"]
        own, is_moved = parsed(read_inside(top, file)), lesson["lesson_id"] in moved
        is_there = own.holds(rule)
        if is_there and not is_moved and not is_unchanged(own, lesson):
            return "gone"
        if any(parsed(text).holds(rule) for text in loaded):
            return "loaded"
        if is_moved and not is_there:
            return "not_loaded"
        if any(parsed(text).holds(rule) for text in later(file)):
            return "loads_later"
        return "not_loaded" if is_there else "gone"

    return {lesson["lesson_id"]: state(lesson) for lesson in to_check}


def is_unchanged(file: RuleText, lesson: Mapping[str, Any]) -> bool:
    """Whether its own file has a lesson of `to_check` as it was imported, headings and all."""
    section, title = lesson.get("section", ""), lesson.get("title", "")
    return file.holds(lesson["text"], section, title, whole=lesson.get("whole", False))
