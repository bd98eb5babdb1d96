"""A core in each band of a filter bank (thesis ch. VIII)."""

from dataclasses import dataclass, field

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.allpole import yule_walker
from ssmlib.dsp.buffers import Queue
from ssmlib.dsp.filterbanks import BANKS, FilterBank
from ssmlib.dsp.stft import Stft, power_of, root_hann
from ssmlib.dsp.trackers import GerkmannHendriks, Tracker, require_tracker
from ssmlib.enhancers.base import Enhancer, Processor, require, require_choice
from ssmlib.enhancers.cores.base import Core, NoiseModel
from ssmlib.enhancers.cores.guided import GuidedKF
from ssmlib.enhancers.subband.guide import Guide
from ssmlib.enhancers.subband.rules import OVERESTIMATE, MaskingRules, post_gain

MAX_NOISE_ORDER = 16
MOST_POWER = 4  # a frame's, over its input's: after a click the models are wrong, and a smoother can ring
NOISE_FLOOR = 1e-9  # of the loudest recent frame; rounding ruins a filter's covariance at much higher SNRs
RECENT_FRAMES = 8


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
    core : the filter of every band that no range claims. `subband.recipes` has cores sized for bands.
    noise_order : of each band's AR noise model (§8.2.1); 0 is one level a band (§8.2.2).
    masking : apply the psychoacoustic rules of §8.4.2.
    post : scale each band's output as in §8.4.1.
    bank : "pqmf", "mdct" or "dct".
    ranges : other cores for some of the bands. Where two overlap, the later one counts.
    guide : estimates the speech spectrum for a `GuidedKF` core.
    hop_ms, overlap : the models change about every `hop_ms`, from spectra `overlap` hops long.
    """

    core: Core
    bands: int = 32
    noise_order: int = 0
    masking: bool = False
    post: bool = False
    tracker: Tracker = field(default_factory=GerkmannHendriks)
    bank: str = "pqmf"
    ranges: tuple[Range, ...] = ()
    guide: Guide | None = None
    hop_ms: float = 16
    overlap: int = 2

    def __post_init__(self) -> None:
        require(self.bands in range(2, 257), "bands must be from 2 to 256")
        require_choice("bank", self.bank, BANKS)
        require_tracker(self.tracker)
        require(all(isinstance(part, Range) for part in self.parts), "ranges must be a tuple of Range")
        guided = any(isinstance(part.core, GuidedKF) for part in self.parts)
        require(guided == isinstance(self.guide, Guide), "a GuidedKF core and a Guide go together")
        require(self.overlap in range(2, 9), "overlap must be from 2 to 8")
        require(16 <= self.hop_ms * self.overlap <= 128, "hop_ms times overlap must be from 16 to 128")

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


def band_models(psd: Array, correlator: Array) -> NoiseModel:
    """Each band's Yule-Walker model of a fullband PSD, (frames, bins), given `FilterBank.correlator`."""
    _, bands, lags = correlator.shape
    a, variance = yule_walker(np.tensordot(psd, correlator, 1).reshape(-1, lags))
    return NoiseModel(a.reshape(len(psd), bands, lags - 1), variance.reshape(len(psd), bands))


def _frame_power(frames: Array) -> Array:
    return np.einsum("btk,btk->bt", frames, frames) / frames.shape[2]


class _Lanes:
    """One core at work on some of the bands, with its delay taken out."""

    def __init__(self, part: Range, bands: Array, bank: FilterBank, bins: int, seed: int) -> None:
        self.bands, self._core = bands, part.core
        self._state = part.core.start(len(bands), seed, part.noise_order)
        self._for_noise = bank.correlator(bins, part.noise_order + 1).take(bands, axis=1)
        if isinstance(part.core, GuidedKF):
            self._for_speech = bank.correlator(bins, part.core.order + 1).take(bands, axis=1)
        self.output = Queue(2, len(bands), skip=part.core.delay)

    def process(self, subbands: Array, noise: Array, caution: Array, speech: Array) -> None:
        """`noise` and `speech` are fullband spectra; `caution` multiplies each band's noise variance."""
        core, block = self._core, subbands[self.bands]
        model = band_models(noise, self._for_noise)
        model.variance[:] *= caution[:, self.bands]
        if isinstance(core, GuidedKF):
            estimate = core.process(self._state, block, model, band_models(speech, self._for_speech))
        else:
            estimate = core.process(self._state, block, None if core.tracks_noise else model)
        self.output.push(np.stack([estimate.speech, estimate.variance]))


