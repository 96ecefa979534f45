"""`NamedTuple` for the modules that the hook imports, which can't afford to import `typing`."""

from collections import namedtuple

__all__ = ["NamedTuple"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NamedTuple
else:

    class _FromAnnotations(type):
        def __new__(cls, name, bases, namespace):
            if not bases:
                return super().__new__(cls, name, bases, namespace)
            # Since Python 3.14, only a finished class gives its annotations.
            fields = type(name, (), namespace).__annotations__
            defaults = [namespace.pop(field) for field in fields if field in namespace]
            base = namedtuple(name, fields, defaults=defaults)
            return type(name, (base,), namespace | {"__slots__": ()})

    class NamedTuple(metaclass=_FromAnnotations):
        pass
