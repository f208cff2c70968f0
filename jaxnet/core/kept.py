"""A cached property without a lock."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class kept(Generic[Value]):
    """Like `functools.cached_property`, which in Python 3.11 makes all instances take turns."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # pyright: ignore[reportReturnType]
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value
