"""Noticing that a filter has lost the speech.

Where the speech model and the noise model resonate at one frequency, as both do on a tone, only the sum
of the two is measured. The estimate and its variance can then grow without end, and a large noise estimate
cancels them. Real speech is never much stronger than the mixture that holds it, which gives this away.
"""

from ssmlib._jit import inline

PEAK_MEMORY = 500  # samples


@inline
def follow_peak(peak: float, z: float, lag: int) -> float:
    """The noisy signal's recent peak. It is remembered long enough to bound an estimate that lags."""
    return max(peak * (1 - 1 / (PEAK_MEMORY + 2 * lag)), abs(z))


@inline
def is_lost(mean: float, variance: float, peak: float, r: float, headroom: float) -> bool:
    """Whether a speech sample's RMS is NaN, or above `headroom` times the peak. `r` is σv²."""
    return not mean * mean + abs(variance) <= headroom * headroom * (peak * peak + r)
