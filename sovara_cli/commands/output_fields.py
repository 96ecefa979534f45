"""The fields of a command's JSON output, for its help."""

from msgspec import inspect


def shape(kind: type) -> str:
    return _describe(inspect.type_info(kind), depth=2) or ""


def _describe(kind: inspect.Type, depth: int) -> str | None:
    if isinstance(kind, inspect.UnionType):
        choices = filter(None, (_describe(choice, depth) for choice in kind.types))
        return " or ".join(dict.fromkeys(choices)) or None
    if isinstance(kind, inspect.CollectionType):
        return f"[{_describe(kind.item_type, depth) or '…'}]"
    if isinstance(kind, inspect.LiteralType):
        return "|".join(map(str, kind.values))
    if isinstance(kind, inspect.StructType) and depth:
        fields = ((field.name, _describe(field.type, depth - 1)) for field in kind.fields)
        return (
            "{" + ", ".join(f"{name}: {inner}" if inner else name for name, inner in fields) + "}"
        )
    return None
