"""What the short-time spectral baselines share: a real gain on each bin of the noisy spectrum."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

from ssmlib._types import Array
from ssmlib.dsp.stft import Stft
from ssmlib.dsp.trackers import GerkmannHendriks, Tracker
from ssmlib.enhancers.base import Enhancer, Processor, require

GainRule = Callable[[Array, Array], Array]
"""Maps the noisy power and the noise power to a gain in amplitude. All are (frames, bins)."""


@dataclass(frozen=True)
class SpectralGain(Enhancer):
    """Frames of `frame_ms`, `overlap` of them over each sample, scaled by a subclass's rule."""

    tracker: Tracker = field(default_factory=GerkmannHendriks)
    frame_ms: float = 32
    overlap: int = 2

    def __post_init__(self) -> None:
        require(isinstance(self.tracker, Tracker), f"tracker must be a Tracker, not {self.tracker!r}")
        require(8 <= self.frame_ms <= 128, "frame_ms must be from 8 to 128")
        require(isinstance(self.overlap, int) and 2 <= self.overlap <= 16, "overlap must be from 2 to 16")

    @abstractmethod
    def rule(self, stft: Stft, rate: int) -> GainRule:
        """A fresh rule for one signal. It may remember the frames that it has seen."""

    def start(self, rate: int, seed: int) -> Processor:
        return _Scaling(self, rate)


class _Scaling:
    def __init__(self, method: SpectralGain, rate: int) -> None:
        self._stft = Stft.at(rate, method.frame_ms, method.overlap)
        self._tracking = method.tracker.start(self._stft, rate)
        self._rule = method.rule(self._stft, rate)
        self.delay = self._stft.delay

    def process(self, block: Array) -> Array:
        spectra = self._stft.analyse(block)
        power = spectra.real**2 + spectra.imag**2
        noise = self._tracking.update(power)
        spectra *= self._rule(power, noise)
        return self._stft.tracks(spectra, None, noise)
