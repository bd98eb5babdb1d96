"""Removing a DC offset, which would mislead a noise tracker and use up a model's poles."""

import numpy as np

from ssmlib._jit import tight_kernel
from ssmlib._types import Array
from ssmlib.enhancers.base import Processor

MEMORY_SECONDS = 2
SILENT_ZEROS = 4  # in a row; fewer happen by chance in integer samples, and are shifted like the rest


@tight_kernel
def _centre(samples: Array, state: Array, memory: int) -> None:
    """`state` is the mean, the samples in it, and the latest run of zeros. Digital silence is left out."""
    mean, count, zeros = state[0], state[1], state[2]
    for k in range(len(samples)):
        zeros = 0 if samples[k] else zeros + 1
        if zeros < SILENT_ZEROS:
            count = min(count + 1, memory)
            mean += (samples[k] - mean) * (1 / count)
            samples[k] -= mean
    state[0], state[1], state[2] = mean, count, zeros


class WithoutOffset:
    """`inner`, on the signal less its running mean, which adds no delay."""

    def __init__(self, inner: Processor, rate: int, channels: int = 1) -> None:
        self._inner, self._states, self._memory = inner, np.zeros((channels, 3)), MEMORY_SECONDS * rate
        self.delay = inner.delay

    def process(self, block: Array) -> Array:
        centred = np.array(block, float, order="C")
        for channel, state in zip(np.atleast_2d(centred), self._states, strict=True):
            _centre(channel, state, self._memory)
        return self._inner.process(centred)
