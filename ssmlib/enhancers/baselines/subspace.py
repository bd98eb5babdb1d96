"""The generalised subspace method of Hu and Loizou (2003); see thesis §3.4.2.

One transform diagonalises the covariance matrices of the speech and of the coloured noise. Directions
that hold no speech are dropped, and the others get a Wiener-like gain.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ssmlib._types import Array
from ssmlib.dsp.stft import Stft, root_hann
from ssmlib.enhancers.base import require
from ssmlib.enhancers.baselines.gain import FramedEnhancer, FrameFilter


@dataclass(frozen=True)
class KLT(FramedEnhancer):
    """Each frame gives the covariances, and is filtered in half-overlapping vectors of `vector_ms`."""

    vector_ms: float = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0.5 <= self.vector_ms <= self.frame_ms / 4, "vector_ms must be from 0.5 to frame_ms / 4")

    @property
    def max_rate(self) -> int:
        return 24_000  # the cost grows as the cube of the rate

    def filter(self, stft: Stft, rate: int) -> FrameFilter:
        return partial(_project, stft.size, max(1, round(self.vector_ms * rate / 2000)))


def _project(size: int, half: int, spectra: Array, power: Array, noise: Array) -> Array:
    covariances = (_covariances(np.fft.irfft(psd, size), half) for psd in (power, noise))
    return np.fft.rfft(_filter_vectors(np.fft.irfft(spectra, size), _estimators(*covariances)))


def _covariances(correlation: Array, half: int) -> Array:
    """The Toeplitz covariance of vectors of 2 × `half` samples, as (frames, 2, half, half).

    The even and the odd parts of a stationary vector are uncorrelated. Two eigenproblems of half the
    size cost less than half as much.
    """
    i, j = np.indices((half, half))
    near, mirrored = correlation[:, abs(i - j)], correlation[:, 2 * half - 1 - i - j]
    near += 1e-10 * correlation[:, :1, None] * np.eye(half)
    return np.stack([near + mirrored, near - mirrored], axis=1)


def _estimators(noisy: Array, noise: Array) -> Array:
    """The matrices that take a noisy vector to its speech."""
    colour = np.linalg.cholesky(noise)
    whiten = np.linalg.inv(colour)
    eigenvalues, vectors = np.linalg.eigh(whiten @ noisy @ whiten.mT)
    speech = np.maximum(eigenvalues - 1, 0)
    snr_db = 10 * np.log10(speech.mean(axis=(1, 2), keepdims=True).clip(10**-0.5, 100))
    gains = speech / (speech + 4.2 - snr_db / 6.25)  # the multiplier μ falls from 5 to 1 as the SNR rises
    return colour @ (vectors * gains[:, :, None]) @ vectors.mT @ whiten


def _filter_vectors(frames: Array, estimators: Array) -> Array:
    half, size = estimators.shape[-1], frames.shape[1]
    padded = np.pad(frames, ((0, 0), (half, half + -size % half)))
    halves = sliding_window_view(padded, half, axis=1)[:, ::half]
    front, back = halves[:, :-1], halves[:, 1:, ::-1]
    even, odd = (front + back) @ estimators[:, 0].mT / 2, (front - back) @ estimators[:, 1].mT / 2
    fade = root_hann(2 * half)[:half] ** 2
    joined = ((even + odd) * fade)[:, 1:] + ((even - odd) * fade)[:, :-1, ::-1]
    return joined.reshape(len(frames), joined.shape[1] * half)[:, :size]


GENERALISED_SUBSPACE = KLT()
