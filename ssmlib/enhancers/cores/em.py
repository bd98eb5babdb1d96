"""KEM (§3.2.4.1): filter a frame, refit the speech model to the result, and repeat."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ssmlib._jit import inline, tight_kernel
from ssmlib._types import Array
from ssmlib.dsp import ar
from ssmlib.enhancers.base import require, require_choice
from ssmlib.enhancers.cores.autoregressive import AutoregressiveCore, kernel_inputs
from ssmlib.enhancers.cores.base import Estimate, NoiseModel
from ssmlib.filters import companion
from ssmlib.filters.companion import COV, MEAN, SLOPE, SPREAD, Layout
from ssmlib.filters.simd import WIDTH, aligned_zeros, padded, strip

GANNOT = -1
_FITS = {"gannot": GANNOT, "burg": ar.BURG, "covariance": ar.COVARIANCE, "modified": ar.MODIFIED}
_LABELS = {"gannot": "KEM", "burg": "KEM-Burg", "covariance": "KEM-Cov", "modified": "KEM-Mcov"}
NOISY, CLEAN = range(2)
# The fits see lightly smoothed samples. Fully smoothed ones lose more of their residual with each pass.
FIT_LAG = 3


class _State(NamedTuple):
    layout: Layout
    speech: Array
    saved: Array
    recent: Array  # (lanes, 2, context): the noisy and the estimated samples before this frame
    moments: Array  # (lanes + 1, …): what each lane's context adds to Gannot's sums, and the sums
    waves: Array  # (2, lags, frequencies): cosines and sines


class _Settings(NamedTuple):
    order: int
    lag: int
    fit: int
    iterations: int
    subtraction: float
    floor: float
    headroom: float


@inline
def _response(coefficients: Array, waves: Array, n: int) -> float:
    """|1 − Σ a[m] e^(−iω(m+1))|² at frequency n."""
    real, imaginary = 1.0, 0.0
    for m in range(len(coefficients)):
        real -= coefficients[m] * waves[0, m + 1, n]
        imaginary += coefficients[m] * waves[1, m + 1, n]
    return real**2 + imaginary**2


@inline
def _first_guess(
    noisy: Array, b: Array, r: float, settings: _Settings, waves: Array, a: Array, work: Array
) -> float:
    """The AR fit to the noisy frame's all-pole spectrum less the noise's.

    EM is slow to give up a spectral peak, so it must not start from one that belongs to the noise.
    """
    power, correlation, count = ar.fit_into(noisy, ar.BURG, a, work), work[0], waves.shape[2]
    for m in range(len(a) + 1):
        correlation[m] = 0.0
    for n in range(count):
        noise = r / _response(b, waves, n)
        speech = max(power / _response(a, waves, n) - settings.subtraction * noise, settings.floor * noise)
        for m in range(len(a) + 1):
            correlation[m] += speech * waves[0, m, n] / count
    return ar.levinson(correlation, a)


@inline
def _add_moments(f: Array, moments: Array) -> None:
    """Gannot's E-step: add E[x xᵀ] = P + x̂ x̂ᵀ."""
    for c in range(0, len(moments), WIDTH):
        s, sums = strip(f, 0, c), strip(moments, 0, c)
        for i in range(len(moments)):
            sums[i] += s[COV + i] + f[MEAN, i] * s[MEAN]


