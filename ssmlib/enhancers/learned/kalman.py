"""The state-space model of each bin, and its Kalman filter and smoother.

speech[t] = transition[t] * speech[t - 1] + excitation,   noisy[t] = speech[t] + noise

Everything is complex, and the excitation and the noise are circular Gaussian.
"""

from typing import NamedTuple

import numpy as np

from ssmlib._jit import kernel
from ssmlib._types import Array
from ssmlib.enhancers.learned.bands import BANDS, LOW_BINS

OUTPUTS = 5  # of the network, for each band: log odds, log scale, the transition's two parts, log doubt
MAX_LOG_ODDS, MAX_LOG_SCALE, MAX_LOG_DOUBT = 14.0, 4.0, 8.0
_TINY = 1e-300


class StateSpace(NamedTuple):
    """The model of each frame and bin: a complex transition, and two variances."""

    transition: Array
    excitation: Array
    noise: Array


def state_space(outputs: Array, noisy: Array, advance: Array, band_of_bin: Array) -> tuple[StateSpace, Array]:
    """The model that the network's `outputs`, (frames, BANDS, OUTPUTS), stand for, and the doubt.

    Both variances are fractions of the noisy power around the bin, so the filter ignores the level. The
    transition is the bin's nominal `advance` times a number inside the unit circle, so it is stable.
    The doubt is the factor by which the filter's own variance understates its error.
    """
    model = StateSpace(np.zeros(noisy.shape, complex), np.empty(noisy.shape), np.empty(noisy.shape))
    doubt = np.empty(noisy.shape)
    _state_space(outputs, noisy, advance, band_of_bin, *model, doubt)
    return model, doubt


@kernel
def _state_space(
    outputs: Array,
    noisy: Array,
    advance: Array,
    band_of_bin: Array,
    a: Array,
    q: Array,
    r: Array,
    doubt: Array,
) -> None:
    bins = noisy.shape[1]
    power, band = np.zeros(bins + 2), np.zeros((BANDS, OUTPUTS))
    for t in range(len(noisy)):
        for b in range(BANDS):
            odds = np.exp(np.float32(min(max(2.0 * outputs[t, b, 0], -MAX_LOG_ODDS), MAX_LOG_ODDS)))
            scale = np.exp(np.float32(min(max(outputs[t, b, 1], -MAX_LOG_SCALE), MAX_LOG_SCALE)))
            real, imaginary = np.float64(outputs[t, b, 2]), np.float64(outputs[t, b, 3])
            bound = 1 / np.sqrt(1 + real * real + imaginary * imaginary)
            band[b, 0], band[b, 1] = scale * odds / (1 + odds), scale / (1 + odds)
            band[b, 2], band[b, 3] = bound * real, bound * imaginary
            band[b, 4] = np.exp(np.float32(min(max(outputs[t, b, 4], -MAX_LOG_DOUBT), MAX_LOG_DOUBT)))
        for k in range(bins):
            power[k + 1] = noisy[t, k].real * noisy[t, k].real + noisy[t, k].imag * noisy[t, k].imag
        for k in range(bins):
            b, around = band_of_bin[k], 0.25 * (power[k] + 2 * power[k + 1] + power[k + 2])
            q[t, k], r[t, k], doubt[t, k] = band[b, 0] * around, band[b, 1] * around, band[b, 4]
            if k < LOW_BINS:
                a[t, k] = complex(band[b, 2], band[b, 3]) * advance[k]


class BinFilters:
    """A scalar complex Kalman filter for each of `bins`."""

    def __init__(self, bins: int = LOW_BINS) -> None:
        self._mean, self._variance = np.zeros(bins, complex), np.zeros(bins)

    def __call__(self, noisy: Array, model: StateSpace) -> tuple[Array, Array]:
        """The posterior mean and variance of the speech. All arrays are (frames, bins)."""
        speech, variance = np.empty(noisy.shape, complex), np.empty(noisy.shape)
        filter_frames(noisy, *model, self._mean, self._variance, speech, variance)
        return speech, variance


@kernel
def filter_frames(
    y: Array, a: Array, q: Array, r: Array, x: Array, p: Array, speech: Array, variance: Array
) -> None:
    """Carry each bin's mean `x` and variance `p` through the frames of `y`."""
    for t in range(len(y)):
        for k in range(len(x)):
            predicted = a[t, k] * x[k]
            prior = (a[t, k] * a[t, k].conjugate()).real * p[k] + q[t, k]
            gain = (prior + _TINY) / (prior + r[t, k] + _TINY)  # with no noise, believe what is seen
            speech[t, k] = x[k] = predicted + gain * (y[t, k] - predicted)
            variance[t, k] = p[k] = gain * r[t, k]


class BinSmoothers:
    """Revises each filtered estimate by the next frame's: a fixed-lag smoother, one frame late."""

    def __init__(self, bins: int = LOW_BINS) -> None:
        self._mean, self._variance, self._started = np.zeros(bins, complex), np.zeros(bins), False

    def __call__(self, speech: Array, variance: Array, model: StateSpace) -> tuple[Array, Array]:
        """Takes what `BinFilters` gives for these frames, and overwrites it."""
        smooth_frames(model.transition, model.excitation, self._mean, self._variance, speech, variance)
        first, self._started = int(not self._started), self._started or len(speech) > 0
        return speech[first:], variance[first:]


@kernel
def smooth_frames(a: Array, q: Array, x: Array, p: Array, speech: Array, variance: Array) -> None:
    """Row t, filtered, becomes row t - 1, smoothed. `x` and `p` hold the filtered row before it."""
    for t in range(len(speech)):
        for k in range(len(x)):
            later, later_variance = speech[t, k], variance[t, k]
            prior = (a[t, k] * a[t, k].conjugate()).real * p[k] + q[t, k] + _TINY
            gain = a[t, k].conjugate() * (p[k] / prior)
            speech[t, k] = x[k] + gain * (later - a[t, k] * x[k])
            variance[t, k] = (
                p[k] * ((q[t, k] + _TINY) / prior) + (gain * gain.conjugate()).real * later_variance
            )
            x[k], p[k] = later, later_variance
