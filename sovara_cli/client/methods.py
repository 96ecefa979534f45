"""Offering an operation as a method, which blocks or is awaited as its transport does."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from functools import cached_property, wraps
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
    """Imports its operation when it is first looked up, to be called or to be inspected."""

    def __init__(self, operation: Callable[..., Any]) -> None:
        self._operation = operation

    @cached_property
    def _function(self) -> Callable[..., Any]:
        operation = resolved(self._operation)

        @wraps(operation)
        def run(self: HasMethods[Any], /, *arguments: Any, **options: Any) -> Any:
            return self._transport.run(operation(self._subject, *arguments, **options))

        return run

    def __get__(self, owner: object, kind: type | None = None) -> Callable[..., Any]:
        return self._function if owner is None else MethodType(self._function, owner)


def method(operation: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Method[P, T]:
    return cast("Method[P, T]", _DeferredMethod(operation))
