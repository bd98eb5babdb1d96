"""Dionelis and Brookes's enhancer: a Kalman filter on the log-power of each frequency bin."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.level import active_level
from ssmlib.dsp.stft import Stft, power_of, root_hann
from ssmlib.dsp.trackers import GerkmannHendriks, Tracker, require_tracker
from ssmlib.enhancers.base import Enhancer, Processor, require, require_choice
from ssmlib.enhancers.modulation import dynamics, kalman, priors
from ssmlib.enhancers.modulation.precleaning import PRECLEANERS
from ssmlib.filters.phase_sensitive import quadrature
from ssmlib.filters.simd import padded

FRAME_MS, HOP_MS = 32, 4
TOP_HZ = priors.RATE / 2
LOG_RANGE = (-30, 20)  # of a bin's power over the speech level: −130 to 87 dB
PIECE = 256  # frames at a time


class Frames(NamedTuple):
    """Consecutive frames, each field (frames, bins). Log-powers are natural, and not normalised."""

    spectra: Array  # noisy
    precleaned: Array  # log-power
    noise: Array  # log-power, from the tracker
    speech: Array  # log-power: the posterior mean, or above 8 kHz the pre-cleaned value
    variance: Array  # of that log-power; NaN above 8 kHz


@dataclass(frozen=True)
class ModulationKalman(Enhancer):
    """The defaults are the paper's ST; `CONFIGURATIONS` holds all ten of its variants.

    Parameters
    ----------
    modulation_ms : the stretch of frames that each AR model is fitted to: 64, or 32 for SM.
    noise_tracking : NT, an AR model for the noise's log-power too.
    priors : "none", "late" (GP: the global prior multiplies the prediction) or "early" (EE: it
        multiplies the state before the prediction).
    sigma_points : R, for the phase factor.
    precleaner : "lmmse", or "two-sided", which is not in the paper; see `precleaning`.
    least_variance : the floor of the AR models' error variance. Raising it trusts the pre-cleaner less.
    """

    modulation_ms: float = 64
    noise_tracking: bool = False
    priors: str = "none"
    sigma_points: int = 3
    precleaner: str = "lmmse"
    least_variance: float = 0.05
    tracker: Tracker = field(default_factory=GerkmannHendriks)

    def __post_init__(self) -> None:
        require_choice("priors", self.priors, ("none", "late", "early"))
        require_choice("precleaner", self.precleaner, PRECLEANERS)
        require(24 <= self.modulation_ms <= 512, "modulation_ms must be from 24 to 512")
        require(self.sigma_points in range(1, 33), "sigma_points must be a whole number from 1 to 32")
        require(0.01 <= self.least_variance <= 100, "least_variance must be from 0.01 to 100")
        require_tracker(self.tracker)

    @property
    def max_seconds(self) -> float:
        return 300  # the first pass holds the whole spectrogram

    @property
    def label(self) -> str:
        expansion = {"none": "", "late": "GP", "early": "EE"}[self.priors]
        name = "NT" * self.noise_tracking + "SM" * (self.modulation_ms <= 32) + expansion + "ST"
        return name if self.precleaner == "lmmse" else f"{name}, {self.precleaner}"

    def start(self, rate: int, seed: int) -> Processor:
        return _WholeSignal(self, rate)

    def frames(self, noisy: Array, rate: int) -> Iterator[Frames]:
        """The filter's view of a whole signal, a few hundred frames at a time (the paper's Figure 1)."""
        stft = _stft(rate)
        noisy = np.pad(noisy, (0, stft.size + -len(noisy) % stft.size), "symmetric")
        first_pass = _FirstPass(self, noisy, rate, stft.size)
        hertz = np.fft.rfftfreq(stft.size, 1 / rate)
        tracking = _Filter(self, hertz[hertz <= TOP_HZ], rate, first_pass.log_level)

        count, overlap = len(noisy) // stft.hop, stft.size // stft.hop
        before = tracking.length // 2  # the modulation frame is centred
        after = tracking.length - 1 - before
        for start in range(0, count, PIECE):
            wanted = np.arange(start - before, min(start + PIECE, count) + after).clip(0, count - 1)
            first = max(0, wanted[0] - overlap)
            samples = noisy[first * stft.hop : (wanted[-1] + 1) * stft.hop]
            spectra = _stft(rate).analyse(samples)[wanted - first]
            log_power = np.log(power_of(spectra) + 1e-300)
            log_gain, noise = first_pass.at((wanted + 1) * stft.hop)
            precleaned = log_power + log_gain

            own = slice(before, -after)
            speech, variance = precleaned[own].copy(), np.full_like(noise[own], np.nan)
            speech[:, : tracking.bins], variance[:, : tracking.bins] = tracking.run(
                log_power, precleaned, noise, own
            )
            yield Frames(spectra[own], precleaned[own], noise[own], speech, variance)


def _stft(rate: int) -> Stft:
    return Stft.at(rate, FRAME_MS, FRAME_MS // HOP_MS)


class _FirstPass:
    """The pre-cleaner's power gain and the noise power, at half a frame's hop, and the speech level."""

    def __init__(self, method: ModulationKalman, noisy: Array, rate: int, size: int) -> None:
        stft = Stft(root_hann(size), size // 2)
        spectra = stft.analyse(noisy)
        gain, noise = PRECLEANERS[method.precleaner](power_of(spectra), method.tracker, stft, rate)
        spectra *= gain
        cleaned = [stft.synthesise(spectra[start : start + PIECE]) for start in range(0, len(spectra), PIECE)]
        self.log_level = float(np.log(active_level(np.concatenate(cleaned), rate) + 1e-300))
        self._gain, self._noise, self._hop = gain, noise, stft.hop

    def at(self, ends: Array) -> tuple[Array, Array]:
        """Their logarithms, interpolated to the frames that end at these samples."""
        position = (ends / self._hop - 1).clip(0, len(self._gain) - 1.000001)
        row, share = (position // 1).astype(int), (position % 1)[:, None]
        logs = (np.log(track[row[0] : row[-1] + 2]) for track in (self._gain, self._noise))
        gain, noise = ((1 - share) * log[row - row[0]] + share * log[row - row[0] + 1] for log in logs)
        return 2 * gain, noise


class _Filter:
    """Fits the models and runs the Kalman filter, on log-powers normalised by the speech level."""

    def __init__(self, method: ModulationKalman, hertz: Array, rate: int, log_level: float) -> None:
        self._method, self._log_level = method, log_level
        self.bins, self.length = len(hertz), round(method.modulation_ms / HOP_MS)
        self._lanes = np.arange(padded(self.bins)).clip(max=self.bins - 1)
        mixture = priors.at(hertz[self._lanes], rate).reshape(-1, len(self._lanes))
        self._priors = np.ascontiguousarray(mixture[:0] if method.priors == "none" else mixture)
        self._state = kalman.initial_state(len(self._lanes), len(self._priors) // 3)
        self._rule = quadrature(int(method.sigma_points))

    def run(self, noisy: Array, precleaned: Array, noise: Array, own: slice) -> tuple[Array, Array]:
        """The posterior mean and variance for the frames in `own`; the rest fill their modulation frames."""
        method, lanes = self._method, len(self._lanes)
        noisy, precleaned, noise = (
            (track - self._log_level).astype(np.float32).clip(*LOG_RANGE).take(self._lanes, axis=1)
            for track in (noisy, precleaned, noise + kalman.LOG_POWER_MEAN)
        )
        inputs = np.zeros((len(noisy[own]), kalman.INPUTS, lanes), np.float32)
        inputs[:, kalman.NOISY], inputs[:, kalman.NOISE_PRIOR] = noisy[own], noise[own]
        inputs[:, kalman.SPEECH_MODEL : kalman.NOISE_MODEL] = self._fit(precleaned)
        noise_model = inputs[:, kalman.NOISE_MODEL :]
        if method.noise_tracking:  # the noisy power where the SNR is low, the tracker's where it is high
            gain = np.exp((precleaned - noisy) / 2).clip(max=1)
            noise_model[:] = self._fit(np.log((1 - gain) ** 2 * np.exp(noisy) + gain * np.exp(noise)))
        else:  # no memory: each frame draws afresh from the tracker's estimate
            noise_model[:, 2], noise_model[:, 3] = noise[own], kalman.LOG_POWER_VARIANCE

        out = np.empty((len(inputs), 2, lanes), np.float32)
        options = int(method.priors == "early"), bool(method.noise_tracking), self._rule
        kalman.track(inputs.reshape(-1, lanes), self._priors, *options, self._state, out.reshape(-1, lanes))
        return out[:, 0, : self.bins].astype(float) + self._log_level, out[:, 1, : self.bins]

    def _fit(self, log_power: Array) -> Array:
        return dynamics.fit(log_power, self.length, self._method.least_variance)


@dataclass
class _WholeSignal:
    method: ModulationKalman
    rate: int
    delay = 0

    def process(self, block: Array) -> Array:
        if not len(block):
            return np.zeros((3, 0))
        stft, pieces = _stft(self.rate), []
        for frames in self.method.frames(block, self.rate):
            amplitude = np.exp(frames.speech / 2)  # with the noisy phase, and never above the noisy amplitude
            gain = amplitude / np.maximum(abs(frames.spectra), amplitude)
            pieces.append(stft.tracks(frames.spectra * gain, None, np.exp(frames.noise)))
        return np.concatenate(pieces, axis=1)[:, : len(block)]


CONFIGURATIONS = {
    method.label: method
    for method in (
        ModulationKalman(),
        ModulationKalman(32),
        ModulationKalman(noise_tracking=True),
        ModulationKalman(priors="late"),
        ModulationKalman(32, priors="late"),
        ModulationKalman(noise_tracking=True, priors="late"),
        ModulationKalman(priors="early"),
        ModulationKalman(noise_tracking=True, priors="early"),
        ModulationKalman(32, priors="early"),
        ModulationKalman(32, noise_tracking=True, priors="early"),
    )
}
"""The ten columns of the paper's Tables I and II."""

MDKF = ModulationKalman(priors="late", precleaner="two-sided", least_variance=0.5)
