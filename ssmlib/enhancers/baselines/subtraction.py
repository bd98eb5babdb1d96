"""Spectral subtraction, over the whole spectrum (thesis §3.4.1) and band by band."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.stft import Stft
from ssmlib.enhancers.base import require
from ssmlib.enhancers.baselines.gain import GainRule, SpectralGain


@dataclass(frozen=True)
class SpectralSubtraction(SpectralGain):
    """|X|^α = |Z|^α − β|V|^α (thesis eq. 18), with α the `exponent` and β the `oversubtraction`.

    `floor` is the least share of a bin's power that is kept.
    """

    exponent: float = 2
    oversubtraction: float = 2
    floor: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 < self.exponent <= 4, "exponent must be above 0 and at most 4")
        require(0 <= self.oversubtraction <= 100, "oversubtraction must be from 0 to 100")
        require(0 <= self.floor <= 1, "floor must be from 0 to 1")

    @property
    def label(self) -> str:
        return "SPECSUB"

    def rule(self, stft: Stft, rate: int) -> GainRule:
        return self._gain

    def _gain(self, power: Array, noise: Array) -> Array:
        left = 1 - self.oversubtraction * _noise_share(power, noise) ** (self.exponent / 2)
        return np.maximum(left, self.floor ** (self.exponent / 2)) ** (1 / self.exponent)


@dataclass(frozen=True)
class MultibandSubtraction(SpectralGain):
    """Kamath and Loizou's (2002) power subtraction, stronger in the bands whose SNR is low.

    Bands are `band_hz` wide. `floor` is the least share of a bin's power that is kept. The paper's
    0.002 leaves more musical noise. To add no delay, magnitudes are averaged over two frames only.
    """

    band_hz: float = 1000
    floor: float = 0.02

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.band_hz >= 1000 / self.frame_ms, "band_hz must be at least a bin's width")
        require(0 <= self.floor <= 1, "floor must be from 0 to 1")

    @property
    def label(self) -> str:
        return "MSSUB"

    def rule(self, stft: Stft, rate: int) -> GainRule:
        hertz = np.fft.rfftfreq(stft.size, 1 / rate)
        hertz[-1] = hertz[-2]  # the last bin is not a band of its own
        _, starts, band = np.unique(hertz // self.band_hz, return_index=True, return_inverse=True)
        emphasis = np.array([1, 2.5, 1.5])[np.searchsorted([1000, 6000], hertz, "right")]  # δ, at 16 kHz
        return partial(self._gain, starts, band, emphasis, np.zeros((1, stft.bins)))

    def _gain(
        self, starts: Array, band: Array, emphasis: Array, last: Array, power: Array, noise: Array
    ) -> Array:
        magnitude = np.concatenate([last, np.sqrt(power)])
        last[:] = magnitude[-1]
        smoothed = (0.7 * magnitude[1:] + 0.3 * magnitude[:-1]) ** 2
        in_bands = (np.add.reduceat(spectrum, starts, axis=1) for spectrum in (smoothed, noise))
        snr_db = -10 * np.log10(_noise_share(*in_bands))
        oversubtraction = 4 - 0.15 * snr_db.clip(-5, 20)
        left = 1 - oversubtraction[:, band] * emphasis * _noise_share(smoothed, noise)
        return np.sqrt(np.maximum(left, self.floor))


def _noise_share(power: Array, noise: Array) -> Array:
    """Noise over noisy power, finite in digital silence."""
    return noise / (power + 1e-12 * noise)


SPECSUB = SpectralSubtraction(exponent=1, oversubtraction=1.2, floor=0.015)
MSSUB = MultibandSubtraction()
