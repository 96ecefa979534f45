"""The rule files that each assistant loads by itself.

Cursor's and VS Code's are from their documentation, and the others' were also seen in real runs.
Where it is unsure, a file counts as not loaded: a rule that comes twice does less harm than one
that never comes.
"""

import json
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from sovara_wire.rule_text import references


class Host(NamedTuple):
    names: tuple[str, ...] = ()
    """It loads these from each folder between the root and where the session starts."""
    nested_names: tuple[str, ...] = ()
    """It loads these from the folders of a file that it reads."""
    expanded_names: tuple[str, ...] = ()
    """It follows `@path` in these."""
    rule_folders: tuple[str, ...] = ()


_CLAUDE_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_COPILOT_NAMES = (".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
_HOSTS = {
    "claude": Host(_CLAUDE_NAMES, _CLAUDE_NAMES, (*_CLAUDE_NAMES, "AGENTS.md"), (".claude/rules",)),
    "codex": Host(("AGENTS.override.md", "AGENTS.md")),
    "gemini": Host(("GEMINI.md",), ("GEMINI.md",), ("GEMINI.md",)),
    "cursor": Host(("AGENTS.md", ".cursorrules"), ("AGENTS.md",), (), (".cursor/rules",)),
    "copilot": Host(
        (*_COPILOT_NAMES, "GEMINI.md"),
        (*_COPILOT_NAMES, "GEMINI.md"),
        _COPILOT_NAMES,
        (".github/instructions", ".claude/rules"),
    ),
    "vscode": Host(_COPILOT_NAMES, (), (), (".github/instructions", ".claude/rules")),
}
# The ending of the files in each folder of rules, and the key that lists their globs.
_RULE_FOLDERS = {
    ".claude/rules": (".md", "paths"),
    ".cursor/rules": (".mdc", "globs"),
    ".github/instructions": (".instructions.md", "applyTo"),
}
_CODEX_BYTES = 32 * 1024
_MOST_HOPS = 4
_MOST_BYTES = 4 * 1024 * 1024
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---", re.DOTALL | re.MULTILINE)
_GLOB = re.compile(r"""(?:\{[^{}]*\}|[^\s,"'{}])+""")


class _Rule(NamedTuple):
    text: str
    always: bool
    globs: list[str]


class HostFiles:
    """Its methods return the texts of files. All paths are absolute and hold no links."""

    def __init__(self, root: Path, host: str, start: Path) -> None:
        self._root, self._name = root, host
        self._start = start if start.is_relative_to(root) else root
        self._start_folders = self._folders_to(self._start)
        self._host = _HOSTS.get(host, Host())
        if host == "gemini" and (names := _gemini_names(root)):
            self._host = Host(names, names, names)
        self._has_claude_file = any(map(_has_claude_file, self._start_folders))

    def at_start(self) -> list[str]:
        if self._name == "codex":
            return self._codex_at_start()
        texts = []
        for folder in self._start_folders:
            texts += self._instructions(folder, self._host.names)
            texts += [rule.text for rule in self._rules(folder) if rule.always]
        return texts

    def on_reading(self, file: Path) -> list[str]:
        return self._beyond_start(file, any_glob=False)

    def later_near(self, rule_file: Path) -> list[str]:
        """What it loads once it reads the right file in the folders that lead to `rule_file`."""
        return self._beyond_start(rule_file, any_glob=True)

    def _beyond_start(self, file: Path, *, any_glob: bool) -> list[str]:
        texts: list[str] = []
        for folder in self._folders_to(file.parent):
            is_nested = folder not in self._start_folders
            if is_nested and not folder.is_relative_to(self._start):
                break
            if is_nested:
                texts += self._instructions(folder, self._host.nested_names)
            # VS Code attaches a rule with globs to files in the prompt, and not to a tool's read.
            if self._name != "vscode":
                within = file.relative_to(folder).as_posix()
                for rule in self._rules(folder):
                    if rule.always or any(any_glob or _matches(g, within) for g in rule.globs):
                        texts.append(rule.text)
        return texts

    def _folders_to(self, folder: Path) -> list[Path]:
        return [f for f in (*reversed(folder.parents), folder) if f.is_relative_to(self._root)]

    def _instructions(self, folder: Path, names: tuple[str, ...]) -> list[str]:
        if self._name == "claude" and not self._has_claude_file and not _has_claude_file(folder):
            names = ("AGENTS.md",)
        texts: list[str] = []
        for name in names:
            hops = _MOST_HOPS if name in self._host.expanded_names else 0
            texts += self._with_imports(folder / name, hops)
        return texts

    def _with_imports(self, file: Path, hops: int) -> Iterator[str]:
        files, seen = [file], set()
        for _ in range(hops + 1):
            imported = []
            for place in (Path(os.path.realpath(each)) for each in files):
                if place not in seen and (text := read_inside(self._root, place)):
                    seen.add(place)
                    yield text
                    imported += [place.parent / path for _, path in references(text)]
            files = imported

    def _codex_at_start(self) -> list[str]:
        """One file from each folder, until their total is cut off."""
        texts, room = [], _CODEX_BYTES
        for folder in self._start_folders:
            found = (read_inside(self._root, folder / name) for name in self._host.names)
            kept = next(filter(str.strip, found), "").encode()[:room]
            room -= len(kept)
            texts.append(kept.decode(errors="ignore"))
        return texts

    def _rules(self, folder: Path) -> Iterator[_Rule]:
        for name in self._host.rule_folders:
            ending, key = _RULE_FOLDERS[name]
            for file in self._files_below(folder / name):
                if file.name.endswith(ending):
                    yield _rule(read_inside(self._root, file), key)

    def _files_below(self, folder: Path) -> Iterator[Path]:
        seen = set()
        for walked, subfolders, names in os.walk(folder, followlinks=True):
            real = Path(os.path.realpath(walked))
            if real in seen or not real.is_relative_to(self._root):
                subfolders.clear()
            else:
                seen.add(real)
                yield from (real / name for name in names)


def read_inside(root: Path, file: Path) -> str:
    """Empty unless it is an ordinary file within the checkout."""
    try:
        real = Path(os.path.realpath(file))
        if not (real.is_relative_to(root) and real.is_file()):
            return ""
        with real.open(encoding="utf-8-sig", errors="replace") as opened:
            return opened.read(_MOST_BYTES)
    except (OSError, ValueError):
        return ""


def _has_claude_file(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in _CLAUDE_NAMES)


def _gemini_names(root: Path) -> tuple[str, ...]:
    try:
        names = json.loads(read_inside(root, root / ".gemini/settings.json"))["context"]["fileName"]
        return (names,) if isinstance(names, str) else tuple(map(str, names))
    except (ValueError, LookupError, TypeError):
        return ()


def _rule(text: str, key: str) -> _Rule:
    fenced = _FRONT_MATTER.match(text)
    front = fenced[1] if fenced else ""
    entry = re.search(rf"^{key}:(.*(?:\n[ \t-].*)*)", front, re.MULTILINE)
    listed = entry[1].strip() if entry else ""
    if listed.startswith("["):
        listed = listed[1:].removesuffix("]")
    globs = [glob for glob in _GLOB.findall(listed) if glob != "-"]
    if key == "globs":
        always = re.search(r"""^alwaysApply:\s*["']?true""", front, re.MULTILINE) is not None
    elif key == "applyTo":
        always = "**" in globs or "**/*" in globs
    else:
        always = not globs or globs == ["**"]
    return _Rule(text, always, globs)


def _matches(glob: str, path: str) -> bool:
    if choice := re.search(r"\{([^{}]*)\}", glob):
        before, after = glob[: choice.start()], glob[choice.end() :]
        return any(_matches(before + each + after, path) for each in choice[1].split(","))
    # As in .gitignore, a pattern with no inner slash matches at any depth.
    if "/" not in glob.rstrip("/"):
        glob = f"**/{glob}"
    return _names_match(
        [name for name in glob.split("/") if name not in ("", ".")], path.split("/")
    )


def _names_match(patterns: list[str], names: list[str]) -> bool:
    """A pattern that matches a folder matches all that is in it."""
    if not patterns:
        return True
    if patterns[0] == "**":
        return any(_names_match(patterns[1:], names[skip:]) for skip in range(len(names)))
    return (
        bool(names) and fnmatchcase(names[0], patterns[0]) and _names_match(patterns[1:], names[1:])
    )
