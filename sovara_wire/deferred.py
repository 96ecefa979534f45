"""Naming what a module holds, without importing the module until that thing is needed.

The endpoints and the client's methods are tables that name every message and every operation.
A command uses one or two of them, and importing the rest would be a tenth of its time.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from typing import Any, TypeVar, cast

T = TypeVar("T")


class DeferredModule:
    """Stands in for a module while the program runs. Type checkers are shown the real one."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> "_DeferredName":
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return _DeferredName(self._name, attribute)


class _DeferredName:
    def __init__(self, module: str, attribute: str) -> None:
        self._module, self._attribute = module, attribute

    @cached_property
    def value(self) -> object:
        return getattr(import_module(self._module), self._attribute)


def resolved(named: T) -> T:
    """The real thing, whether it was named through a module or through a `DeferredModule`."""
    return cast(T, named.value) if isinstance(named, _DeferredName) else named


@contextmanager
def left_out(name: str) -> Iterator[None]:
    """Meanwhile, a library that tries to import this module does without it."""
    modules: dict[str, Any] = sys.modules
    is_absent = name not in modules
    # None makes an import fail.
    modules.setdefault(name, None)
    try:
        yield
    finally:
        if is_absent:
            del modules[name]
