"""Which files get sovara's block of instructions, so that each assistant reads it once."""

import os
from pathlib import Path

from sovara_cli.assistants.hook.host_files import read_inside
from sovara_cli.assistants.setup.parts import FileParts, Instructions, NoInstructions
from sovara_cli.assistants.setup.supported import Assistant
from sovara_wire.rule_text import references

_SHARED_FILE = "AGENTS.md"


def block_parts(root: Path, assistants: list[Assistant]) -> FileParts:
    """The block for some files, and its removal from those where it would be a repeat."""
    chosen: dict[Path, str] = {}
    # Those that read fewest files choose first, since the others can often share their choice.
    for assistant in sorted(assistants, key=lambda each: len(_files_read(root, each))):
        read = _files_read(root, assistant)
        if read & chosen.keys():
            continue
        shared = _target(root / _SHARED_FILE)
        is_shared = shared in read and shared.is_file()
        name = _SHARED_FILE if is_shared else assistant.instruction_file(root)
        chosen[_target(root / name)] = name
    parts: FileParts = []
    for file, name in chosen.items():
        parts.append((name, Instructions(read_by_codex=file.name.startswith("AGENTS"))))
    for assistant in assistants:
        name = assistant.instruction_file(root)
        if _target(root / name) not in chosen and (root / name).is_file():
            parts.append((name, NoInstructions()))
    return parts


def _files_read(root: Path, assistant: Assistant) -> set[Path]:
    own = root / assistant.instruction_file(root)
    files = [_target(own)]
    if assistant.follows_imports:
        # The list grows as it is read, so this follows imports of imports.
        for file in files:
            named = (_target(file.parent / path) for _, path in references(read_inside(root, file)))
            files += [each for each in dict.fromkeys(named) if each not in files]
    return {*files, *(_target(root / name) for name in assistant.also_reads)}


def _target(file: Path) -> Path:
    return Path(os.path.realpath(file))
