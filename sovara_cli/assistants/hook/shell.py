"""What a shell command reads, changes and writes, and which of its text is no command.

Whatever is not understood stays in the command's text, so that a trigger can still match it.
"""

# Unlike pathlib, os.path raises nothing for a word that can't be a path.
# ruff: noqa: PTH110, PTH112, PTH113

import os
import re
from itertools import islice
from pathlib import Path

from sovara_cli.assistants.hook import programs
from sovara_cli.assistants.hook.actions import Actions, fixed_part, has_extension, patched_files
from sovara_cli.assistants.hook.programs import Invocation
from sovara_cli.assistants.hook.shell_syntax import Command, Script, Word, unescaped

_DEEPEST_SCRIPT = 5
_MOST_MATCHES = 100
_LONGEST_PATH = 1_000
_SIGNS_OF_WRITING = ("write", "Write", "'w'", '"w"', "'a'", '"a"', "put_")
_SIGNS_OF_REMOVING = ("unlink", "remove")
_LONE_READERS = ("cat", "head", "tail", "sed", "grep", "rg")


class ShellCommand:
    def __init__(self, text: str, actions: Actions, folder: str = "", depth: int = 0) -> None:
        self.only_reads = True
        self.publishes = False
        self.folders = [folder] if folder else []
        """Those that it changes into."""
        self._text, self._actions, self._depth = text, actions, depth
        self._contents: list[Word] = []
        self._scripts: list[tuple[Word, ShellCommand]] = []
        self._variables: dict[str, list[str]] = {}
        self._contents_by_file: dict[str, list[Word]] = {}
        # What each command prints, and the paths that it reads, for the next in a pipe.
        self._printed: dict[Command | None, list[Word]] = {}
        self._listed: dict[Command | None, list[str]] = {}
        self._printed_in_group: list[Word] = []
        self._previous_folder = folder
        self._runs_computed_text = False
        script = Script(text)
        self._mentions = script.comments
        folders: dict[tuple[int, ...], str] = {(): folder}
        for command in script.commands:
            around = command.subshells
            while around not in folders:
                around = around[:-1]
            self._folder = folders[around]
            self._read_command(command)
            folders[command.subshells] = self._folder
        if self._runs_computed_text:
            self._mentions = []
        self.is_lone_read = (
            self.only_reads
            and len(script.commands) == len(actions.read) == 1
            and text.split()[0] in _LONE_READERS
            and os.path.isfile(actions.read[0])
        )
        """Whether it is one plain command that shows one file."""

    def text(self, *, mentions: bool = True) -> str:
        """The command without what it writes into files.

        `mentions` keeps the text that surely is not run: comments, commit messages, search
        patterns and what is only printed.
        """
        hidden = self._contents + ([] if mentions else self._mentions)
        spans = []
        for word in hidden:
            # What is substituted into hidden text still runs.
            edges = [word.start, *(edge for span in word.substitutions for edge in span), word.end]
            filler = " " if word.substitutions else "''"
            spans += [(edges[at], edges[at + 1], filler) for at in range(0, len(edges), 2)]
        scripts = []
        for word, script in self._scripts:
            inner = script.text(mentions=mentions)
            # As it was typed if nothing in it is hidden, or else on lines of its own.
            is_whole = inner == word.text.strip()
            typed = self._text[word.start : word.end]
            scripts.append((word.start, word.end, typed if is_whole else f"\n{inner}\n"))
        parts, at = [], 0
        for start, end, text in sorted(scripts + spans, key=lambda span: span[0]):
            if start >= at:
                parts += [self._text[at:start], text]
                at = end
        return "".join([*parts, self._text[at:]]).replace("\\\n", "").strip()

    def mentioned(self) -> list[str]:
        """The mentions that `text` keeps."""
        hidden = {word.end for word in self._contents}
        texts = [word.text for word in self._mentions if word.end not in hidden]
        for _, script in self._scripts:
            texts += script.mentioned()
        return texts

    def _read_command(self, command: Command) -> None:
        call = Invocation(command.words)
        changed_before, read_before = len(self._actions.changed), len(self._actions.read)
        fed = command.input_texts + self._printed.get(command.piped_from, [])
        self._note_variables(command.words)
        self._read(self._paths(command.input_files))
        self._run_written_file(call)
        only_reads = self._read_program(call, command, fed)
        if {"{", "do", "then"} & {*call.wrappers}:
            self._printed_in_group = []
        printed = _printed_by(call, command, fed)
        if call.program in programs.GROUP_ENDS and (command.output_files or command.is_piped):
            printed, self._printed_in_group = printed + self._printed_in_group, []
            self._mentions = [word for word in self._mentions if word not in printed]
        self._printed[command] = printed
        if command.output_files and call.program != "[[":
            self._write(self._paths(command.output_files), printed, call.program)
        elif not command.is_piped:
            self._printed_in_group += printed
            if not command.subshells or call.program == "cat":
                self._mentions += printed
        self._listed[command] = self._actions.read[read_before:] or self._listed.get(
            command.piped_from, []
        )
        self.only_reads &= only_reads and len(self._actions.changed) == changed_before

    def _read_program(self, call: Invocation, command: Command, fed: list[Word]) -> bool:
        """Note what the program does. True if it is known to do no more than read and write."""
        program = call.program
        # With `xargs`, more operands come down the pipe.
        piped = self._listed.get(command.piped_from, []) if "xargs" in call.wrappers else []
        if program in ("cd", "pushd", "popd", "set-location"):
            goes_back = program == "popd" or call.options == ["-"]
            targets = [self._previous_folder] if goes_back else self._paths(call.operands)
            self._previous_folder, self._folder = self._folder, next(iter(targets), self._folder)
            self.folders.append(self._folder)
        elif program in programs.SHELLS:
            for script in [*fed, *_scripts_among(call)]:
                self._run(script)
            return bool(self._scripts)
        elif call.edits_in_place():
            self._edit_in_place(call, piped)
        elif program in programs.SEARCHERS | programs.FILTERS:
            self._search(call)
        elif program == "find":
            return self._find(call)
        elif program in programs.READERS | programs.LISTERS:
            self._read(self._paths(call.operands), as_folders=program in programs.LISTERS)
            self._change(self._paths(call.values("-o")))
        elif program in programs.WRITERS:
            is_cmdlet = "-" in program
            files = call.operands[:1] if is_cmdlet else call.operands
            given = call.values("-Value") + call.operands[len(files) :]
            self._write(self._paths(files), fed + given, program)
        elif program in programs.PATCHERS:
            self._patch(fed + [word for word in call.operands if "\n" in word.text])
        elif program in programs.CHANGERS:
            self._change(self._paths(call.operands) + piped)
        elif program in programs.COPIERS:
            self._copy(call, call.operands, moves=program in ("mv", "move-item"))
        elif program == "git":
            return self._git(call, fed)
        elif program not in programs.PRINTERS | programs.HARMLESS:
            self._read_other(call, fed)
            return False
        return True

    def _read_other(self, call: Invocation, fed: list[Word]) -> None:
        self.publishes |= call.publishes()
        operands = [word.text for word in call.operands]
        if call.program == "sovara":
            self._mentions += fed + [word for word in call.arguments if word.is_quoted]
        elif call.program == "gh":
            self._mentions += fed + call.values("-b", "-t", "--body", "--title", "--notes")
        elif call.program in ("curl", "wget"):
            self._change(self._paths(call.values("-o", "-O", "--output", "--output-document")))
        elif call.program == "dd":
            named = [Word(0, 0, text[3:]) for text in operands if text.startswith("of=")]
            self._write(self._paths(named), fed, "dd")
        elif call.program in programs.INTERPRETERS and (fed or {"-c", "-e"} & {*call.options}):
            for script in fed + call.values("-e") + call.operands[:1]:
                self._read_inline_program(script)
        elif (
            call.program in programs.FORMATTERS
            or {"--write", "--fix", "--in-place"} & {*call.options}
            or {"format", "fmt"} & {*operands[:3]}
        ) and not {"--check", "--diff"} & {*call.options}:
            self._change([path for path in self._paths(call.operands) if os.path.exists(path)])

    def _read_inline_program(self, script: Word) -> None:
        """If it seems to write, each quoted string that looks like a path is taken as changed."""
        source = script.text
        if any(sign in source for sign in _SIGNS_OF_WRITING + _SIGNS_OF_REMOVING):
            quoted = re.findall(r"""['"]([\w./-]{1,200})['"]""", source)
            for name in list(dict.fromkeys(quoted))[:_MOST_MATCHES]:
                file = Path(self._folder, name)
                if os.path.isfile(file) or ("/" in name and file.suffix):
                    self._actions.write(str(file), source)

    def _search(self, call: Invocation) -> None:
        patterns, files = call.script_and_files()
        searches = call.program in programs.SEARCHERS
        if searches:
            self._mentions += patterns
        self._read(self._paths(files), as_folders=searches)
        if searches and not files:
            globs = [word.text for word in call.values("-g", "--glob") if word.text[:1] != "!"]
            for below in [fixed_part(glob) for glob in globs if "/" in glob] or [""]:
                if self._folder or below:
                    self._read([str(Path(self._folder, below))], as_folders=True)

    def _edit_in_place(self, call: Invocation, piped: list[str]) -> None:
        scripts, files = call.script_and_files()
        self._mentions += scripts
        is_sed = call.program in ("sed", "gsed", "perl")
        added = [programs.text_added_by_sed(word.text) if is_sed else word.text for word in scripts]
        for file in _files_among(self._paths(files) + piped):
            self._actions.write(file, "\n".join(added))

    def _find(self, call: Invocation) -> bool:
        texts = [word.text for word in call.arguments]
        first_test = next((at for at, text in enumerate(texts) if text[:1] in "-(!"), len(texts))
        folders = self._paths(call.arguments[:first_test])
        self._read(folders, as_folders=True)
        if "-delete" in texts:
            self._change(folders)
        for at, text in enumerate(texts):
            if text in ("-exec", "-execdir", "-ok"):
                inner = Invocation([w for w in call.arguments[at + 1 :] if w.text not in "{};+"])
                if inner.edits_in_place():
                    self._edit_in_place(inner, folders)
                elif inner.program in programs.CHANGERS:
                    self._change(folders)
                return False
        return "-delete" not in texts

    def _git(self, call: Invocation, fed: list[Word]) -> bool:
        action, *operands = call.operands or [Word(0)]
        outer = self._folder
        self._folder = next(iter(self._paths(call.values("-C"))), outer)
        self._mentions += call.values("-m", "--message", "--grep", "-S", "-G", "-e")
        if action.text == "grep" and not call.values("-e"):
            self._mentions += operands[:1]
            operands = operands[1:]
        if action.text in programs.GIT_READERS:
            # `git show REVISION:PATH` reads a file too.
            paths = self._paths([Word(0, 0, word.text.rpartition(":")[2]) for word in operands])
            self._read([path for path in paths if os.path.exists(path) or has_extension(path)])
        elif action.text in programs.GIT_CHANGERS:
            paths = self._paths(operands)
            self._change([path for path in paths if os.path.exists(path) or has_extension(path)])
        elif action.text == "mv":
            self._copy(call, operands, moves=True)
        elif action.text in ("apply", "am"):
            self._patch(fed)
        elif action.text in ("commit", "tag"):
            self._mentions += fed
        self._folder = outer
        return action.text in programs.GIT_READERS

    def _copy(self, call: Invocation, operands: list[Word], *, moves: bool) -> None:
        paths = self._paths(operands + call.values("-t", "--target-directory"))
        if len(paths) < 2:
            return
        *sources, target = paths
        if target.endswith("/") or len(sources) > 1 or os.path.isdir(target):
            self._actions.changed += [str(Path(target, Path(each).name)) for each in sources]
        else:
            self._actions.changed.append(target)
        if moves:
            self._change(sources)

    def _patch(self, patches: list[Word]) -> None:
        self._contents += patches
        for patch in patches:
            for file, added in patched_files(patch.text):
                self._actions.write(str(Path(self._folder, file)), added)

    def _run(self, word: Word) -> None:
        if self._depth < _DEEPEST_SCRIPT:
            script = ShellCommand(word.text, self._actions, self._folder, self._depth + 1)
            self.publishes |= script.publishes
            self.only_reads &= script.only_reads
            self.folders += script.folders
            if word.substitutions:
                self._runs_computed_text = True
            else:
                self._scripts.append((word, script))

    def _run_written_file(self, call: Invocation) -> None:
        """Text that is written to a script which is then run is a command after all."""
        takes_a_script = call.program in programs.SHELLS or call.program in ("source", ".")
        if self._contents_by_file:
            for file in self._paths(call.operands[:1] if takes_a_script else call.words[:1]):
                for word in self._contents_by_file.pop(str(Path(file)), []):
                    self._run(word)

    def _write(self, files: list[str], words: list[Word], program: str) -> None:
        self._contents += words
        text = " ".join(word.text for word in words)
        if program == "printf" or (program != "cat" and "\n" not in text):
            text = unescaped(text)
        for file in files:
            self._actions.write(file, text)
            self._contents_by_file.setdefault(str(Path(file)), []).extend(words)

    def _change(self, paths: list[str]) -> None:
        self._actions.changed += _files_among(paths)

    def _read(self, paths: list[str], *, as_folders: bool = False) -> None:
        for path in paths:
            if as_folders:
                self._actions.search(path)
            else:
                self._actions.read.append(path)

    def _note_variables(self, words: list[Word]) -> None:
        texts = [word.text for word in words]
        if texts[:1] == ["for"] and texts[2:3] == ["in"]:
            self._variables[texts[1]] = texts[3:]
        for word in words[texts[:1] == ["export"] :]:
            if not programs.is_assignment(word):
                break
            name, _, value = word.text.partition("=")
            self._variables[name] = [value]

    def _paths(self, words: list[Word]) -> list[str]:
        paths = []
        for word in words:
            for text in self._with_variables(word.text):
                text = _with_known_start(text)
                if text and text != "-" and text.isprintable() and len(text) < _LONGEST_PATH:
                    path = os.path.join(self._folder, text.replace("\\", "/"))  # noqa: PTH118
                    paths += _matches(path)
        return paths

    def _with_variables(self, text: str) -> list[str]:
        texts = [text]
        if "$" in text:
            for name in sorted(self._variables, key=len, reverse=True):
                for mark in (f"${{{name}}}", f"${name}"):
                    if mark in text:
                        values = self._variables[name]
                        texts = [each.replace(mark, value) for each in texts for value in values]
                        del texts[_MOST_MATCHES:]
        return texts


