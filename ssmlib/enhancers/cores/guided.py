"""The Kalman smoother that is given its speech model, frame by frame, as it is given its noise model."""

from dataclasses import dataclass
from typing import NamedTuple

from ssmlib._jit import tight_kernel
from ssmlib._types import Array
from ssmlib.enhancers.cores.autoregressive import AutoregressiveCore, kernel_inputs
from ssmlib.enhancers.cores.base import Estimate, NoiseModel
from ssmlib.filters import companion
from ssmlib.filters.companion import MEAN, SLOPE, SPREAD, Layout


class _State(NamedTuple):
    layout: Layout
    speech: Array


@tight_kernel
def _smooth(
    state: _State, lag: int, headroom: float, z: Array, a: Array, q: Array, b: Array, r: Array, out: Array
) -> None:
    frame, order = z.shape[1] // max(len(r), 1), a.shape[2]
    for t in range(len(r)):
        for lane in range(len(z)):
            f = state.speech[lane]
            for m in range(order):
                f[SLOPE, m] = a[t, lane, m]
            for k in range(t * frame, (t + 1) * frame):
                predicted = companion.linear_prediction(f, order)
                companion.advance(f, state.layout, predicted, q[t, lane], b[t, lane], r[t, lane], z[lane, k])
                companion.restart_if_lost(f, state.layout, lag, z[lane, k], r[t, lane], headroom)
                out[0, lane, k], out[1, lane, k] = f[MEAN, lag], f[SPREAD, lag]


@dataclass(frozen=True, kw_only=True)
class GuidedKF(AutoregressiveCore):
    """A fixed-lag smoother that estimates no parameters. `Subband` feeds it from a `Guide`."""

    @property
    def label(self) -> str:
        return "GKF"

    def start(self, lanes: int, seed: int, noise_order: int = 0) -> _State:
        layout = Layout.of(self.order, noise_order, self.delay)
        return _State(layout, companion.filters(lanes, layout))

    def process(
        self, state: _State, block: Array, noise: NoiseModel | None, speech: NoiseModel | None = None
    ) -> Estimate:
        """`speech` has the form and the frames of `noise`, and this core's order."""
        if speech is None or noise is None or len(speech.variance) != len(noise.variance):
            raise ValueError("GuidedKF needs a speech model for each frame, such as Subband's guide gives")
        z, b, r, out = kernel_inputs(block, noise, len(state.speech), state.layout.noise_order)
        _, a, q, _ = kernel_inputs(z, speech, len(state.speech), self.order)
        _smooth(state, self.delay, self.ceiling, z, a, q, b, r, out)
        return Estimate(out[0], out[1], {})
