"""Cutting a shell script into the commands that stand alone. A pipeline counts as one."""

from itertools import pairwise

from sovara_cli.assistants.hook import programs
from sovara_cli.assistants.hook.programs import Invocation
from sovara_cli.assistants.hook.shell_syntax import Script

_DEEPEST_SCRIPT = 2


def pipelines(text: str, depth: int = 0) -> list[str]:
    """Each keeps the separators on both sides, which a pattern may name to find its edges."""
    script = Script(text)
    calls = [(command, Invocation(command.words)) for command in script.commands]
    if any(command.is_piped and call.program in programs.GROUP_ENDS for command, call in calls):
        return [text]  # All that a group prints goes down the pipe.
    inner_scripts = [
        word
        for command, call in calls
        if call.program in programs.SHELLS and depth < _DEEPEST_SCRIPT and not command.is_piped
        for word in call.operands + command.input_texts
        if word.is_quoted and " " in word.text and not word.substitutions
    ]
    parts = []
    edges = [(0, 0), *script.separators, (len(text), len(text))]
    for (start, _), (_, end) in pairwise(edges):
        word = next((w for w in inner_scripts if start <= w.start and w.end <= end), None)
        inner = pipelines(word.text, depth + 1) if word else []
        if word and len(inner) > 1:
            parts += [text[start : word.start] + each + text[word.end : end] for each in inner]
        else:
            parts.append(text[start:end])
    return parts
