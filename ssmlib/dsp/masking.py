"""The simultaneous masking threshold of MPEG-1's psychoacoustic model 1 (ISO/IEC 11172-3)."""

import numpy as np

from ssmlib._jit import inline, kernel
from ssmlib._types import Array

CRITICAL_EDGES_HZ = (0, 100, 200, 300, 400, 510, 630, 770, 920, 1080, 1270, 1480, 1720, 2000, 2320, 2700,
                     3150, 3700, 4400, 5300, 6400, 7700, 9500, 12000, 15500)  # fmt: skip
TONAL_MARGIN = 10**0.7
BARK_STEP = 0.5  # the threshold is worked out this far apart, and interpolated
NEPERS_PER_DB = np.log(10) / 10


def bark(hz: Array) -> Array:
    """Zwicker's critical-band rate."""
    return 13 * np.arctan(0.00076 * hz) + 3.5 * np.arctan((hz / 7500) ** 2)


def threshold_in_quiet(hz: Array) -> Array:
    """The softest audible tone in dB SPL, by Terhardt's formula, held constant outside 50 Hz to 18 kHz."""
    khz = np.clip(hz / 1000, 0.05, 18)
    return 3.64 * khz**-0.8 - 6.5 * np.exp(-0.6 * (khz - 3.3) ** 2) + 1e-3 * khz**4


def masking_threshold(power: Array, rate: int) -> Array:
    """The power in each bin that a sound makes inaudible.

    `power` has shape (frames, bins), from 0 Hz to half of `rate`. It and the result are sound pressure
    levels on a linear scale: 1 is 0 dB SPL.
    """
    hz = np.linspace(0, rate / 2, power.shape[1])
    barks = bark(hz)
    edges = np.unique(np.searchsorted(hz, [*CRITICAL_EDGES_HZ, rate]))
    reach = np.select([hz < 5500, hz < 11000], [2, 3], 6)
    quiet = 10 ** (threshold_in_quiet(hz) / 10)
    return _threshold(np.ascontiguousarray(power, float), barks, quiet, edges, reach)


@inline
def _find_maskers(power: Array, edges: Array, reach: Array, tonal: Array, noisy: Array) -> None:
    """Tonal maskers are peaks 7 dB above their neighbours; what is left of a critical band is one masker."""
    bins = len(power)
    for k in range(bins):
        tonal[k], noisy[k] = 0.0, power[k]
    for k in range(2, bins):
        if k + reach[k] < bins and power[k] > power[k - 1] and power[k] >= power[k + 1]:
            around = 0.0
            for j in range(2, reach[k] + 1):
                around = max(around, power[k - j], power[k + j])
            if power[k] > TONAL_MARGIN * around:
                tonal[k] = power[k - 1] + power[k] + power[k + 1]
                for j in range(k - reach[k], k + reach[k] + 1):
                    noisy[j] = 0.0
    for band in range(len(edges) - 1):
        first, last, total = edges[band], edges[band + 1] - 1, 0.0
        for k in range(first, last + 1):
            total += noisy[k]
            noisy[k] = 0.0
        noisy[int(np.sqrt(first * last) + 0.5)] = total


@inline
def _thin_maskers(barks: Array, quiet: Array, tonal: Array, noisy: Array) -> None:
    """Drop inaudible maskers, and the weaker of two within half a Bark."""
    kept, kept_power = 0, 0.0
    for k in range(len(barks)):
        power = max(tonal[k], noisy[k])
        crowded = barks[k] - barks[kept] < 0.5
        if power < quiet[k] or (crowded and power <= kept_power):
            tonal[k] = noisy[k] = 0.0
            continue
        if crowded and kept_power:
            tonal[kept] = noisy[kept] = 0.0
        kept, kept_power = k, power


@inline
def _spread(distance: float, level: float) -> float:
    """The fall in dB of a masker's effect at `distance` Bark above it, from −3 to 8."""
    if distance < -1:
        return 17 * distance - 0.4 * level + 11
    if distance < 0:
        return (0.4 * level + 6) * distance
    if distance < 1:
        return -17 * distance
    return min(0.15 * level - 17, 0.0) * (distance - 1) - 17


@kernel
def _threshold(power: Array, barks: Array, quiet: Array, edges: Array, reach: Array) -> Array:
    frames, bins = power.shape
    out, tonal, noisy = np.empty((frames, bins)), np.empty(bins), np.empty(bins)
    masked = np.empty(int(barks[-1] / BARK_STEP) + 2)
    for t in range(frames):
        _find_maskers(power[t], edges, reach, tonal, noisy)
        _thin_maskers(barks, quiet, tonal, noisy)
        for i in range(len(masked)):
            masked[i] = 0.0
        for k in range(bins):
            if tonal[k] or noisy[k]:
                level = np.log(max(tonal[k], noisy[k])) / NEPERS_PER_DB
                offset = 0.275 * barks[k] + 6.025 if tonal[k] > noisy[k] else 0.175 * barks[k] + 2.025
                first, last = int((barks[k] - 3) / BARK_STEP + 1), int((barks[k] + 8) / BARK_STEP)
                for i in range(max(first, 0), min(last + 1, len(masked))):
                    fall = _spread(i * BARK_STEP - barks[k], level)
                    masked[i] += np.exp(NEPERS_PER_DB * (level - offset + fall))
        for k in range(bins):
            i = int(barks[k] / BARK_STEP)
            share = barks[k] / BARK_STEP - i
            out[t, k] = quiet[k] + (1 - share) * masked[i] + share * masked[i + 1]
    return out
