"""Which of two commits came first, so that a late CI job can't undo a newer one's work."""

import subprocess
from pathlib import Path

from sovara_cli.files.git import as_text, run_git
from sovara_wire.errors import Invalid
from sovara_wire.sync import ABBREVIATED, KNOWN_ANCESTORS, Commit

# How `git ls-files -t --stage` marks a submodule, and a file outside a sparse checkout.
_SUBMODULE = "160000"
_NOT_CHECKED_OUT = "S"


class Checkout:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.commit: Commit | None = None
        self._in_git = any((place / ".git").exists() for place in (folder, *folder.parents))
        if self._in_git:
            self.commit = self._head()

    def precedes(self, other: Commit | None) -> bool:
        if self.commit is None or other is None or other.id == self.commit.id:
            return False
        return other.follows(self.commit) or self._is_ancestor(self.commit.id, other.id)

    def require_whole(self, missing: set[str]) -> None:
        """A file that git never checked out must not pass for one that was deleted."""
        if self.commit is None or not missing:
            return
        listed = self._git("ls-files", "-t", "--stage", "-z").stdout
        for entry in as_text(listed).split("\0")[:-1]:
            details, _, name = entry.partition("\t")
            tag, kind, *_ = details.split()
            if kind == _SUBMODULE:
                had_files = any(file.startswith(f"{name}/") for file in missing)
                is_absent = had_files and not (self._folder / name / ".git").exists()
            else:
                is_absent = tag == _NOT_CHECKED_OUT and name in missing
            if is_absent:
                raise Invalid(
                    f"{name} is not checked out, so a sync would remove its lessons.",
                    hint="Run `git submodule update --init --recursive`, or widen the sparse "
                    "checkout.",
                )

    def require_follows(self, published: Commit | None, *, has_its_files: bool) -> None:
        """A commit with exactly the published files, such as a squash of them, undoes nothing."""
        if not self._in_git or published is None or self._is_ancestor(published.id, "HEAD"):
            return
        if self.commit is None:
            raise Invalid(
                "This repository has no commit, but a source with the same name was synced at "
                f"commit {published.id[:8]}.",
                hint="For another repository, choose another --source. If it takes that one's "
                "place, pass --allow-diverged once.",
            )
        ours, theirs = self.commit.id[:8], published.id[:8]
        if self._git("rev-parse", "--is-shallow-repository").stdout.strip() == b"true":
            raise Invalid(
                f"This shallow clone can't tell whether {ours} is newer than {theirs}, "
                "which was synced last.",
                hint="Fetch all history: `git fetch --unshallow`, `fetch-depth: 0` in GitHub "
                "Actions, or `GIT_DEPTH: 0` in GitLab.",
            )
        if has_its_files:
            return
        raise Invalid(
            f"Commit {ours} doesn't descend from {theirs}, which was synced last.",
            hint="Merge or rebase first. After rewriting history, or squashing a branch that was "
            "already published, pass --allow-diverged once. "
            "For another repository, choose another --source.",
        )

    def deleted_since(self, commits: list[str]) -> dict[str, list[str]]:
        """For each commit in this history, the Markdown files that it has and the disk lacks."""
        flags = ("--name-only", "--no-renames", "--no-relative", "--diff-filter=D", "-z")
        deleted = {}
        for commit in commits:
            if self.commit is not None and self._is_ancestor(commit, "HEAD"):
                listed = self._git("diff", *flags, commit, "--", ":(top,icase)*.md").stdout
                if listed:
                    deleted[commit] = as_text(listed).split("\0")[:-1]
        return deleted

    def _head(self) -> Commit | None:
        listed = self._git("rev-list", f"--max-count={KNOWN_ANCESTORS + 1}", "HEAD", "--")
        if listed.returncode == 0:
            head, *ancestors = as_text(listed.stdout).split()
            return Commit(head, [ancestor[:ABBREVIATED] for ancestor in ancestors])
        if self._git("rev-parse", "--git-dir").returncode == 0:
            return None  # It has no commit yet.
        raise Invalid(f"git can't read the repository: {as_text(listed.stderr).strip()}")

    def _is_ancestor(self, older: str, newer: str) -> bool:
        return self._git("merge-base", "--is-ancestor", older, newer).returncode == 0

    def _git(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        try:
            return run_git(self._folder, *arguments, check=False)
        except FileNotFoundError as error:
            raise Invalid(
                "git is not installed, and sync needs it to put commits in order."
            ) from error
