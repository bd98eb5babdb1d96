"""An outside estimate of the speech spectrum, from which each band takes its speech model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.cepstral import CepstralSmoother
from ssmlib.dsp.stft import Stft
from ssmlib.enhancers.base import require
from ssmlib.enhancers.baselines.gain import GainRule
from ssmlib.enhancers.baselines.mmse import LogMMSE


@dataclass(frozen=True)
class Guide:
    """The geometric mean of two estimates of each bin's SNR, whose errors differ.

    Cepstral smoothing keeps weak harmonics but blurs; the power that decision-directed log-MMSE lets
    through is sharp, and quiet in pauses, but loses weak speech.

    Parameters
    ----------
    smoothing_seconds : the decision-directed rule's time constant.
    scale : multiplies the mean. Below 1, more noise goes, and more speech.
    floor : added to the SNR, so that what remains of the noise is steady.
    lowest_hz : speech is taken to have next to no power below this.
    """

    smoothing_seconds: float = 0.5
    scale: float = 0.7
    floor: float = 0.08
    lowest_hz: float = 75.0

    def __post_init__(self) -> None:
        require(
            min(self.smoothing_seconds, self.scale, self.floor) > 0, "a guide's settings must be above zero"
        )
        require(0 <= self.lowest_hz <= 1000, "lowest_hz must be from 0 to 1000")

    def start(self, stft: Stft, rate: int) -> Callable[[Array, Array], Array]:
        """A stateful map from the noisy and the noise power to the speech power, all (frames, bins)."""
        cepstral = CepstralSmoother(stft, rate)
        gain = LogMMSE(snr="decision-directed", smoothing_seconds=self.smoothing_seconds).rule(stft, rate)
        passband = 1e-4 + 1 / (1 + (self.lowest_hz / np.linspace(1, rate / 2, stft.bins)) ** 8)
        return partial(self._speech, cepstral, gain, passband)

    def _speech(
        self, cepstral: CepstralSmoother, gain: GainRule, passband: Array, power: Array, noise: Array
    ) -> Array:
        snr = gain(power, noise) * np.sqrt(cepstral.update(power, noise) * power / noise)
        return (self.scale * snr + self.floor) * passband * noise
