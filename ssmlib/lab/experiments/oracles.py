"""Methods that are told something about the clean speech or the noise.

None of these can be used on a real recording, and every table that holds one says so.
"""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d

from ssmlib._types import Array
from ssmlib.dsp import allpole
from ssmlib.dsp.stft import Stft, power_of, root_hann
from ssmlib.dsp.trackers import NO_NOISE, KnownWhite, NoiseSource, Tracker
from ssmlib.enhancers.base import Enhancer, require_choice
from ssmlib.enhancers.cores.base import Core, Estimate, NoiseModel
from ssmlib.enhancers.cores.rbpf import RBPF, Hints
from ssmlib.enhancers.fullband import Fullband

SPECTRAL_FLOOR = 1e-3


def _with_tracker(value: Any, tracker: Tracker) -> Any:
    if isinstance(value, Tracker):
        return tracker
    if not isinstance(value, Enhancer) or not dataclasses.is_dataclass(value):
        return value
    parts = {part.name: getattr(value, part.name) for part in dataclasses.fields(value)}
    return dataclasses.replace(value, **{name: _with_tracker(part, tracker) for name, part in parts.items()})


@dataclass(frozen=True)
class _Told:
    method: Enhancer | Core

    @property
    def label(self) -> str:
        return self.method.label


class KnownVariance(_Told):
    """An enhancer told that the noise is white, and its variance. A bare core runs on the full band."""

    def reveal(self, clean: Array, noise: Array, rate: int) -> Enhancer:
        method = Fullband(self.method, noise_order=0) if isinstance(self.method, Core) else self.method
        return _with_tracker(method, KnownWhite(float(np.mean(noise**2))))


@dataclass(frozen=True, eq=False)
class _TrueSpectrum(Tracker):
    noise: Array

    def __post_init__(self) -> None:
        pass

    def start(self, stft: Stft, rate: int) -> NoiseSource:
        spectra = Stft(root_hann(stft.size), stft.hop).analyse(self.noise)
        return _Replay(uniform_filter1d(power_of(spectra), round(0.25 * rate / stft.hop), axis=0))


@dataclass
class _Replay:
    power: Array
    frames: int = 0

    def update(self, power: Array) -> Array:
        self.frames += len(power)
        now = np.arange(self.frames - len(power), self.frames)
        return np.maximum(self.power.take(now, axis=0, mode="clip"), NO_NOISE)


class KnownSpectrum(_Told):
    """An enhancer told the noise's own spectrum, averaged over the surrounding quarter of a second."""

    method: Enhancer

    def reveal(self, clean: Array, noise: Array, rate: int) -> Enhancer:
        return _with_tracker(self.method, _TrueSpectrum(noise))


@dataclass(frozen=True, eq=False)
class _Hinted(Core):
    core: RBPF
    hints: Hints

    @property
    def delay(self) -> int:
        return self.core.delay

    @property
    def label(self) -> str:
        return self.core.label

    def start(self, lanes: int, seed: int, noise_order: int = 0) -> list[Any]:
        return [self.core.start(lanes, seed, noise_order), 0]

    def process(self, state: list[Any], block: Array, noise: NoiseModel | None) -> Estimate:
        now = state[1] + np.arange(block.shape[1])
        state[1] += block.shape[1]
        tracks = (track.take(now, axis=0, mode="clip") if len(track) else track for track in self.hints)
        return self.core.process(state[0], block, noise, Hints(*tracks))


def analyse(clean: Array, order: int, rate: int) -> tuple[Array, Array]:
    """The AR coefficients at each sample, fitted to 32 ms every 8 ms, and the residual that they leave."""
    hop = round(0.008 * rate)
    frames = sliding_window_view(np.pad(clean, (3 * hop // 2, 4 * hop)), 4 * hop)[::hop] * np.hanning(4 * hop)
    power = power_of(np.fft.rfft(frames, 8 * hop))
    # Without a floor, the empty top band of upsampled speech makes it look almost perfectly predictable.
    power += SPECTRAL_FLOOR * power.mean(axis=1, keepdims=True) + 1e-30
    a = np.repeat(allpole.fit_many(power, order, "yw")[0], hop, axis=0)[: len(clean)]
    past = sliding_window_view(np.pad(clean, (order, 0)), order)[:-1, ::-1]
    return a, clean - np.sum(a * past, axis=1)


@dataclass(frozen=True)
class KnownSpeech:
    """§10.1: an RBPF in white noise of known variance that is also told part of the speech model.

    Parameters
    ----------
    known : "nothing"; "coefficients", the AR model of the clean speech; "variance", the power of that
        model's residual over the surrounding 2 ms; "excitation", the residual itself; or "model", the
        coefficients and the variance together.
    """

    known: str
    core: RBPF = field(default_factory=RBPF)

    def __post_init__(self) -> None:
        require_choice("known", self.known, ("nothing", "coefficients", "variance", "excitation", "model"))

    @property
    def label(self) -> str:
        return f"{self.core.label}, knows {self.known}"

    def reveal(self, clean: Array, noise: Array, rate: int) -> Enhancer:
        a, residual = analyse(clean, self.core.order, rate)
        power = np.maximum(uniform_filter1d(residual**2, round(0.002 * rate)), 0)
        # Told the excitation, σg is left to cover the error in the AR model.
        tracks = {"coefficients": a, "variance": power, "excitation": residual}
        told = {"nothing": (), "model": ("coefficients", "variance")}.get(self.known, (self.known,))
        hints = Hints(**{name: tracks[name] for name in told})
        return KnownVariance(_Hinted(self.core, hints)).reveal(clean, noise, rate)
