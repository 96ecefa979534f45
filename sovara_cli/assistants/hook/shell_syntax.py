"""Splitting a shell script into its simple commands. Any text parses, in one pass."""

_REDIRECTS = ("<<<", "<<-", "&>>", "<<", ">>", ">|", "&>", ">&", "<&", "<>", "<", ">")
_WORD_ENDS = " \t\r\n;&|()<>"
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"'}
_DEEPEST = 20


class Word:
    """A word, a comment or a here-document. `text` has no quotes; the span is in the script."""

    def __init__(self, start: int, end: int = 0, text: str = "") -> None:
        self.start, self.end, self.text = start, end, text
        self.is_quoted = False
        self.substitutions: list[tuple[int, int]] = []
        """The spans within it that the shell runs as commands."""


class Command:
    def __init__(self, subshells: tuple[int, ...]) -> None:
        self.subshells = subshells
        """Where each subshell around it starts, outermost first."""
        self.words: list[Word] = []
        self.output_files: list[Word] = []
        self.input_files: list[Word] = []
        self.input_texts: list[Word] = []
        """Here-documents and here-strings."""
        self.piped_from: Command | None = None
        self.is_piped = False


class Script:
    def __init__(self, text: str) -> None:
        self.commands: list[Command] = []
        self.comments: list[Word] = []
        self.separators: list[tuple[int, int]] = []
        """The spans of what parts one pipeline from the next, outside substitutions."""
        self._text, self._at = text, 0
        self._has_open_quote = False
        self._awaited_documents: list[tuple[Command, Word]] = []
        self._read_commands((), "")

    def _read_commands(self, subshells: tuple[int, ...], closer: str) -> None:
        text, command = self._text, Command(subshells)
        while self._at < len(text):
            start, character = self._at, text[self._at]
            if character == closer:
                self._at += 1
                break
            if character in " \t\r":
                self._at += 1
            elif text.startswith("\\\n", start):
                self._at += 2
            elif character == "#":
                self._at = self._line_end(start)
                self.comments.append(Word(start, self._at, text[start : self._at]))
            elif text.startswith("((", start) and self._skip_arithmetic():
                pass
            elif text.startswith(_REDIRECTS, start) and not text.startswith(("<(", ">("), start):
                self._read_redirect(command, closer)
            elif character in _WORD_ENDS:
                command = self._after_operator(command)
            else:
                word = self._read_word(subshells, closer)
                is_descriptor = word.text.isdigit() and text.startswith(("<", ">"), self._at)
                if not is_descriptor:
                    command.words.append(word)
        self._keep(command)

    def _after_operator(self, command: Command) -> Command:
        """Ends the command, and returns the next."""
        start, operator = self._at, self._text[self._at]
        self._at += 2 if self._text.startswith(("||", "&&", "|&"), start) else 1
        if operator == "\n":
            self._read_documents()
        if command.piped_from and not command.words and operator == "\n":
            return command
        command.is_piped = operator == "|" and not self._text.startswith("||", start)
        self._keep(command)
        following = Command(command.subshells)
        if command.is_piped:
            following.piped_from = command
        elif operator not in "()" and all(self._text[at] == "(" for at in command.subshells):
            # A here-document belongs to the command before it.
            self.separators.append((self._at - 1 if operator == "\n" else start, self._at))
        elif operator == "(" and len(command.subshells) < _DEEPEST:
            self._read_commands((*command.subshells, start), ")")
        return following

    def _keep(self, command: Command) -> None:
        if command.words or command.output_files or command.input_files or command.is_piped:
            self.commands.append(command)

    def _read_redirect(self, command: Command, closer: str) -> None:
        operator = next(each for each in _REDIRECTS if self._text.startswith(each, self._at))
        self._at += len(operator)
        while self._text.startswith((" ", "\t"), self._at):
            self._at += 1
        target = self._read_word(command.subshells, closer)
        if not target.text or (operator.endswith("&") and target.text.strip("-0123456789") == ""):
            return
        if operator == "<<<":
            command.input_texts.append(target)
        elif operator.startswith("<<"):
            self._awaited_documents.append((command, target))
        elif operator == "<":
            command.input_files.append(target)
        elif not target.text.startswith("/dev/") and target.text != "$null":
            command.output_files.append(target)

    def _read_documents(self) -> None:
        awaited, self._awaited_documents = self._awaited_documents, []
        for command, ending in awaited:
            start = end = self._at
            while end < len(self._text):
                if self._text[end : self._line_end(end)].strip() == ending.text:
                    break
                end = self._line_end(end) + 1
            document = Word(start, min(end, len(self._text)), self._text[start:end])
            document.is_quoted = True
            if not ending.is_quoted:
                self._read_expanding_text(document, command.subshells, document.end)
            command.input_texts.append(document)
            self._at = self._line_end(document.end) + 1

    def _read_word(self, subshells: tuple[int, ...], closer: str) -> Word:
        text, word, parts = self._text, Word(self._at), []
        while self._at < len(text) and text[self._at] not in _WORD_ENDS + closer:
            start = self._at
            part = self._read_quotation(word, subshells) if text[start] in "'\"$@" else None
            if part is not None:
                word.is_quoted = True
            elif self._read_substitution(word, subshells):
                part = text[start : self._at]
            elif text[start] == "\\" and not text[start + 1 : start + 2].isalnum():
                part, self._at = text[start + 1 : start + 2].strip("\n"), start + 2
            else:
                # A backslash before a letter is kept, since it may be part of a Windows path.
                word.is_quoted |= text[start] == "\\"
                part, self._at = text[start], start + 1
            parts.append(part)
        word.text, word.end = "".join(parts), self._at
        return word

    def _read_quotation(self, word: Word, subshells: tuple[int, ...]) -> str | None:
        """None if none starts here. A quote that is never closed hides nothing."""
        text, start = self._text, self._at
        if text.startswith(("@'\n", '@"\n', "@'\r\n", '@"\r\n'), start):
            # PowerShell's here-string.
            first, end = self._line_end(start) + 1, text.find(f"\n{text[start + 1]}@", start)
            if end >= 0:
                self._at = end + 3
                return text[first:end]
        elif text[start] == "'":
            if (end := text.find("'", start + 1)) >= 0:
                self._at = end + 1
                return text[start + 1 : end]
        elif text.startswith("$'", start):
            end = start + 2
            while end < len(text) and text[end] != "'":
                end += 2 if text[end] == "\\" else 1
            if end < len(text):
                self._at = end + 1
                return unescaped(text[start + 2 : end])
        elif text[start] == '"' and not self._has_open_quote:
            self._at += 1
            inside = self._read_expanding_text(word, subshells, len(text), closer='"')
            if self._at >= len(text):
                self._at, self._has_open_quote = start, True
                return None
            self._at += 1
            return inside
        return None

    def _read_expanding_text(
        self, word: Word, subshells: tuple[int, ...], end: int, closer: str = ""
    ) -> str:
        text, parts = self._text, []
        while self._at < end and text[self._at] != closer:
            start = self._at
            if text[start] == "\\" and text.startswith(('"', "\\", "$", "`"), start + 1):
                start, self._at = start + 1, start + 2
            elif not self._read_substitution(word, subshells):
                self._at += 1
            parts.append(text[start : self._at])
        return "".join(parts)

    def _read_substitution(self, word: Word, subshells: tuple[int, ...]) -> bool:
        text, start = self._text, self._at
        if text[start] not in "$`" or len(subshells) >= _DEEPEST:
            return False
        if text.startswith("$((", start) and self._skip_arithmetic():
            return True
        if text.startswith("$(", start):
            self._at, closer = start + 2, ")"
        elif text[start] == "`" and text.find("`", start + 1) >= 0:
            self._at, closer = start + 1, "`"
        else:
            return False
        self._read_commands((*subshells, start), closer)
        word.substitutions.append((start, self._at))
        return True

    def _skip_arithmetic(self) -> bool:
        """Its `<<` and `>` are not redirects."""
        end = self._text.find("))", self._at, self._line_end(self._at))
        if end >= 0:
            self._at = end + 2
        return end >= 0

    def _line_end(self, start: int) -> int:
        end = self._text.find("\n", start)
        return len(self._text) if end < 0 else end


def unescaped(text: str) -> str:
    """With the common backslash escapes of `printf`, `sed` and `$'…'` carried out."""
    pieces = text.split("\\\\")
    for letter, character in _ESCAPES.items():
        pieces = [piece.replace(f"\\{letter}", character) for piece in pieces]
    return "\\".join(pieces)
