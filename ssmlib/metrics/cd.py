"""Cepstral distance between all-pole envelopes (Kitawaki et al., 1988)."""

import numpy as np

from ssmlib._types import Array
from ssmlib.metrics.lpc import whitening_filters
from ssmlib.metrics.signal import Signal, audible, trimmed_mean

CAP_DB = 10.0


def _cepstra(signal: Signal) -> Array:
    """Coefficients 1 to M of each frame's envelope, by the recursion from its predictor."""
    a = signal.analysis(whitening_filters)
    c = np.zeros_like(a)
    for n in range(1, a.shape[1]):
        c[:, n] = -a[:, n] - (c[:, 1:n] * a[:, n - 1 : 0 : -1]) @ np.arange(1, n) / n
    return c


def cepstral_distance(clean: Signal, test: Signal) -> float:
    """The RMS difference in dB between the two envelopes' shapes, whatever their levels; 0 is best."""
    difference = (clean.analysis(_cepstra) - _cepstra(test))[audible(clean)]
    return trimmed_mean(np.minimum(10 / np.log(10) * np.sqrt(2 * np.sum(difference**2, axis=1)), CAP_DB))
