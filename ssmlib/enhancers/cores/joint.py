"""The joint unscented filter (eq. 14): the speech and its model share one state, [θ, x(k), x(k−1), …]."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ssmlib._jit import inline, tight_kernel
from ssmlib._types import Array
from ssmlib.enhancers.base import require
from ssmlib.enhancers.cores.adaptive import AdaptiveCore, Excitation, excitation_variance, next_surplus
from ssmlib.enhancers.cores.autoregressive import kernel_inputs
from ssmlib.enhancers.cores.base import Estimate, NoiseModel
from ssmlib.filters import companion, dense
from ssmlib.filters.headroom import follow_peak, is_lost
from ssmlib.filters.history import push
from ssmlib.filters.predictor import REFLECTION_BOUND, Model, Scratch, follow_level, unscented
from ssmlib.filters.simd import aligned_zeros, padded

MEAN, PAST, SLOPE, CROSS, COV = range(5)  # the rows of a filter
PRIOR = 0.01  # each parameter's variance at the start, and the most that silence can raise it to


class _State(NamedTuple):
    model: Model
    noise_order: int
    filters: Array
    initial: Array  # a filter at the start
    running: Array  # (lanes, 4): the level's two numbers, the innovation surplus, and the recent peak
    scratch: Scratch


@inline
def _predict(f: Array, model: Model, scale: float, q: float, drift: float, scratch: Scratch) -> None:
    cov, x, end = f[COV:], model.size, len(f) - COV
    value, missed = unscented(model, f[MEAN], 0, x + model.order, cov, scale, scratch, f[SLOPE])
    prior = dense.multiply(cov, x + model.order, f[SLOPE:], f[CROSS:]) + missed + q
    push(f[MEAN], x, end, value)
    push(f[CROSS], x, end, prior)
    for i in range(end - 1, x, -1):
        for j in range(end):
            cov[i, j] = cov[i - 1, j]
    for i in range(end):
        push(cov[i], x, end, f[CROSS, i])
    for j in range(end):
        cov[x, j] = f[CROSS, j]
    for i in range(x):
        if cov[i, i] < PRIOR:
            cov[i, i] += drift**2


@inline
def _update(f: Array, x: int, b: Array, r: float, z: float) -> tuple:
    """Eq. 24. Returns the innovation and its variance."""
    innovation = z - f[MEAN, x]
    for j in range(f.shape[1]):
        f[CROSS, j] = f[COV + x, j]
    for m in range(len(b)):
        innovation -= b[m] * (f[PAST, m] - f[MEAN, x + 1 + m])
        for j in range(f.shape[1]):
            f[CROSS, j] -= b[m] * f[COV + x + 1 + m, j]
    explained = f[CROSS, x]
    for m in range(len(b)):
        explained -= b[m] * f[CROSS, x + 1 + m]
    variance = max(explained, 0.0) + r
    dense.correct(f, f[COV:], f[CROSS:], innovation, variance)
    push(f[PAST], 0, len(b), z)
    return innovation, variance


@tight_kernel
def _joint(
    state: _State,
    rule: Excitation,
    drift: float,
    lag: int,
    headroom: float,
    z: Array,
    b: Array,
    r: Array,
    out: Array,
) -> None:
    model, x = state.model, state.model.size
    frame = z.shape[1] // max(len(r), 1)
    for lane in range(len(z)):
        f, running = state.filters[lane], state.running[lane]
        for k in range(z.shape[1]):
            t = k // frame
            q = excitation_variance(rule, running[2], r[t, lane])
            _predict(f, model, follow_level(running, z[lane, k], r[t, lane]), q, drift, state.scratch)
            innovation, variance = _update(f, x, b[t, lane], r[t, lane], z[lane, k])
            running[2] = next_surplus(rule, running[2], innovation, variance, q)
            if not model.neurons:
                for m in range(x):
                    f[MEAN, m] = min(max(f[MEAN, m], -REFLECTION_BOUND), REFLECTION_BOUND)
            running[3] = follow_peak(running[3], z[lane, k], lag)
            for i in (x, x + lag):
                if is_lost(f[MEAN, i], f[COV + i, i], running[3], r[t, lane], headroom):
                    for m in range(state.noise_order):
                        state.initial[PAST, m] = f[PAST, m]
                    companion.copy(state.initial, f)
                    running[2] = 0.0
            out[0, lane, k], out[1, lane, k] = f[MEAN, x + lag], f[COV + x + lag, x + lag]


@dataclass(frozen=True, kw_only=True)
class JUKF(AdaptiveCore):
    """The joint unscented Kalman filter: on reflection coefficients, or on a network of tanh `neurons`."""

    neurons: int = 0
    drift: float = 5e-3

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.neurons <= 16, "neurons must be from 0 to 16")

    @property
    def label(self) -> str:
        return f"JUKF-Nonlin({self.neurons})" if self.neurons else "JUKF-Lin"

    def start(self, lanes: int, seed: int, noise_order: int = 0) -> _State:
        model = Model.of(self.order, self.neurons)
        length = model.size + max(self.order, noise_order + 1, self.delay + 1)
        filters = aligned_zeros((lanes, COV + length, padded(length)))
        filters[:, MEAN, : model.size] = model.initial(np.random.default_rng(seed))
        filters[:, COV : COV + model.size, : model.size] = PRIOR * np.eye(model.size)
        return _State(model, noise_order, filters, filters[0].copy(), np.zeros((lanes, 4)), Scratch.of(model))

    def process(self, state: _State, block: Array, noise: NoiseModel | None) -> Estimate:
        z, b, r, out = kernel_inputs(block, noise, len(state.filters), state.noise_order)
        _joint(state, self.excitation, float(self.drift), self.delay, self.ceiling, z, b, r, out)
        return Estimate(out[0], out[1], {"weights": state.filters[:, MEAN, : state.model.size].copy()})
