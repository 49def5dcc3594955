"""The decorators through which all compiled code goes.

Numba's disk cache watches only the file that defines a function, so it would serve old machine
code after an edit to a callee in another module. Here the cache folder is named by a digest of
the module and everything it imports, and a stale entry can never be found.

Kernels release the GIL and take threads from `volflow.core.threads`. A loop vectorises only if it
calls no libm function: use those of `volflow.numerics` instead.
"""

import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

from volflow.core.sources import code_digest

Function = TypeVar("Function", bound=Callable[..., Any])

# Fused multiply-adds only: the other fast-math flags delete NaN checks and reorder sums.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first call, and keep the machine code on disk."""
    previous = numba.config.CACHE_DIR
    root = Path(previous or platformdirs.user_cache_dir("volflow"))
    # Numba reads this setting once, while decorating; other users of numba must not see it.
    numba.config.CACHE_DIR = str(root / "kernels" / _digest(inspect.getfile(function)))
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = previous


def inline(function: Function) -> Function:
    """A small function that melts into the kernels that call it, so that their loops vectorise.

    It cannot be called from Python.
    """
    compiler = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, compiler(function))


@cache
def _digest(file: str) -> str:
    return code_digest(Path(file))
