"""The laboratory behind the book: data, the cached grid of experiments, and what chapters show.

A name is imported when it is first used, so that the grid's workers load neither pandas nor matplotlib.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "book": ["Book"],
    "corpora": ["COLOURED", "LEVELS", "WHITE", "corpus"],
    "development_set": ["development"],
    "grid": ["run"],
    "jobs": ["Runner"],
    "mixtures": ["Mixture", "mix"],
    "results": ["average", "difference", "gains", "half_width", "rank", "top"],
}
_HOME = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME[name]}"), name)
