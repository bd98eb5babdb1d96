"""The binaural Kalman filter in subbands, for real noise and an unknown direction."""

from dataclasses import dataclass, field
from math import sqrt
from typing import ClassVar

import numpy as np

from ssmlib._jit import tight_kernel
from ssmlib._types import Array
from ssmlib.dsp.cepstral import CepstralSmoother
from ssmlib.dsp.stft import Stft, power_of
from ssmlib.dsp.trackers import GerkmannHendriks, Tracker, require_tracker
from ssmlib.enhancers.base import Enhancer, Processor, require, require_choice
from ssmlib.enhancers.binaural.directions import Directions, power

LABELS = {"joint": "Binaural", "independent": "Two independent filters", "average": "Mono on the average"}
LEAST_SNR = 0.02
SECOND_PART_MARGIN = 2.0  # sound from off the talker's direction must stand this much higher to be kept
OVERLAP_CORRELATION = 1 / np.pi  # of a band's noise in two half-overlapping root-Hann frames


@dataclass(frozen=True)
class Binaural(Enhancer):
    """Eq. 97 in each band of a short-time Fourier transform, with both covariances learnt as it runs.

    Parameters
    ----------
    seconds : how long the talker's direction is remembered.
    width : bands pool their evidence of it over this share of their frequency.
    adaptation : from 0 to 1, how far a band's transition follows its measured frame-to-frame correlation.
    coupling : "joint", or for comparison the same band filter on each ear ("independent") or on their
        mean ("average").
    """

    tracker: Tracker = field(default_factory=GerkmannHendriks)
    frame_ms: float = 32
    seconds: float = 1.0
    width: float = 0.14
    adaptation: float = 0.5
    coupling: str = "joint"

    channels: ClassVar[int] = 2

    def __post_init__(self) -> None:
        require_tracker(self.tracker)
        require(16 <= self.frame_ms <= 128, "frame_ms must be from 16 to 128")
        require(self.seconds > 0 and 0 <= self.width <= 1, "need seconds above 0 and width from 0 to 1")
        require(0 <= self.adaptation <= 1, "adaptation must be from 0 to 1")
        require_choice("coupling", self.coupling, LABELS)

    @property
    def label(self) -> str:
        return LABELS[self.coupling]

    def start(self, rate: int, seed: int) -> Processor:
        return _Filtering(self, rate)


class _BandFilters:
    """A complex first-order Kalman filter in each band of one signal whose noise has variance 1."""

    def __init__(self, stft: Stft, rate: int, adaptation: float, margin: float) -> None:
        self._smoother = CepstralSmoother(stft, rate)
        self._adaptation, self._margin = float(adaptation), margin
        self._state = np.zeros((stft.bins, 6), complex)

    def process(self, y: Array) -> tuple[Array, Array]:
        """The estimate and its variance. All are (frames, bins)."""
        noisy = power_of(y)
        prior = self._smoother.update(noisy, np.full(y.shape, self._margin))
        sharpened = (prior / (1 + prior)) ** 2 * noisy  # by this frame
        prior = np.maximum((prior + sharpened) / 2, LEAST_SNR)
        speech, variance = np.empty_like(y), np.empty_like(noisy)
        _kalman(y, prior, self._state, self._adaptation, speech, variance)
        return speech, variance


@tight_kernel
def _kalman(y: Array, prior: Array, state: Array, adaptation: float, speech: Array, variance: Array) -> None:
    """Overlapping frames colour the noise, n(t) = b n(t−1) + v(t), so the update is eq. 24's."""
    for t in range(len(y)):
        for k in range(len(state)):
            s, b = state[k], -OVERLAP_CORRELATION if k % 2 else OVERLAP_CORRELATION
            x, p, last_y, last_prior = s[0], s[1].real, s[2], s[3].real
            lagged = s[4] / 2 + y[t, k] * last_y.conjugate()
            energy = s[5].real / 2 + (power(y[t, k]) + power(last_y)) / 2 + 1e-9
            fading = sqrt(prior[t, k] / max(last_prior, prior[t, k]))
            a = (b + adaptation * (lagged * (1 / energy) - b)) * fading
            q = prior[t, k] - power(a) * last_prior
            cross, spread = a * p * (a - b).conjugate() + q, power(a - b) * p + q + 1 - b**2
            x = speech[t, k] = a * x + cross * (1 / spread) * (y[t, k] - b * last_y - (a - b) * x)
            p = variance[t, k] = max(power(a) * p + q - power(cross) / spread, 0.0)
            s[0], s[1], s[2], s[3], s[4], s[5] = x, p, y[t, k], prior[t, k], lagged, energy


class _Filtering:
    def __init__(self, method: Binaural, rate: int) -> None:
        self._coupling = method.coupling
        self._stfts = [Stft.at(rate, method.frame_ms) for _ in range(2)]
        stft, margin = self._stfts[0], SECOND_PART_MARGIN if method.coupling == "joint" else 1.0
        self._trackers = [method.tracker.start(stft, rate) for _ in range(2)]
        self._directions = Directions(stft, rate, method.seconds, method.width)
        self._filters = [_BandFilters(stft, rate, method.adaptation, one) for one in (1.0, margin)]
        self.delay = stft.delay

    def process(self, block: Array) -> Array:
        if self._coupling == "average":
            block = (block + block[::-1]) / 2
        z = np.array([stft.analyse(ear) for stft, ear in zip(self._stfts, block, strict=True)])
        if not z.size:
            return np.zeros((3, 2, 0))
        noise = np.array([one.update(power_of(ear)) for one, ear in zip(self._trackers, z, strict=True)])
        sigma = np.sqrt(noise)
        parts, basis = z / sigma, np.eye(2)[..., None, None]
        if self._coupling == "joint":
            parts, basis = self._directions.split(parts, sigma)
        (x, p), (y, q) = (filters.process(part) for filters, part in zip(self._filters, parts, strict=True))
        speech = sigma * (basis[:, 0] * x + basis[:, 1] * y)
        variance = noise * (power_of(basis[:, 0]) * p + power_of(basis[:, 1]) * q)
        ears = zip(self._stfts, speech, variance, noise, strict=True)
        return np.stack([stft.tracks(*ear) for stft, *ear in ears], axis=1)


BINAURAL = Binaural()
