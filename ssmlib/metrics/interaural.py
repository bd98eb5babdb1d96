"""How far processing moves a talker: the errors in the level and time differences between the ears."""

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.stft import Stft, power_of

OCTAVE_EDGES_HZ = (125, 250, 500, 1000, 2000, 4000, 8000)
SPEECH_RANGE_DB = 20
TIMING_BELOW_HZ = 1500  # above this, hearing does not follow the waveform
_DELAYS_US = np.arange(-1000, 1001)


def interaural_errors(clean: Array, test: Array, rate: int) -> tuple[float, float]:
    """The absolute error in level difference (dB) and in time difference (µs). Both are (samples, 2).

    Only the speech counts: the cells of the spectrogram where `clean` is within 20 dB of the loudest in
    its octave. The level error is the mean over octaves. A time difference is the peak of the
    cross-correlation below 1.5 kHz.
    """
    spectra = np.array([[Stft.at(rate).analyse(ear) for ear in pair.T] for pair in (clean, test)])
    hertz = np.linspace(0, rate / 2, spectra.shape[-1])
    octave = np.digitize(hertz, OCTAVE_EDGES_HZ, right=True)
    products = spectra[:, 0] * spectra[:, 1].conj()
    level_errors, cross = [], np.zeros((2, len(hertz)), complex)
    for band in (octave == index for index in range(1, len(OCTAVE_EDGES_HZ))):
        if band.any():
            power = power_of(spectra[..., band])
            speech = power[0].sum(axis=0) > power[0].sum(axis=0).max() * 10 ** (-SPEECH_RANGE_DB / 10)
            left, right = 10 * np.log10(power[..., speech].sum(axis=-1)).T
            level_errors.append(np.ptp(left - right))
            cross[:, band] = (speech * products[..., band]).sum(axis=1)
    low = hertz < TIMING_BELOW_HZ
    correlation = (cross[:, low] @ np.exp(2e-6j * np.pi * np.outer(hertz[low], _DELAYS_US))).real
    return float(np.mean(level_errors)), float(np.ptp(_DELAYS_US[correlation.argmax(axis=1)]))
