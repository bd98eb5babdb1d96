"""Changing the sampling rate by a whole factor, in blocks of any size."""

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.buffers import Queue

REACH = 32  # of the low-pass filter to each side, in samples of the low rate
_CUTOFF, _KAISER_BETA = 0.92, 8  # 80 dB down at the low rate's Nyquist frequency


def _polyphase(factor: int) -> Array:
    """A linear-phase low-pass filter; row p holds taps p, p + factor, ..."""
    time = np.arange(-REACH * factor, REACH * factor + 1) / factor
    taps = np.sinc(_CUTOFF * time) * np.kaiser(len(time), _KAISER_BETA)
    return np.append(taps / taps.sum(), np.zeros(factor - 1)).reshape(-1, factor).T


class Decimator:
    """Output sample m lies at input sample `m * factor`."""

    def __init__(self, factor: int) -> None:
        self._factor, self._phases = factor, _polyphase(factor)
        self._input = Queue(zeros=REACH * factor)

    def process(self, block: Array) -> Array:
        self._input.push(block)
        count = len(self._input) // self._factor - 2 * REACH
        if count <= 0:
            return np.zeros(0)
        rows = self._input.pop(count * self._factor, keep=2 * REACH * self._factor).reshape(-1, self._factor)
        return np.sum(
            [np.correlate(row, taps) for row, taps in zip(rows.T, self._phases, strict=True)], axis=0
        )


class Interpolator:
    """The way back from `Decimator`."""

    def __init__(self, factor: int) -> None:
        self._phases = factor * _polyphase(factor)
        self._input = Queue(zeros=REACH)

    def process(self, block: Array) -> Array:
        self._input.push(block)
        count = len(self._input) - 2 * REACH
        if count <= 0:
            return np.zeros(0)
        samples = self._input.pop(count, keep=2 * REACH)
        return np.column_stack([np.convolve(samples, taps, "valid") for taps in self._phases]).ravel()


class TrackInterpolator:
    """`Interpolator` for a processor's output: the speech is filtered, and the two variances are held."""

    def __init__(self, factor: int) -> None:
        self._factor, self._speech, self._variances = factor, Interpolator(factor), Queue(2)

    def process(self, tracks: Array) -> Array:
        self._variances.push(np.repeat(tracks[1:], self._factor, axis=1))
        speech = self._speech.process(tracks[0])
        return np.vstack([speech, self._variances.pop(len(speech))])
