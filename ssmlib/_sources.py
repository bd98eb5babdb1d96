"""Where caches live, and the source hashes that keep them from going stale."""

import ast
import functools
import hashlib
import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).parent
DATA = PACKAGE / "data"


def cache_folder() -> Path:
    """`SSMLIB_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("SSMLIB_CACHE") or platformdirs.user_cache_dir("ssmlib"))


def _file(module: str) -> Path | None:
    if module.partition(".")[0] != "ssmlib":
        return None
    stem = PACKAGE.joinpath(*module.split(".")[1:])
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


@functools.cache
def _needs(file: Path) -> frozenset[Path]:
    """The library modules that a source file imports, and the packaged data files that it names."""
    if file.suffix != ".py":
        return frozenset()
    data = {path.name: path for path in DATA.glob("*.*")}
    found: set[Path | None] = set()
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            found.update(_file(alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            found.update(_file(f"{node.module}.{alias.name}") or _file(node.module) for alias in node.names)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            found.add(data.get(node.value))
    return frozenset(path for path in found if path)


@functools.cache
def fingerprint(*modules: str) -> str:
    """A hash of these library modules, all that they import from it, and the data files that they name.

    A file in `ssmlib/data` counts when its whole name stands in the source as one string.
    """
    files = {file for file in map(_file, modules) if file}
    while new := {needed for file in files for needed in _needs(file)} - files:
        files |= new
    digest = hashlib.sha256()
    for file in sorted(files):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]
