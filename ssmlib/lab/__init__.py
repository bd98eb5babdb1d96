"""The laboratory behind the book: data, the cached grid of experiments, and what chapters show.

A name is imported when it is first used, so that the grid's workers load neither pandas nor matplotlib.
"""

from ssmlib._lazy import lazy_getattr

_MODULES = {
    "book": ["Book"],
    "corpora": ["COLOURED", "LEVELS", "WHITE", "corpus"],
    "development_set": ["development"],
    "grid": ["run"],
    "jobs": ["Runner"],
    "mixtures": ["Mixture", "mix"],
    "results": ["average", "difference", "gains", "half_width", "rank", "top"],
}
__all__ = [name for names in _MODULES.values() for name in names]
__getattr__ = lazy_getattr(__name__, _MODULES)
