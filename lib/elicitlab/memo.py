"""Values that are computed on first use, and then kept with the object that they belong to."""

import weakref
from collections.abc import Callable, Hashable
from typing import Any, Generic, Self, TypeVar, TypeVarTuple, overload

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class cached(Generic[T]):  # noqa: N801 (a decorator)
    """`functools.cached_property`, without the lock that Python 3.11 shares among all instances.

    With that lock, units on different threads would wait for each other. Two threads may both
    compute the value, and then both get the one that was stored first.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    @overload
    def __get__(self, instance: None, _: type) -> Self: ...
    @overload
    def __get__(self, instance: object, _: type) -> T: ...
    def __get__(self, instance: object, _: type) -> Self | T:
        if instance is None:
            return self
        value: T = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return value


class Memo:
    """Lets other modules keep what they derive from an object, for as long as the object lives."""

    def once(self, compute: Callable[[Self, *Arguments], T], *arguments: *Arguments) -> T:
        """`compute(self, *arguments)`, kept for later calls with the same arguments.

        `compute` gets a weak proxy. A result that held the object itself would form a cycle, and
        its large arrays would stay in memory until the garbage collector happened to run.
        """
        key = (compute, *arguments)
        if key not in self._results:
            self._results.setdefault(key, compute(weakref.proxy(self), *arguments))
        result: T = self._results[key]
        return result

    @cached
    def _results(self) -> dict[Hashable, Any]:
        return {}
