"""Rebuilding the upper half of the spectrum from the cleaned lower half (§8.5)."""

from dataclasses import dataclass

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.allpole import fit_many
from ssmlib.dsp.buffers import Queue
from ssmlib.dsp.rates import REACH, Decimator, TrackInterpolator
from ssmlib.dsp.stft import Stft, power_of
from ssmlib.enhancers.base import SPEECH, Enhancer, Processor, require


@dataclass(frozen=True)
class BandwidthExtension(Enhancer):
    """Fold the cleaned low band's excitation into the high band, under the noisy signal's envelope.

    Parameters
    ----------
    enhancer : cleans the signal at half its rate.
    averaged : let `enhancer` clean the whole band, and average its high band with the rebuilt one.
    order : of the all-pole envelope.
    """

    enhancer: Enhancer
    averaged: bool = False
    order: int = 16

    def __post_init__(self) -> None:
        require(
            isinstance(self.enhancer, Enhancer) and self.enhancer.channels == 1,
            f"enhancer must be an Enhancer of one channel, not {self.enhancer!r}",
        )
        require(self.enhancer.max_seconds is None, "only an enhancer that streams can be extended")
        require(self.order in range(1, 33), "order must be from 1 to 32")

    @property
    def max_rate(self) -> int:
        return min(24_000, self.enhancer.max_rate or 24_000)

    @property
    def label(self) -> str:
        return f"{self.enhancer.label}+{'a' * self.averaged}BWE"

    def start(self, rate: int, seed: int) -> Processor:
        if self.averaged:
            return _Folding(self.enhancer.start(rate, seed), rate, self.order, share=0.5)
        return _Folding(_HalfRate(self.enhancer.start(rate // 2, seed)), rate, self.order, share=1.0)


class _HalfRate:
    def __init__(self, inner: Processor) -> None:
        self._inner, self._down, self._up = inner, Decimator(2), TrackInterpolator(2)
        self.delay = 2 * (2 * REACH + inner.delay) + 1

    def process(self, block: Array) -> Array:
        return self._up.process(self._inner.process(self._down.process(block)))


def _edge_gain(excitation: Array) -> Array:
    """For each frame, the gain that brings the low band's excitation down to its level near the fold.

    Without it a strong vowel would be mirrored upwards at the level of the noise there.
    """
    power, bins = power_of(excitation), excitation.shape[1]
    edge = power[:, round(0.6 * bins) : round(0.85 * bins)].mean(axis=1)
    return np.sqrt(edge / np.maximum(power.mean(axis=1), edge + np.finfo(float).tiny))


class _Folding:
    def __init__(self, inner: Processor, rate: int, order: int, share: float) -> None:
        self._inner, self._order, self._share = inner, order, share
        self._noisy_stft, self._stft = Stft.at(rate), Stft.at(rate)
        self._noisy, self._powers, self._frames = Queue(), Queue(2), 0
        self.delay = inner.delay + self._stft.delay

    def process(self, block: Array) -> Array:
        tracks = self._inner.process(block)
        self._noisy.push(block)
        self._powers.push(tracks[1:])
        spectra = self._stft.analyse(tracks[SPEECH])
        noisy = self._noisy_stft.analyse(self._noisy.pop(tracks.shape[1]))
        a, _ = fit_many(power_of(noisy), self._order)
        whitening = np.fft.rfft(np.insert(-a, 0, 1, axis=1), self._stft.size)

        # Negating every second sample mirrors a spectrum; an odd hop starts every second frame on one.
        signs = (-1.0) ** (self._stft.hop * (self._frames + np.arange(len(spectra))))
        self._frames = (self._frames + len(spectra)) % 2
        excitation, middle = spectra * whitening, self._stft.bins // 2
        rebuilt = (
            (signs * _edge_gain(excitation[:, :middle]))[:, None] * np.conj(excitation)[:, ::-1] / whitening
        )
        high = np.s_[:, middle:]
        spectra[high] += self._share * (rebuilt[high] - spectra[high])
        speech = self._stft.synthesise(spectra)
        return np.vstack([speech, self._powers.pop(len(speech))])
