"""Running a method on the low band of a signal whose rate is higher than it is made for."""

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.buffers import Queue
from ssmlib.enhancers.base import SPEECH, Processor

_REACH = 32  # of the low-pass filter to each side, in samples of the low rate
_CUTOFF, _KAISER_BETA = 0.92, 8  # 80 dB down at the low rate's Nyquist frequency


def _polyphase(factor: int) -> Array:
    """A linear-phase low-pass filter; row p holds taps p, p + factor, ..."""
    time = np.arange(-_REACH * factor, _REACH * factor + 1) / factor
    taps = np.sinc(_CUTOFF * time) * np.kaiser(len(time), _KAISER_BETA)
    return np.append(taps / taps.sum(), np.zeros(factor - 1)).reshape(-1, factor).T


class _Decimator:
    """Output sample m lies at input sample `m * factor`."""

    def __init__(self, factor: int) -> None:
        self._factor, self._phases = factor, _polyphase(factor)
        self._input = Queue(zeros=_REACH * factor)

    def process(self, block: Array) -> Array:
        self._input.push(block)
        count = len(self._input) // self._factor - 2 * _REACH
        if count <= 0:
            return np.zeros(0)
        rows = self._input.pop(count * self._factor, keep=2 * _REACH * self._factor).reshape(-1, self._factor)
        return np.sum(
            [np.correlate(row, taps) for row, taps in zip(rows.T, self._phases, strict=True)], axis=0
        )


class _Interpolator:
    """The way back from `_Decimator`."""

    def __init__(self, factor: int) -> None:
        self._phases = factor * _polyphase(factor)
        self._input = Queue(zeros=_REACH)

    def process(self, block: Array) -> Array:
        self._input.push(block)
        count = len(self._input) - 2 * _REACH
        if count <= 0:
            return np.zeros(0)
        samples = self._input.pop(count, keep=2 * _REACH)
        return np.column_stack([np.convolve(samples, taps, "valid") for taps in self._phases]).ravel()


class SplitBands:
    """`low` cleans the signal decimated by `factor`; `rest` cleans what that leaves, at the full rate.

    The two parts add up to the input exactly, so nothing is lost where the bands meet.
    """

    def __init__(self, low: Processor, rest: Processor, factor: int) -> None:
        self._low, self._rest, self._factor = low, rest, factor
        self.delay = 2 * _REACH * factor + factor - 1 + max(low.delay * factor, rest.delay)
        self._down = _Decimator(factor)
        self._up_noisy, self._up_speech = _Interpolator(factor), _Interpolator(factor)
        self._input, self._low_speech, self._low_powers, self._rest_tracks = (
            Queue(),
            Queue(),
            Queue(2),
            Queue(3),
        )

    def process(self, block: Array) -> Array:
        self._input.push(block)
        if len(low := self._down.process(block)):
            tracks = self._low.process(low)
            self._low_speech.push(self._up_speech.process(tracks[SPEECH]))
            self._low_powers.push(np.repeat(tracks[1:], self._factor, axis=1))
            low_band = self._up_noisy.process(low)
            self._rest_tracks.push(self._rest.process(self._input.pop(len(low_band)) - low_band))
        count = min(len(self._low_speech), len(self._rest_tracks))
        low_tracks = np.vstack([self._low_speech.pop(count), self._low_powers.pop(count)])
        return low_tracks + np.nan_to_num(self._rest_tracks.pop(count))
