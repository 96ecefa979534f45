"""Other sources that a sync may be the continuation of, after a rename or under a new path.

A source's name and path are its identity, so under new ones its lessons would be added again
beside the old. Such a sync is refused until `--replaces` or `--separate` says which is meant.
"""

import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import PurePosixPath

from sovara_server.corpus import ids, paths
from sovara_server.corpus.overlay import Snapshot
from sovara_server.corpus.synced_files import File
from sovara_server.store import syncs
from sovara_server.store.database import Connection
from sovara_server.store.syncs import ScopeKey
from sovara_server.sync.file_matching import are_alike, match_files
from sovara_server.sync.sync_plan import SyncPlan
from sovara_wire.errors import Ambiguous, Invalid, NotFound
from sovara_wire.plurals import counted
from sovara_wire.sync import Commit, Sync

_DEFAULT_TITLE = re.compile(r"Sync (.+?)(?: at [0-9a-f]{8})?(?: on \S+)?")
# Unrelated folders have files of these names, often in much the same words.
_COMMON_NAMES = {"index", "_index", "readme", "overview", "intro", "introduction", "summary"}


@dataclass
class Source:
    key: ScopeKey
    name: str | None
    """Unknown if only its hash was kept, and no guess fits that."""
    path: str
    commit: Commit | None
    published: list[File]
    proposed: list[File]

    @property
    def id(self) -> str:
        return self.key.scope.hex()[:12]

    @property
    def files(self) -> list[File]:
        return self.published + self.proposed


