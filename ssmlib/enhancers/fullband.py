"""A core on the whole band, with an all-pole model of the tracked noise spectrum (chapters V and VII)."""

from dataclasses import dataclass, field

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp import allpole
from ssmlib.dsp.buffers import Queue
from ssmlib.dsp.stft import Stft, power_of
from ssmlib.dsp.trackers import ThesisTracker, Tracker, require_tracker
from ssmlib.enhancers.base import Enhancer, Processor, require, require_choice
from ssmlib.enhancers.cores.base import Core, NoiseModel


@dataclass(frozen=True)
class Fullband(Enhancer):
    """Track the noise spectrum, fit eq. 5 to it every 16 ms, and run `core`.

    Parameters
    ----------
    noise_order : Mn. 0 takes the noise to be white.
    noise_fit : the cost that the all-pole fit minimises: "yw", "is", "rms", "cosh" or "mse".
    noise_floor : white noise of this share of the noise's power is added to its spectrum before the fit.
        The thesis adds none. A tone or band-limited noise would otherwise be almost perfectly predictable,
        and every error of its model would be taken for speech.

    Examples
    --------
    >>> from ssmlib.enhancers import KEM
    >>> Fullband(KEM(fit="burg"), noise_fit="mse").label
    'KEM-Burg+MSE'
    """

    core: Core
    tracker: Tracker = field(default_factory=ThesisTracker)
    noise_order: int = 6
    noise_fit: str = "yw"
    noise_floor: float = 1e-5

    def __post_init__(self) -> None:
        require_tracker(self.tracker)
        require(0 <= self.noise_order <= 32, "noise_order must be from 0 to 32")
        require_choice("noise_fit", self.noise_fit, allpole.COSTS)
        require(0 <= self.noise_floor <= 1, "noise_floor must be from 0 to 1")

    @property
    def max_rate(self) -> int:
        return 20_000

    @property
    def label(self) -> str:
        return self.core.label + ("" if self.noise_fit == "yw" else f"+{self.noise_fit.upper()}")

    def start(self, rate: int, seed: int) -> Processor:
        return _Fullband(self, rate, seed)


class _Fullband:
    def __init__(self, method: Fullband, rate: int, seed: int) -> None:
        self._method, self._stft = method, Stft.at(rate)
        self._tracker = method.tracker.start(self._stft, rate)
        self._state = method.core.start(1, seed, method.noise_order)
        self._input, self._output = Queue(), Queue(3, skip=method.core.delay)
        self.delay = self._stft.hop - 1 + method.core.delay

    def process(self, block: Array) -> Array:
        method, hop = self._method, self._stft.hop
        self._input.push(block)
        spectra = self._stft.analyse(block)
        if len(spectra):
            psd = self._tracker.update(power_of(spectra))
            floored = psd + method.noise_floor * psd.mean(axis=1, keepdims=True)
            coefficients, variance = allpole.fit_many(floored, method.noise_order, method.noise_fit)
            noise = NoiseModel(coefficients[:, None], variance[:, None])
            estimate = method.core.process(self._state, self._input.pop(len(psd) * hop)[None], noise)
            self._output.push(
                np.vstack([estimate.speech, estimate.variance, np.repeat(psd.mean(axis=1), hop)])
            )
        return self._output.pop()
