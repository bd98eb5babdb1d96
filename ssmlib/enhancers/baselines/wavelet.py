"""Wavelet-packet thresholding (Donoho and Johnstone, 1994), as thesis §4.2 uses it."""

from dataclasses import dataclass, field
from math import log, log2, sqrt

import numpy as np
import pywt

from ssmlib._types import Array
from ssmlib.dsp.buffers import Queue
from ssmlib.dsp.stft import Stft, power_of, root_hann
from ssmlib.dsp.trackers import GerkmannHendriks, Tracker, require_tracker
from ssmlib.enhancers.base import Enhancer, Processor, require

WAVELET = "db6"
BAND_HZ = 250
BAND_SAMPLES = 64
FRAMES_PER_HOP = 4  # of the noise tracker, in one hop from block to block


@dataclass(frozen=True)
class WaveletPacket(Enhancer):
    """A full Daubechies-6 tree on half-overlapping blocks, with 64 coefficients in each band.

    Each coefficient shrinks towards zero by `threshold` standard deviations of its band's noise. The
    default is the universal threshold for a band, √(2 ln 64).
    """

    tracker: Tracker = field(default_factory=GerkmannHendriks)
    threshold: float = sqrt(2 * log(BAND_SAMPLES))

    def __post_init__(self) -> None:
        require_tracker(self.tracker)
        require(0 <= self.threshold <= 100, "threshold must be from 0 to 100")

    @property
    def label(self) -> str:
        return "WPT"

    def start(self, rate: int, seed: int) -> Processor:
        return _Thresholding(self, rate)


class _Thresholding:
    def __init__(self, method: WaveletPacket, rate: int) -> None:
        self._levels, self._threshold = max(1, round(log2(rate / 2 / BAND_HZ))), method.threshold
        size = BAND_SAMPLES << self._levels
        self._blocks = Stft(np.ones(size), size // 2, synthesis=root_hann(size) ** 2)
        hop = self._blocks.hop // FRAMES_PER_HOP
        self._frames = Stft(root_hann(2 * hop), hop)
        self._offset = np.fft.rfft(root_hann(2 * hop)) / root_hann(2 * hop).sum()
        self._tracking = method.tracker.start(self._frames, rate)
        self._weights = _band_weights(self._levels, self._frames.size)
        self._variances = Queue(1 << self._levels)
        self.delay = self._blocks.delay

    def process(self, block: Array) -> Array:
        spectra, size = self._blocks.analyse(block), self._blocks.size
        frames = self._frames.analyse(block)
        frames -= frames[:, :1] * self._offset  # a DC offset would set the threshold of the whole lowest band
        spectra[:, 0] = 0
        self._variances.push(self._weights @ self._tracking.update(power_of(frames)).T)
        if not len(spectra):
            return np.zeros((3, 0))
        noise = self._variances.pop(len(spectra) * FRAMES_PER_HOP).T[FRAMES_PER_HOP - 1 :: FRAMES_PER_HOP]

        bands = np.fft.irfft(spectra)[:, None]  # the blocks, scaled by 1 / √size
        for _ in range(self._levels):
            bands = np.concatenate(pywt.dwt(bands, WAVELET, "periodization"), axis=1)
        limit = self._threshold * np.sqrt(noise / size)[..., None]
        bands -= bands.clip(-limit, limit)
        for _ in range(self._levels):
            bands = pywt.idwt(*np.split(bands, 2, axis=1), WAVELET, "periodization")
        return self._blocks.tracks(np.fft.rfft(bands[:, 0]), None, noise)


def _band_weights(levels: int, size: int) -> Array:
    """Each band's squared response on the bins of a `size`-point spectrum. A row sums to one."""
    filters = abs(np.fft.fft(pywt.Wavelet(WAVELET).filter_bank[:2], size)) ** 2
    bins = np.arange(size // 2 + 1)
    weights = np.where(bins % (size // 2), 2.0, 1.0)[None]
    for level in range(levels):
        weights = np.concatenate([weights * response[(bins << level) % size] for response in filters])
    return weights / weights.sum(axis=1, keepdims=True)


WPT = WaveletPacket(threshold=1.6)  # the universal threshold removes much of the speech
