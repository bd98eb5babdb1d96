"""Bark spectral distortion (Wang, Sekey and Gersho, 1992): the error in each critical band's loudness."""

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.stft import power_of
from ssmlib.metrics.signal import Signal

RATE = 8_000
BARKS = np.arange(1, 16)
LISTENING_LEVEL_DB = 78  # of the reference, in dB SPL


def _excitation(signal: Signal) -> Array:
    """The power in each frame and critical band, weighted for equal loudness, in the signal's own units."""
    hertz = np.fft.rfftfreq(signal.fft_size, 1 / RATE)[:-1]
    offset = 6 * np.arcsinh(hertz / 600) - BARKS[:, None] - 0.215
    bands = 10 ** ((7 - 7.5 * offset - 17.5 * np.sqrt(0.196 + offset**2)) / 10)
    delay = np.exp(-2j * np.pi * hertz / RATE)
    bands *= abs((2.6 + delay) / (1.6 + delay) * 2.6 / 3.6) ** 2
    bands /= signal.fft_size / 2 * 0.375 * signal.frame_length  # 0.375 is the Hann window's mean square
    return np.concatenate([power_of(spectra) @ bands.T for spectra in signal.spectra()])


def _sones(excitation: Array) -> Array:
    phons = 10 * np.log10(np.maximum(excitation, 1))
    return np.where(phons >= 40, 2 ** ((phons - 40) / 10), (phons / 40) ** 2.642)


def bsd(clean: Signal, test: Signal) -> float:
    """Squared loudness error over squared loudness, in all frames, pauses too; 0 is best."""
    scale = 10 ** (LISTENING_LEVEL_DB / 10) / np.mean(clean.samples**2)
    wanted, heard = (_sones(scale * signal.at(RATE).analysis(_excitation)) for signal in (clean, test))
    return float(np.sum((heard - wanted) ** 2) / np.sum(wanted**2))
