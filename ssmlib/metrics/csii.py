"""Coherence speech intelligibility index (Kates and Arehart, 2005)."""

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.stft import power_of
from ssmlib.metrics.signal import NoSpeech, Signal, audible, frame_energies

# fmt: off
CENTRES_HZ = np.array(
    [150, 250, 350, 450, 570, 700, 840, 1000, 1170, 1370, 1600, 1850, 2150, 2500, 2900, 3400])
WIDTHS_HZ = np.array(
    [100, 100, 100, 110, 120, 140, 150, 160, 190, 210, 240, 280, 320, 380, 450, 550])
IMPORTANCE = np.array(
    [192, 312, 926, 1031, 735, 611, 495, 440, 440, 490, 486, 493, 490, 547, 555, 493])
# fmt: on
TINY = np.finfo(float).tiny


def _regions(clean: Signal) -> list[Array]:
    """For each block of frames, which are high, middle and low in level, as (3, frames)."""
    level = frame_energies(clean, windowed=False) / clean.frame_length / np.mean(clean.samples**2)
    regions = np.array([level >= 1, (level < 1) & (level >= 0.1), (level < 0.1) & audible(clean)])
    if (regions.sum(axis=1) < 2).any():
        raise NoSpeech("the reference lacks the loud, middling and soft frames of speech")
    ends = np.cumsum([len(block) for block in clean.frames(windowed=False)])
    return np.split(regions, ends[:-1], axis=1)


def csii_regions(clean: Signal, test: Signal) -> Array:
    """The index of the high-, middle- and low-level frames, each from 0 to 1."""
    regions = clean.analysis(_regions)
    cross = clean_power = test_power = np.zeros((3, clean.fft_size // 2))
    for member, x, y in zip(regions, clean.spectra(), test.spectra(), strict=True):
        cross = cross + member @ (x * y.conj())
        clean_power = clean_power + member @ power_of(x)
        test_power = test_power + member @ power_of(y)
    coherence = np.minimum(power_of(cross) / (clean_power * test_power + TINY), 1)

    hertz = np.arange(clean.fft_size // 2)[:, None] * clean.rate / clean.fft_size
    detuning = 4 * np.abs(CENTRES_HZ - hertz) / WIDTHS_HZ
    filters = (1 + detuning) * np.exp(-detuning)  # rounded-exponential auditory filters
    total = np.zeros(3)
    for member, y in zip(regions, test.spectra(), strict=True):
        for region, coherent in enumerate(coherence[:, :, None]):
            spectra = power_of(y[member[region]])
            speech = spectra @ (filters * coherent)
            distortion = spectra @ (filters * (1 - coherent))
            sdr = 10 * np.log10(speech / (distortion + 1e-6 * speech + TINY) + TINY)
            total[region] += np.average(np.clip(sdr / 30 + 0.5, 0, 1), 1, IMPORTANCE).sum()
    indices: Array = total / sum(member.sum(axis=1) for member in regions)
    return indices


def csii(clean: Signal, test: Signal) -> float:
    """Predicted fraction of sentences understood: Kates and Arehart's I3, at 16 kHz."""
    _, middle, low = csii_regions(clean.at(16_000), test.at(16_000))
    return float(1 / (1 + np.exp(3.47 - 1.84 * low - 9.99 * middle)))
