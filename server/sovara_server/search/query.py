"""A request to retrieve, checked, with the project's defaults filled in."""

import math
import posixpath
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from sovara_server.corpus import paths, validation
from sovara_server.search.words import PILED_MARKS
from sovara_wire import limits
from sovara_wire.conversation import Message, recent_turns
from sovara_wire.errors import Invalid, over_limit
from sovara_wire.projects import Settings
from sovara_wire.retrieval import Retrieve


@dataclass(frozen=True)
class Query:
    text: str
    """The text, or else the user's last message."""
    turns: list[Message]
    """The conversation's last turns. A text alone is a conversation of one."""
    files: list[str]
    read_files: list[str]
    folders: list[str]
    """Those that are searched, each with a slash at both ends."""
    written: list[tuple[str, str]]
    """Each a file, which is empty if it is unknown or outside the repository, and its text."""
    command: str
    command_parts: list[str]
    task: str
    paths: tuple[str, ...]
    """The folders of lessons to search. The root is the empty path."""
    limit: int
    max_tokens: int
    always_tokens: int
    min_score: float | None
    notices: list[str]
    now: float | None = None
    """The time by which lessons have expired. `Engine.rank` fills in the present."""
    waits_until: float = math.inf
    """By the monotonic clock, when to stop waiting for the model and go by keywords alone."""
    exact_examples: bool = True
    """Whether a text that is one of a lesson's examples puts that lesson first."""


def read_query(request: Retrieve, settings: Settings) -> Query:
    for name in ("text", "command", "task"):
        if (length := len(getattr(request, name) or "")) > limits.RETRIEVAL_TEXT:
            raise over_limit(name, length, limits.RETRIEVAL_TEXT)
    for name in ("files", "read_files", "written", "command_parts", "paths"):
        if (length := len(getattr(request, name))) > limits.FILES:
            raise over_limit(name, length, limits.FILES, "entries")
    if (length := sum(map(len, request.command_parts))) > limits.RETRIEVAL_TEXT:
        raise over_limit("command_parts", length, limits.RETRIEVAL_TEXT)
    if request.session is not None:
        validation.check_text("session", request.session, limits.SESSION)
    elif request.reset_session:
        raise Invalid("reset_session needs a session.")
    folders = [request.path, *request.paths] if request.path else request.paths
    turns = _turns(request)
    by_user = [turn for turn in turns if turn.role == "user"] or turns
    notices = []
    if (request.min_score or 0) > 1:
        notices.append(
            f"min_score is {request.min_score:g}, so no lesson can match by text. "
            "It is a probability: for 20%, write 0.2."
        )

    def clamped(name: str, most: int) -> int:
        wanted: int = getattr(request, name) or getattr(settings, name)
        if wanted > most:
            notices.append(f"{name} was lowered from {wanted:,} to its maximum, {most:,}.")
        return min(wanted, most)

    return Query(
        text=by_user[-1].content if by_user else "",
        turns=turns,
        files=_all_in_repository(request.files),
        read_files=_all_in_repository(file for file in request.read_files if file[-1:] != "/"),
        folders=[
            f"{folder}/"
            for folder in _all_in_repository(
                file for file in request.read_files if file[-1:] == "/"
            )
        ],
        written=[
            (_in_repository(each.file), each.text.replace("\r\n", "\n")) for each in request.written
        ],
        command=request.command or "",
        command_parts=request.command_parts,
        task=(request.task or "").strip(),
        paths=validation.unite(map(paths.normalise, folders)) or ("",),
        limit=clamped("limit", limits.MOST_LESSONS),
        max_tokens=clamped("max_tokens", limits.MOST_TOKENS),
        always_tokens=settings.always_tokens,
        min_score=settings.min_score if request.min_score is None else request.min_score,
        notices=notices,
    )


def _turns(request: Retrieve) -> list[Message]:
    turns = recent_turns(request.messages) if request.messages else []
    newest = Message("user", (request.text or "").strip())
    return turns if turns[-1:] == [newest] else recent_turns([*turns, newest])


def _all_in_repository(files: Iterable[str]) -> list[str]:
    return [file for file in map(_in_repository, files) if file]


def _in_repository(file: str) -> str:
    """As globs see it: with a leading slash. Empty for a file outside the repository."""
    if len(file) > limits.FILE_PATH:
        raise over_limit("A file's path", len(file), limits.FILE_PATH)
    composed = unicodedata.normalize("NFC", PILED_MARKS.sub(r"\1", file))
    path = posixpath.normpath(composed.replace("\\", "/"))
    return "" if path in (".", "..") or path.startswith("../") else "/" + path.lstrip("/")
