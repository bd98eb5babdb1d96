"""The global speech prior: for each frequency, a Gaussian mixture over the level-normalised log-power."""

from functools import cache

import numpy as np

from ssmlib._sources import DATA
from ssmlib._types import Array

FILE = DATA / "speech_priors.npy"
RATE = 16_000


@cache
def trained() -> Array:
    """Shape (components, 3, bins): weights, means and variances, in 32 ms frames at 16 kHz."""
    return np.load(FILE)


def at(hertz: Array, rate: int) -> Array:
    """`trained`, with log-weights, for bins at these frequencies and this sample rate."""
    last = trained().shape[-1] - 1
    priors = trained()[..., np.rint(hertz * 2 * last / RATE).astype(int).clip(0, last)]
    priors[:, 0] = np.log(priors[:, 0])
    priors[:, 1] += np.log(rate / RATE)  # the same power lies in a smaller share of the bins
    return priors
