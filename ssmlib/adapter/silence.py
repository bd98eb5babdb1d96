"""Keeping digital silence from an enhancer, whose noise tracker would take it for the noise."""

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.buffers import Queue
from ssmlib.enhancers.base import Processor


class SkipSilence:
    """A processor that pauses in runs of exact zeros, and returns exactly `n - delay` samples for n.

    The output is muted from `hold` samples into a run. The inner processor gets `delay` zeros more,
    which drains all that came before, and then nothing until the signal resumes.
    """

    def __init__(self, inner: Processor, hold: int, shape: tuple[int, ...] = ()) -> None:
        self._inner, self._hold, self._shape = inner, hold, shape
        self.delay = inner.delay
        self._run = hold + self.delay  # as if silence came before the signal
        self._heard, self._heard_of_fed = Queue(), Queue()
        self._ready = Queue(3, *shape)

    def process(self, block: Array) -> Array:
        heard = fed = np.asarray(np.atleast_2d(block).any(axis=0))
        if heard.all():
            self._run = 0 if len(heard) else self._run
        else:
            index = np.arange(len(heard))
            run = index - np.maximum.accumulate(np.where(heard, index, -1 - self._run))
            self._run = run[-1]
            heard, fed = run <= self._hold, run <= self._hold + self.delay
            block = block[..., fed]
        self._heard.push(heard)
        self._heard_of_fed.push(heard[fed])

        if block.size:
            tracks = self._inner.process(np.ascontiguousarray(block))
            wanted = self._heard_of_fed.pop(tracks.shape[-1]) > 0
            self._ready.push(tracks if wanted.all() else tracks[..., wanted])

        due = self._heard.pop(max(0, len(self._heard) - self.delay)) > 0
        if due.all():
            return self._ready.pop(len(due))
        out = np.zeros((3, *self._shape, len(due)))
        out[..., due] = self._ready.pop(int(due.sum()))
        return out
