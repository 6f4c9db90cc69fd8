"""Values that are computed on first use, and then kept with the object that they belong to."""

import weakref
from collections.abc import Callable, Hashable
from typing import Self, TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Memo:
    """Lets other modules keep what they derive from an object, for as long as the object lives."""

    def once(self, compute: Callable[[Self, *Arguments], T], *arguments: *Arguments) -> T:
        """`compute(self, *arguments)`, kept for later calls with the same arguments.

        `compute` gets a weak proxy. A result that held the object itself would form a cycle, and
        its large arrays would stay in memory until the garbage collector happened to run.
        """
        # With `setdefault`, threads that compute at once all get the result that was stored first.
        results: dict[Hashable, T] = vars(self).setdefault("_results", {})
        key = (compute, *arguments)
        if key not in results:
            results.setdefault(key, compute(weakref.proxy(self), *arguments))
        return results[key]
