"""Random histories must agree with the model. Set MODEL_RUNS and MODEL_SEED to search further."""

import os
from collections import Counter
from contextlib import closing

import pytest
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from sovara_wire.edits import ImportedLesson
from sovara_wire.errors import MergeConflict, NotOpen, SovaraError
from sovara_wire.lessons import Triggers
from tests.support import model
from tests.support.corpus import Project
from tests.support.in_process import InProcessServer
from tests.support.model import SEPARATOR, Proposal, Refused, Tree

RUNS, SEED = int(os.environ.get("MODEL_RUNS", 55)), int(os.environ.get("MODEL_SEED", 0))
WHEN_TO_USE = "Always"

# Few values, so that edits collide. A pick is an index into whatever exists by then.
FOLDERS = ["a/", "b/", "a/a/", "a/b/", "b/a/", "c/", "c/b/a/"]
folders, paths = st.sampled_from(FOLDERS), st.sampled_from([*FOLDERS, ""])
titles, parts, words = (st.sampled_from(letters) for letters in ("TUV", "012", "xyz"))
contents = st.sampled_from([f"0{SEPARATOR}0", f"1{SEPARATOR}0"])
picks = st.sampled_from(range(12))
sides = st.sampled_from(["production", "proposal"])
slots = st.sampled_from(range(3))
AT_ONCE = "in a new proposal, applied at once"
targets = st.sampled_from([0, 1, 2, AT_ONCE])


def plain(lesson):
    fields = model.lesson(lesson.title, lesson.content, lesson.path, lesson.source_key)
    return fields | {"keywords": lesson.triggers.keywords}


