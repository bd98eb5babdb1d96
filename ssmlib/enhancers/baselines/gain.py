"""What the short-time baselines share: frames, a noise tracker, and for most a real gain on each bin."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.stft import Stft, power_of
from ssmlib.dsp.trackers import GerkmannHendriks, Tracker, require_tracker
from ssmlib.enhancers.base import Enhancer, Processor, require

PIECE = 16_384  # samples at a time, so that the frames stay in cache

FrameFilter = Callable[[Array, Array, Array], Array]
"""Maps the noisy spectra, their power and the noise power to speech spectra. All are (frames, bins)."""

GainRule = Callable[[Array, Array], Array]
"""Maps the noisy power and the noise power to a gain in amplitude. All are (frames, bins)."""


@dataclass(frozen=True)
class FramedEnhancer(Enhancer):
    """Works on frames of `frame_ms`, `overlap` of them over each sample, with the noise from `tracker`."""

    tracker: Tracker = field(default_factory=GerkmannHendriks)
    frame_ms: float = 32
    overlap: int = 2

    def __post_init__(self) -> None:
        require_tracker(self.tracker)
        require(8 <= self.frame_ms <= 128, "frame_ms must be from 8 to 128")
        require(isinstance(self.overlap, int) and 2 <= self.overlap <= 16, "overlap must be from 2 to 16")

    @abstractmethod
    def filter(self, stft: Stft, rate: int) -> FrameFilter:
        """A fresh filter for one signal. It may remember the frames that it has seen."""

    def start(self, rate: int, seed: int) -> Processor:
        return _Filtering(self, rate)


class SpectralGain(FramedEnhancer):
    """Scales each bin, and keeps its noisy phase."""

    @abstractmethod
    def rule(self, stft: Stft, rate: int) -> GainRule:
        """A fresh rule for one signal. It may remember the frames that it has seen."""

    def filter(self, stft: Stft, rate: int) -> FrameFilter:
        return partial(_scaled, self.rule(stft, rate))


def _scaled(gain: GainRule, spectra: Array, power: Array, noise: Array) -> Array:
    return spectra * gain(power, noise)


class _Filtering:
    def __init__(self, method: FramedEnhancer, rate: int) -> None:
        self._stft = Stft.at(rate, method.frame_ms, method.overlap)
        self._tracking = method.tracker.start(self._stft, rate)
        self._filter = method.filter(self._stft, rate)
        self.delay = self._stft.delay

    def process(self, block: Array) -> Array:
        if len(block) > PIECE:
            return np.hstack([self.process(block[i : i + PIECE]) for i in range(0, len(block), PIECE)])
        spectra = self._stft.analyse(block)
        if not len(spectra):
            return np.zeros((3, 0))
        power = power_of(spectra)
        noise = self._tracking.update(power)
        return self._stft.tracks(self._filter(spectra, power, noise), None, noise)
