"""Running a method on the low band of a signal whose rate is higher than it is made for."""

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.buffers import Queue
from ssmlib.dsp.rates import REACH, Decimator, Interpolator, TrackInterpolator
from ssmlib.enhancers.base import VARIANCE, Processor


class SplitBands:
    """`low` cleans the signal decimated by `factor`; `rest` cleans what that leaves, at the full rate.

    The two parts add up to the input exactly, so nothing is lost where the bands meet.
    """

    def __init__(self, low: Processor, rest: Processor, factor: int) -> None:
        self._low, self._rest = low, rest
        self.delay = 2 * REACH * factor + factor - 1 + max(low.delay * factor, rest.delay)
        self._down = Decimator(factor)
        self._up_noisy, self._up_tracks = Interpolator(factor), TrackInterpolator(factor)
        self._input, self._low_tracks, self._rest_tracks = Queue(), Queue(3), Queue(3)

    def process(self, block: Array) -> Array:
        self._input.push(block)
        if len(low := self._down.process(block)):
            self._low_tracks.push(self._up_tracks.process(self._low.process(low)))
            low_band = self._up_noisy.process(low)
            self._rest_tracks.push(self._rest.process(self._input.pop(len(low_band)) - low_band))
        count = min(len(self._low_tracks), len(self._rest_tracks))
        rest = self._rest_tracks.pop(count)
        rest[VARIANCE] = np.nan_to_num(rest[VARIANCE])  # `rest` may have none
        return self._low_tracks.pop(count) + rest
