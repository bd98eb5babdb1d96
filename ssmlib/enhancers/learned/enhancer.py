"""The learned methods: features, then the network, then a Kalman filter in each bin."""

import functools
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ssmlib._sources import DATA
from ssmlib._types import Array
from ssmlib.dsp.stft import power_of
from ssmlib.enhancers.base import Enhancer, require
from ssmlib.enhancers.learned.bands import band_of_bin
from ssmlib.enhancers.learned.features import Features, nominal_advance
from ssmlib.enhancers.learned.kalman import BinFilters, BinSmoothers, StateSpace, state_space
from ssmlib.enhancers.learned.network import Network, Waiting
from ssmlib.enhancers.learned.steering import Steering
from ssmlib.enhancers.learned.weights import Weights, read
from ssmlib.enhancers.learned.windows import learned_stft


@functools.lru_cache(16)
def _read(path: Path, checksum: int) -> Weights:
    return read(path)


@dataclass(frozen=True)
class Learned(Enhancer):
    """A Kalman filter in each STFT bin, whose variances and transition come from a small network.

    Parameters
    ----------
    weights : the name of a file that ships in `ssmlib/data`, or the path of one from `train_learned.py`.
        The weights fix the hop and the delay: two hops, and under 2 s if the network also runs backwards.
    """

    weights: str = "learned.npz"
    checksum: int = field(init=False)  # so that no cached result outlives its weights

    def __post_init__(self) -> None:
        require(self._path.is_file(), f"there is no weights file {self.weights!r}")
        object.__setattr__(self, "checksum", zlib.crc32(self._path.read_bytes()))
        if (
            self._path.parent != DATA
        ):  # one's own file is checked at once; the shipped ones are read when used
            self.read()

    @property
    def _path(self) -> Path:
        return DATA / self.weights if (DATA / self.weights).is_file() else Path(self.weights)

    def read(self) -> Weights:
        return _read(self._path, self.checksum)

    @property
    def label(self) -> str:
        return Path(self.weights).stem

    def start(self, rate: int, seed: int) -> "LearnedFilter":
        return LearnedFilter(self.read(), rate)

    def start_together(self, rate: int, seed: int, channels: int) -> "SteeredFilter":
        weights = self.read()
        return SteeredFilter(weights, LEARNED.read() if weights.looks_ahead else weights, rate, channels)


class LearnedFilter:
    """`Learned` at work on one signal. Bins are 31.25 Hz apart at any rate, so nothing is resampled."""

    def __init__(self, weights: Weights, rate: int) -> None:
        self.stft = stft = learned_stft(rate, weights.hop_ms)
        self._features, self._network, self._noisy = (
            Features(stft, rate),
            Network(weights),
            Waiting(),
        )
        self._advance, self._band_of_bin = nominal_advance(stft) * (not weights.mask), band_of_bin(stft.bins)
        self._filters, self._error_share = BinFilters(stft.bins), weights.error_share
        self._smoothers, self._unsmoothed = BinSmoothers(stft.bins) if weights.smooth else None, Waiting()
        self.delay = stft.delay + (self._network.lag + weights.smooth) * stft.hop

    def model(self, spectra: Array) -> tuple[Array, StateSpace, Array]:
        """Take the next frames; return those that the network is done with, their model and its doubt."""
        outputs = self._network(self._features(spectra))
        noisy = self._noisy.exchange(spectra, len(outputs))
        return noisy, *state_space(outputs, noisy, self._advance, self._band_of_bin)

    def estimate(self, spectra: Array) -> tuple[Array, Array, Array]:
        """Take the next frames; for those that are ready, return the speech, its variance and the noise."""
        noisy, model, doubt = self.model(spectra)
        (speech, variance), noise = self._filters(noisy, model), model.noise
        if self._smoothers:
            speech, variance = self._smoothers(speech, variance, model)
            doubt, noise = self._unsmoothed.exchange(np.stack([doubt, noise], 1), len(speech)).swapaxes(0, 1)
        return speech, doubt * variance, noise

    def tracks(self, speech: Array, variance: Array, noise: Array) -> Array:
        return self.stft.tracks(speech, self._error_share * variance, noise)

    def process(self, block: Array) -> Array:
        spectra = self.stft.analyse(block)
        return self.tracks(*self.estimate(spectra)) if len(spectra) else np.zeros((3, 0))


class SteeredFilter:
    """`Learned` on several channels: one filter for the talker's beam, and one for the rest of each channel.

    The beam is steered by a first pass over each channel with the weights `scout`, which do not look ahead.
    """

    def __init__(self, weights: Weights, scout: Weights, rate: int, channels: int) -> None:
        self._scouts = [LearnedFilter(scout, rate) for _ in range(channels)]
        self._talker, *self._rests = (LearnedFilter(weights, rate) for _ in range(channels + 1))
        stft, self.delay = self._talker.stft, self._talker.delay
        self._steering, self._directions = Steering(channels, stft.bins, stft.hop / rate), Waiting()

    def process(self, block: Array) -> Array:
        spectra = [rest.stft.analyse(row) for rest, row in zip(self._rests, block, strict=True)]
        if not len(spectra[0]):
            return np.zeros((3, len(block), 0))
        first, _, first_noise = zip(*map(LearnedFilter.estimate, self._scouts, spectra), strict=True)
        beam, directions = self._steering(*(np.stack(parts, 1) for parts in (spectra, first, first_noise)))
        speech, variance, noise = self._talker.estimate(beam)
        due, tracks = self._directions.exchange(directions, len(speech)), []
        for c, rest in enumerate(self._rests):
            other, its_variance, its_noise = rest.estimate(spectra[c] - directions[:, c] * beam)
            h, share = due[:, c], power_of(due[:, c])
            tracks.append(
                rest.tracks(h * speech + other, share * variance + its_variance, share * noise + its_noise)
            )
        return np.stack(tracks, axis=1)


LEARNED_SMOOTHER, LEARNED, LEARNED_LIVE = map(
    Learned, ["learned-smoother.npz", "learned.npz", "learned-live.npz"]
)
