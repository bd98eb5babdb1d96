"""A core in each band of a filter bank (thesis ch. VIII)."""

from dataclasses import dataclass, field

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.allpole import yule_walker
from ssmlib.dsp.buffers import Queue
from ssmlib.dsp.filterbanks import BANKS, FilterBank
from ssmlib.dsp.stft import Stft, root_hann
from ssmlib.dsp.trackers import GerkmannHendriks, Tracker
from ssmlib.enhancers.base import Enhancer, Processor, require, require_choice
from ssmlib.enhancers.cores.base import Core, NoiseModel
from ssmlib.enhancers.subband.rules import OVERESTIMATE, MaskingRules, post_gain

HOP_SECONDS = 0.016
MAX_NOISE_ORDER = 16


@dataclass(frozen=True)
class Range:
    """The bands whose centres lie from `low_hz` up to `high_hz`, with a core and noise order of their own."""

    low_hz: float
    high_hz: float
    core: Core
    noise_order: int = 0

    def __post_init__(self) -> None:
        require(0 <= self.low_hz < self.high_hz, "a range must run upwards from 0 Hz or more")
        require(isinstance(self.core, Core), f"core must be a Core, not {self.core!r}")
        require(
            self.noise_order in range(MAX_NOISE_ORDER + 1), f"noise_order must be from 0 to {MAX_NOISE_ORDER}"
        )
        require(
            not (self.core.tracks_noise and self.noise_order), "a standalone core needs a noise_order of 0"
        )


@dataclass(frozen=True)
class Subband(Enhancer):
    """Split the signal into equal bands, filter each at its own low rate, and put them together again.

    Parameters
    ----------
    core : the filter of every band that no range claims. `subband.settings` has cores sized for bands.
    noise_order : of each band's AR noise model (§8.2.1); 0 is one level a band (§8.2.2).
    masking : apply the psychoacoustic rules of §8.4.2.
    post : scale each band's output as in §8.4.1.
    bank : "pqmf", "mdct" or "dct".
    ranges : other cores for some of the bands. Where two overlap, the later one counts.
    """

    core: Core
    bands: int = 32
    noise_order: int = 0
    masking: bool = False
    post: bool = False
    tracker: Tracker = field(default_factory=GerkmannHendriks)
    bank: str = "pqmf"
    ranges: tuple[Range, ...] = ()

    def __post_init__(self) -> None:
        require(self.bands in range(2, 257), "bands must be from 2 to 256")
        require_choice("bank", self.bank, BANKS)
        require(isinstance(self.tracker, Tracker), f"tracker must be a Tracker, not {self.tracker!r}")
        require(all(isinstance(part, Range) for part in self.parts), "ranges must be a tuple of Range")

    @property
    def parts(self) -> tuple[Range, ...]:
        """The main core as a range of all frequencies, then the others."""
        return Range(0, np.inf, self.core, self.noise_order), *self.ranges

    @property
    def max_rate(self) -> int:
        return 24_000

    @property
    def label(self) -> str:
        cores = "/".join(dict.fromkeys(part.core.label for part in self.parts))
        return f"{'Ψ-' * self.masking}{self.bands}B-{cores}{'-Post' * self.post}"

    def start(self, rate: int, seed: int) -> Processor:
        return _Bands(self, rate, seed)


class _Lanes:
    """One core at work on some of the bands, with its delay taken out."""

    def __init__(self, part: Range, bands: Array, seed: int) -> None:
        self.bands, self._core, self._lags = bands, part.core, part.noise_order + 1
        self._state = part.core.start(len(bands), seed, part.noise_order)
        self.output = Queue(2, len(bands), skip=part.core.delay)

    def process(self, subbands: Array, correlations: Array) -> None:
        own = correlations[:, self.bands, : self._lags]
        a, variance = yule_walker(np.ascontiguousarray(own).reshape(-1, self._lags))
        model = NoiseModel(a.reshape(*own.shape[:2], self._lags - 1), variance.reshape(own.shape[:2]))
        estimate = self._core.process(
            self._state, subbands[self.bands], None if self._core.tracks_noise else model
        )
        self.output.push(np.stack([estimate.speech, estimate.variance]))


