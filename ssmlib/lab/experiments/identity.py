"""Cache keys: a hash of a value, and of all the code that it can run.

Library code counts by the source of its module and of what that imports. The user's own code, in a
notebook or a script, counts by its bytecode and by the values that it names. Installed packages count
by version.
"""

import functools
import hashlib
import importlib.metadata
import importlib.util
import inspect
import os
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ssmlib._sources import DATA, PACKAGE, fingerprint
from ssmlib.lab.corpora.mixtures import Mixture

_ALWAYS_USED = ("numba", "numpy", "pesq", "pystoi", "PyWavelets", "scipy", "soxr")


@functools.cache
def versions() -> dict[str, str]:
    """The packages that every result depends on."""
    return {name: importlib.metadata.version(name) for name in _ALWAYS_USED}


@functools.cache
def library_fingerprint() -> str:
    """A hash of all the library's code that can enhance or score."""
    files = [
        file for part in ("dsp", "filters", "enhancers", "metrics") for file in (PACKAGE / part).rglob("*.py")
    ]
    modules = [".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts) for file in files]
    return fingerprint("ssmlib.stream", *sorted(modules))


def _is_installed(file: str) -> bool:
    return file.startswith(sysconfig.get_path("stdlib")) or "site-packages" in file or "dist-packages" in file


def _is_users(module: str | None) -> bool:
    if module == "__main__" or module not in sys.modules:
        return True
    file = getattr(sys.modules[module], "__file__", None)
    return file is not None and not _is_installed(file)


def _in_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] == "ssmlib"


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def _imported(name: str) -> Any:
    """What a name would stand for if a function imported it in its own body."""
    if _in_library(name):
        return library_fingerprint(), fingerprint(name)
    spec = None if name.startswith("_") else importlib.util.find_spec(name.partition(".")[0])
    if spec and spec.has_location and spec.origin and not _is_installed(spec.origin):
        return Path(spec.origin).read_bytes()
    return None


def _function_parts(function: FunctionType) -> Iterator[Any]:
    yield function.__code__, function.__defaults__, function.__kwdefaults__
    names = sorted(_names(function.__code__))
    values = [cell.cell_contents for cell in function.__closure__ or ()]
    values += [function.__globals__[name] for name in names if name in function.__globals__]
    yield values, [_imported(name) for name in names]
    for value in values:
        module = getattr(value if callable(value) else None, "__module__", None)
        if isinstance(value, ModuleType) and _is_users(value.__name__) and not _in_library(value.__name__):
            yield [vars(value).get(name) for name in names]
        elif module in ("ssmlib.stream", "ssmlib.enhancers.named"):  # these reach any method by its name
            yield library_fingerprint()


def _parts(value: Any) -> Any:
    """What a value is made of."""
    if isinstance(value, Mixture):
        return value.digest, value.label, value.tags
    if isinstance(value, dict):
        return type(value), *value.items()
    if isinstance(value, set | frozenset):
        return sorted(map(identity, value))
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names, value.co_varnames
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, property):
        return (value.fget,)
    if isinstance(value, functools.cached_property):
        return (value.func,)
    if isinstance(value, ModuleType):
        if _in_library(value.__name__):
            return library_fingerprint(), fingerprint(value.__name__)
        return value.__name__, getattr(sys.modules[value.__name__.partition(".")[0]], "__version__", None)
    if not isinstance(value, type | FunctionType):
        if callable(value) and hasattr(value, "__wrapped__"):  # jitted or memoised
            return (inspect.unwrap(value),)
        reduced = repr(value) if isinstance(value, np.ufunc) else value.__reduce_ex__(4)
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]
    if _in_library(value.__module__):
        closure = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
        return value.__qualname__, value.__module__, fingerprint(value.__module__), closure
    if not _is_users(value.__module__):
        return value.__qualname__, sys.modules[value.__module__]
    if isinstance(value, FunctionType):
        return list(_function_parts(value))
    plain = (str, int, float, tuple, list, dict, np.ndarray)
    own = {k: v for k, v in vars(value).items() if not k.startswith("__") and isinstance(v, plain)}
    code = (FunctionType, property, functools.cached_property, staticmethod, classmethod)
    methods = [getattr(v, "__func__", v) for v in vars(value).values() if isinstance(v, code)]
    return value.__name__, value.__bases__, own, methods


def _named_file(name: str | Path) -> Path:
    """A setting such as a weights file may name packaged data or the user's own. Its content counts."""
    return DATA / name if os.path.isfile(DATA / name) else Path(name)


def _feed(digest: Any, value: Any, seen: dict[int, int]) -> None:
    if isinstance(value, str | Path) and os.path.isfile(file := _named_file(value)):
        digest.update(f"{value};".encode() + file.read_bytes())
    elif value is None or value is ... or isinstance(value, str | bytes | int | float | complex | np.generic):
        digest.update(f"{value!r};".encode())
    elif isinstance(value, np.ndarray) and value.dtype != object:
        digest.update(f"{value.dtype}{value.shape}".encode() + value.tobytes())
    elif id(value) in seen:  # a function that calls itself, or another cycle
        digest.update(f"cycle {seen[id(value)]};".encode())
    else:
        seen[id(value)] = len(seen)
        digest.update(b"(")
        for part in value if type(value) in (tuple, list) else _parts(value):
            _feed(digest, part, seen)
        digest.update(b")")
        del seen[id(value)]


def identity(value: Any) -> str:
    """A hash that changes whenever a result computed from `value` could."""
    digest = hashlib.sha256(repr(versions()).encode())
    _feed(digest, value, {})
    return digest.hexdigest()[:32]
