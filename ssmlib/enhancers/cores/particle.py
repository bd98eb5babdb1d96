"""The settings that the particle cores share."""

from dataclasses import dataclass

from ssmlib.enhancers.base import require
from ssmlib.enhancers.cores.autoregressive import AutoregressiveCore

LEAST_VARIANCE = 1e-28  # particles are float32


@dataclass(frozen=True, kw_only=True)
class ParticleCore(AutoregressiveCore):
    """A core that carries `particles` guesses at the speech model.

    Parameters
    ----------
    level_step : the standard deviation of the random walk on ln σg, a sample.
    floor : the least σg², as a share of σv².
    resample_below : resample when the effective sample size is at most this share of the particles.
        1 resamples at every sample, as the thesis does.

    Its diagnostics hold "ess", the effective sample size at each sample.
    """

    particles: int = 256
    level_step: float = 0.1
    floor: float = 0.01
    resample_below: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1 <= self.particles <= 100_000, "particles must be from 1 to 100000")
        require(0 <= self.level_step <= 2, "level_step must be from 0 to 2")
        require(self.floor > 0 and 0 < self.resample_below <= 1, "need floor > 0 and 0 < resample_below ≤ 1")

    @property
    def least_ess(self) -> float:
        return self.resample_below * self.particles * 1.001  # rounding must not excuse equal weights