@tight_kernel
def _em(
    state: _State, settings: _Settings, z: Array, b: Array, r: Array, out: Array, window: Array, work: Array
) -> None:
    layout, moments, context = state.layout, state.moments[-1], state.recent.shape[2]
    frame, fit_lag = window.shape[1] - context, min(FIT_LAG, layout.samples - 1)
    carried = max(context - frame, 0)
    for t in range(len(r)):
        for lane in range(len(z)):
            f, recent, start = state.speech[lane], state.recent[lane], t * frame
            a = f[SLOPE, : settings.order]
            for k in range(context):
                window[NOISY, k], window[CLEAN, k] = recent[NOISY, k], recent[CLEAN, k]
            for k in range(frame):
                window[NOISY, context + k] = z[lane, start + k]
            q = _first_guess(window[NOISY], b[t, lane], r[t, lane], settings, state.waves, a, work)
            companion.copy(f, state.saved)

            for iteration in range(settings.iterations):
                if iteration:
                    if settings.fit == GANNOT:
                        q = ar.regress(moments, a) / (carried + frame)
                    else:
                        q = ar.fit_into(window[CLEAN], settings.fit, a, work)
                    for m in range(settings.order):
                        state.saved[SLOPE, m] = a[m]
                    companion.copy(state.saved, f)
                q = max(q, settings.floor * r[t, lane])
                companion.copy(state.moments[lane], moments)
                for k in range(start, start + frame):
                    predicted = companion.linear_prediction(f, settings.order)
                    companion.advance(f, layout, predicted, q, b[t, lane], r[t, lane], z[lane, k])
                    companion.restart_if_lost(
                        f, layout, settings.lag, z[lane, k], r[t, lane], settings.headroom
                    )
                    out[0, lane, k], out[1, lane, k] = f[MEAN, settings.lag], f[SPREAD, settings.lag]
                    window[CLEAN, context + k - start - fit_lag] = f[MEAN, fit_lag]
                    if settings.fit == GANNOT:
                        _add_moments(f, moments)
                for j in range(fit_lag):
                    window[CLEAN, context + frame - 1 - j] = f[MEAN, j]

            for k in range(context):
                recent[NOISY, k], recent[CLEAN, k] = window[NOISY, frame + k], window[CLEAN, frame + k]
            for i in range(settings.order + 1):
                for j in range(i + 1):
                    state.moments[lane, i, j] = moments[i, j] * carried / (carried + frame)


@dataclass(frozen=True, kw_only=True)
class KEM(AutoregressiveCore):
    """The Kalman filter inside expectation-maximisation.

    Parameters
    ----------
    fit : the M-step. "gannot" is exact and uses the filter's covariance. "burg", "covariance" and
        "modified" fit the estimated samples.
    iterations : filter passes a frame.
    context : samples before the frame that the fits also see; at least the state's length is used.
        Gannot's sums reach back only as far as it takes to cover this many samples.
    subtraction : how many times the noise spectrum the first guess takes from the noisy one.
    floor : the least σg², as a share of σv².
    """

    fit: str = "gannot"
    iterations: int = 8
    context: int = 160
    subtraction: float = 2.0
    floor: float = 0.005
    augmented: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("fit", self.fit, _FITS)
        require(self.iterations >= 1 and self.floor > 0, "iterations must be at least 1, and floor above 0")

    @property
    def label(self) -> str:
        return _LABELS[self.fit] + ("-R" if self.augmented else "")

    def start(self, lanes: int, seed: int, noise_order: int = 0) -> _State:
        # Gannot's M-step needs the covariance of x(k) with all the samples that predict it.
        layout = Layout.of(self.order + (self.fit == "gannot"), noise_order, self.delay, self.augmented)
        speech, lags = companion.filters(lanes + 1, layout), max(self.order, noise_order) + 1
        phases = np.outer(np.arange(lags), (np.arange(8 * lags) + 0.5) * np.pi / (8 * lags))
        recent = np.zeros((lanes, 2, max(self.context, layout.samples, self.order + 1)))
        moments = aligned_zeros((lanes + 1, self.order + 1, padded(self.order + 1)))
        waves = np.array([np.cos(phases), np.sin(phases)])
        return _State(layout, speech[:-1], speech[-1], recent, moments, waves)

    def process(self, state: _State, block: Array, noise: NoiseModel | None) -> Estimate:
        z, b, r, out = kernel_inputs(block, noise, len(state.speech), state.layout.noise_order)
        span = state.recent.shape[2] + z.shape[1] // max(len(r), 1)
        shares = float(self.subtraction), float(self.floor), self.ceiling
        settings = _Settings(self.order, self.delay, _FITS[self.fit], self.iterations, *shares)
        _em(state, settings, z, b, r, out, np.zeros((2, span)), np.zeros((self.order + 2, span)))
        return Estimate(out[0], out[1], {"weights": state.speech[:, SLOPE, : self.order].copy()})
