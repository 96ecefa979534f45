"""Which lessons' triggers a query sets off, and with what part of it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from sovara_server.search.index import Index
from sovara_server.search.query import Query
from sovara_server.search.triggers import Fired

# "across_commands" comes with "command", when none of a script's commands fires the lesson alone.
Cause = Literal["command", "across_commands", "content", "change", "read", "keyword", "standing"]
# Stands for any file in a folder: only a wildcard matches it.
_ANY_NAME = "\x01"


class Firing(NamedTuple):
    trigger: Fired
    cause: Cause


def firings(index: Index, query: Query, said: list[str]) -> dict[int, list[Firing]]:
    """By the first slot of each lesson. `said` is what a conversation's present subject spans."""
    commands = [query.command] if query.command else []
    everything = (*said, query.command, *query.files, *query.read_files, *query.folders)
    subjects: tuple[tuple[str, Cause, list[str]], ...] = (
        ("files", "change", query.files),
        ("files", "read", query.read_files),
        ("folders", "read", [folder + _ANY_NAME for folder in query.folders]),
        ("commands", "command", commands),
        ("keywords", "keyword", [text for text in everything if text]),
    )
    found = defaultdict(list)
    for kind, cause, texts in subjects:
        if texts:
            for slot, trigger in index.triggers(kind).fired(texts):
                found[slot].append(Firing(trigger, cause))
    by_command = [(s, f.trigger) for s in found for f in found[s] if f.cause == "command"]
    if by_command and query.command_parts:
        alone = {slot for slot, _ in index.triggers("commands").fired(query.command_parts)}
        for slot, trigger in by_command:
            if slot not in alone:
                found[slot].append(Firing(trigger, "across_commands"))
    for slot, trigger in _fired_by_content(index, query):
        found[slot].append(Firing(trigger, "content"))
    return {
        slot: fired
        for slot, fired in found.items()
        if index.has(slot) and index.table.lessons[slot].path.startswith(query.paths)
    }


def _fired_by_content(index: Index, query: Query) -> Iterator[tuple[int, Fired]]:
    """A lesson that also has file triggers looks only at what is written to those files."""
    for file, text in query.written:
        if fired := index.triggers("content").fired([text]):
            covering = {slot for slot, _ in index.triggers("files").fired([file])}
            for slot, trigger in fired:
                if slot in covering or not index.table.lessons[slot].triggers.files:
                    yield slot, trigger
