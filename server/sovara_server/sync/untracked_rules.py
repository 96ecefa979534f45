"""Importing rule files again over lessons that have no `imported_from` to compare with."""

from collections.abc import Sequence

from msgspec.structs import asdict, replace

from sovara_server.corpus.splitting import split_from
from sovara_server.sync.rule_plan import Versions
from sovara_wire.lessons import Lesson


def keeping_tuned(old: Lesson, new: Lesson, past: list[Lesson]) -> tuple[Lesson, list[str]]:
    """`new` without the values that the lesson had before and has left, and those fields' names."""
    fields = {
        name: getattr(old, name)
        for name in ("when_to_use", "always")
        if _is_outdated(name, old, new, past)
    }
    past_triggers = [lesson.triggers for lesson in past]
    triggers = {
        kind: patterns
        for kind, patterns in asdict(old.triggers).items()
        if _is_outdated(kind, old.triggers, new.triggers, past_triggers)
    }
    if triggers:
        fields["triggers"] = replace(new.triggers, **triggers)
    return replace(new, **fields), list(fields)


def already_split(added: list[Lesson], corpus: list[Lesson], versions: Versions) -> list[Lesson]:
    """Those of the `added` sections whose very text the corpus holds as single rules."""
    parents = {key for lesson in corpus if not lesson.imported_from for key in split_from(lesson)}
    split = {(last.source, last.content) for *_, last in versions(parents).values()}
    return [lesson for lesson in added if (lesson.source, lesson.content) in split]


def _is_outdated(name: str, old: object, new: object, past: Sequence[object]) -> bool:
    value = getattr(new, name)
    return value != getattr(old, name) and any(value == getattr(each, name) for each in past)
