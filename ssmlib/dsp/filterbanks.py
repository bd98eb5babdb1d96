"""Maximally decimated cosine-modulated filter banks (§8.1)."""

import functools

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.buffers import Queue
from ssmlib.dsp.stft import root_hann

PQMF_TAPS_PER_BAND = 16
KAISER_BETA = 8.5


def _cosines(bands: int, time: Array, phase: Array | float = 0.0) -> Array:
    return np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, time) + phase)


def dct(bands: int) -> Array:
    """The DCT-II: one tap a band, linear phase, perfect reconstruction."""
    return _cosines(bands, np.arange(bands)).T


def mdct(bands: int) -> Array:
    """The MDCT with Malvar's sine window: two taps a band, perfect reconstruction."""
    return root_hann(2 * bands) * _cosines(bands, np.arange(2 * bands) + (bands + 1) / 2)


def pqmf(bands: int) -> Array:
    """A pseudo-QMF bank: long filters in which only neighbours overlap, and their aliasing cancels.

    The prototype is a Kaiser-windowed sinc, with its cutoff tuned so that neighbours cross at half power.
    """
    taps = PQMF_TAPS_PER_BAND * bands
    time = np.arange(taps) - (taps - 1) / 2
    window, edge = np.kaiser(taps, KAISER_BETA), np.cos(np.pi / (2 * bands) * time)
    cutoff = 1.0
    for _ in range(30):  # a contraction: the gain at the edge rises with the cutoff
        prototype = window * np.sinc(cutoff * time / (2 * bands))
        cutoff += 0.5 * (np.sqrt(0.5) - prototype @ edge / prototype.sum())
    return prototype * _cosines(bands, time, np.pi / 4 * (-1.0) ** np.arange(bands)[:, None])


BANKS = {"dct": dct, "mdct": mdct, "pqmf": pqmf}


@functools.cache
def _unit_filters(kind: str, bands: int) -> Array:
    filters = BANKS[kind](bands)
    return filters / np.linalg.norm(filters, axis=1, keepdims=True)


class FilterBank:
    """Analysis and synthesis, in blocks of any size.

    Subband sample l is the inner product of a row of `filters` with the input that ends at sample
    `(l + 1) * bands - 1`. The bank is orthonormal, so white noise keeps its variance in every band.
    """

    def __init__(self, kind: str, bands: int) -> None:
        self.bands, self.filters = bands, _unit_filters(kind, bands)
        self.taps = self.filters.shape[1]
        self.delay = self.taps - 1
        self._pieces = np.array(np.hsplit(self.filters, self.taps // bands))
        self._input = Queue(zeros=self.taps - bands)
        self._subbands = Queue(bands)

    def analyse(self, block: Array) -> Array:
        """The subband samples, shape (bands, samples), that this block completes."""
        self._input.push(block)
        past = self.taps - self.bands
        count = (len(self._input) - past) // self.bands
        columns = self._input.pop(count * self.bands, keep=past).reshape(-1, self.bands).T
        return self._convolve(self._pieces, columns, count)

    def synthesise(self, subbands: Array) -> Array:
        """The samples that these subband samples complete, aligned with the input."""
        self._subbands.push(subbands)
        future = len(self._pieces) - 1
        count = max(len(self._subbands) - future, 0)
        columns = self._subbands.pop(count, keep=future)
        return self._convolve(self._pieces[::-1].transpose(0, 2, 1), columns, count).T.ravel()

    def _convolve(self, pieces: Array, columns: Array, count: int) -> Array:
        out = np.zeros((self.bands, count))
        for start, piece in enumerate(pieces if count else ()):
            out += piece @ columns[:, start : start + count]
        return out

    def correlator(self, bins: int, lags: int) -> Array:
        """The matrix, (bins, bands, lags), that turns a fullband PSD into each band's autocorrelation.

        This is §8.2.1's "truncate, shift and stretch": the filter's squared response truncates, and taking
        every `bands`-th lag stretches, which also mirrors every second band.
        """
        size = 2 * (bins - 1)
        finer = -(-self.taps // size)
        response = np.abs(np.fft.rfft(self.filters, size * finer)[:, ::finer].T) ** 2
        response[[0, -1]] /= 2
        response /= response.sum(axis=0)
        angles = np.outer(np.linspace(0, np.pi, bins), self.bands * np.arange(lags))
        return response[:, :, None] * np.cos(angles)[:, None, :]
