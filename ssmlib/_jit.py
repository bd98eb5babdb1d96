"""One way to compile a function."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from ssmlib._sources import cache_folder, fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything that helps a loop vectorise, but not the promise that no value is NaN or infinite.
FAST_MATH = {"arcp", "contract", "nsz", "reassoc", "afn"}
_OPTIONS: dict[str, Any] = {"fastmath": FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk.

    numba's own cache misses an edit to a callee in another file, so the folder is named after the
    source of the function's module and of everything that it imports.
    """
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or cache_folder() / "kernels")
    config: Any = numba.config
    previous, config.CACHE_DIR = config.CACHE_DIR, str(root / fingerprint(function.__module__))
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS, **options)(function))
    finally:
        config.CACHE_DIR = previous


def tight_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, so that passing arrays to its helpers costs no reference counts."""
    return kernel(function, _nrt=False)


def inline(function: Function) -> Function:
    """Compile a helper that only kernels call. It is cached as part of them."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))
