"""The active speech level of ITU-T Recommendation P.56, method B."""

from math import ceil, exp

import numpy as np

from ssmlib._jit import kernel
from ssmlib._types import Array

SMOOTHING_SECONDS = 0.03
HANGOVER_SECONDS = 0.2
MARGIN_DB = 15.9
THRESHOLDS = 16


def active_level(speech: Array, rate: int) -> float:
    """The mean power of `speech` while the talker is active; 0 for silence.

    Speech is active while its envelope is above a threshold, and for a hangover after. The threshold
    is the one that lies 15.9 dB below the level that it yields. The Recommendation searches thresholds
    6 dB apart from full scale down. Here they start from the peak, so the level scales exactly.

    Examples
    --------
    >>> tone = np.sin(np.arange(160_000))
    >>> round(active_level(np.append(tone, np.zeros(160_000)), 16_000), 1)
    0.5
    """
    speech = np.ascontiguousarray(speech, float)
    if not speech.any():
        return 0.0
    thresholds = abs(speech).max() * 2.0 ** np.arange(-THRESHOLDS, 0)
    active = _active_samples(
        speech, thresholds, exp(-1 / rate / SMOOTHING_SECONDS), ceil(HANGOVER_SECONDS * rate)
    )
    levels = 10 * np.log10(np.square(speech).sum() / np.maximum(active, 1))
    excess = levels - 20 * np.log10(thresholds) - MARGIN_DB
    above = max(1, int(np.argmax(excess <= 0)))  # the first threshold within the margin
    return float(10 ** (np.interp(0, -excess[above - 1 : above + 1], levels[above - 1 : above + 1]) / 10))


@kernel
def _active_samples(speech: Array, thresholds: Array, memory: float, hangover: int) -> Array:
    active, until = np.zeros(len(thresholds)), np.full(len(thresholds), -1)
    smoothed = envelope = 0.0
    for i in range(len(speech)):
        smoothed = memory * smoothed + (1 - memory) * abs(speech[i])
        envelope = memory * envelope + (1 - memory) * smoothed
        for j in range(len(thresholds)):
            until[j] = i + hangover if envelope >= thresholds[j] else until[j]
            active[j] += i <= until[j]
    return active
