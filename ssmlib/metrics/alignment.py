"""The constant delay of a signal behind its reference."""

from typing import NamedTuple

import numpy as np

from ssmlib._types import Array
from ssmlib.metrics.blocks import Blocks

MAX_DELAY_SECONDS = 2
# A peak counts if it stands this far above the RMS of all lags, or, as in a short clip, is this coefficient.
PROMINENCE, COEFFICIENT = 15, 0.7


class Alignment(NamedTuple):
    """In samples. `delay` is negative for a test signal that is early, and 0 if none stands out."""

    delay: int
    clean_length: int
    test_length: int


def align(clean: Blocks, test: Blocks, rate: int) -> Alignment:
    """Read both signals to their ends, and find the peak of their cross-correlation, of either sign.

    It correlates their differences from sample to sample, in which neither rumble nor pitch rules.
    """
    reach, step = MAX_DELAY_SECONDS * rate, max(1, round(rate / 16_000))
    size = 1 << (4 * reach).bit_length()
    hop, lengths, energy = size - 2 * reach, [0, 0], np.zeros(2)
    cross, before = np.zeros(size // 2 + 1, complex), np.zeros((reach, test.peek(0).shape[1]))
    while len(test.peek(1)) or len(clean.peek(1)):
        x = _differences(clean.peek(hop + step), step)
        ahead = _differences(test.peek(hop + reach + step), step)
        y = np.concatenate([before, ahead])
        cross += (np.fft.rfft(x.T, size).conj() * np.fft.rfft(y.T, size)).sum(axis=0)
        energy += np.square(x).sum(), np.square(ahead[:hop]).sum()
        before = y[hop : hop + reach]
        lengths = [length + len(side.take(hop)) for length, side in zip(lengths, (clean, test), strict=True)]
    correlation = abs(np.fft.irfft(cross)[: 2 * reach + 1])
    possible = correlation[max(0, reach - lengths[0]) : reach + lengths[1] + 1]
    least = min(PROMINENCE * np.sqrt(np.mean(possible**2)), COEFFICIENT * np.sqrt(energy).prod())
    # A signal that repeats itself fits at several lags, and then no delay is the likeliest.
    found = correlation.max() > max(least, 1.01 * correlation[reach])
    return Alignment(int(correlation.argmax()) - reach if found else 0, *lengths)


def _differences(samples: Array, step: int) -> Array:
    return samples[step:] - samples[: max(0, len(samples) - step)]
