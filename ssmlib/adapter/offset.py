"""Removing a DC offset, which would mislead a noise tracker and use up a model's poles."""

import numpy as np

from ssmlib._jit import tight_kernel
from ssmlib._types import Array
from ssmlib.enhancers.base import Processor

MEMORY_SECONDS = 2
SILENT_ZEROS = 4  # in a row; fewer happen by chance in integer samples, and are shifted like the rest
GROUP, SPIKE = 32, 100  # a group of samples is left out if one of them is this many times any other
# A mute has no offset, and taking the old one off its dither would make a loud noise of it. So the offset is
# limited to this many times the recent peak, which is forgotten this many times sooner than the mean.
PEAKS, PEAK_SPEED = 4, 200


@tight_kernel
def _centre(samples: Array, state: Array, memory: int) -> None:
    """Digital silence is left out of the mean. So is a lone spike, which would linger in it for seconds."""
    mean, count, zeros, grouped, largest, second, mean_before, count_before, peak = state
    for k in range(len(samples)):
        zeros = 0 if samples[k] else zeros + 1
        if zeros >= SILENT_ZEROS:
            continue
        size = abs(samples[k])
        grouped, largest, second = grouped + 1, max(largest, size), max(second, min(largest, size))
        count = min(count + 1, memory)
        mean += (samples[k] - mean) * (1 / count)
        peak = max(size, peak * (1 - PEAK_SPEED / memory))
        samples[k] -= min(max(mean, -PEAKS * peak), PEAKS * peak)
        if grouped == GROUP:
            if largest > SPIKE * second:
                mean, count = mean_before, count_before
            grouped, largest, second, mean_before, count_before = 0, 0, 0, mean, count
    kept = mean, count, zeros, grouped, largest, second, mean_before, count_before, peak
    for i, value in enumerate(kept):
        state[i] = value


class WithoutOffset:
    """`inner`, on the signal less its running mean, which adds no delay."""

    def __init__(self, inner: Processor, rate: int, channels: int = 1) -> None:
        self._inner, self._states, self._memory = inner, np.zeros((channels, 9)), MEMORY_SECONDS * rate
        self.delay = inner.delay

    def process(self, block: Array) -> Array:
        centred = np.array(block, float, order="C")
        for channel, state in zip(np.atleast_2d(centred), self._states, strict=True):
            _centre(channel, state, self._memory)
        return self._inner.process(centred)
