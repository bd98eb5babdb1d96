"""Ephraim and Malah's estimators of the spectral amplitude (1984) and of its logarithm (1985).

With ξ the a-priori SNR, γ the noisy power over the noise power, w = ξ / (1 + ξ) and v = wγ, both
gains have the form G² = (w / γ)(v + c + 1 / p(v)). The polynomials p are fitted to the exact Bessel
functions and exponential integral; the gains are within 0.03% of those, and vectorise.
"""

from dataclasses import dataclass
from functools import partial
from math import sqrt
from typing import ClassVar

import numpy as np

from ssmlib._jit import inline, kernel
from ssmlib._types import Array
from ssmlib.dsp.cepstral import CepstralSmoother
from ssmlib.dsp.stft import Stft
from ssmlib.dsp.trackers import memory
from ssmlib.enhancers.base import require, require_choice
from ssmlib.enhancers.baselines.gain import GainRule, SpectralGain

Curve = tuple[float, float, float, float, float, float]
"""c, then the coefficients of 1, v, v², v³ and v⁵ in p."""


@dataclass(frozen=True)
class MMSE(SpectralGain):
    """The minimum mean-square error estimator of each bin's amplitude.

    Parameters
    ----------
    snr : how the a-priori SNR is estimated: "decision-directed", from the last frame's output, or
        "cepstral", by smoothing in the cepstrum, which keeps more of the weak speech.
    smoothing_seconds : the decision-directed rule's time constant; 0.3 is α = 0.967 at a 10 ms hop.
    least_snr_db : the floor of the a-priori SNR.
    """

    frame_ms: float = 30
    overlap: int = 3
    snr: str = "decision-directed"
    smoothing_seconds: float = 0.3
    least_snr_db: float = -25

    curve: ClassVar[Curve] = (0.5, 3.5039473, 2.6228114, 0.8469363, 0.0, 0.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("snr", self.snr, ("decision-directed", "cepstral"))
        require(self.smoothing_seconds > 0, "smoothing_seconds must be above zero")
        require(-100 <= self.least_snr_db <= 0, "least_snr_db must be from -100 to 0")

    def gain(self, prior_snr: Array, posterior_snr: Array) -> Array:
        """The gain, at most 1, for ξ and γ given as ratios."""
        prior, posterior = (np.array(snr, float) for snr in np.broadcast_arrays(prior_snr, posterior_snr))
        return _gains(prior.ravel(), posterior.ravel(), self.curve).reshape(prior.shape)

    def rule(self, stft: Stft, rate: int) -> GainRule:
        least = 10 ** (self.least_snr_db / 10)
        if self.snr == "cepstral":
            return partial(self._cepstral, CepstralSmoother(stft, rate), least)
        alpha = memory(stft.hop / rate, self.smoothing_seconds)
        return partial(self._directed, np.zeros(stft.bins), alpha, least)

    def _cepstral(self, smoother: CepstralSmoother, least: float, power: Array, noise: Array) -> Array:
        return self.gain(smoother.update(power, noise).clip(least), power / noise)

    def _directed(self, previous: Array, alpha: float, least: float, power: Array, noise: Array) -> Array:
        return _decision_directed(power, noise, previous, alpha, least, self.curve)


@dataclass(frozen=True)
class LogMMSE(MMSE):
    """The minimum mean-square error estimator of each bin's log-amplitude. The settings are `MMSE`'s."""

    curve: ClassVar[Curve] = (0.0, 1.7810700, 1.3919471, 0.6298466, 0.2431723, 0.0299593)

    @property
    def label(self) -> str:
        return "LMMSE"


@inline
def _gain(prior: float, posterior: float, curve: Curve) -> float:
    c, p0, p1, p2, p3, p5 = curve
    w = prior / (1 + prior)
    v = w * posterior
    return sqrt(min(w / posterior * (v + c + 1 / (p0 + v * (p1 + v * (p2 + v * (p3 + v * v * p5))))), 1.0))


@kernel
def _gains(prior: Array, posterior: Array, curve: Curve) -> Array:
    gain = np.empty_like(prior)
    for i in range(len(prior)):
        gain[i] = _gain(prior[i], posterior[i], curve)
    return gain


@kernel
def _decision_directed(
    power: Array, noise: Array, speech: Array, alpha: float, least: float, curve: Curve
) -> Array:
    """`speech` holds the estimated power of the frame before."""
    gain = np.empty_like(power)
    for t in range(len(power)):
        for k in range(len(speech)):
            posterior = power[t, k] / noise[t, k]
            prior = alpha * speech[k] / noise[t, k] + (1 - alpha) * max(posterior - 1, 0.0)
            gain[t, k] = _gain(max(prior, least), posterior, curve)
            speech[k] = gain[t, k] ** 2 * power[t, k]
    return gain


AMPLITUDE_MMSE = MMSE()
LMMSE = LogMMSE()