def _with_known_start(path: str) -> str:
    """A start that only the shell can work out is taken for the working folder."""
    if not path.startswith(("~", "$", "`")):
        return path
    start, _, rest = path.partition("/")
    if start in ("~", "$HOME", "${HOME}"):
        return f"{Path.home()}/{rest}"
    is_temporary = "tmp" in start.lower() or "temp" in start.lower()
    return f"/tmp/{rest}" if is_temporary else rest


def _printed_by(call: Invocation, command: Command, fed: list[Word]) -> list[Word]:
    """The words of the script that come out of this command."""
    if call.program in programs.PRINTERS:
        return [word for word in call.arguments if word.text not in ("-e", "-n", "-ne", "-en")]
    if len(call.words) == 1 and call.words[0].is_quoted and command.is_piped:
        return call.words  # In PowerShell, a string alone is printed.
    passes_on = call.program in programs.READERS | programs.FILTERS or call.program == "envsubst"
    return fed if passes_on or not call.program else []


def _scripts_among(call: Invocation) -> list[Word]:
    """The arguments that a shell is given to run, as after `-c`."""
    return [word for word in call.operands if word.is_quoted and " " in word.text]


def _matches(path: str) -> list[str]:
    """What a path with braces or wildcards stands for; itself if nothing matches."""
    before, _, rest = path.partition("{")
    choices, closed, after = rest.partition("}")
    has_choices = closed and "," in choices
    paths = [before + each + after for each in choices.split(",")] if has_choices else [path]
    if fixed_part(paths[0]) == paths[0]:
        return paths
    from glob import iglob

    return [
        match
        for each in paths
        for match in list(islice(iglob(each), _MOST_MATCHES)) or [each]  # noqa: PTH207
    ]


def _files_among(paths: list[str]) -> list[str]:
    """Each folder is replaced by its first files. The working folder is too wide to guess at."""
    files = []
    for path in paths:
        if not os.path.isdir(path):
            files.append(path)
        elif not Path.cwd().is_relative_to(Path(path).resolve()):
            inside = (str(Path(top, name)) for top, _, names in os.walk(path) for name in names)
            files += islice(inside, _MOST_MATCHES)
    return files
