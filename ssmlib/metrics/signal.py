"""A signal that remembers its analyses, so that measures share resampling and framing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from ssmlib._types import Array

T = TypeVar("T")

FRAME_SECONDS = 0.03
FRAMES_PER_BLOCK = 256  # stays in cache, and bounds the memory that a long file takes
SILENCE = 1e-12  # power, relative to the signal's mean, below which a frame is digital silence


class Unscorable(ValueError):
    """A measure has no value for these signals; the message says why."""


class NoSpeech(Unscorable):
    """The reference holds too little speech for this measure, whatever is compared with it."""


class Signal:
    """One channel of audio, in the 30 ms Hann frames at 75% overlap of Hu and Loizou (2008)."""

    def __init__(self, samples: Array, rate: int) -> None:
        self.samples = np.ascontiguousarray(samples, dtype=np.float64)
        self.rate = rate
        self.frame_length = round(FRAME_SECONDS * rate)
        self.fft_size = 1 << (2 * self.frame_length - 1).bit_length()
        self._analyses: dict[tuple[Any, ...], Any] = {}

    def analysis(self, analyse: Callable[..., T], *args: Any) -> T:
        """`analyse(self, *args)`, computed once."""
        key = (analyse, *args)
        if key not in self._analyses:
            self._analyses[key] = analyse(self, *args)
        result: T = self._analyses[key]
        return result

    def at(self, rate: int) -> Signal:
        """This signal at another sample rate."""
        return self if rate == self.rate else self.analysis(_resample, rate)

    def frames(self, windowed: bool = True) -> Iterator[Array]:
        """Blocks of shape (frames, frame_length)."""
        length, hop = self.frame_length, self.frame_length // 4
        count = (len(self.samples) - length) // hop
        if count < 1:
            raise Unscorable("the clip is shorter than one frame")
        frames = sliding_window_view(self.samples, length)[::hop][:count]
        window = np.hanning(length + 2)[1:-1] if windowed else 1.0
        for start in range(0, count, FRAMES_PER_BLOCK):
            yield frames[start : start + FRAMES_PER_BLOCK] * window

    def spectra(self) -> Iterator[Array]:
        """Blocks of shape (frames, fft_size / 2), complex."""
        for block in self.frames():
            yield np.fft.rfft(block, self.fft_size)[:, :-1]


def _resample(signal: Signal, rate: int) -> Signal:
    return Signal(soxr.resample(signal.samples, signal.rate, rate, "VHQ"), rate)


def frame_energies(signal: Signal, windowed: bool = True) -> Array:
    return np.concatenate([np.einsum("fn,fn->f", b, b) for b in signal.frames(windowed)])


def audible(signal: Signal) -> Array:
    """Which frames hold more than digital silence, and so have a spectrum to compare."""
    energies = signal.analysis(frame_energies)
    mask: Array = energies > SILENCE * energies.mean()
    if not mask.any():
        raise NoSpeech("the reference is silent")
    return mask


def inner(x: Array, y: Array) -> float:
    """Not `x @ y`, whose last digits depend on how many threads shared the sum."""
    return np.einsum("n,n->", x, y)


def decibels(wanted: Array, unwanted: Array) -> float:
    """The ratio of two signals' powers in dB, infinite where either is zero."""
    with np.errstate(divide="ignore"):
        return float(10 * (np.log10(inner(wanted, wanted)) - np.log10(inner(unwanted, unwanted))))


def trimmed_mean(distortions: Array) -> float:
    """Mean of the best 95% of frames, as the frame-wise distances are defined."""
    return float(np.sort(distortions)[: round(0.95 * len(distortions))].mean())
