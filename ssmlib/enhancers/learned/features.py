"""What the network sees of a noisy spectrum. Nothing here depends on the absolute level."""

import numpy as np

from ssmlib._jit import inline, kernel
from ssmlib._types import Array
from ssmlib.dsp.stft import Stft

BINS = 257  # 0 to 8 kHz, 31.25 Hz apart
FINE_BINS = 96  # below 3 kHz, where harmonics are resolved, each bin is a band of its own
BINS_PER_COARSE_BAND = 5
BANDS = 128
FEATURES = 8

BAND_OF_BIN = np.r_[:FINE_BINS, np.arange(FINE_BINS, BANDS).repeat(BINS_PER_COARSE_BAND), BANDS - 1]

_MEMORY_S = 1.5  # of the running level and of each band's running mean
_FLOOR_FALL_S, _FLOOR_RISE_S = 0.08, 2.0
_FAINTEST, _LOUDEST = 1e-9, 1e5  # of a band's power against the level


def nominal_advance(stft: Stft) -> Array:
    """The turn from one frame to the next of a steady tone at the centre of each bin."""
    return np.exp(2j * np.pi * np.arange(BINS) * stft.hop / stft.size)


class Features:
    """Turns successive frames of one channel into the network's input.

    For each band: log power against the running level, against the band's running mean and
    against its floor; compressed magnitude; the phase advance since the last frame, less the
    nominal one; and the phase step to the next bin, which tells where in the frame the energy is.
    """

    def __init__(self, stft: Stft, rate: int) -> None:
        self._advance = nominal_advance(stft)
        self._hop_s = stft.hop / rate
        self._previous = np.zeros(BINS, np.complex128)
        self._trackers = np.zeros((2, BANDS))
        self._level_and_count = np.zeros(2)

    def __call__(self, spectra: Array) -> Array:
        """(frames, BINS) to (frames, BANDS, FEATURES)."""
        out = np.zeros((len(spectra), BANDS, FEATURES), np.float32)
        state = self._previous, self._trackers, self._level_and_count
        _extract(spectra, self._advance, self._hop_s, *state, out)
        return out


@inline
def _direction(real: float, imaginary: float) -> tuple[float, float]:
    scale = 1.0 / (np.sqrt(real * real + imaginary * imaginary) + _FAINTEST)
    return scale * real, scale * imaginary


@kernel
def _extract(
    spectra: Array,
    advance: Array,
    hop_s: float,
    previous: Array,
    trackers: Array,
    level_and_count: Array,
    out: Array,
) -> None:
    mean, floor = trackers[0], trackers[1]
    power = np.empty(BANDS)
    turn = np.empty(BANDS, np.complex128)
    step = np.empty(BANDS, np.complex128)
    for t in range(len(spectra)):
        y = spectra[t]
        total = 0.0
        for b in range(BANDS):
            power[b] = turn[b] = step[b] = 0.0
        for k in range(BINS - 1):
            b = BAND_OF_BIN[k]
            share = 1.0 if k < FINE_BINS else 1.0 / BINS_PER_COARSE_BAND
            bin_power = y[k].real * y[k].real + y[k].imag * y[k].imag
            power[b] += share * bin_power
            turn[b] += y[k] * (previous[k] * advance[k]).conjugate()
            step[b] += y[k] * y[k + 1].conjugate()
            previous[k] = y[k]
            if k >= 3:  # rumble and DC say nothing of the speech's level
                total += bin_power / BINS
        if total == 0.0:
            continue
        level_and_count[1] += 1
        start = 1.0 / level_and_count[1]  # plain averages until the memory has filled
        rate = max(start, hop_s / _MEMORY_S)
        level_and_count[0] += rate * (total - level_and_count[0])
        level = level_and_count[0]
        log_level = np.log(level)
        for b in range(BANDS):
            relative = np.log(np.float32(min(power[b] / level, _LOUDEST) + _FAINTEST))
            log_power = relative + log_level
            mean[b] += rate * (log_power - mean[b])
            pace = hop_s / (_FLOOR_FALL_S if log_power < floor[b] else _FLOOR_RISE_S)
            floor[b] += max(start, pace) * (log_power - floor[b])
            out[t, b, 0] = 0.25 * relative + 0.75
            out[t, b, 1] = 0.4 * (log_power - mean[b])
            out[t, b, 2] = 0.4 * (log_power - floor[b]) - 0.8
            out[t, b, 3] = np.exp(np.float32(0.2) * relative) - 0.7
            out[t, b, 4], out[t, b, 5] = _direction(turn[b].real / level, turn[b].imag / level)
            out[t, b, 6], out[t, b, 7] = _direction(step[b].real / level, step[b].imag / level)
