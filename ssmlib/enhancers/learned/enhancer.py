"""`learned` and `learned-live`: features, then the network, then a Kalman filter in each bin."""

import functools
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ssmlib._sources import DATA
from ssmlib._types import Array
from ssmlib.dsp.stft import Stft, power_of
from ssmlib.enhancers.base import Enhancer, require
from ssmlib.enhancers.baselines.mmse import LMMSE
from ssmlib.enhancers.learned.features import BINS, Features, nominal_advance
from ssmlib.enhancers.learned.kalman import BinFilters, StateSpace, state_space
from ssmlib.enhancers.learned.network import Network
from ssmlib.enhancers.learned.windows import learned_stft

_TOP_BINS = slice(192, 248)  # 6 to 7.75 kHz


@functools.lru_cache(16)
def _read(path: Path, checksum: int) -> dict[str, Array]:
    try:
        with np.load(path) as file:
            return {"hop_ms": file["hop_ms"], "mask": file["mask"], **file}
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise ValueError(f"{path} is not a weights file written by train_learned.py") from error


@dataclass(frozen=True)
class Learned(Enhancer):
    """A Kalman filter in each STFT bin, whose variances and transition come from a small causal network.

    Parameters
    ----------
    weights : the name of a file that ships in `ssmlib/data`, or the path of one from `train_learned.py`.
        The weights fix the hop, and the delay is two hops.
    """

    weights: str = "learned.npz"
    checksum: int = field(init=False)  # so that no cached result outlives its weights

    def __post_init__(self) -> None:
        require(self._path.is_file(), f"there is no weights file {self.weights!r}")
        object.__setattr__(self, "checksum", zlib.crc32(self._path.read_bytes()))
        self.parameters()

    @property
    def _path(self) -> Path:
        return DATA / self.weights if (DATA / self.weights).is_file() else Path(self.weights)

    def parameters(self) -> dict[str, Array]:
        """The weights by name, with `hop_ms`, and `mask` (true if the transition is held at zero)."""
        return _read(self._path, self.checksum)

    @property
    def label(self) -> str:
        return Path(self.weights).stem

    def start(self, rate: int, seed: int) -> "LearnedFilter":
        return LearnedFilter(self.parameters(), rate)


class LearnedFilter:
    """`Learned` at work on one signal. Bins are 31.25 Hz apart at any rate, so nothing is resampled."""

    def __init__(self, weights: dict[str, Array], rate: int) -> None:
        self.stft = stft = learned_stft(rate, float(weights["hop_ms"]))
        self.delay = stft.delay
        self._advance = nominal_advance(stft) * (not weights["mask"])
        self._features, self._network, self._filters = Features(stft, rate), Network(weights), BinFilters()
        self._high_band = _HighBand(stft, rate) if stft.bins > BINS else None

    def model(self, noisy: Array) -> StateSpace:
        """What the network makes of the next frames, (frames, BINS)."""
        return state_space(self._network(self._features(noisy)), noisy, self._advance)

    def process(self, block: Array) -> Array:
        spectra = self.stft.analyse(block)
        if not len(spectra):
            return np.zeros((3, 0))
        noisy = np.zeros((len(spectra), BINS), complex)
        noisy[:, : self.stft.bins] = spectra[:, :BINS]
        model = self.model(noisy)
        estimates = (*self._filters(noisy, model), model.noise)
        if self._high_band:
            return self.stft.tracks(*self._high_band.extend(spectra, *estimates))
        return self.stft.tracks(*(estimate[:, : self.stft.bins] for estimate in estimates))


class _HighBand:
    """Above 8 kHz, which the network has never heard, the lower of two gains.

    The filter's own gain just below 8 kHz knows when there is speech. Log-MMSE's knows the steady noise.
    """

    def __init__(self, stft: Stft, rate: int) -> None:
        self._tracking, self._rule = LMMSE.tracker.start(stft, rate), LMMSE.rule(stft, rate)

    def extend(self, spectra: Array, speech: Array, variance: Array, noise: Array) -> tuple[Array, ...]:
        """The speech, its variance and the noise power in all bins, given them in the first BINS."""
        power = power_of(spectra)
        all_noise = self._tracking.update(power)
        kept = power_of(speech[:, _TOP_BINS]).sum(axis=1) / (power[:, _TOP_BINS].sum(axis=1) + 1e-300)
        gain = np.minimum(self._rule(power, all_noise), np.sqrt(kept)[:, None])
        all_speech, all_variance = gain * spectra, gain * all_noise
        all_speech[:, :BINS], all_variance[:, :BINS], all_noise[:, :BINS] = speech, variance, noise
        return all_speech, all_variance, all_noise


LEARNED = Learned()
LEARNED_LIVE = Learned("learned-live.npz")
