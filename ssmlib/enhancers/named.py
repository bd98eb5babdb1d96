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
    "specsub": Method("baselines.subtraction:SPECSUB", "spectral subtraction (Boll)"),
    "mssub": Method("baselines.subtraction:MSSUB", "multi-band spectral subtraction (Kamath and Loizou)"),
    "mmse": Method("baselines.mmse:AMPLITUDE_MMSE", "MMSE amplitude estimator (Ephraim and Malah)"),
    "lmmse": Method("baselines.mmse:LMMSE", "log-MMSE amplitude estimator (Ephraim and Malah)"),
    "klt": Method("baselines.subspace:GENERALISED_SUBSPACE", "generalised subspace method (Hu and Loizou)"),
    "wpt": Method("baselines.wavelet:WPT", "wavelet-packet thresholding (Donoho and Johnstone)"),
}

DEFAULT = "lmmse"


def named(name: str) -> Enhancer:
    """The enhancer that `name` stands for."""
    require_choice("method", name, METHODS)
    module, _, value = METHODS[name].recipe.partition(":")
    return getattr(import_module(f"ssmlib.enhancers.{module}"), value)
