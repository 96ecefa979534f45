"""The stored hashes with which someone could confirm a guess at the text, and what replaces them.

Where hashes are compared with each other, they become those of the new text, so they still agree.
"""

from collections.abc import Iterator

from sovara_server.corpus import ids
from sovara_server.corpus.hashes import wording_hash
from sovara_server.erasure.replacing import Replacer
from sovara_server.store import candidates, cases, erasing, syncs
from sovara_server.store.database import Connection
from sovara_wire import codec
from sovara_wire.imported_fields import field_hash, imported_title
from sovara_wire.lessons import Lesson, content_hash

Swap = tuple[str, str]


def swaps(connection: Connection, project_id: str, replacer: Replacer) -> dict[str, str]:
    found = _every_swap(connection, project_id, replacer)
    return {old: new for old, new in found if old != new}


def _every_swap(connection: Connection, project_id: str, replacer: Replacer) -> Iterator[Swap]:
    for old in erasing.stored_lessons(connection, project_id):
        if (new := replacer.lesson(old)) != old:
            yield from _of_lesson(old, new, replacer)
    for file in erasing.synced_files(connection, project_id):
        if replacer.lesson(file.lesson) != file.lesson:
            yield file.hash, ids.new_id()
    for key, names in syncs.names(connection, project_id).items():
        yield key.scope.hex(), syncs.ScopeKey.of(project_id, *map(replacer.text, names)).scope.hex()
    for case in cases.every(connection, project_id):
        document = codec.encode(case).decode()
        if replacer.json(document) != document:
            yield case.case_id, ids.new_id()
    for candidate in candidates.every(connection, project_id):
        rule, when_to_use = candidate.wording.rule, candidate.wording.when_to_use
        replaced = replacer.text(rule), replacer.text(when_to_use, "when_to_use")
        if replaced != (rule, when_to_use):
            yield candidate.rule_hash, candidates.hash_of(*replaced)


def _of_lesson(old: Lesson, new: Lesson, replacer: Replacer) -> Iterator[Swap]:
    yield wording_hash(old).hex(), wording_hash(new).hex()
    old_content, new_content = content_hash(old.content), content_hash(new.content)
    yield old_content, new_content
    if old.imported_from:
        yield field_hash("content", old_content), field_hash("content", new_content)
        fields = [(name, getattr(old, name)) for name in ("title", "when_to_use", "path")]
        fields += [("title", imported_title(old)), *(("files", x) for x in old.triggers.files)]
        for name, text in fields:
            yield field_hash(name, text), field_hash(name, replacer.text(text, name))
