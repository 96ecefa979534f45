"""Lessons as files in a git repository that is set up for speed."""

import os
import subprocess
from itertools import count

from sovara_wire import codec

_SETTINGS = {
    "user.name": "bench",
    "user.email": "bench@example.com",
    # git's own preset for a large working tree: a smaller index, and a cache of untracked files.
    "feature.manyFiles": "true",
    # Otherwise each commit and merge starts another process, to see whether to tidy up.
    "maintenance.auto": "false",
}


class GitLessons:
    def __init__(self, repository, writer, size):
        self._repository, self._writer, self._numbers = repository, writer, count()
        for _ in range(size):
            self._write()
        self._git("init", "-b", "main")
        for name, value in _SETTINGS.items():
            self._git("config", name, value)
        self._git("add", ".")
        self._git("commit", "-qm", "Start")
        self._git("gc")
        self._git("status")

    def through_a_branch(self):
        """What creating and applying a proposal is in git. It takes five processes."""
        branch = f"proposal-{next(self._numbers)}"
        self._git("switch", "-qc", branch)
        self.straight_to_main()
        self._git("switch", "-q", "main")
        self._git("merge", "-q", "--ff-only", branch)

    def straight_to_main(self):
        """The least that git can do, in two processes. Nobody can review it first."""
        self._git("add", self._write())
        self._git("commit", "-qm", "Add a lesson")

    def _write(self):
        lesson = self._writer.lesson()
        file = self._repository / lesson["path"] / f"{next(self._numbers)}.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(codec.encode(lesson))
        return file

    def _git(self, *arguments):
        subprocess.run(
            ["git", "-C", self._repository, *arguments],
            check=True,
            capture_output=True,
            env=os.environ | {"GIT_CONFIG_GLOBAL": os.devnull},
        )