class Histories(RuleBasedStateMachine):
    """Up to three proposals are open at a time, one in each slot."""

    def __init__(self, server, met):
        super().__init__()
        self.server, self.met = server, met
        self.project = Project.new(server.client)
        self.revisions = [(self.project.head(), Tree())]
        self.open = {}

    @property
    def production(self):
        return self.revisions[-1][1]

    def read(self, **where):
        listing = self.project.ls(recursive=True, **where)
        keys = [entry.lesson_id for entry in listing.lessons]
        lessons = self.project.get_many(keys, **where).lessons if keys else []
        assert len(set(keys)) == len(keys)
        assert len(set(listing.folders)) == len(listing.folders)
        return Tree({one.lesson_id: plain(one) for one in lessons}, set(listing.folders))

    def proposal(self, slot):
        return self.open.get(slot) or (None, Proposal.on(self.production))

    def lessons(self, slot, *chosen):
        """IDs are random, so picks go by what a lesson says."""
        lessons = self.proposal(slot)[1].view.lessons
        keys = sorted(lessons, key=lambda key: repr(lessons[key]))
        return list(dict.fromkeys(keys[pick % len(keys)] for pick in chosen)) if keys else []

    def folder(self, slot, pick):
        known = [*sorted(self.proposal(slot)[1].view.folders), "missing/"]
        return known[pick % len(known)]

    def edit(self, slot, modelled, method, *arguments, **options):
        proposal_id, before = self.proposal(slot)
        after, refusal = before.copy(), None
        try:
            if before.closed:
                raise Refused("not_open")
            modelled(after)
        except Refused as refused:
            after, refusal = before, refused.args[0]
        try:
            saved = getattr(self.project, method)(*arguments, proposal=proposal_id, **options)
        except SovaraError as error:
            assert error.code == refusal, error.message
        else:
            assert refusal is None
            proposal_id = saved.proposal_id
            self.met[method] += 1
        if proposal_id is None:
            assert after == before
            return
        actual = self.read(proposal=proposal_id)
        self.learn_new_ids(after.view, actual)
        assert actual == after.view
        after.forget_withdrawn_reverts()
        self.open[slot] = proposal_id, after
        if slot == AT_ONCE:
            self.resolve(slot, "proposal")
            self.apply(slot)

    @staticmethod
    def learn_new_ids(expected, actual):
        for unsaved in [key for key in expected.lessons if isinstance(key, tuple)]:
            one = expected.lessons.pop(unsaved)
            [key] = [key for key, real in actual.lessons.items() if real == one]
            expected.lessons[key] = one

    @initialize()
    def publish_a_few(self):
        for title, path in zip("TUTV", ["a/", "a/", "a/b/", "b/"], strict=True):
            self.create(0, title, f"0{SEPARATOR}0", path)
        self.apply(0)

    @rule(slot=targets, title=titles, content=contents, path=paths)
    def create(self, slot, title, content, path):
        new = model.lesson(title, content, path)
        fields = {"title": title, "content": content, "when_to_use": WHEN_TO_USE, "path": path}
        self.edit(slot, lambda p: p.view.create(new), "create", **fields)

    def update(self, slot, key, fields, **request):
        self.edit(slot, lambda p: p.view.update([key], **fields), "update", key, **request)

    @rule(slot=targets, pick=picks, title=titles)
    def retitle(self, slot, pick, title):
        for key in self.lessons(slot, pick):
            self.update(slot, key, {"title": title}, title=title)

    @rule(slot=targets, pick=picks, index=st.sampled_from([0, 1]), part=parts)
    def rewrite(self, slot, pick, index, part):
        for key in self.lessons(slot, pick):
            lines = self.proposal(slot)[1].view.lessons[key]["content"].split(SEPARATOR)
            lines[index] = part
            content = SEPARATOR.join(lines)
            self.update(slot, key, {"content": content}, content=content)

    @rule(slot=targets, pick=picks, word=words)
    def toggle_keyword(self, slot, pick, word):
        for key in self.lessons(slot, pick):
            old = self.proposal(slot)[1].view.lessons[key]["keywords"]
            if word in old:
                kept = tuple(other for other in old if other != word)
                self.update(slot, key, {"keywords": kept}, remove_triggers=(word,))
            else:
                added = Triggers(keywords=(word,))
                self.update(slot, key, {"keywords": (*old, word)}, triggers=added)

    @rule(slot=targets, path=folders)
    def mkdir(self, slot, path):
        self.edit(slot, lambda p: p.view.mkdir(path), "mkdir", path)

    @rule(slot=targets, first=picks, second=picks, to=paths)
    def move_lessons(self, slot, first, second, to):
        if keys := self.lessons(slot, first, second):
            self.edit(slot, lambda p: p.view.update(keys, path=to), "move", lesson_ids=keys, to=to)

    @rule(slot=targets, first=picks, second=picks, to=paths)
    def copy_lessons(self, slot, first, second, to):
        if keys := self.lessons(slot, first, second):
            self.edit(slot, lambda p: p.view.copy_lessons(keys, to), "copy", lesson_ids=keys, to=to)

    @rule(slot=targets, pick=picks)
    def remove_lesson(self, slot, pick):
        if keys := self.lessons(slot, pick):
            self.edit(slot, lambda p: p.view.remove(keys), "remove", lesson_ids=keys)

    @rule(slot=targets, pick=picks, to=paths)
    def move_folder(self, slot, pick, to):
        path = self.folder(slot, pick)
        self.edit(slot, lambda p: p.view.move_folder(path, to), "move", path=path, to=to)

    @rule(slot=targets, pick=picks, to=paths)
    def copy_folder(self, slot, pick, to):
        path = self.folder(slot, pick)
        self.edit(slot, lambda p: p.view.copy_folder(path, to), "copy", path=path, to=to)

    @rule(slot=targets, pick=picks)
    def remove_folder(self, slot, pick):
        path = self.folder(slot, pick)
        self.edit(slot, lambda p: p.view.remove_folder(path), "remove", path=path)

    @rule(slot=targets, key=st.sampled_from("12"), title=titles, content=contents, path=paths)
    def import_lesson(self, slot, key, title, content, path):
        view = self.proposal(slot)[1].view
        # A revert can leave two lessons with one key until it is resolved. Either may be updated.
        if sum(one["source_key"] == key for one in view.lessons.values()) < 2:
            new = model.lesson(title, content, path, key)
            item = ImportedLesson(
                title=title, content=content, when_to_use=WHEN_TO_USE, path=path, source_key=key
            )
            self.edit(slot, lambda p: p.view.import_lesson(new), "import_lessons", [item])

    @rule(slot=targets, pick=picks, one_lesson=st.booleans())
    def revert(self, slot, pick, one_lesson):
        index = len(self.revisions) - 1 - pick % (len(self.revisions) - 1)
        (_, earlier), (revision_id, published) = self.revisions[index - 1 : index + 1]
        either = earlier.lessons | published.lessons
        changed = [key for key in either if earlier.lessons.get(key) != published.lessons.get(key)]
        only = min(changed, key=lambda key: repr(either[key])) if one_lesson and changed else None

        def modelled(proposal):
            if not any(tree is proposal.base for _, tree in self.revisions[index:]):
                raise Refused("invalid")
            proposal.revert(earlier, published, only)

        self.edit(slot, modelled, "revert", revision_id, lesson_id=only)

    @rule(slot=slots)
    def close_and_reopen(self, slot):
        if slot in self.open:
            proposal_id, proposal = self.open[slot]
            assert self.project.close_proposal(proposal_id).status == "closed"
            proposal.closed = True
            self.mkdir(slot, "c/")
            for action in (self.project.apply, self.project.resolve):
                with pytest.raises(NotOpen):
                    action(proposal_id)
            assert self.project.reopen_proposal(proposal_id).status == "open"
            self.open[slot][1].closed = False

    def conflicts(self, slot):
        """Checks what the server lists, and returns the contested folders and whether any clash."""
        proposal_id, proposal = self.open[slot]
        listed = self.project.conflicts(proposal_id).conflicts
        contested = {conflict.path for conflict in listed if conflict.field == "folder"}
        certain, possible = proposal.contested_folders(self.production)
        assert certain <= contested <= certain | possible
        if contested:
            self.met["folder conflict"] += 1
        else:
            merged, clashes = proposal.merge(self.production, "proposal")
            twins = model.twins(merged.lessons)
            found = {(conflict.key, conflict.field) for conflict in listed}
            assert clashes <= found <= clashes | {(key, "lesson") for key in twins}
            assert len(listed) > len(clashes) if twins else len(listed) == len(clashes)
            self.met.update(
                "lesson conflict" if n == "lesson" else "field conflict" for _, n in clashes
            )
            self.met["twin conflict"] += bool(twins)
        return contested, bool(listed)

    @rule(slot=slots)
    def apply(self, slot):
        if slot not in self.open:
            return
        proposal_id, proposal = self.open[slot]
        if self.conflicts(slot)[1]:
            with pytest.raises(MergeConflict):
                self.project.apply(proposal_id)
        else:
            merged, _ = proposal.merge(self.production, "proposal")
            assert self.lesson_changes(proposal_id) == differences(self.production, merged)
            applied = self.project.apply(proposal_id)
            assert applied.published == (merged != self.production)
            if applied.published:
                self.revisions.append((applied.revision_id, merged))
            del self.open[slot]
        assert self.read() == self.production

    def lesson_changes(self, proposal_id):
        return {
            change.lesson_id: tuple(one and plain(one) for one in (change.before, change.after))
            for change in self.project.diff(proposal_id).changes
            if hasattr(change, "lesson_id")
        }

    @rule(slot=slots, side=sides)
    def resolve(self, slot, side):
        if slot not in self.open:
            return
        proposal_id, proposal = self.open[slot]
        contested, clashed = self.conflicts(slot)
        self.project.resolve(proposal_id, take=side)
        actual = self.read(proposal=proposal_id)
        merged, _ = proposal.merge(self.production, side)
        if contested or model.twins(merged.lessons):
            check_settled(actual, merged, proposal, self.production, contested, side)
        else:
            assert actual == merged
        self.met[f"take {side}"] += clashed
        self.open[slot] = (
            proposal_id,
            Proposal(self.production, actual, dict(self.production.lessons)),
        )
        assert self.conflicts(slot) == (set(), False)

    @rule()
    def restart(self):
        self.server.restart()
        assert self.read() == self.production

    def teardown(self):
        for proposal_id, proposal in self.open.values():
            assert self.read(proposal=proposal_id) == proposal.view
        for slot, side in zip(list(self.open), ["production", "proposal"] * 2, strict=False):
            self.resolve(slot, side)
            self.apply(slot)
        for revision_id, tree in self.revisions:
            assert self.read(at=revision_id) == tree
        published = [entry.revision_id for entry in self.project.history().publications]
        assert published[::-1] == [revision_id for revision_id, _ in self.revisions[1:]]
        # A refused edit leaves no empty proposal behind.
        assert self.project.proposals().proposals == []


