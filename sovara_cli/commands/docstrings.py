"""Commands' docstrings, read from their source.

A group's help needs one line of each, and importing every command takes three times as long.
"""

import ast
from functools import cache
from pathlib import Path


@cache
def command_docstrings(module: str) -> dict[str, str]:
    """By the name given to `@command` or `@group`. Empty if the source was not installed."""
    try:
        source = Path(__file__).with_name(f"{module}.py").read_bytes()
    except OSError:
        return {}
    found = {}
    for function in ast.parse(source).body:
        match function:
            case ast.FunctionDef(decorator_list=[ast.Call(args=[ast.Constant(str(name))]), *_]):
                found[name] = ast.get_docstring(function) or ""
    return found