class _Bands:
    def __init__(self, method: Subband, rate: int, seed: int) -> None:
        bands, parts = method.bands, method.parts
        self._post, self._bands = method.post, bands
        self._frame = max(1, round(method.hop_ms * rate / 1000 / bands))  # subband samples to a hop
        hop = self._frame * bands
        self._bank = FilterBank(method.bank, bands)
        self._stft = Stft(root_hann(method.overlap * hop) ** (method.overlap / 2), hop)
        self._tracking, self._heard = method.tracker.start(self._stft, rate), Queue(zeros=RECENT_FRAMES)
        self._guide = method.guide.start(self._stft, rate) if method.guide else None
        self._shares = self._bank.correlator(self._stft.bins, 1)[:, :, 0]
        self._rules = MaskingRules(rate, hop, self._shares) if method.masking else None

        # Delay one analysis so that each frame of subband samples is centred on its spectrum.
        behind = (self._bank.taps - bands + hop - self._stft.size) // 2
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
        self._lanes = [
            _Lanes(parts[n], np.flatnonzero(owner == n), self._bank, self._stft.bins, int(seeds[n]))
            for n in np.unique(owner)
        ]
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
        power = power_of(spectra)
        noise = self._tracking.update(power)
        frames = subbands.reshape(self._bands, len(power), self._frame)
        self._heard.push(np.maximum(power.mean(axis=1), _frame_power(frames).mean(axis=0)))
        heard = self._heard.pop(len(power), keep=RECENT_FRAMES)
        loudest = heard[np.arange(len(power))[:, None] + np.arange(RECENT_FRAMES + 1)].max(axis=1)
        noise = np.maximum(noise, NOISE_FLOOR * loudest[:, None])
        speech = self._guide(power, noise) if self._guide else power
        levels = noise @ self._shares
        self._noise.push(levels.T)
        caution = np.ones(levels.shape)
        if self._rules:
            noise_masked, speech_masked = self._rules.update(power, noise)
            caution[speech_masked] = OVERESTIMATE
            self._untouched.push(noise_masked.T)
        self._noisy.push(subbands)
        for lanes in self._lanes:
            lanes.process(subbands, noise, caution, speech)

    def _finish(self, frames: int) -> None:
        shape = self._bands, frames, self._frame
        speech, variance = both = np.empty((2, *shape))
        for lanes in self._lanes:
            both[:, lanes.bands] = lanes.output.pop(frames * self._frame).reshape(2, -1, *shape[1:])
        noisy, noise = self._noisy.pop(frames * self._frame).reshape(shape), self._noise.pop(frames)
        if self._rules:
            untouched = self._untouched.pop(frames) > 0
            speech[untouched] = noisy[untouched]
            variance[untouched] = noise[untouched, None]
        power, most = _frame_power(speech), MOST_POWER * _frame_power(noisy)
        gain = np.sqrt(np.divide(most, power, out=np.ones(power.shape), where=power > most))
        if self._post:
            gain *= post_gain(np.minimum(power, most).T, noise.T).T
        speech *= gain[:, :, None]
        powers = variance.mean(axis=0).ravel(), np.repeat(noise.mean(axis=0), self._frame)
        self._powers.push(np.repeat(powers, self._bands, axis=1))
        samples = self._bank.synthesise(speech.reshape(self._bands, -1))
        self._output.push(np.vstack([samples, self._powers.pop(len(samples))]))
