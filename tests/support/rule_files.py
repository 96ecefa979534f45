"""Writing files to import, and reading them."""

from pathlib import Path

from sovara_cli.formats.folders.importing import read_files


def put(files):
    """Byte for byte, so that line endings stay as given."""
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


def read_lessons(names, *, source=None, notice=print):
    found = read_files(names, path=None, source=source, notice=notice)
    return found.lessons, found.skipped
