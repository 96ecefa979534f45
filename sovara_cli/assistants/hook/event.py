"""What a host's event asks of us, whichever host sent it."""

from sovara_cli.assistants.hook import shell

# Not imported from `typing`, to start sooner.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SHELL_TOOLS = {"bash", "powershell", "shell", "runshellcommand", "runinterminal", "execcommand"}
_EDIT_WORDS = ("edit", "write", "create", "replace", "patch", "delete", "insert")
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "path", "target_file")
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_PROMPT_CHARACTERS = 8_000
_ERROR_CHARACTERS = 1_500
_EDIT_ERROR_CHARACTERS = 120
_MOST_FILES = 100


class Event:
    def __init__(self, name: str, session: object, folder: object) -> None:
        self.name = name
        self.session = session if isinstance(session, str) else ""
        self.folder = folder if isinstance(folder, str) else ""
        self.retrieves = False
        """Whether lessons are looked up for this event."""
        self.resets_session = False
        """The host has dropped earlier context."""
        self.shown = True
        """False where the host may ignore our reply, which then must not count as delivered."""
        self.failed = False
        self.text = ""
        self.command = ""
        self.files: list[str] = []
        self.call_id = ""

    def prompt(self, text: object) -> None:
        self.retrieves, self.text = True, _start_and_end(text, _PROMPT_CHARACTERS)

    def tool(self, name: object, arguments: "Any", call_id: object = None) -> None:
        """Take the command or the paths of a call that changes something, and nothing else."""
        tool = str(name).lower().replace("_", "")
        given = arguments if isinstance(arguments, dict) else {"input": arguments}
        self.call_id = call_id if isinstance(call_id, str) else ""
        if tool in _SHELL_TOOLS:
            command = given.get("command") or given.get("cmd") or ""
            command = " ".join(map(str, command)) if isinstance(command, list) else str(command)
            self.files = _patched_files(command)
            command = command.partition("*** Begin Patch")[0] if self.files else command
            self.command = "" if shell.only_reads(command) else shell.without_contents(command)
        elif given.get("command") == "view":
            pass  # One editor tool both reads and writes.
        elif any(word in tool for word in _EDIT_WORDS) and not tool.startswith(("mcp", "todo")):
            patch = given.get("command") or given.get("input") or given.get("patch")
            edits = [given, *_as_list(given.get("replacements"))]
            named = [
                edit.get(key) for edit in edits if isinstance(edit, dict) for key in _PATH_KEYS
            ]
            self.files = [path for path in named if isinstance(path, str) and path]
            if isinstance(patch, str):
                self.files += _patched_files(patch)
        del self.files[_MOST_FILES:]
        self.retrieves = bool(self.command or self.files)

    def failure(self, error: object) -> None:
        self.failed = self.retrieves
        # An edit's error goes on to quote the file.
        whole = _start_and_end(error, _ERROR_CHARACTERS)
        self.text = (
            whole if self.command else whole.strip().partition("\n")[0][:_EDIT_ERROR_CHARACTERS]
        )


def _as_list(value: object) -> "list[Any]":
    return value if isinstance(value, list) else []


def _patched_files(patch: str) -> list[str]:
    if "*** Begin Patch" not in patch and not patch.startswith(_PATCH_HEADERS):
        return []
    headers = (line for line in patch.split("\n") if line.startswith(_PATCH_HEADERS))
    return [header.partition(": ")[2].strip() for header in headers]


def _start_and_end(text: object, most: int) -> str:
    """What matters in a long paste or a long log is at its start or its end."""
    if not isinstance(text, str):
        return ""
    return text if len(text) <= most else f"{text[: most // 2]}\n{text[-most // 2 :]}"
