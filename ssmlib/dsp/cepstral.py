"""Cepstro-temporal smoothing of a speech spectrum (Breithaupt, Gerkmann and Martin, 2008).

Speech fills few cepstral coefficients: the lowest, for its envelope, and a peak at the pitch period.
Those are left free to change. The rest, where the noise's random peaks lie, are smoothed over time.
"""

import numpy as np

from ssmlib._jit import kernel
from ssmlib._types import Array
from ssmlib.dsp.stft import Stft
from ssmlib.dsp.trackers import memory

QUEFRENCIES_MS, SMOOTHING_SECONDS = (0.19, 1.25), (0.01, 0.045, 0.5)  # three ranges, and a time for each
PITCH_SECONDS, RELAX_SECONDS = 0.01, 0.1
PITCH_HZ = (70, 400)
PITCH_THRESHOLD = 0.4
PITCH_WIDTH_MS = 0.125
LEAST_SNR = 0.001  # the floor under the logarithm
CORRECTION = 1.2  # smoothing logarithms underestimates a power


class CepstralSmoother:
    """Estimates the a-priori SNR of each bin from the noisy power and the noise power."""

    def __init__(self, stft: Stft, rate: int) -> None:
        hop_seconds, self._size = stft.hop / rate, stft.size
        ranges = np.searchsorted(QUEFRENCIES_MS, 1000 * np.arange(stft.bins) / rate)
        self._resting = np.array([memory(hop_seconds, time) for time in SMOOTHING_SECONDS])[ranges]
        self._memory = self._resting.copy()
        self._cepstrum = np.full(stft.bins, np.nan)
        self._rates = memory(hop_seconds, PITCH_SECONDS), memory(hop_seconds, RELAX_SECONDS)
        self._periods = rate // PITCH_HZ[1], min(rate // PITCH_HZ[0], stft.bins)
        self._width = max(1, round(PITCH_WIDTH_MS * rate / 1000))
        # Harmonics are clearest below about 2 kHz. This kernel, along quefrency, looks only there.
        taper = np.hamming(2 * round(rate / 4000) + 1)
        self._taper = taper * 4.4 / taper.sum() * rate / 16_000

    def update(self, power: Array, noise: Array) -> Array:
        """The SNR, as a ratio. All are (frames, bins)."""
        cepstra = np.fft.irfft(np.log(np.maximum(power / noise - 1, LEAST_SNR)), self._size)
        state = self._cepstrum, self._memory, self._resting
        _smooth(cepstra, *state, self._taper, *self._periods, self._width, *self._rates, PITCH_THRESHOLD)
        return CORRECTION * np.exp(np.fft.rfft(cepstra).real)


@kernel
def _smooth(
    cepstra: Array,
    smoothed: Array,
    memories: Array,
    resting: Array,
    taper: Array,
    shortest: int,
    longest: int,
    width: int,
    at_pitch: float,
    relax: float,
    threshold: float,
) -> None:
    for cepstrum in cepstra:
        period, peak = -width - 1, threshold
        for q in range(shortest, longest):
            height = 0.0
            for j in range(len(taper)):
                height += taper[j] * cepstrum[q + j - len(taper) // 2]
            if height > peak:
                period, peak = q, height
        first = np.isnan(smoothed[0])
        for q in range(len(smoothed)):
            memories[q] = (
                at_pitch if abs(q - period) <= width else relax * memories[q] + (1 - relax) * resting[q]
            )
            smoothed[q] = (
                cepstrum[q] if first else memories[q] * smoothed[q] + (1 - memories[q]) * cepstrum[q]
            )
            cepstrum[q] = cepstrum[-q] = smoothed[q]
