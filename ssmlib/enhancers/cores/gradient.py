"""KGD (§3.2.4.1): one step up the likelihood's gradient at each sample, in place of EM's passes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ssmlib._jit import tight_kernel
from ssmlib._types import Array
from ssmlib.enhancers.base import require
from ssmlib.enhancers.cores.autoregressive import AutoregressiveCore, kernel_inputs
from ssmlib.enhancers.cores.base import Estimate, NoiseModel
from ssmlib.filters import companion
from ssmlib.filters.companion import CROSS, MEAN, SLOPE, SPREAD, Layout


class _State(NamedTuple):
    layout: Layout
    speech: Array
    excitation: Array  # (lanes,): σg²


class _Settings(NamedTuple):
    order: int
    lag: int
    step: float
    variance_step: float
    floor: float
    headroom: float


@tight_kernel
def _descend(state: _State, settings: _Settings, z: Array, b: Array, r: Array, out: Array) -> None:
    frame = z.shape[1] // max(len(r), 1)
    for lane in range(len(z)):
        f, q = state.speech[lane], state.excitation[lane]
        for k in range(z.shape[1]):
            t = k // frame
            q = max(q, settings.floor * r[t, lane])
            predicted = companion.linear_prediction(f, settings.order)
            error, variance = companion.advance(
                f, state.layout, predicted, q, b[t, lane], r[t, lane], z[lane, k]
            )
            lost = companion.restart_if_lost(
                f, state.layout, settings.lag, z[lane, k], r[t, lane], settings.headroom
            )
            out[0, lane, k], out[1, lane, k] = f[MEAN, settings.lag], f[SPREAD, settings.lag]
            if lost:  # the model led it astray
                q = 0.0
                for m in range(settings.order):
                    f[SLOPE, m] = 0.0
                continue

            # The gradient in a[m] is E[x(k−1−m) g(k)] / σg. Dividing by the power keeps the step level-free.
            power = variance
            for m in range(settings.order):
                power += f[MEAN, m + 1] ** 2 / settings.order
            for m in range(settings.order):
                f[SLOPE, m] += settings.step * (f[MEAN, m + 1] * error - f[CROSS, m]) / power
            # The gradient in ln σg² is (E[g(k)²] − 1) / 2, which is proportional to this.
            q *= 1 + settings.variance_step * (error**2 / variance - 1)
        state.excitation[lane] = q


@dataclass(frozen=True, kw_only=True)
class KGD(AutoregressiveCore):
    """The Kalman filter with gradient ascent on its speech model.

    The thesis rescues a stalled σg² by resetting it every frame. Here the factor that stalls it,
    σg² over the innovation variance, is left out of its step.

    Parameters
    ----------
    step, variance_step : the step sizes for the AR coefficients and for ln σg².
    floor : the least σg², as a share of σv².
    """

    step: float = 0.005
    variance_step: float = 0.03
    floor: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.variance_step < 1 and self.floor > 0, "need 0 ≤ variance_step < 1 and floor > 0")

    @property
    def label(self) -> str:
        return "KGD"

    def start(self, lanes: int, seed: int, noise_order: int = 0) -> _State:
        layout = Layout.of(self.order + 1, noise_order, self.delay)
        return _State(layout, companion.filters(lanes, layout), np.zeros(lanes))

    def process(self, state: _State, block: Array, noise: NoiseModel | None) -> Estimate:
        z, b, r, out = kernel_inputs(block, noise, len(state.speech), state.layout.noise_order)
        steps = float(self.step), float(self.variance_step), float(self.floor), self.ceiling
        _descend(state, _Settings(self.order, self.delay, *steps), z, b, r, out)
        return Estimate(out[0], out[1], {"weights": state.speech[:, SLOPE, : self.order].copy()})
