"""Running a method on the low band of a signal whose rate is higher than it is made for."""

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.buffers import Queue
from ssmlib.dsp.rates import REACH, Decimator, Interpolator
from ssmlib.enhancers.base import SPEECH, Processor


class SplitBands:
    """`low` cleans the signal decimated by `factor`; `rest` cleans what that leaves, at the full rate.

    The two parts add up to the input exactly, so nothing is lost where the bands meet.
    """

    def __init__(self, low: Processor, rest: Processor, factor: int) -> None:
        self._low, self._rest, self._factor = low, rest, factor
        self.delay = 2 * REACH * factor + factor - 1 + max(low.delay * factor, rest.delay)
        self._down = Decimator(factor)
        self._up_noisy, self._up_speech = Interpolator(factor), Interpolator(factor)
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
