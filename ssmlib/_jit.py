"""One way to compile a function."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from ssmlib._sources import cache_folder, sources

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything that helps a loop vectorise, but not the promise that no value is NaN or infinite.
FAST_MATH = {"arcp", "contract", "nsz", "reassoc", "afn"}
_OPTIONS: dict[str, Any] = {"fastmath": FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


class _Cache(FunctionCache):
    """A damaged entry is compiled again, and a full disk only costs time."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            rtsys.initialize(target_context)  # all that loading needs; numba would import its whole compiler
            return self._load_overload(sig, target_context)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk.

    numba's own cache misses an edit to a callee in another file, and lets two kinds of processor write to one
    file. So the folder is named after the processor, the function's module and all that it imports.
    """
    compiled: Any = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    digest = hashlib.sha256(repr(compiled.targetctx.codegen().magic_tuple()).encode())
    for file in sources(function.__module__):
        digest.update(file.read_bytes())
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or cache_folder() / "kernels", digest.hexdigest()[:16])
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):  # or numba would pick a folder of its own, where entries can go stale
        config: Any = numba.config
        previous, config.CACHE_DIR = config.CACHE_DIR, str(folder)
        try:
            compiled._cache = _Cache(function)
        finally:
            config.CACHE_DIR = previous
    return cast(Function, compiled)


def tight_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, so that passing arrays to its helpers costs no reference counts."""
    return kernel(function, _nrt=False)


def inline(function: Function) -> Function:
    """Compile a helper that only kernels call. It is cached as part of them."""
    options: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))
