"""What a host's event asks of us, and what we reply, whichever host it is."""

import json
import zlib

from sovara_cli.assistants.hook.actions import Actions, fixed_part, new_lines, patched_files

# Not imported from `typing`, to start sooner.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from sovara_cli.assistants.hook.shell import ShellCommand

_SHELL_TOOLS = {"bash", "powershell", "shell", "runshellcommand", "runinterminal", "execcommand"}
_READ_TOOLS = {"read", "view", "readfile", "readnotebook"}
_SEARCH_TOOLS = {
    *("grep", "rg", "glob", "ls", "listdirectory", "listdir"),
    *("grepsearch", "searchfilecontent", "filesearch"),
}
_GLOB_KEYS = {"glob": ("pattern", "glob_pattern"), "filesearch": ("query",)}
_FILTER_KEYS = ("glob", "include", "include_pattern", "includePattern")
_SUBAGENT_TOOLS = {"agent", "task"}
_EDIT_WORDS = ("edit", "write", "create", "replace", "patch", "delete", "insert")
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "path", "target_file", "absolute_path")
_FOLDER_KEYS = ("workdir", "dir_path", "directory", "working_directory", "cwd")
_REWRITE_KEYS = ("content", "contents", "file_text", "code")
_TEXT_KEYS = (
    *_REWRITE_KEYS,
    *("insert_text", "new_string", "newString", "new_str", "new_source", "newCode"),
)
_OLD_TEXT_KEYS = ("old_string", "oldString", "old_str")
# Hosts hand these to the model, and to the prompt's hook, as if the person had typed them.
_NOTICE_TAGS = (
    *("task-notification", "system-reminder", "system_notification", "subagent_notification"),
    *("local-command-stdout", "local-command-stderr", "local-command-caveat"),
    *("bash-stdout", "bash-stderr", "turn_aborted", "ide_opened_file", "hook_context"),
)
STOP_QUESTION_OPENING = "sovara asks this once. This session had"
# How hosts word the error of a call that the person or a hook refused, so that it never ran.
_REFUSALS = (
    *("The user rejected", "The user doesn't want to proceed", "Permission denied and could not"),
    *("Denied by preToolUse hook", "[Operation Cancelled]"),
)
_PROMPT_CHARACTERS = 8_000
_ERROR_CHARACTERS = 1_500
_EDIT_ERROR_CHARACTERS = 120


