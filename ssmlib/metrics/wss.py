"""Klatt's (1982) weighted spectral slope distance, with the constants of Hu and Loizou (2008)."""

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.stft import power_of
from ssmlib.metrics.signal import Signal, audible, trimmed_mean

# fmt: off
CENTRES_HZ = np.array([
    50, 120, 190, 260, 330, 400, 470, 540, 617.372, 703.378, 798.717, 904.128, 1020.38, 1148.30,
    1288.72, 1442.54, 1610.70, 1794.16, 1993.93, 2211.08, 2446.71, 2701.97, 2978.04, 3276.17,
    3597.63,
])
WIDTHS_HZ = np.array([
    70, 70, 70, 70, 70, 70, 70, 77.3724, 86.0056, 95.3398, 105.411, 116.256, 127.914, 140.423,
    153.823, 168.154, 183.457, 199.776, 217.153, 235.631, 255.255, 276.072, 298.126, 321.465,
    346.136,
])
# fmt: on
GLOBAL_PEAK_DB, LOCAL_PEAK_DB = 20.0, 1.0


def _band_levels(signal: Signal) -> Array:
    """Level in dB of each frame's Gaussian-shaped critical bands."""
    bin_hz = signal.rate / signal.fft_size
    offsets = np.arange(signal.fft_size // 2)[:, None] - np.floor(CENTRES_HZ / bin_hz)
    filters = np.exp(-11 * (offsets * bin_hz / WIDTHS_HZ) ** 2) * WIDTHS_HZ[0] / WIDTHS_HZ
    filters[filters <= np.exp(-30 / (2 * 2.303))] = 0
    bands = np.concatenate([power_of(block) @ filters for block in signal.spectra()])
    levels: Array = 10 * np.log10(np.maximum(bands, 1e-14 * bands.mean() + np.finfo(float).tiny))
    return levels


def _slopes_and_weights(signal: Signal) -> tuple[Array, Array]:
    levels = _band_levels(signal)
    slopes = np.diff(levels)
    rising, band = slopes > 0, np.arange(slopes.shape[1])
    # Uphill from each band. Going right, the published measure stops one band short of the peak.
    right = np.minimum.accumulate(np.where(rising, len(band), band)[:, ::-1], axis=1)[:, ::-1] - 1
    left = np.maximum.accumulate(np.where(rising, band, -1), axis=1) + 1
    below_local = np.take_along_axis(levels, np.where(rising, right, left), 1) - levels[:, :-1]
    below_global = levels.max(axis=1, keepdims=True) - levels[:, :-1]
    return slopes, 1 / ((1 + below_global / GLOBAL_PEAK_DB) * (1 + below_local / LOCAL_PEAK_DB))


def wss(clean: Signal, test: Signal) -> float:
    """Squared difference of spectral slopes, weighted towards the peaks; 0 is best."""
    clean_slopes, clean_weights = clean.analysis(_slopes_and_weights)
    test_slopes, test_weights = test.analysis(_slopes_and_weights)
    distances = np.average((clean_slopes - test_slopes) ** 2, 1, clean_weights + test_weights)
    return trimmed_mean(distances[audible(clean)])
