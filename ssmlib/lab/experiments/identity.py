"""Cache keys: a hash of a value, and of all the code that it can run.

Library code counts by the syntax of its module and of what that imports. The user's own code, in a
notebook or a script, counts by its bytecode and by the values that it names. Comments and docstrings count
in neither. Installed packages count by version.
"""

import ast
import dis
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

from ssmlib._sources import DATA, PACKAGE, sources
from ssmlib.enhancers import named
from ssmlib.lab.corpora.mixtures import Mixture

_ALWAYS_USED = ("numba", "numpy", "pesq", "pystoi", "PyWavelets", "scipy", "soxr")
VERSIONS = {name: importlib.metadata.version(name) for name in _ALWAYS_USED}
_DESCRIPTORS = (property, functools.cached_property, staticmethod, classmethod)


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node


@functools.cache
def _meaning(file: Path) -> bytes:
    content = file.read_bytes()
    if file.suffix == ".py":
        content = ast.dump(_WithoutDocstrings().visit(ast.parse(content))).encode()
    return hashlib.sha256(content).digest()


def _fingerprint(*modules: str) -> bytes:
    """It leaves out the list of named methods: the grid replaces each name by its enhancer."""
    return b"".join(_meaning(file) for file in sources(*modules) if file != Path(named.__file__))


@functools.cache
def library_fingerprint() -> str:
    """A hash of all the library's code that can enhance or score, and of what each name stands for."""
    parts = ("dsp", "filters", "enhancers", "metrics")
    files = [file.relative_to(PACKAGE.parent) for part in parts for file in (PACKAGE / part).rglob("*.py")]
    code = _fingerprint("ssmlib.stream", *(".".join(file.with_suffix("").parts) for file in files))
    recipes = named.DEFAULT, {name: method.recipe for name, method in named.METHODS.items()}
    return hashlib.sha256(code + repr(recipes).encode()).hexdigest()[:16]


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
        return library_fingerprint(), _fingerprint(name)
    spec = None if name.startswith("_") else importlib.util.find_spec(name.partition(".")[0])
    if spec and spec.has_location and spec.origin and not _is_installed(spec.origin):
        return _meaning.__wrapped__(Path(spec.origin))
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
        elif module == "ssmlib.lab.experiments.evaluation":  # the function may give it any name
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
        steps = [  # a docstring is a constant that no step loads
            (step.opcode, value.co_consts[step.arg or 0] if step.opcode in dis.hasconst else step.arg)
            for step in dis.get_instructions(value)
        ]
        return steps, value.co_names, value.co_varnames, value.co_exceptiontable
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, _DESCRIPTORS):
        return [getattr(value, name, None) for name in ("fget", "func", "__func__")]
    if isinstance(value, ModuleType):
        version = getattr(sys.modules[value.__name__.partition(".")[0]], "__version__", None)
        return _imported(value.__name__) if _in_library(value.__name__) else (value.__name__, version)
    if not isinstance(value, type | FunctionType):
        if callable(value) and hasattr(value, "__wrapped__"):  # jitted or memoised
            return (inspect.unwrap(value),)
        reduced = repr(value) if isinstance(value, np.ufunc) else value.__reduce_ex__(4)
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]
    if _in_library(value.__module__):
        closure = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
        by_name = value.__module__ in ("ssmlib.stream", named.__name__) and library_fingerprint()
        return value.__qualname__, value.__module__, _fingerprint(value.__module__), closure, by_name
    if not _is_users(value.__module__):
        return value.__qualname__, sys.modules[value.__module__]
    if isinstance(value, FunctionType):
        return list(_function_parts(value))
    plain = (str, int, float, tuple, list, dict, np.ndarray)
    own = {k: v for k, v in vars(value).items() if not k.startswith("__") and isinstance(v, plain)}
    members = (v for name, v in vars(value).items() if not name.startswith("__annotate"))  # Python 3.14's
    methods = [v for v in members if isinstance(v, (FunctionType, *_DESCRIPTORS))]
    return value.__name__, value.__bases__, own, methods


def _feed(digest: Any, value: Any, seen: dict[int, int]) -> None:
    places = (DATA / value, Path(value)) if isinstance(value, str | Path) else ()
    if file := next(filter(os.path.isfile, places), None):  # such as a setting that names a weights file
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
    digest = hashlib.sha256(repr(VERSIONS).encode())
    _feed(digest, value, {})
    return digest.hexdigest()[:32]