class Event:
    def __init__(self, name: str, session: object) -> None:
        self.name = name
        self.session = session if isinstance(session, str) else ""
        self.agent = ""
        """The subagent's ID, if it comes from one."""
        self.retrieves = False
        """Whether lessons are looked up for this event."""
        self.resets_session = False
        """The host has dropped earlier context."""
        self.dropped_rule_files = False
        """The host has dropped the rule files that it had loaded, and kept the rest."""
        self.shown = True
        """False where the host may ignore our context, which then must not count as delivered."""
        self.can_refuse = False
        """The call has not run yet, and the host lets us refuse it."""
        self.failed = False
        self.stops = False
        """The main assistant has finished its turn by itself, and no hook had prolonged it."""
        self.is_prompt = self.starts_subagent = False
        self.text = ""
        self.subagent_task = ""
        self.call_id = ""
        self.parent_call_id = ""
        self.turn = ""
        """The same for all calls of one reply of the model, where the host tells."""
        self.tool_read_files: list[str] = []
        """What the host's own tool reads, which may make the host load rule files."""
        self.actions = Actions()
        self.shell: ShellCommand | None = None
        self._command = ""

    def prompt(self, text: object) -> None:
        typed = _without_notices(text) if isinstance(text, str) else ""
        self.text = _start_and_end(typed, _PROMPT_CHARACTERS)
        self.is_prompt = bool(typed)
        self.retrieves = bool(typed) or not text

    def tool(self, name: object, arguments: "Any", call_id: object = None) -> None:
        tool = str(name).lower().replace("_", "")
        given = arguments if isinstance(arguments, dict) else {"input": arguments}
        self.call_id = call_id if isinstance(call_id, str) else ""
        if tool in _SHELL_TOOLS:
            self._run(given)
        elif tool in _READ_TOOLS or given.get("command") == "view":
            self.tool_read_files = _texts(given, *_PATH_KEYS)
            self.actions.read += self.tool_read_files
        elif tool == "readmanyfiles":
            for glob in _texts(given, "paths", "include"):
                self.actions.search(fixed_part(glob) or ".")
        elif tool in _SEARCH_TOOLS:
            self._search(given, _GLOB_KEYS.get(tool, _FILTER_KEYS))
        elif tool in _SUBAGENT_TOOLS:
            self.subagent_task = _start_and_end(given.get("prompt"), _PROMPT_CHARACTERS)
        elif any(word in tool for word in _EDIT_WORDS) and not tool.startswith(("mcp", "todo")):
            self._edit(given)
        self.retrieves = bool(self._command or self.actions.changed or self.actions.read)

    def failure(self, error: object) -> None:
        """A search that finds nothing has not failed, and a read's error may quote the file."""
        if isinstance(error, str) and error.startswith(_REFUSALS):
            return
        self.failed = not self.shell.only_reads if self.shell else bool(self.actions.changed)
        if self.failed:
            whole = _start_and_end(error, _ERROR_CHARACTERS)
            # An edit's error goes on to quote the file.
            first_line = whole.strip().partition("\n")[0][:_EDIT_ERROR_CHARACTERS]
            self.text = whole if self.shell else first_line

    def input_hash(self) -> str:
        """The same whenever the prompt or the call is."""
        actions = self.actions
        given = self._command or [actions.changed, actions.read, actions.written]
        return short_hash(json.dumps([given, self.text, self.subagent_task]))

    def _run(self, given: "dict[str, Any]") -> None:
        from sovara_cli.assistants.hook.shell import ShellCommand

        command = given.get("command") or given.get("cmd") or ""
        if isinstance(command, list):
            import shlex

            command = shlex.join(map(str, command))
        self._command = str(command)
        folder = next(iter(_texts(given, *_FOLDER_KEYS)), "")
        self.shell = ShellCommand(self._command, self.actions, folder)

    def _search(self, given: "dict[str, Any]", glob_keys: tuple[str, ...]) -> None:
        globs = _texts(given, *glob_keys)
        places = _texts(given, "path", "paths", "dir_path", "target_directory")
        below = fixed_part(globs[0]) if globs and "/" in globs[0] else ""
        for place in places or ["."]:
            self.actions.search(below if below.startswith("/") else f"{place}/{below}".rstrip("/"))

    def _edit(self, given: "dict[str, Any]") -> None:
        for edit in [given, *_as_list(given.get("edits")), *_as_list(given.get("replacements"))]:
            if isinstance(edit, dict):
                old = "\n".join(_texts(edit, *_OLD_TEXT_KEYS))
                text = new_lines(old, "\n".join(_texts(edit, *_TEXT_KEYS)))
                is_rewrite = bool(_texts(edit, *_REWRITE_KEYS))
                for file in _texts(edit, *_PATH_KEYS) or _texts(given, *_PATH_KEYS):
                    self.actions.write(file, text, is_rewrite=is_rewrite)
        for patch in _texts(given, "command", "input", "patch"):
            for file, added in patched_files(patch):
                self.actions.write(file, added)


class Reply:
    def __init__(self) -> None:
        self.context = ""
        """For the model."""
        self.refuses = False
        """The call must not run, and `context` says why."""
        self.question = ""
        """Why the host should ask the person before it runs the call."""
        self.stop_question = ""
        """What the assistant must answer before it stops."""
        self.notice = ""
        """For the person."""

    def add(self, text: str) -> None:
        self.context = f"{self.context}\n{text}".strip()


def short_hash(text: str) -> str:
    """Not from hashlib, whose import takes milliseconds."""
    data = text.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def _texts(given: "dict[str, Any]", *keys: str) -> list[str]:
    values = [given.get(key) for key in keys]
    values = [each for value in values for each in _as_list(value) or [value]]
    return [value for value in values if isinstance(value, str) and value]


def _as_list(value: object) -> "list[Any]":
    return value if isinstance(value, list) else []


def _without_notices(prompt: str) -> str:
    """What follows the host's own notices. What follows a task's notice is part of it."""
    rest = prompt.strip()
    if rest.startswith(STOP_QUESTION_OPENING):
        return ""  # Some hosts pass the hook's own question on as the next prompt.
    while tag := next((t for t in _NOTICE_TAGS if rest.startswith((f"<{t}>", f"<{t} "))), None):
        rest = "" if tag == "task-notification" else rest.partition(f"</{tag}>")[2].lstrip()
    return rest


def _start_and_end(text: object, most: int) -> str:
    """What matters in a long paste or a long log is at its start or its end."""
    if not isinstance(text, str):
        return ""
    return text if len(text) <= most else f"{text[: most // 2]}\n{text[-most // 2 :]}"
