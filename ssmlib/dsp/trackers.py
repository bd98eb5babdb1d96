"""Noise trackers: the noise spectrum, frame by frame, from the noisy spectrum alone.

Time constants are in seconds, so a tracker behaves alike at any rate and hop. The published
recursions assume that a recording opens with noise alone and that its level never jumps. `Tracking`
surrounds them with what real recordings need.

Example
-------
>>> from ssmlib.dsp.stft import Stft
>>> stft = Stft.at(16_000)
>>> power = abs(stft.analyse(3 * np.random.default_rng(0).standard_normal(48_000))) ** 2
>>> round(GerkmannHendriks().start(stft, 16_000).update(power)[50:].mean())
9
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from itertools import pairwise
from math import exp, inf, sqrt
from typing import Protocol

import numpy as np

from ssmlib._jit import kernel
from ssmlib._types import Array
from ssmlib.dsp.stft import Stft

NO_NOISE = 1e-30  # the estimate while there has been nothing but digital silence
SILENCE = 1e-12  # a frame this far below the loudest so far is digital silence
ONSET = 1e6  # and one this far above it shows that everything before was
WARM_UP_SECONDS = 0.2
VALLEY_HZ = 400  # wider than the gap between the harmonics of a voice
MINIMUM_SECONDS, MINIMUM_PARTS, MINIMUM_SMOOTHING_SECONDS = 2.0, 4, 0.03
FIRST_MINIMUM_SECONDS = 0.8  # a shorter stretch may well be all speech

Recursion = Callable[[Array, Array], Array]
"""Maps the noisy power, and a lower bound on the noise, to the noise. All are (frames, bins)."""


class NoiseSource(Protocol):
    """A tracker at work on one signal."""

    def update(self, power: Array) -> Array:
        """The noise spectrum, above zero, for each frame of noisy `power`. Both are (frames, bins)."""


@dataclass(frozen=True)
class Tracker(ABC):
    """A way to estimate the noise spectrum, and its settings."""

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if not isinstance(value, Tracker) and not 0 < value < inf:
                raise ValueError(f"{setting.name} must be above zero, not {value!r}")

    @abstractmethod
    def start(self, stft: Stft, rate: int) -> NoiseSource:
        """Begin a signal of `rate` Hz whose frames `stft` cuts."""


def require_tracker(tracker: object) -> None:
    if not isinstance(tracker, Tracker):
        raise ValueError(f"tracker must be a Tracker, not {tracker!r}")


@dataclass(frozen=True)
class KnownWhite(Tracker):
    """An oracle: white noise whose variance is given."""

    variance: float

    def start(self, stft: Stft, rate: int) -> NoiseSource:
        return self

    def update(self, power: Array) -> Array:
        return np.full(power.shape, float(self.variance))


class BlindTracker(Tracker):
    """A tracker that is a recursion over frames."""

    def start(self, stft: Stft, rate: int) -> NoiseSource:
        return Tracking(self, stft, rate)

    @abstractmethod
    def recursion(self, initial: Array, hop_seconds: float) -> Recursion:
        """The recursion, started from an `initial` noise spectrum."""


def memory(hop_seconds: float, seconds: float) -> float:
    """The weight that a first-order smoother with this time constant gives to its past."""
    return exp(-hop_seconds / seconds)


@dataclass(frozen=True)
class Doblinger(BlindTracker):
    """Continuous minimum tracking (Doblinger, 1995): fall with the smoothed power, and rise slowly.

    The times are the customary α = 0.7, β = 0.96 and γ = 0.998 at a 10 ms hop. The estimate lies 4 dB
    below stationary noise, but climbs during speech, so raising it does more harm than good.
    """

    smoothing_seconds: float = 0.028
    look_ahead_seconds: float = 0.245
    rise_seconds: float = 5.0

    def recursion(self, initial: Array, hop_seconds: float) -> Recursion:
        times = self.smoothing_seconds, self.look_ahead_seconds, self.rise_seconds
        alpha, beta, gamma = (memory(hop_seconds, time) for time in times)
        return partial(self._follow, (initial.copy(), initial.copy(), alpha, beta, gamma))

    def _follow(self, state: tuple, power: Array, bound: Array) -> Array:
        return _doblinger(power, bound, *state)


@kernel
def _doblinger(
    power: Array, bound: Array, smoothed: Array, noise: Array, alpha: float, beta: float, gamma: float
) -> Array:
    out = np.empty_like(power)
    for t in range(len(power)):
        for k in range(len(noise)):
            now = alpha * smoothed[k] + (1 - alpha) * power[t, k]
            risen = gamma * noise[k] + (1 - gamma) / (1 - beta) * (now - beta * smoothed[k])
            risen = max(risen, noise[k] / 10)  # a steep fall would take it below zero
            out[t, k] = noise[k] = max(min(risen, now), bound[t, k])
            smoothed[k] = now
    return out


@dataclass(frozen=True)
class Hirsch(BlindTracker):
    """Weighted averaging (Hirsch and Ehrlicher, 1995), paused above `threshold` times the estimate.

    The time is the customary 0.85 at a 10 ms hop. The pauses leave out the noise's own peaks;
    `correction` restores the mean for stationary noise in 32 ms frames.
    """

    smoothing_seconds: float = 0.062
    threshold: float = 2.0
    correction: float = 1.03

    def recursion(self, initial: Array, hop_seconds: float) -> Recursion:
        alpha = memory(hop_seconds, self.smoothing_seconds)
        state = initial.copy(), initial / self.correction, alpha, float(self.threshold)
        return partial(self._follow, state)

    def _follow(self, state: tuple, power: Array, bound: Array) -> Array:
        return self.correction * _hirsch(power, bound, *state)


@kernel
def _hirsch(power: Array, bound: Array, smoothed: Array, noise: Array, alpha: float, limit: float) -> Array:
    out = np.empty_like(power)
    for t in range(len(power)):
        for k in range(len(noise)):
            smoothed[k] = alpha * smoothed[k] + (1 - alpha) * power[t, k]
            seen = smoothed[k] if smoothed[k] < limit * noise[k] else noise[k]
            out[t, k] = noise[k] = max(alpha * noise[k] + (1 - alpha) * seen, bound[t, k])
    return out


@dataclass(frozen=True)
class ThesisTracker(BlindTracker):
    """The mean of Doblinger's and Hirsch's estimates (thesis §3.3)."""

    doblinger: Doblinger = field(default_factory=Doblinger)
    hirsch: Hirsch = field(default_factory=Hirsch)

    def recursion(self, initial: Array, hop_seconds: float) -> Recursion:
        first, second = (part.recursion(initial, hop_seconds) for part in (self.doblinger, self.hirsch))
        return partial(self._follow, first, second)

    def _follow(self, first: Recursion, second: Recursion, power: Array, bound: Array) -> Array:
        return (first(power, bound) + second(power, bound)) / 2


@dataclass(frozen=True)
class GerkmannHendriks(BlindTracker):
    """Averaging weighted by the probability that speech is absent (Gerkmann and Hendriks, 2012).

    The paper's times are 0.072 s and 0.152 s (0.8 and 0.9 at a 16 ms hop); these longer ones take less
    speech for noise. `speech_snr_db` is the SNR expected of a bin that holds speech. The noise's own
    peaks pass for speech; `correction` restores the mean for stationary noise.
    """

    smoothing_seconds: float = 0.25
    presence_seconds: float = 0.3
    speech_snr_db: float = 15.0
    correction: float = 1.25

    def recursion(self, initial: Array, hop_seconds: float) -> Recursion:
        alpha, beta = (memory(hop_seconds, time) for time in (self.smoothing_seconds, self.presence_seconds))
        presence, noise = np.full_like(initial, 0.5), initial / self.correction
        return partial(self._follow, (presence, noise, alpha, beta, 10 ** (self.speech_snr_db / 10)))

    def _follow(self, state: tuple, power: Array, bound: Array) -> Array:
        return self.correction * _gerkmann_hendriks(power, bound, *state)


@kernel
def _gerkmann_hendriks(
    power: Array, bound: Array, presence: Array, noise: Array, alpha: float, beta: float, snr: float
) -> Array:
    out = np.empty_like(power)
    for t in range(len(power)):
        for k in range(len(noise)):
            evidence = min(power[t, k] / noise[k] * snr / (1 + snr), 50.0)
            speech = 1 / (1 + (1 + snr) * (1 - evidence / 4096) ** 4096)  # exp(−evidence), vectorised
            presence[k] = beta * presence[k] + (1 - beta) * speech
            if presence[k] > 0.99:  # "speech" that never pauses may be louder noise
                speech = min(speech, 0.99)
            expected = speech * noise[k] + (1 - speech) * power[t, k]
            out[t, k] = noise[k] = max(alpha * noise[k] + (1 - alpha) * expected, bound[t, k])
    return out


class Tracking:
    """Runs a blind tracker's recursion on any recording.

    - It starts from the valleys of the first spectra, so speech may begin at once.
    - It stands still through digital silence.
    - It never stays below the least power of the last two seconds, so it follows noise that jumps.
    """

    def __init__(self, tracker: BlindTracker, stft: Stft, rate: int) -> None:
        self._tracker, self._hop_seconds = tracker, stft.hop / rate
        self._overlap = stft.size / stft.hop
        self._valley_bins = max(2, round(VALLEY_HZ * stft.size / rate))
        self._loudest = 0.0
        self._noise = np.full(stft.bins, NO_NOISE)
        self._restart()

    def _restart(self) -> None:
        self._frames = 0
        self._mean = np.zeros_like(self._noise)
        self._recursion: Recursion | None = None
        self._minima = np.full((MINIMUM_PARTS + 2, len(self._noise)), inf)

    def update(self, power: Array) -> Array:
        level = power.mean(axis=1, dtype=float)
        loudest = np.maximum.accumulate(np.append(self._loudest, level))
        self._loudest = loudest[-1]
        heard = level > SILENCE * loudest[:-1]
        onsets = (level > ONSET * loudest[:-1])[heard]
        power = power[heard] + SILENCE * level[heard, None]

        rows = [self._noise[None]]
        for start, stop in pairwise(sorted({0, *np.flatnonzero(onsets), len(power)})):
            if onsets[start]:
                self._restart()
            while start < stop and self._recursion is None:
                rows.append(self._warm_up(power[start])[None])
                start += 1
            if self._recursion is not None:
                rows.append(self._recursion(power[start:stop], self._lower_bound(power[start:stop])))
        noise = np.concatenate(rows)
        self._noise = noise[-1].copy()
        return noise[np.cumsum(heard)]

    def _warm_up(self, power: Array) -> Array:
        """The valleys of the mean spectrum so far, raised by as much as chance lowers them in noise."""
        self._frames += 1
        whole = max(1, self._frames - int(self._overlap))  # the frames before these reach into silence
        self._mean = self._mean * (1 - 1 / whole) + power / whole
        independent = 1 + (whole - 1) * min(1, 1.7 / self._overlap)
        depth = (1 - 1 / (9 * independent) - 0.36 / sqrt(independent)) ** 3  # a Wilson-Hilferty quantile
        noise = _valleys(self._mean, self._valley_bins) / depth
        peaks = _local_mean(self._mean / noise, self._valley_bins) / (1.5 + 1 / independent)
        noise /= np.maximum(peaks, 1)  # among harmonics, even the valleys are speech
        if independent > 2:  # a rise beyond what chance explains is speech
            noise = np.minimum(noise, self._noise * (1 + 3 / (whole - 1) / sqrt(independent)))
        self._noise = noise
        if self._frames * self._hop_seconds >= WARM_UP_SECONDS:
            self._recursion = self._tracker.recursion(noise, self._hop_seconds)
            self._minima[-1] = self._mean
        return noise

    def _lower_bound(self, power: Array) -> Array:
        part = max(1, round(MINIMUM_SECONDS / MINIMUM_PARTS / self._hop_seconds))
        alpha = memory(self._hop_seconds, MINIMUM_SMOOTHING_SECONDS)
        bound = _recent_minimum(power, self._minima, self._frames, part, alpha)
        bound[: max(0, round(FIRST_MINIMUM_SECONDS / self._hop_seconds) - self._frames)] = 0
        self._frames += len(power)
        return bound


def _valleys(spectrum: Array, width: int) -> Array:
    """A morphological opening: peaks narrower than `width` bins are cut off, and slopes stay."""
    runs = np.arange(width)[:, None] + np.arange(len(spectrum) + width - 1)
    lowest = spectrum.take(runs - width + 1, mode="clip").min(axis=0)
    return lowest[runs[:, : len(spectrum)]].max(axis=0)


def _local_mean(values: Array, width: int) -> Array:
    extended = values.take(np.arange(-width, len(values) + width), mode="clip")
    return np.convolve(extended, np.full(2 * width + 1, 1 / (2 * width + 1)), "valid")


@kernel
def _recent_minimum(power: Array, state: Array, frame: int, part: int, alpha: float) -> Array:
    """The rows of `state` are the minima of the latest runs of `part` frames, then the smoothed power."""
    out, parts = np.empty_like(power), len(state) - 1
    for t in range(len(power)):
        newest, fresh = (frame + t) // part % parts, (frame + t) % part == 0
        for k in range(power.shape[1]):
            out[t, k] = state[parts, k] = alpha * state[parts, k] + (1 - alpha) * power[t, k]
            state[newest, k] = out[t, k] if fresh else min(state[newest, k], out[t, k])
        for row in range(parts):
            for k in range(power.shape[1]):
                out[t, k] = min(out[t, k], state[row, k])
    return out
