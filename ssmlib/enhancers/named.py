"""The methods that have a name. Each works blind on any recording.

Building one imports only its own module, so that listing the names stays quick.
"""

from importlib import import_module
from typing import NamedTuple

from ssmlib.enhancers.base import Enhancer, require_choice


class Method(NamedTuple):
    """`recipe` is "module:name" under `ssmlib.enhancers`, and names an enhancer value."""

    recipe: str
    description: str


METHODS: dict[str, Method] = {
    # Learned
    # Modulation domain
    # Subband
    # Binaural
    # Fullband
    # Baselines
    "lmmse": Method("baselines.mmse:LMMSE", "log-MMSE amplitude estimator (Ephraim and Malah)"),
}

DEFAULT = "lmmse"


def named(name: str) -> Enhancer:
    """The enhancer that `name` stands for."""
    require_choice("method", name, METHODS)
    module, _, value = METHODS[name].recipe.partition(":")
    return getattr(import_module(f"ssmlib.enhancers.{module}"), value)
