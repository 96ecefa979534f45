"""Just enough shell to skip pure reads, and to keep files' contents out of a command."""

import re

_READERS = """
cat cd cut df diff dir du echo file find grep head jq less ls nl printf pwd rg sed sort stat tail
test tr tree true type wc which get-childitem get-content select-string
"""
_GIT_READERS = "blame diff grep log ls-files rev-parse show status"
_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*\""""
_LONGEST = 4_000
_LONGEST_WITH_HERE_DOCUMENTS = 100_000
# Longer quoted text is taken for a file's contents.
_LONG_QUOTATION = 300


def only_reads(command: str) -> bool:
    """When in doubt it says no, which costs only a lookup."""
    if len(command) > _LONGEST or "$(" in command or "`" in command or "<(" in command:
        return False
    bare = re.sub(_QUOTED, "Q", command) if "'" in command or '"' in command else command
    for harmless in ("2>&1", "2>/dev/null", ">/dev/null", "> /dev/null"):
        bare = bare.replace(harmless, "")
    for separator in ";&|":
        bare = bare.replace(separator, "\n")
    return ">" not in bare and all(_is_read_only(part.split()) for part in bare.split("\n"))


def _is_read_only(words: list[str]) -> bool:
    if not words:
        return True
    program, arguments = words[0].lower(), words[1:]
    if program == "git":
        arguments = [word for word in arguments if word != "--no-pager"]
        arguments = arguments[2:] if arguments[:1] == ["-C"] else arguments
        return bool(arguments) and arguments[0] in _GIT_READERS.split()
    if program not in _READERS.split():
        return False
    if letter := {"sed": "i", "sort": "o"}.get(program):
        # It may be bundled, as in `-ni`.
        return not any(word.startswith("-") and letter in word for word in arguments)
    writing = ("-delete", "-exec", "-ok", "-fprint") if program == "find" else ()
    return not any(word.startswith(writing) for word in arguments)


def without_contents(command: str) -> str:
    """Drops here-documents, long quoted text, and what `echo` writes into a file."""
    command = command[:_LONGEST_WITH_HERE_DOCUMENTS]
    if "<<" in command:
        command = _without_here_documents(command)
    command = command[:_LONGEST]
    if "<<<" in command:
        command = re.sub(rf"<<< *(?:{_QUOTED}|\S+)", "<<< ''", command, flags=re.S)
    if "@'" in command or '@"' in command:
        command = re.sub(r"""(?s)@(['"])\r?\n.*?(?:\n\1@|\Z)""", "''", command)
    if any(writer in command.lower() for writer in ("-content", "out-file")):
        piped = rf"(?:{_QUOTED})(?= *\| *(?:set-content|add-content|out-file))"
        command = re.sub(rf"(?is)(?<=-value )(?:{_QUOTED})|{piped}", "''", command)
    if ("echo" in command or "printf" in command) and (">" in command or "tee" in command):
        written = rf"""\b(echo|printf) (?:{_QUOTED}|[^'";&|>\n])*+(?=>|\| *(?:sudo )?tee)"""
        command = re.sub(written, r"\1 ", command)
    if len(command) > _LONG_QUOTATION:
        # The last alternative is a quotation that the cut above left open.
        quoted = _QUOTED + r"""|['"].*"""
        command = re.sub(
            quoted, lambda q: q[0] if len(q[0]) < _LONG_QUOTATION else "''", command, flags=re.S
        )
    return command.strip()


def _without_here_documents(command: str) -> str:
    """Line by line, since the deadline can't interrupt one slow regular expression."""
    kept: list[str] = []
    endings: list[str] = []
    for line in command.split("\n"):
        if not endings:
            kept.append(line)
            endings = re.findall(r"""(?<!<)<<-? *['"\\]?(\w[\w.-]*)""", line[:_LONGEST])
        elif line.strip() == endings[0]:
            del endings[0]
    return "\n".join(kept)
