"""Noisy speech whose clean part is known."""

import functools
import hashlib
from dataclasses import dataclass, field

import numpy as np

from ssmlib._types import Array


@dataclass(frozen=True, eq=False)
class Mixture:
    """Clean speech and the noise added to it. `tags` become columns of the grid's results."""

    clean: Array = field(repr=False)
    noise: Array = field(repr=False)
    rate: int
    label: str = ""
    tags: dict[str, object] = field(default_factory=dict)

    @property
    def noisy(self) -> Array:
        return self.clean + self.noise

    @property
    def seconds(self) -> float:
        return len(self.clean) / self.rate

    @functools.cached_property
    def digest(self) -> str:
        """A hash of the audio, which is all that a result depends on."""
        digest = hashlib.sha256(repr((self.rate, self.clean.shape)).encode())
        for part in (self.clean, self.noise):
            digest.update(np.ascontiguousarray(part, dtype=np.float64).data)
        return digest.hexdigest()[:24]


def mix(clean: Array, noise: Array, /, rate: int, snr: float, label: str = "", **tags: object) -> Mixture:
    """Scale the noise so that the SNR over the whole clip, pauses included, is `snr` dB."""
    if not (clean.any() and noise.any()):
        raise ValueError(f"cannot set an SNR for {label or 'a mixture'}: its speech or its noise is silent")
    gain = np.sqrt(np.mean(clean**2) / np.mean(noise**2)) * 10 ** (-snr / 20)
    return Mixture(clean, gain * noise, rate, label, {"input_snr": snr, **tags})
