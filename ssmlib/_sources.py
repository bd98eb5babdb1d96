"""Where caches live, and which files a module's behaviour depends on."""

import ast
import functools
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
def sources(*modules: str) -> list[Path]:
    """The files of these library modules, of all that they import from it, and the data that they name.

    A file in `ssmlib/data` counts when its whole name stands in the source as one string.
    """
    files = {file for file in map(_file, modules) if file}
    while new := {needed for file in files for needed in _needs(file)} - files:
        files |= new
    return sorted(files)
