"""Whether files look like those that another source brought. This may refuse, never replace."""

from collections.abc import Collection
from pathlib import PurePosixPath

from sovara_server.corpus.synced_files import File
from sovara_server.sync.file_matching import are_alike, match_files

# Unrelated folders have files of these names, often in much the same words.
_COMMON_NAMES = {"index", "_index", "readme", "overview", "intro", "introduction", "summary"}


def look_alike(earlier: list[File], files: list[File], adopted: Collection[str] = ()) -> bool:
    """Whether `files` seem to continue `earlier`, of whose lessons they have `adopted` some.

    One lesson in nearly the same words is enough. A shared name or title may be chance, so
    most of the smaller side must have one.
    """
    telling = [file for file in earlier if not _is_common(file)]
    if any(file.lesson.lesson_id in adopted for file in telling):
        return True
    by_name = {file.name: file for file in files}
    matches = match_files(telling or earlier, files)
    pairs = [(by_name[name].lesson, old.lesson) for name, old in matches.items()]
    if any(new.content == old.content or are_alike(new, old) for new, old in pairs):
        return True
    return bool(telling) and 2 * len(pairs) > min(len(telling), len(files))


def _is_common(file: File) -> bool:
    return PurePosixPath(file.name).stem.casefold() in _COMMON_NAMES
