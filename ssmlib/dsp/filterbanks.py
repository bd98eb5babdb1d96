"""Maximally decimated cosine-modulated filter banks (§8.1).

Each filter is one window times a cosine that repeats, so a bank is a function that returns the window,
shape (taps,), and one period of the cosines, shape (bands, period).
"""

import functools

import numpy as np

from ssmlib._jit import tight_kernel
from ssmlib._types import Array
from ssmlib.dsp.buffers import Queue
from ssmlib.dsp.stft import root_hann

PQMF_TAPS_PER_BAND = 16
KAISER_BETA = 8.5


def _cosines(bands: int, time: Array, phase: Array | float = 0.0) -> Array:
    return np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, time) + phase)


def dct(bands: int) -> tuple[Array, Array]:
    """The DCT-II: one tap a band, linear phase, perfect reconstruction."""
    return np.ones(bands), _cosines(bands, np.arange(bands)).T


def mdct(bands: int) -> tuple[Array, Array]:
    """The MDCT with Malvar's sine window: two taps a band, perfect reconstruction."""
    return root_hann(2 * bands), _cosines(bands, np.arange(2 * bands) + (bands + 1) / 2)


def pqmf(bands: int) -> tuple[Array, Array]:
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
    signs = (-1.0) ** (np.arange(taps) // (2 * bands))  # the cosines change sign from period to period
    return signs * prototype, _cosines(
        bands, time[: 2 * bands], np.pi / 4 * (-1.0) ** np.arange(bands)[:, None]
    )


BANKS = {"dct": dct, "mdct": mdct, "pqmf": pqmf}


@functools.cache
def _design(kind: str, bands: int) -> tuple[Array, Array, Array]:
    """The window with one period a row, the cosines, and the filters, scaled to unit energy."""
    window, cosines = BANKS[kind](bands)
    filters = window * np.tile(cosines, len(window) // cosines.shape[1])
    norms = np.linalg.norm(filters, axis=1, keepdims=True)
    return window.reshape(-1, cosines.shape[1]), cosines / norms, filters / norms


@tight_kernel
def _fold(samples: Array, window: Array, hop: int, folded: Array) -> None:
    """Window the input at each hop, and add up its periods."""
    period = window.shape[1]
    for row in range(len(folded)):
        for j in range(len(window)):
            piece = samples[row * hop + j * period :]
            for n in range(period):
                folded[row, n] += window[j, n] * piece[n]


@tight_kernel
def _unfold(folded: Array, window: Array, hop: int, samples: Array) -> None:
    """The transpose of `_fold`."""
    period = window.shape[1]
    for row in range(len(folded)):
        for j in range(len(window)):
            piece = samples[row * hop + j * period :]
            for n in range(period):
                piece[n] += window[j, n] * folded[row, n]


class FilterBank:
    """Analysis and synthesis, in blocks of any size.

    Subband sample l is the inner product of a row of `filters` with the input that ends at sample
    `(l + 1) * bands - 1`. The bank is orthonormal, so white noise keeps its variance in every band.
    """

    def __init__(self, kind: str, bands: int) -> None:
        self._window, self._cosines, self.filters = _design(kind, bands)
        self.bands, self.taps = self.filters.shape
        self.delay = self.taps - 1
        self._input, self._output = Queue(zeros=self.taps - bands), Queue(skip=self.taps - bands)
        self._tail = np.zeros(self.taps - bands)

    def analyse(self, block: Array) -> Array:
        """The subband samples, shape (bands, samples), that this block completes."""
        self._input.push(block)
        past = self.taps - self.bands
        folded = np.zeros(((len(self._input) - past) // self.bands, self._window.shape[1]))
        _fold(self._input.pop(len(folded) * self.bands, keep=past), self._window, self.bands, folded)
        return self._cosines @ folded.T

    def synthesise(self, subbands: Array) -> Array:
        """The samples that these subband samples complete, aligned with the input."""
        samples = np.concatenate([self._tail, np.zeros(subbands.size)])
        _unfold(subbands.T @ self._cosines, self._window, self.bands, samples)
        self._output.push(samples[: subbands.size])
        self._tail = samples[subbands.size :]
        return self._output.pop()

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
