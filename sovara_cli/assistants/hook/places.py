"""Which project each of an event's files belongs to, and its path within the repository."""

import os
from pathlib import Path

from sovara_cli.assistants.hook.event import Event
from sovara_cli.assistants.hook.state_files import HookState
from sovara_cli.client import settings
from sovara_cli.files.repository import repository_root
from sovara_wire import limits
from sovara_wire.home import Home

_MOST_FILES = 200


class Place:
    """A project as one checkout uses it, with the event's files that lie there."""

    def __init__(self, root: Path, chosen: settings.RepositorySettings) -> None:
        self.root, self.settings = root, chosen
        self.project = settings.default_project(chosen) or ""
        self.key = f"{chosen.server} {self.project}"
        self.changed: list[str] = []
        self.read: list[str] = []
        self.written: list[dict[str, str]] = []
        self.is_involved = self.is_personal = False

    def use_personal(self, project: str) -> None:
        self.project, self.key, self.is_personal = project, f"personal {project}", True


class Places:
    def __init__(self, state: HookState) -> None:
        self._read = state.repository_settings
        self._here = Path.cwd()
        self._root = repository_root(self._here) or self._here
        self._own_file = settings.repository_file(self._here)
        self.own = Place(self._root, self._settings(self._own_file, self._root))
        """The place of the session's folder."""
        self._places = [self.own]
        self._by_folder: dict[Path, tuple[Place, Path] | None] = {}

    def of(self, event: Event, home: Home) -> list[Place]:
        """Those that have a project and a part in the event."""
        # The server adds the personal project to any other, so it is asked only for want of one.
        if not self.own.project and (personal := home.personal_project()):
            self.own.use_personal(personal)
        actions = event.actions
        for name in list(dict.fromkeys(actions.changed))[:_MOST_FILES]:
            if found := self._find(name):
                found[0].changed.append(found[1])
        for name in list(dict.fromkeys(actions.read))[:_MOST_FILES]:
            # Searching everything says nothing of what the assistant is working on.
            if (found := self._find(name)) and found[1] != "./":
                found[0].read.append(found[1])
        for name, text in actions.written[:_MOST_FILES]:
            if found := self._find(name):
                found[0].written.append({"file": found[1], "text": text})
        for name in event.shell.folders if event.shell else []:
            self._find(f"{name}/")
        is_elsewhere = any(place.is_involved for place in self._places)
        self.own.is_involved |= bool(event.shell) or not is_elsewhere
        return [place for place in self._places if place.is_involved and place.project]

    def _find(self, name: str) -> tuple[Place, str] | None:
        """None for a file that is in no project. It can match no trigger, so it isn't sent."""
        if "\0" in name or len(name) > limits.PATH:
            return None
        path = self._here / name.replace("\\", "/")
        is_folder = name.endswith("/") or os.path.isdir(path)  # noqa: PTH112
        folder = path if is_folder else path.parent
        real = Path(os.path.realpath(folder))
        if real not in self._by_folder:
            try:
                self._by_folder[real] = self._place_of(real)
            except OSError:
                return None  # A folder that this user can't read, or a name that is too long.
        if (found := self._by_folder[real]) is None:
            return None
        place, root = found
        place.is_involved = True
        inside = real.relative_to(root)
        return place, f"{inside.as_posix()}/" if is_folder else (inside / path.name).as_posix()

    def _place_of(self, folder: Path) -> tuple[Place, Path] | None:
        """Also the folder that its paths are given from."""
        if folder == self._here:
            return self.own, self._root
        top, file = repository_root(folder), settings.repository_file(folder)
        has_own_settings = bool(top and file and file.is_relative_to(top))
        if top and (top == self._root or _git_folder(top) == _git_folder(self._root)):
            # Another worktree is as the session's own, even if it lacks the settings.
            root, file = self._root, file if has_own_settings else self._own_file
        elif top and has_own_settings:
            root = top
        elif folder.is_relative_to(self._root):
            root = top = self._root
        else:
            return None
        chosen = self._settings(file, root)
        for place in self._places:
            if (place.root, place.settings) == (root, chosen):
                return place, top
        self._places.append(Place(root, chosen))
        return self._places[-1], top

    def _settings(self, file: Path | None, root: Path) -> settings.RepositorySettings:
        chosen = self._read(file)
        outermost = root / settings.REPOSITORY_FILE
        if chosen.repository is None and file != outermost and outermost.is_file():
            return chosen._replace(repository=self._read(outermost).repository)
        return chosen


def _git_folder(root: Path) -> str:
    """The one that all of a repository's worktrees share."""
    folder = root / ".git"
    try:
        folder = root / folder.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
        folder /= (folder / "commondir").read_text(encoding="utf-8").strip()
    except (OSError, ValueError):
        pass  # The main worktree has a folder, and a submodule has no `commondir`.
    return os.path.realpath(folder)
