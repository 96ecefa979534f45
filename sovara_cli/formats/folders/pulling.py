"""Writing what was changed on the server into the files of a synced folder."""

import stat
from collections.abc import Collection
from typing import Any, NamedTuple

from sovara_cli.files.disk import NOT_A_FILE, Disk, folder_of
from sovara_cli.files.git import ask_git
from sovara_cli.files.text import with_plain_newlines
from sovara_cli.formats import markdown
from sovara_cli.formats.folders import file_names
from sovara_cli.formats.folders.rewriting import rewritten
from sovara_cli.formats.folders.synced_folder import SyncedFolder
from sovara_wire.errors import Invalid, SyncMoved
from sovara_wire.lesson_fields import PROSE_FIELDS
from sovara_wire.lessons import Lesson
from sovara_wire.sync import Drift, PulledFile

_PROSE = {field.name for field in PROSE_FIELDS}


class _Step(NamedTuple):
    report: PulledFile
    text: str | None = None


class Pull:
    """Every file is worked out before the first is written, so a refusal changes nothing."""

    def __init__(self, files: SyncedFolder, root: str, synced: dict[str, str]) -> None:
        """`root` is the folder in production, and `synced` the files as last applied."""
        self._files, self._root, self._synced = files, root, synced
        self._disk = Disk(files.place)
        self._taken = set(map(file_names.folded, files.hashes))
        self._folders = {
            file_names.folded(folder): folder
            for name in files.hashes
            for folder in file_names.folder_and_parents(folder_of(name))
        }

    def carry_out(self, drifts: list[Drift], lessons: dict[str, Lesson]) -> list[PulledFile]:
        """`lessons` has what each file should say: the server's changes merged with its own."""
        removed = {drift.file for drift in drifts if drift.kind == "removed"}
        steps = []
        for drift in drifts:
            original = self._original(drift.file)
            if drift.kind == "removed":
                steps.append(self._removal(drift, removed))
            else:
                steps.append(self._update(drift, lessons[drift.lesson_id], original))
        # Working them out took time, in which an editor may have saved one.
        for step in steps:
            self._original(step.report.file)
        for step in steps:
            self._write(step)
        return [step.report for step in steps]

    def _original(self, name: str) -> str:
        # The server names the file, so the name is trusted only if it was found in the folder.
        if name not in self._files.hashes or self._disk.digest_of(name) == NOT_A_FILE:
            raise Invalid(
                f"{name} is not a plain file in the folder, and a pull never writes through a "
                "link.",
                hint="No file was changed. Copy the server's change by hand.",
            )
        text = (self._disk.root / name).read_bytes().decode(errors="replace")
        if with_plain_newlines(text.removeprefix("\ufeff")) != self._files.texts[name]:
            raise SyncMoved(
                f"{name} was edited during the pull.", hint="No file was changed. Pull again."
            )
        return text

    def _removal(self, drift: Drift, removed: Collection[str]) -> _Step:
        report = PulledFile(file=drift.file, lesson_id=drift.lesson_id, action="kept")
        if len(removed) == len(self._files.hashes):
            report.note = (
                "The server removed every lesson of this folder, and an empty folder can't be "
                "synced. Delete the folder yourself if you no longer need it."
            )
        elif not self._is_committed(drift.file):
            report.note = (
                "The server removed its lesson, but git has no copy of the file as it is now. "
                "Delete it yourself, or commit it and pull again."
            )
        else:
            report.action = "removed"
        return _Step(report)

    def _is_committed(self, name: str) -> bool:
        committed = ask_git(self._disk.root, "rev-parse", "--verify", "--quiet", f"HEAD:./{name}")
        return bool(committed) and committed == ask_git(self._disk.root, "hash-object", "--", name)

    def _update(self, drift: Drift, lesson: Lesson, original: str) -> _Step:
        name = drift.file
        report = PulledFile(file=name, lesson_id=drift.lesson_id, action="updated")
        report.fields = list(drift.fields)
        values: dict[str, Any] = {field: getattr(lesson, field) for field in drift.fields}
        stated = markdown.parse(self._files.texts[name], name, lambda *_: None)
        if values.pop("path", None) is not None:
            folder = lesson.path.removeprefix(self._root)
            if not lesson.path.startswith(self._root):
                report.fields.remove("path")
                report.note = (
                    f"The server moved its lesson to /{lesson.path}, which is outside "
                    f"/{self._root}. Move the lesson back, or move the file to the folder that "
                    "is synced there."
                )
            elif stated.path is None and self._claim(target := folder + name.rpartition("/")[2]):
                report.action, report.moved_to = "moved", target
            else:
                values["path"] = folder or "/"
        # With a new name and new words, only an ID tells the next sync which lesson this is.
        is_reworded = not _PROSE.isdisjoint(values)
        if report.moved_to:
            needs_id = is_reworded or self._synced.get(name) != self._files.hashes[name]
        else:
            needs_id = is_reworded and name not in self._synced
        if needs_id and stated.lesson_id is None:
            values["lesson_id"] = drift.lesson_id
        if not report.fields:
            report.action = "kept"
        return _Step(report, rewritten(original, name, values))

    def _claim(self, name: str) -> bool:
        """Whether a file can move to this name on any system. If so, no other can afterwards."""
        folders = file_names.folder_and_parents(folder_of(name))
        is_free = (
            file_names.can_spell(folder_of(name))
            and self._taken.isdisjoint(
                file_names.folded(each.rstrip("/")) for each in [name, *folders]
            )
            and all(self._folders.get(file_names.folded(each), each) == each for each in folders)
            and file_names.folded(f"{name}/") not in self._folders
            and self._disk.digest_of(name) is None
            # Committing a move into an ignored folder would delete the lesson.
            and not ask_git(self._disk.root, "check-ignore", "--", f"./{name}")
        )
        if is_free:
            self._taken.add(file_names.folded(name))
            self._folders |= {file_names.folded(folder): folder for folder in folders}
        return is_free

    def _write(self, step: _Step) -> None:
        report, disk = step.report, self._disk
        if step.text is not None and report.action != "kept":
            mode = stat.S_IMODE((disk.root / report.file).stat().st_mode)
            disk.write(report.moved_to or report.file, step.text.encode())
            (disk.root / (report.moved_to or report.file)).chmod(mode)
        if report.action in ("moved", "removed"):
            disk.remove(report.file)
