"""State-space speech enhancement.

Each name is imported when it is first used, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ssmlib.enhancers.named import METHODS

if TYPE_CHECKING:
    from ssmlib.metrics import score
    from ssmlib.stream import Enhanced, Stream, enhance

_HOME = {"Enhanced": "stream", "Stream": "stream", "enhance": "stream", "score": "metrics"}
__all__ = ["Enhanced", "Stream", "enhance", "methods", "score"]


def methods() -> dict[str, str]:
    """The names that `method` takes, each with a one-line description."""
    return {name: method.description for name, method in METHODS.items()}


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'ssmlib' has no attribute {name!r}")
    return getattr(import_module(f"ssmlib.{_HOME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
