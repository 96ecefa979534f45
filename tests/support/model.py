"""What sovara should do, said with whole copies of plain dicts and none of its code."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import count

SEPARATOR = "\n--\n"
_unsaved = count()


class Refused(Exception):
    """Holds the code of the error that the server should answer with."""


def lesson(title, content, path, source_key=None):
    return {
        "title": title,
        "content": content,
        "path": path,
        "keywords": (),
        "source_key": source_key,
    }


def lineage(path):
    names = path.split("/")[:-1]
    return {"/".join(names[: n + 1]) + "/" for n in range(len(names))}


def outermost(folders):
    return {path for path in folders if lineage(path) & folders == {path}}


def identities(one):
    text = (one["path"], one["title"], one["content"])
    return {text, one["source_key"]} - {None}


def twins(lessons):
    held = Counter(identity for one in lessons.values() for identity in identities(one))
    return {key for key, one in lessons.items() if any(held[i] > 1 for i in identities(one))}


@dataclass
class Tree:
    lessons: dict = field(default_factory=dict)
    folders: set = field(default_factory=set)

    def copy(self):
        return Tree(dict(self.lessons), set(self.folders))

    def under(self, folder):
        lessons = {key: one for key, one in self.lessons.items() if one["path"].startswith(folder)}
        return lessons, {path for path in self.folders if path.startswith(folder)}

    def mkdir(self, path):
        self.folders |= lineage(path)

    def write(self, changed):
        for key, one in changed.items():
            if one is None:
                self.lessons.pop(key, None)
            else:
                self.lessons[key] = one
                self.mkdir(one["path"])

    def put(self, changed):
        """Write lessons, unless one of them takes on what identifies another."""
        old = dict(self.lessons)
        self.write(changed)
        for key, one in changed.items():
            gained = identities(one) - (identities(old[key]) if key in old else set())
            if any(gained & identities(two) for k, two in self.lessons.items() if k != key):
                raise Refused("duplicate")

    def create(self, *lessons):
        self.put({("unsaved", next(_unsaved)): one for one in lessons})

    def update(self, keys, **fields):
        self.put({key: self.lessons[key] | fields for key in keys})

    def copy_lessons(self, keys, path):
        self.create(*(self.lessons[key] | {"path": path, "source_key": None} for key in keys))

    def remove(self, keys):
        self.write(dict.fromkeys(keys))

    def remove_folder(self, path):
        lessons, folders = self._existing(path)
        self.remove(lessons)
        self.folders -= folders

    def move_folder(self, source, destination):
        lessons, places = self._placed(source, destination)
        self.folders -= places.keys() - set().union(*map(lineage, places.values()))
        self.put(lessons)

    def copy_folder(self, source, destination):
        lessons, _ = self._placed(source, destination)
        self.create(*(one | {"source_key": None} for one in lessons.values()))

    def import_lesson(self, new):
        known = [k for k, one in self.lessons.items() if one["source_key"] == new["source_key"]]
        attempt = self.copy()
        try:
            if known:
                attempt.update(known, **{name: new[name] for name in ("title", "content", "path")})
            else:
                attempt.create(new)
        except Refused:
            return
        self.lessons, self.folders = attempt.lessons, attempt.folders

    def _existing(self, path):
        if path not in self.folders:
            raise Refused("not_found")
        return self.under(path)

    def _placed(self, source, destination):
        lessons, folders = self._existing(source)
        if destination.startswith(source):
            raise Refused("invalid")
        places = {old: destination + old[len(source) :] for old in folders}
        for path in places.values():
            self.mkdir(path)
        return {key: one | {"path": places[one["path"]]} for key, one in lessons.items()}, places

    def drop_if_empty(self, folders):
        for path in sorted(folders & self.folders, reverse=True):
            if self.under(path) == ({}, {path}):
                self.folders.remove(path)


def merge_value(name, base, theirs, ours):
    """A list of the one merged value, or an empty one for a clash."""
    if theirs in (base, ours):
        return [ours]
    if ours == base:
        return [theirs]
    if name == "keywords":
        kept = (word for word in theirs + ours if word not in base or word in set(theirs) & {*ours})
        return [tuple(dict.fromkeys(kept))]
    if name == "content":
        split = (text.split(SEPARATOR) for text in (base, theirs, ours))
        parts = [merge_value("part", *versions) for versions in zip(*split, strict=True)]
        return [SEPARATOR.join(part for [part] in parts)] if all(parts) else []
    return []


def merge_lesson(base, theirs, ours, side):
    """The merged lesson, and the fields in which `side` had to decide."""
    winner = theirs if side == "production" else ours
    if whole := merge_value("lesson", base, theirs, ours):
        return whole[0], []
    if None in (base, theirs, ours):
        return winner, ["lesson"]
    merged = {name: merge_value(name, base[name], theirs[name], ours[name]) for name in base}
    clashes = [name for name in base if not merged[name]]
    lesson = {name: (merged[name] or [winner[name]])[0] for name in base}
    if "content" in clashes:
        split = (one["content"].split(SEPARATOR) for one in (base, theirs, ours, winner))
        parts = (merge_value("part", *three) or [won] for *three, won in zip(*split, strict=True))
        lesson["content"] = SEPARATOR.join(part for [part] in parts)
    return lesson, clashes


@dataclass
class Proposal:
    """`ancestors` are what its lessons are merged from: the base's, but for a clashing revert."""

    base: Tree
    view: Tree
    ancestors: dict
    closed: bool = False

    @classmethod
    def on(cls, production):
        return cls(production, production.copy(), dict(production.lessons))

    def copy(self):
        return Proposal(self.base, self.view.copy(), dict(self.ancestors), self.closed)

    def touched(self):
        keys = self.ancestors.keys() | self.view.lessons.keys()
        return {key for key in keys if self.ancestors.get(key) != self.view.lessons.get(key)}

    def forget_withdrawn_reverts(self):
        for key in (self.ancestors.keys() | self.base.lessons.keys()) - self.touched():
            self.ancestors[key] = self.base.lessons.get(key)

    def revert(self, earlier, published, only=None):
        touched = self.touched()
        for key in [only] if only else earlier.lessons.keys() | published.lessons.keys():
            was, now = published.lessons.get(key), self.view.lessons.get(key)
            merged, clashes = merge_lesson(was, now, earlier.lessons.get(key), "proposal")
            if clashes and key in touched:
                raise Refused("merge_conflict")
            if clashes:
                whole = clashes == ["lesson"]
                self.ancestors[key] = was if whole else now | {name: was[name] for name in clashes}
            if "content" in clashes:
                merged["content"] = earlier.lessons[key]["content"]
            self.view.write({key: merged})
        if not only:
            for path in earlier.folders - published.folders:
                self.view.mkdir(path)
            self.view.drop_if_empty(published.folders - earlier.folders)

    def merge(self, production, side):
        """Lesson by lesson, with no regard for contested folders or twins."""
        merged, conflicts = production.copy(), set()
        for key in self.touched():
            versions = (
                self.ancestors.get(key),
                production.lessons.get(key),
                self.view.lessons.get(key),
            )
            one, clashes = merge_lesson(*versions, side)
            merged.write({key: one})
            conflicts |= {(key, name) for name in clashes}
        for path in self.view.folders - self.base.folders:
            merged.mkdir(path)
        merged.drop_if_empty(self.base.folders - self.view.folders)
        return merged, conflicts

    def contested_folders(self, production):
        """Those that must conflict, and those that do unless both sides sent them one way."""
        left = outermost(self.base.folders - self.view.folders)
        changed = {path for path in left if self.base.under(path) != production.under(path)}
        arrivals = (self.view.folders - self.base.folders) | {
            one["path"]
            for key, one in self.view.lessons.items()
            if one["path"] != (self.ancestors.get(key) or {}).get("path")
        }
        gone = outermost(self.base.folders - production.folders)
        entered = gone & set().union(*map(lineage, arrivals))
        return (changed & production.folders) | entered, changed - production.folders
