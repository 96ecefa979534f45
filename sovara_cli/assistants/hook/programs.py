"""What common programs do with their arguments."""

from sovara_cli.assistants.hook.shell_syntax import Word, unescaped

SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh", "powershell", "cmd", "eval", "ssh"}
# What follows a subshell's `)` has no program.
GROUP_ENDS = ("}", "done", "fi", "")
INTERPRETERS = {"python", "py", "node", "ruby", "php", "perl"}
PRINTERS = {"echo", "printf", "write-output", "write-host"}
READERS = {
    *("cat", "head", "tail", "less", "more", "nl", "tac", "bat", "wc", "cut", "sort", "uniq"),
    *("diff", "cmp", "file", "stat", "xxd", "od", "strings", "get-content", "gc", "type"),
}
LISTERS = {"ls", "dir", "tree", "du", "find", "get-childitem"}
SEARCHERS = {"grep", "egrep", "fgrep", "rg", "ag", "ack", "fd", "select-string"}
FILTERS = {"sed", "gsed", "awk", "gawk", "jq", "yq"}
"""Like a searcher's, their first operand is no file."""
CHANGERS = {"rm", "rmdir", "unlink", "touch", "truncate", "shred", "chmod", "chown", "remove-item"}
COPIERS = {"cp", "mv", "ln", "install", "rsync", "copy-item", "move-item"}
WRITERS = {"tee", "sponge", "set-content", "add-content", "out-file", "new-item"}
PATCHERS = {"apply_patch", "applypatch", "patch"}
FORMATTERS = {"black", "isort", "rustfmt"}
HARMLESS = {"cd", "pushd", "pwd", "test", "[", "[[", "tr", "true", "which", "df"}
GIT_READERS = {"blame", "diff", "grep", "log", "ls-files", "rev-parse", "show", "status"}
GIT_CHANGERS = {"rm", "restore", "checkout"}
_KNOWN = {"git", "gh", "dd", "curl", "wget", "sovara"}.union(
    *(SHELLS, INTERPRETERS, PRINTERS, READERS, LISTERS, SEARCHERS, FILTERS),
    *(CHANGERS, COPIERS, WRITERS, PATCHERS, FORMATTERS),
)
_KEYWORDS = {"if", "then", "elif", "else", "while", "until", "do", "!", "{"}
_WRAPPERS = {
    *("sudo", "doas", "env", "command", "exec", "nohup", "nice", "time", "timeout", "xargs"),
    *("stdbuf", "watch", "uvx", "npx"),
}
# These wrap another program only after `run` or `exec`.
_RUNNERS = {"uv", "pipx", "poetry", "pdm", "hatch", "pipenv", "conda", "pixi", "docker", "kubectl"}
_SEARCH_OPTIONS = "-e -f -A -B -C -m -g -t -T --regexp --file --glob --type --include --exclude"
_OPTIONS_WITH_A_VALUE = {
    **dict.fromkeys(SEARCHERS, f"{_SEARCH_OPTIONS} --exclude-dir --max-count -Pattern"),
    **dict.fromkeys(("sed", "gsed", "perl"), "-e -f --expression --file"),
    **dict.fromkeys(("awk", "gawk"), "-F -v -f -i"),
    **dict.fromkeys(("head", "tail"), "-n -c"),
    **dict.fromkeys(WRITERS, "-Value -Encoding -ItemType"),
    "cut": "-d -f -c -b",
    "sort": "-k -t -o",
    "tree": "-L -I -P",
    "truncate": "-s",
    "install": "-m -o -g -t",
    "cp": "-t",
    "mv": "-t",
    "curl": "-o --output",
    "wget": "-O --output-document",
    "git": "-C -c -m -b -B -n -e -S -G --message --grep --source",
    "gh": "-b -t --body --title --notes",
}


