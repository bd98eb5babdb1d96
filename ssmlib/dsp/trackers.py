"""Noise trackers: the noise spectrum, frame by frame, from the noisy spectrum alone.

Time constants are in seconds, so a tracker behaves alike at any rate and hop. The published
recursions assume that a recording opens with noise alone and that its level never jumps. `Tracking`
and `AcrossNearSilence` surround them with what real recordings need.

Example
-------
>>> from ssmlib.dsp.stft import Stft
>>> stft = Stft.at(16_000)
>>> power = abs(stft.analyse(3 * np.random.default_rng(0).standard_normal(48_000))) ** 2
>>> round(GerkmannHendriks().start(stft, 16_000).update(power)[50:].mean())
9
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from functools import partial
from math import inf
from typing import Protocol

import numpy as np

from ssmlib._jit import kernel
from ssmlib._types import Array
from ssmlib.dsp.near_silence import AcrossNearSilence
from ssmlib.dsp.stft import Stft
from ssmlib.dsp.tracking import NO_NOISE as NO_NOISE
from ssmlib.dsp.tracking import Recursion, Tracking, memory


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
            if not isinstance(value, Tracker) and setting.type is not bool and not 0 < value < inf:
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


@dataclass(frozen=True, kw_only=True)
class BlindTracker(Tracker):
    """A tracker that is a recursion over frames.

    `near_silence` is in none of the papers: it recovers from dither, a mute, a gate or a fade.
    """

    near_silence: bool = True

    def start(self, stft: Stft, rate: int) -> NoiseSource:
        return (AcrossNearSilence if self.near_silence else Tracking)(self.recursion, stft, rate)

    @abstractmethod
    def recursion(self, initial: Array, hop_seconds: float) -> Recursion:
        """The recursion, started from an `initial` noise spectrum."""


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
