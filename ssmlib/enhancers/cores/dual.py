"""Dual filters (§3.2.4.2): one Kalman filter for the speech, one for its model, each trusting the other."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ssmlib._jit import inline, tight_kernel
from ssmlib._types import Array
from ssmlib.enhancers.base import require
from ssmlib.enhancers.cores.adaptive import AdaptiveCore, Excitation, excitation_variance, next_surplus
from ssmlib.enhancers.cores.autoregressive import kernel_inputs
from ssmlib.enhancers.cores.base import Estimate, NoiseModel
from ssmlib.filters import companion, dense
from ssmlib.filters.companion import COV, MEAN, SLOPE, SPREAD, Layout
from ssmlib.filters.predictor import Model, Scratch, follow_level, gradient, unscented
from ssmlib.filters.simd import aligned_zeros, padded

# The rows of the model's filter. WEIGHTS has room for the speech samples after θ.
WEIGHTS, WEIGHT_SLOPE, WEIGHT_CROSS, WEIGHT_COV = range(4)
WEIGHT_PRIOR = 0.1  # each weight's variance at the start, and the most that silence can raise it to
OUTLIER = 5  # standard deviations; a larger innovation is an onset, and says little about the weights


class _State(NamedTuple):
    layout: Layout
    model: Model
    speech: Array
    weights: Array
    initial: Array  # a lane's weights at the start
    running: Array  # (lanes, 3): the level's two numbers, and the innovation surplus
    saved: Array
    scratch: Scratch | None  # None makes the filters extended rather than unscented


@inline
def _linearise(model: Model, f: Array, w: Array, scale: float, scratch: Scratch | None) -> tuple:
    """Set both filters' slopes. Returns each one's prediction and the variance that its slope misses."""
    if scratch is None:
        value = gradient(model, w[WEIGHTS], f[MEAN], scale, w[WEIGHT_SLOPE], f[SLOPE])
        return value, 0.0, value, 0.0
    point, size = w[WEIGHTS], model.size
    for m in range(model.order):
        point[size + m] = f[MEAN, m]
    by_speech = unscented(model, point, size, model.order, f[COV:], scale, scratch, f[SLOPE])
    return by_speech + unscented(model, point, 0, size, w[WEIGHT_COV:], scale, scratch, w[WEIGHT_SLOPE])


@inline
def _drift(w: Array, size: int, variance: float) -> None:
    for i in range(size):
        if w[WEIGHT_COV + i, i] < WEIGHT_PRIOR:
            w[WEIGHT_COV + i, i] += variance


@tight_kernel
def _dual(
    state: _State,
    scratch: Scratch | None,
    rule: Excitation,
    drift: float,
    passes: int,
    lag: int,
    headroom: float,
    z: Array,
    b: Array,
    r: Array,
    out: Array,
) -> None:
    layout, model = state.layout, state.model
    frame = z.shape[1] // max(len(r), 1)
    for t in range(len(r)):
        for lane in range(len(z)):
            f, w, running = state.speech[lane], state.weights[lane], state.running[lane]
            before = running[0], running[1], running[2]
            if passes:
                _drift(w, model.size, frame * drift**2)
                companion.copy(f, state.saved)
            for repeat in range(max(passes, 1)):
                if repeat:  # the speech starts again; its model keeps what it has learnt
                    companion.copy(state.saved, f)
                    running[0], running[1], running[2] = before
                for k in range(t * frame, (t + 1) * frame):
                    if not passes:
                        _drift(w, model.size, drift**2)
                    scale = follow_level(running, z[lane, k], r[t, lane]) if model.squash else 1.0
                    q = excitation_variance(rule, running[2], r[t, lane])
                    value, missed, weight_value, weight_missed = _linearise(model, f, w, scale, scratch)

                    # eq. 11
                    error, variance = companion.advance(
                        f, layout, value, q + missed, b[t, lane], r[t, lane], z[lane, k]
                    )
                    running[2] = next_surplus(rule, running[2], error, variance, q)
                    lost = companion.restart_if_lost(f, layout, lag, z[lane, k], r[t, lane], headroom)
                    out[0, lane, k], out[1, lane, k] = f[MEAN, lag], f[SPREAD, lag]
                    if lost:  # the model led it astray
                        companion.copy(state.initial, w)
                        running[2] = 0.0
                        continue

                    # eq. 12
                    cov, cross = w[WEIGHT_COV:], w[WEIGHT_CROSS:]
                    spread = dense.multiply(cov, model.size, w[WEIGHT_SLOPE:], cross) + weight_missed
                    trusted = max(variance, (error / OUTLIER) ** 2)
                    dense.correct(w, cov, cross, error + value - weight_value, spread + trusted)


@dataclass(frozen=True, kw_only=True)
class _Dual(AdaptiveCore):
    """`passes` above 0 holds the model still within a frame, and filters each frame that many times."""

    passes: int = 0
    augmented: bool = False
    is_unscented: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.passes >= 0, "passes must be 0 or more")

    @property
    def model(self) -> Model:
        return Model.of(self.order, 1, squash=False)

    @property
    def label(self) -> str:
        neurons = f"({self.model.neurons})" if self.model.squash else ""
        return f"{type(self).__name__}{'-f' if self.passes else ''}{neurons}{'-R' if self.augmented else ''}"

    def start(self, lanes: int, seed: int, noise_order: int = 0) -> _State:
        layout, model = Layout.of(self.order, noise_order, self.delay, self.augmented), self.model
        width = padded(model.size + (model.order if self.is_unscented else 0))
        weights = aligned_zeros((lanes, WEIGHT_COV + model.size, width))
        weights[:, WEIGHTS, : model.size] = model.initial(np.random.default_rng(seed))
        weights[:, WEIGHT_COV:, : model.size] = WEIGHT_PRIOR * np.eye(model.size)
        speech = companion.filters(lanes + 1, layout)
        scratch = Scratch.of(model) if self.is_unscented else None
        return _State(
            layout, model, speech[:-1], weights, weights[0].copy(), np.zeros((lanes, 3)), speech[-1], scratch
        )

    def process(self, state: _State, block: Array, noise: NoiseModel | None) -> Estimate:
        z, b, r, out = kernel_inputs(block, noise, len(state.speech), state.layout.noise_order)
        settings = self.excitation, float(self.drift), self.passes, self.delay, self.ceiling
        _dual(state, state.scratch, *settings, z, b, r, out)
        return Estimate(out[0], out[1], {"weights": state.weights[:, WEIGHTS, : state.model.size].copy()})


@dataclass(frozen=True, kw_only=True)
class DKF(_Dual):
    """The dual Kalman filter, on a linear model."""


@dataclass(frozen=True, kw_only=True)
class DEKF(_Dual):
    """The dual extended Kalman filter, on a network of tanh `neurons`."""

    neurons: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1 <= self.neurons <= 16, "neurons must be from 1 to 16")

    @property
    def model(self) -> Model:
        return Model.of(self.order, self.neurons)


@dataclass(frozen=True, kw_only=True)
class DUKF(DEKF):
    """The dual unscented Kalman filter, on a network of tanh `neurons`."""

    is_unscented: ClassVar[bool] = True
