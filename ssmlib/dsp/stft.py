"""The streaming short-time Fourier transform."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ssmlib._types import Array
from ssmlib.dsp.buffers import Queue


def root_hann(size: int) -> Array:
    """The square root of a periodic Hann window, sampled at half-integers so that no tap is zero."""
    return np.sin(np.pi * (np.arange(size) + 0.5) / size)


def power_of(spectra: Array) -> Array:
    """|X|², without the square root that `abs` takes."""
    return spectra.real**2 + spectra.imag**2


class Stft:
    """Analysis and overlap-add synthesis, in blocks of any size.

    Frame t ends with input sample `(t + 1) * hop - 1`; the first frames reach back into zeros.
    Spectra are scaled so that white noise has its own variance as the mean power of each bin.

    Parameters
    ----------
    analysis : the window, as long as a frame.
    hop : samples between frames.
    synthesis : a window for the *end* of the frame, a whole number of hops long; by default the
        analysis window. A shorter one lowers the delay. It is rescaled for exact reconstruction.
    """

    def __init__(self, analysis: Array, hop: int, synthesis: Array | None = None) -> None:
        self.size, self.hop = len(analysis), hop
        self.bins = self.size // 2 + 1
        self._analysis = analysis / np.linalg.norm(analysis)
        synthesis = analysis if synthesis is None else synthesis
        span = len(synthesis)
        overlap = (synthesis * self._analysis[-span:]).reshape(-1, hop).sum(axis=0)
        self._synthesis = synthesis / np.resize(overlap, span)
        self.delay = span - 1
        self._input = Queue(zeros=self.size - hop)
        self._tail = np.zeros(span - hop)
        self._lead_in = span - hop

    @classmethod
    def at(cls, rate: int, frame_ms: float = 32, overlap: int = 2) -> "Stft":
        """Root-Hann frames of about `frame_ms`, `overlap` of them over each sample."""
        hop = round(rate * frame_ms / 1000 / overlap)
        return cls(root_hann(hop * overlap), hop)

    def analyse(self, block: Array) -> Array:
        """The spectra, shape (frames, bins), of the frames that this block completes."""
        self._input.push(block)
        past = self.size - self.hop
        frames = (len(self._input) - past) // self.hop
        if not frames:
            return np.zeros((0, self.bins), complex)
        samples = self._input.pop(frames * self.hop, keep=past)
        return np.fft.rfft(sliding_window_view(samples, self.size)[:: self.hop] * self._analysis)

    def synthesise(self, spectra: Array) -> Array:
        """The samples that these frames complete, aligned with the input."""
        span, length = len(self._synthesis), len(spectra) * self.hop
        frames = np.fft.irfft(spectra, self.size)[:, -span:] * self._synthesis
        out = np.concatenate([self._tail, np.zeros(length)])
        for start in range(span - self.hop, -1, -self.hop):  # oldest first, as in one frame at a time
            out[start : start + length] += frames[:, start : start + self.hop].ravel()
        self._tail = out[length:]
        dropped = min(self._lead_in, length)
        self._lead_in -= dropped
        return out[dropped:length]

    def tracks(self, spectra: Array, variance: Array | None, noise: Array) -> Array:
        """`synthesise`, with the variance and noise power, each (frames, bins), as two more rows.

        These are averaged over frequency and held for a hop, which makes them variances per sample.
        """
        speech = self.synthesise(spectra)
        out = np.full((3, len(spectra) * self.hop), np.nan)
        for row, power in ((1, variance), (2, noise)):
            if power is not None:
                out[row] = np.repeat(power.mean(axis=1), self.hop)
        out = out[:, out.shape[1] - len(speech) :]
        out[0] = speech
        return out