def differences(old, new):
    pairs = {key: (old.lessons.get(key), new.lessons.get(key)) for key in old.lessons | new.lessons}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def check_settled(actual, merged, proposal, production, contested, side):
    """Twins and contested folders are held to laws; `test_conflicts` has exact outcomes."""
    assert not model.twins(actual.lessons)
    for path in actual.folders | {one["path"] for one in actual.lessons.values()}:
        assert model.lineage(path) <= actual.folders
    trees = proposal.base, proposal.view, production, merged

    def anywhere(tree, key):
        return tree.lessons[key] | {"path": ""}

    def marks(key):
        versions = (anywhere(tree, key) for tree in trees if key in tree.lessons)
        return set().union(*map(model.identities, versions))

    keys = set().union(*(tree.lessons for tree in trees))
    assert actual.lessons.keys() <= keys
    for key in keys:
        was, ours, theirs, expected = (tree.lessons.get(key) for tree in trees)
        got = actual.lessons.get(key)
        places = {one["path"] for one in (was, ours, theirs) if one}
        in_contest = any(model.lineage(path) & contested for path in places)
        may_be_twin = any(marks(key) & marks(other) for other in keys - {key})
        if not in_contest and not may_be_twin:
            assert got == expected
        if got and expected and not may_be_twin:
            assert anywhere(actual, key) == anywhere(merged, key)
        ancestor = proposal.ancestors.get(key)
        if side == "production" and theirs != ancestor:
            assert (got is None) == (theirs is None)
            if theirs and (not ancestor or ancestor["path"] != theirs["path"]):
                assert got["path"] == theirs["path"]
        if side == "proposal" and not may_be_twin and ours and not was:
            assert got == expected
    left = contested - proposal.view.folders
    if side == "proposal":
        assert not left & actual.folders
    else:
        assert left & production.folders <= actual.folders


def test_random_histories_agree_with_the_model(new_database):
    met = Counter()
    # Shrinking replays whole histories, which takes minutes.
    search = settings(max_examples=RUNS, stateful_step_count=40, phases=[Phase.generate])
    with closing(InProcessServer(new_database())) as server:
        run_state_machine_as_test(seed(SEED)(lambda: Histories(server, met)), settings=search)

    edits = {"create", "update", "mkdir", "move", "copy", "remove", "import_lessons", "revert"}
    conflicts = {f"{kind} conflict" for kind in ("field", "lesson", "folder", "twin")}
    assert set(+met) == edits | conflicts | {"take production", "take proposal"}, met
