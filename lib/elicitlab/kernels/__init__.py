"""Compiled building blocks that know nothing of experiments.

numba's cache does not notice when a kernel that is called from another file changes. After an edit
in this package, run `make clean`.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., object])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile a function to run on one thread, without the GIL: units are what runs in parallel.

    It cannot allocate arrays. That spares all reference counting, in compiling and in running.
    """
    compile = partial(njit, function, nogil=True, **_OPTIONS)
    try:
        return cast(F, compile(cache=True))
    except RuntimeError:  # numba found no writable folder, so each process compiles for itself
        return cast(F, compile())


def subroutine(function: F) -> F:
    """For what only kernels call. With no entry from Python, it takes less time to compile."""
    return cast(F, register_jitable(**_OPTIONS)(function))


def is_compiled() -> bool:
    """Whether an earlier run left compiled kernels. If not, this one takes seconds longer."""
    folder = cast(Any, kernel(is_compiled)).stats.cache_path
    return folder is not None and any(Path(folder).glob("*.nbi"))
