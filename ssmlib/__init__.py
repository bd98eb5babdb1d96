"""State-space speech enhancement.

Each name is imported when it is first used, so that the command line starts quickly.
"""

from typing import TYPE_CHECKING

import lazy_loader

from ssmlib.enhancers.named import METHODS

if TYPE_CHECKING:
    from ssmlib.metrics import score
    from ssmlib.stream import Enhanced, Stream, enhance

_HOMES = {"stream": ["Enhanced", "Stream", "enhance"], "metrics": ["score"]}
__getattr__, _, _ = lazy_loader.attach(__name__, submod_attrs=_HOMES)
__all__ = ["Enhanced", "Stream", "enhance", "methods", "score"]


def methods() -> dict[str, str]:
    """The names that `method` takes, each with a one-line description."""
    return {name: method.description for name, method in METHODS.items()}


def __dir__() -> list[str]:
    return __all__
