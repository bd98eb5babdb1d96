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
    "learned-smoother": Method(
        "learned.enhancer:LEARNED_SMOOTHER",
        "files: Kalman smoothers steered by a network that looks 2 s ahead",
    ),
    "learned": Method(
        "learned.enhancer:LEARNED", "live sound: Kalman filters steered by a network, 32 ms late"
    ),
    "learned-live": Method(
        "learned.enhancer:LEARNED_LIVE", "hearing aids and calls: the same with under 10 ms of delay"
    ),
    "mdkf": Method(
        "modulation.enhancer:MDKF", "whole files, without a network: modulation-domain Kalman filter"
    ),
    "final": Method(
        "subband.recipes:FINAL", "steady noise and rumble, no training: two 32-band Kalman smoothers"
    ),
    "subband-dkf": Method(
        "subband.recipes:SUBBAND_DKF", "steady noise at low cost: a dual Kalman filter in 32 bands"
    ),
    "binaural": Method("binaural.subband:BINAURAL", "stereo recordings of one talker, who stays in place"),
    # Fullband
    "dkf": Method("recipes:DKF", "a quick time-domain baseline: the dual Kalman filter"),
    "dekf": Method("recipes:DEKF", "for study: the dual extended Kalman filter, one neuron"),
    "dukf": Method("recipes:DUKF", "for study: the dual unscented Kalman filter, one neuron"),
    "jukf": Method("recipes:JUKF", "for study: the joint unscented Kalman filter"),
    "kem": Method("recipes:KEM", "a strong time-domain baseline: Kalman filter with EM (Gannot)"),
    "kem-burg": Method("recipes:KEM_BURG", "for study: the iterated Kalman filter with Burg's fit"),
    "kgd": Method("recipes:KGD", "the cheapest time-domain filter: Kalman with gradient steps"),
    "rbpf": Method("recipes:RBPF", "a particle-filter baseline: Rao-Blackwellised, on a linear model"),
    "npf": Method("recipes:NPF", "for study: the joint neural particle filter"),
    "dual-npf": Method("recipes:DUAL_NPF", "for study: the dual neural particle filter"),
    # Baselines
    "specsub": Method("baselines.subtraction:SPECSUB", "the simplest baseline: spectral subtraction"),
    "mssub": Method("baselines.subtraction:MSSUB", "a baseline for coloured noise: multi-band subtraction"),
    "mmse": Method("baselines.mmse:AMPLITUDE_MMSE", "a baseline for steady noise: MMSE amplitude estimator"),
    "lmmse": Method("baselines.mmse:LMMSE", "steady noise, cheaply: log-MMSE amplitude estimator"),
    "klt": Method(
        "baselines.subspace:GENERALISED_SUBSPACE", "a time-domain baseline: generalised subspace method"
    ),
    "wpt": Method("baselines.wavelet:WPT", "a partner for other estimates in white noise: wavelet packets"),
}

DEFAULT, STREAM_DEFAULT = "learned-smoother", "learned"


def named(name: str) -> Enhancer:
    """The enhancer that `name` stands for."""
    require_choice("method", name, METHODS)
    module, _, value = METHODS[name].recipe.partition(":")
    return getattr(import_module(f"ssmlib.enhancers.{module}"), value)
