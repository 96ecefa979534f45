"""Reading a server's reply. A newer server may send fields and values that are unknown here."""

from typing import Any, TypeVar, cast

import msgspec
from msgspec import inspect

T = TypeVar("T")


def read_reply(value: object, kind: type[T]) -> T:
    """Decoded JSON as its type, without unknown fields, and with any text for a `Literal`.

    Raises `msgspec.ValidationError` for a missing field, or a value of another type.
    """
    return cast(T, _read(value, inspect.type_info(kind)))


def _read(value: Any, kind: inspect.Type) -> Any:
    if isinstance(kind, inspect.Metadata):
        return _read(value, kind.type)
    if isinstance(kind, inspect.AnyType):
        return value
    if isinstance(kind, inspect.UnionType):
        for choice in kind.types:
            if _fits(value, choice):
                return _read(value, choice)
    if not _fits(value, kind):
        raise msgspec.ValidationError("It has a value of a kind that this release doesn't know")
    if isinstance(kind, inspect.StructType):
        return _read_struct(value, kind)
    if isinstance(kind, inspect.ListType):
        return [_read(item, kind.item_type) for item in value]
    if isinstance(kind, inspect.VarTupleType):
        return tuple(_read(item, kind.item_type) for item in value)
    if isinstance(kind, inspect.DictType):
        return {key: _read(item, kind.value_type) for key, item in value.items()}
    return value


def _read_struct(value: dict[str, Any], kind: inspect.StructType) -> Any:
    fields = {}
    for field in kind.fields:
        if field.encode_name in value:
            fields[field.name] = _read(value[field.encode_name], field.type)
        elif field.required:
            raise msgspec.ValidationError(f"Object missing required field `{field.encode_name}`")
    return kind.cls(**fields)


_JSON_TYPES: dict[type[inspect.Type], type | tuple[type, ...]] = {
    inspect.NoneType: type(None),
    inspect.BoolType: bool,
    inspect.IntType: int,
    inspect.FloatType: (int, float),
    inspect.StrType: str,
    inspect.LiteralType: str,
    inspect.ListType: list,
    inspect.VarTupleType: list,
    inspect.DictType: dict,
    inspect.StructType: dict,
}


def _fits(value: Any, kind: inspect.Type) -> bool:
    if isinstance(kind, inspect.Metadata):
        return _fits(value, kind.type)
    if not isinstance(value, _JSON_TYPES.get(type(kind), ())):
        return False
    if isinstance(kind, inspect.StructType) and kind.tag_field is not None:
        # An unknown kind of change is not skipped: a reviewer would then apply it unseen.
        return bool(cast(dict[str, Any], value).get(kind.tag_field, kind.tag) == kind.tag)
    return True