class OtherSources:
    """The project's other sources, read only if the sync needs them."""

    def __init__(self, connection: Connection, key: ScopeKey, request: Sync) -> None:
        self._connection, self._key, self._request = connection, key, request

    @cached_property
    def replaced(self) -> list[Source]:
        """Those that `--replaces` names."""
        named = (self._named(name) for name in self._request.replaces)
        return list({source.key: source for source in named}.values())

    def lesson_ids(self) -> set[str]:
        return {file.lesson.lesson_id for source in self._all for file in source.published}

    def refuse_second_version(self, production: Snapshot, plan: SyncPlan, is_first: bool) -> None:
        """Refuse a plan that leaves lessons of what seems to be this source's earlier name."""
        added = [
            file
            for key, file in plan.base_changes.items()
            if file and key in plan.overlay.lessons and plan.overlay.lessons[key].before is None
        ]
        # An established source can only have been joined by one whose files have gone.
        if self._request.separate or not (is_first or (added and self._request.deleted)):
            return
        for source in self._all:
            if source in self.replaced:
                continue
            live = production.lessons(file.lesson.lesson_id for file in source.published)
            left = [file for file in source.published if file.lesson.lesson_id in live]
            left += source.proposed
            left = [file for file in left if file.lesson.lesson_id not in plan.base_changes]
            if not left:
                continue
            if is_first:
                is_earlier = self._is_same_folder(source) or self._has_gone(source)
                is_earlier = is_earlier or _look_alike(source.files, added, plan.base_changes)
            else:
                is_earlier = self._has_gone(source) and _look_alike(source.files, added)
            if is_earlier:
                raise self._refusal(source, left)

    def _is_same_folder(self, source: Source) -> bool:
        """Two repositories may each have a folder of one name, unless it is a full path."""
        if source.name is None or source.name not in (self._request.source, self._request.folder):
            return False
        ours, theirs = self._request.commit, source.commit
        if ours is None or theirs is None:
            return source.name.startswith("/")
        return ours.id == theirs.id or ours.follows(theirs)

    def _has_gone(self, source: Source) -> bool:
        """Whether git shows that one folder has lost every file of the source."""
        deleted = set(self._request.deleted.get(source.commit.id, ()) if source.commit else ())
        if not source.files:
            return False
        first = source.files[0].name
        folders = (path.removesuffix(first) for path in deleted if path.endswith(first))
        return any(
            all(folder + file.name in deleted for file in source.files) for folder in folders
        )

    def _refusal(self, source: Source, left: list[File]) -> Invalid:
        described = f"the source {source.id}"
        selector = source.id
        if source.name is not None:
            described = f'the source "{source.name}", synced to {paths.shown(source.path)}'
            if sum(other.name == source.name for other in self._all) == 1:
                selector = source.name
        return Invalid(
            f"These files seem to continue {described}. As a source of their own, they would "
            f"leave {counted(len(left), 'lesson')} of that one in place, such as the one from "
            f"{ids.quoted(left[0].name)}. Nothing was saved.",
            hint=f"If they take its place, pass --replaces {shlex.quote(selector)} once: its "
            "lessons are then updated, and removed where they no longer have a file. If "
            "you want to keep both sources, pass --separate once.",
            earlier_source=selector,
        )

    def _named(self, name: str) -> Source:
        found = [source for source in self._all if name in (source.id, source.name)]
        in_use = [source for source in found if source.files]
        if len(in_use) > 1:
            choices = ", ".join(f"{each.id} ({paths.shown(each.path)})" for each in in_use)
            raise Ambiguous(
                f"The source {ids.quoted(name)} was synced to several folders.",
                hint=f"Give --replaces one of these IDs: {choices}.",
            )
        if not found:
            raise NotFound(
                f"No other source named {ids.quoted(name)} has been synced to this project.",
                hint="Sync without --replaces. If the option is needed, the error will tell "
                "you which name to pass.",
            )
        return (in_use or found)[0]

    @cached_property
    def _all(self) -> list[Source]:
        names = syncs.names(self._connection, self._key.project_id)
        sources = []
        for key, commit in syncs.others(self._connection, self._key).items():
            published = syncs.files(self._connection, key)
            known = {file.lesson.lesson_id for file in published}
            proposed = syncs.proposed_files(self._connection, key)
            new = [file for file in proposed if file.lesson.lesson_id not in known]
            name, path = names.get(key) or self._recovered_name(key, published + new)
            sources.append(Source(key, name, path, commit, published, new))
        return sources

    def _recovered_name(self, key: ScopeKey, files: list[File]) -> tuple[str | None, str]:
        """Schema 0001 kept only a hash of the name and path, which can confirm a guess."""
        folders = ["", *paths.lineage(files[0].lesson.path if files else "")]
        for name, path in product(self._guessed_names, folders):
            if ScopeKey.of(key.project_id, name, path) == key:
                return name, path
        return None, ""

    @cached_property
    def _guessed_names(self) -> set[str]:
        request = self._request
        titles = syncs.titles(self._connection, self._key.project_id)
        deleted = paths.with_ancestors(path for each in request.deleted.values() for path in each)
        return {
            *(".", request.source, request.folder or ".", *request.replaces),
            *(folder.removesuffix("/") for folder in deleted),
            *(found[1] for title in titles if (found := _DEFAULT_TITLE.fullmatch(title))),
        }


def _look_alike(earlier: list[File], files: list[File], adopted: Collection[str] = ()) -> bool:
    """Whether `files` seem to continue `earlier`, of whose lessons they have `adopted` some.

    One lesson in nearly the same words is enough. A shared name or title may be chance, so
    most of the smaller side must have one. This may refuse a sync, but never replaces a lesson.
    """
    telling = [file for file in earlier if not _is_common(file)]
    if any(file.lesson.lesson_id in adopted for file in telling):
        return True
    by_name = {file.name: file for file in files}
    matches = match_files(telling or earlier, files)
    pairs = [(by_name[name].lesson, old.lesson) for name, old in matches.items()]
    if any(new.content == old.content or are_alike(new, old) for new, old in pairs):
        return True
    return bool(telling) and 2 * len(pairs) > min(len(telling), len(files))


def _is_common(file: File) -> bool:
    return PurePosixPath(file.name).stem.casefold() in _COMMON_NAMES