class Invocation:
    """A simple command without what wraps it, such as `sudo` or `uv run`."""

    def __init__(self, words: list[Word]) -> None:
        start = _program_position(words)
        self.wrappers = [word.text for word in words[:start]]
        self.program = program_name(words[start]) if start < len(words) else ""
        self.words = words[start:]
        self.arguments = words[start + 1 :]
        self.operands: list[Word] = []
        self.options: list[str] = []
        self._values: list[tuple[str, Word]] = []
        with_a_value = _OPTIONS_WITH_A_VALUE.get(self.program, "").split()
        remaining = iter(self.arguments)
        for word in remaining:
            if word.text == "--":
                self.operands += remaining
            elif not word.text.startswith("-"):
                self.operands.append(word)
            else:
                name, has_value, value = word.text.partition("=")
                self.options.append(name)
                # The last of bundled letters may take a value, as in `-am`.
                if name not in with_a_value and name[1:].isalpha() and len(name) <= 4:
                    name = f"-{name[-1]}"
                if has_value:
                    self._values.append((name, Word(word.start + len(name) + 1, word.end, value)))
                elif name in with_a_value and (following := next(remaining, None)):
                    self._values.append((name, following))

    def values(self, *names: str) -> list[Word]:
        return [word for name, word in self._values if name in names]

    def has_letter(self, letter: str) -> bool:
        """Whether a short option is given, perhaps bundled or with a suffix, as in `-pi.bak`."""
        short = (option for option in self.options if not option.startswith(("--", "-M")))
        return any(letter in option.partition(".")[0] for option in short)

    def script_and_files(self) -> tuple[list[Word], list[Word]]:
        """For a searcher or a filter: its patterns or its program, and the files that it reads."""
        operands = [word for word in self.operands if word.text]
        given = self.values("-e", "--regexp", "--expression", "-Pattern")
        if given or self.values("-f", "--file") or "--files" in self.options:
            return given, operands
        return operands[:1], operands[1:]

    def edits_in_place(self) -> bool:
        if self.program in ("awk", "gawk"):
            return any(word.text == "inplace" for word in self.values("-i"))
        in_place = self.has_letter("i") or bool({"--in-place", "--inplace"} & {*self.options})
        return in_place and self.program in ("sed", "gsed", "perl", "yq")

    def publishes(self) -> bool:
        """Whether it is a sovara command that publishes, approves or runs a trial."""
        names = [program_name(word) for word in self.words]
        texts = {word.text for word in self.words}
        # A variable may name the program, but no other program has `lessons proposals`.
        is_ours = "sovara" in names or (self.program.startswith("$") and "lessons" in texts)
        applies = "--apply" in texts or {"proposals", "apply"} <= texts
        approves = {"proposals", "approve"} <= texts
        options = {text.partition("=")[0] for text in texts}
        tries = {"proposals", "trial"} <= texts and bool({"--share", "--ends"} & options)
        return is_ours and (applies or approves or tries) and not {"-h", "--help"} & texts


def program_name(word: Word) -> str:
    name = word.text.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")
    if name.partition("@")[0] in ("sovara", "sovara-cli", "sovara_cli", "sovara_cli.__main__"):
        return "sovara"
    return "python" if name.startswith("python") else name


def is_assignment(word: Word) -> bool:
    name, equals, _ = word.text.partition("=")
    return bool(equals) and name.isidentifier()


def _program_position(words: list[Word]) -> int:
    position = 0
    while position < len(words):
        word, name = words[position], program_name(words[position])
        later = range(position + 1, len(words))
        if word.text in _KEYWORDS or is_assignment(word):
            position += 1
        elif name in _WRAPPERS or (
            name in _RUNNERS and any(words[each].text in ("run", "exec") for each in later)
        ):
            # Looking for a known name spares a list of every wrapper's options.
            return next((each for each in later if program_name(words[each]) in _KNOWN), position)
        else:
            break
    return position


def text_added_by_sed(script: str) -> str:
    """The replacements of its `s` commands, and the text of `a`, `i` and `c`."""
    added, at = [], 0
    while at < len(script):
        letter, delimiter = script[at], script[at + 1 : at + 2]
        if letter == "/":
            _, at = _up_to(script, at + 1, "/")
        elif letter == "s" and delimiter and not delimiter.isalnum():
            _, at = _up_to(script, at + 2, delimiter)
            replacement, at = _up_to(script, at, delimiter)
            added.append(replacement.replace(f"\\{delimiter}", delimiter))
            while script[at : at + 1].isalnum():
                at += 1
        elif letter in "aic":
            added.append(script[at + 1 :].lstrip("\\\n "))
            break
        else:
            at += 1
    text = unescaped("\n".join(added))
    for character in ".()[]{}*&$":
        text = text.replace(f"\\{character}", character)
    return text


def _up_to(script: str, start: int, delimiter: str) -> tuple[str, int]:
    end = start
    while end < len(script) and script[end] != delimiter:
        end += 2 if script[end] == "\\" else 1
    return script[start:end], end + 1
