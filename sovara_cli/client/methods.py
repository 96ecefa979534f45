"""Offering an operation as a method, which blocks or is awaited as its transport does."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from functools import wraps
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, cast, overload

from sovara_cli.client.transport import BlockingTransport, Transport
from sovara_wire.deferred import resolved

P = ParamSpec("P")
T = TypeVar("T")
ResultT = TypeVar("ResultT", covariant=True)
TransportT = TypeVar("TransportT", bound=Transport)


class HasMethods(Generic[TransportT]):
    _transport: TransportT
    _subject: object
    """What each operation is given as its first argument."""


class Method(Protocol[P, ResultT]):
    """Tells type checkers and editors a method's arguments and result, for either transport."""

    @overload
    def __get__(self, owner: None, kind: type) -> Callable[..., Any]: ...
    @overload
    def __get__(self, owner: HasMethods[BlockingTransport], kind: type) -> Callable[P, ResultT]: ...
    @overload
    def __get__(
        self, owner: HasMethods[Any], kind: type
    ) -> Callable[P, Coroutine[Any, Any, ResultT]]: ...


class _DeferredMethod:
    """When it is first looked up, it imports its operation and gives way to a plain function.

    Tools such as `unittest.mock.create_autospec` take nothing else for a method.
    """

    def __init__(self, operation: Callable[..., Any]) -> None:
        self._operation = operation

    def __set_name__(self, defined_in: type, name: str) -> None:
        self._defined_in, self._name = defined_in, name

    def __get__(self, owner: object, kind: type | None = None) -> Callable[..., Any]:
        operation = resolved(self._operation)

        @wraps(operation)
        def run(self: HasMethods[Any], /, *arguments: Any, **options: Any) -> Any:
            return self._transport.run(operation(self._subject, *arguments, **options))

        setattr(self._defined_in, self._name, run)
        return run if owner is None else MethodType(run, owner)


def method(operation: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Method[P, T]:
    return cast("Method[P, T]", _DeferredMethod(operation))
