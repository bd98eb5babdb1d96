"""The excitation variance of the dual and joint filters."""

from dataclasses import dataclass
from typing import NamedTuple

from ssmlib._jit import inline
from ssmlib.enhancers.base import require
from ssmlib.enhancers.cores.autoregressive import AutoregressiveCore


class Excitation(NamedTuple):
    """How a dual or joint filter sets σg², which its state leaves out (§3.2.4.2).

    σg² is the recent innovation power that the noise and the state's own error do not explain.
    """

    rate: float  # 1 / the samples averaged
    margin: float  # the share of σv² that is put down to chance
    floor: float  # the least σg², as a share of σv²


@inline
def excitation_variance(rule: Excitation, surplus: float, r: float) -> float:
    return max(surplus - rule.margin * r, rule.floor * r)


@inline
def next_surplus(rule: Excitation, surplus: float, innovation: float, variance: float, q: float) -> float:
    return surplus + rule.rate * (innovation**2 - (variance - q) - surplus)


@dataclass(frozen=True, kw_only=True)
class AdaptiveCore(AutoregressiveCore):
    """A core whose speech parameters drift in a random walk, with σg² set by `Excitation`.

    Parameters
    ----------
    drift : the walk's standard deviation a sample, σa in eq. 12.
    memory : samples over which the excitation variance is averaged.
    margin, floor : see `Excitation`.
    """

    drift: float = 3e-3
    memory: float = 150
    margin: float = 0.05
    floor: float = 0.02

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.memory >= 1 and self.floor > 0, "memory must be at least 1, and floor above 0")

    @property
    def excitation(self) -> Excitation:
        return Excitation(1 / self.memory, float(self.margin), float(self.floor))
