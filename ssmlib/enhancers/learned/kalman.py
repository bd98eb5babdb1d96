"""The state-space model of each bin, and its Kalman filter.

speech[t] = transition[t] * speech[t - 1] + excitation,   noisy[t] = speech[t] + noise

Everything is complex, and the excitation and the noise are circular Gaussian.
"""

from typing import NamedTuple

import numpy as np

from ssmlib._jit import kernel
from ssmlib._types import Array
from ssmlib.enhancers.learned.features import BAND_OF_BIN, BANDS, BINS

MAX_LOG_ODDS, MAX_LOG_SCALE = 14.0, 4.0
_TINY = 1e-300


class StateSpace(NamedTuple):
    """The model of each frame and bin: a complex transition, and two variances."""

    transition: Array
    excitation: Array
    noise: Array


def state_space(outputs: Array, noisy: Array, advance: Array) -> StateSpace:
    """The model that the network's `outputs`, (frames, BANDS, 4), stand for.

    Both variances are fractions of the noisy power around the bin, so the filter ignores the level. The
    transition is the bin's nominal `advance` times a number inside the unit circle, so it is stable.
    """
    model = StateSpace(np.empty(noisy.shape, complex), np.empty(noisy.shape), np.empty(noisy.shape))
    _state_space(outputs, noisy, advance, *model)
    return model


@kernel
def _state_space(outputs: Array, noisy: Array, advance: Array, a: Array, q: Array, r: Array) -> None:
    power, band = np.zeros(BINS + 2), np.zeros((BANDS, 4))
    for t in range(len(noisy)):
        for b in range(BANDS):
            odds = np.exp(np.float32(min(max(2.0 * outputs[t, b, 0], -MAX_LOG_ODDS), MAX_LOG_ODDS)))
            scale = np.exp(np.float32(min(max(outputs[t, b, 1], -MAX_LOG_SCALE), MAX_LOG_SCALE)))
            real, imaginary = np.float64(outputs[t, b, 2]), np.float64(outputs[t, b, 3])
            bound = 1 / np.sqrt(1 + real * real + imaginary * imaginary)
            band[b, 0], band[b, 1] = scale * odds / (1 + odds), scale / (1 + odds)
            band[b, 2], band[b, 3] = bound * real, bound * imaginary
        for k in range(BINS):
            power[k + 1] = noisy[t, k].real * noisy[t, k].real + noisy[t, k].imag * noisy[t, k].imag
        for k in range(BINS):
            b, around = BAND_OF_BIN[k], 0.25 * (power[k] + 2 * power[k + 1] + power[k + 2])
            a[t, k] = complex(band[b, 2], band[b, 3]) * advance[k]
            q[t, k], r[t, k] = band[b, 0] * around, band[b, 1] * around


class BinFilters:
    """A scalar complex Kalman filter for each of `bins`."""

    def __init__(self, bins: int = BINS) -> None:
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