class _Bands:
    def __init__(self, method: Subband, rate: int, seed: int) -> None:
        bands, parts = method.bands, method.parts
        self._post, self._bands = method.post, bands
        self._frame = max(1, round(HOP_SECONDS * rate / bands))  # subband samples to a hop
        hop = self._frame * bands
        self._bank, self._stft = FilterBank(method.bank, bands), Stft(root_hann(2 * hop), hop)
        self._tracking = method.tracker.start(self._stft, rate)
        self._correlator = self._bank.correlator(self._stft.bins, 1 + max(part.noise_order for part in parts))
        self._rules = MaskingRules(rate, hop, self._correlator[:, :, 0].copy()) if method.masking else None

        # Delay one analysis so that each frame of subband samples is centred on its spectrum.
        behind = (self._bank.taps - bands - hop) // 2
        self._for_stft, self._for_bank = Queue(zeros=max(behind, 0)), Queue(zeros=max(-behind, 0))
        self._output = Queue(3, skip=max(-behind, 0))
        lag = -(-max(part.core.delay for part in parts) // self._frame)
        self.delay = max(-behind, 0) + self._bank.taps - bands + (lag + 1) * hop - 1

        centres = (np.arange(bands) + 0.5) * rate / 2 / bands
        owner = np.max(
            [n * ((part.low_hz <= centres) & (centres < part.high_hz)) for n, part in enumerate(parts)],
            axis=0,
        )
        seeds = np.random.SeedSequence(seed).generate_state(len(parts))
        self._lanes = [_Lanes(parts[n], np.flatnonzero(owner == n), int(seeds[n])) for n in np.unique(owner)]
        self._noisy, self._noise, self._untouched = Queue(bands), Queue(bands), Queue(bands)
        self._powers = Queue(2, skip=(self._bank.taps - bands) // 2)

    def process(self, block: Array) -> Array:
        self._for_stft.push(block)
        self._for_bank.push(block)
        count = min(len(self._for_stft), len(self._for_bank)) // self._stft.hop * self._stft.hop
        if count:
            self._filter(
                self._bank.analyse(self._for_bank.pop(count)), self._stft.analyse(self._for_stft.pop(count))
            )
        if frames := min(len(lanes.output) for lanes in self._lanes) // self._frame:
            self._finish(frames)
        return self._output.pop()

    def _filter(self, subbands: Array, spectra: Array) -> None:
        power = spectra.real**2 + spectra.imag**2
        noise = self._tracking.update(power)
        correlations = np.tensordot(noise, self._correlator, 1)
        self._noise.push(correlations[:, :, 0].T)
        if self._rules:
            noise_masked, speech_masked = self._rules.update(power, noise)
            correlations[speech_masked] *= OVERESTIMATE
            self._untouched.push(noise_masked.T)
            self._noisy.push(subbands)
        for lanes in self._lanes:
            lanes.process(subbands, correlations)

    def _finish(self, frames: int) -> None:
        shape = self._bands, frames, self._frame
        speech, variance = both = np.empty((2, *shape))
        for lanes in self._lanes:
            both[:, lanes.bands] = lanes.output.pop(frames * self._frame).reshape(2, -1, *shape[1:])
        noise = self._noise.pop(frames)
        if self._rules:
            untouched = self._untouched.pop(frames) > 0
            speech[untouched] = self._noisy.pop(frames * self._frame).reshape(shape)[untouched]
            variance[untouched] = noise[untouched, None]
        if self._post:
            speech *= post_gain(np.mean(speech**2, axis=2).T, noise.T).T[:, :, None]
        powers = variance.mean(axis=0).ravel(), np.repeat(noise.mean(axis=0), self._frame)
        self._powers.push(np.repeat(powers, self._bands, axis=1))
        samples = self._bank.synthesise(speech.reshape(self._bands, -1))
        self._output.push(np.vstack([samples, self._powers.pop(len(samples))]))
