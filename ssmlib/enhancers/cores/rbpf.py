"""The Rao-Blackwellised particle filter (eq. 15, 91): particles guess the model, and each filters."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ssmlib._jit import inline, tight_kernel
from ssmlib._types import Array
from ssmlib.dsp.ar import raise_order
from ssmlib.enhancers.base import require
from ssmlib.enhancers.cores.autoregressive import kernel_inputs
from ssmlib.enhancers.cores.base import Estimate, NoiseModel
from ssmlib.enhancers.cores.particle import LEAST_VARIANCE, ParticleCore
from ssmlib.filters import bank
from ssmlib.filters import particles as pf
from ssmlib.filters.companion import Layout
from ssmlib.filters.elementary import exp
from ssmlib.filters.headroom import follow_peak, is_lost
from ssmlib.filters.history import push
from ssmlib.filters.predictor import REFLECTION_BOUND, follow_level
from ssmlib.filters.random import normals
from ssmlib.filters.simd import WIDTH, Strip, aligned_zeros, below, narrow

# A particle's fields: σg², σv², the reflection coefficients, and then its Kalman filter.
EXCITATION, NOISE, REFLECTION = range(3)
WARM_UP = 200  # samples for which a filter that tracks the noise takes it to be most of the input


class Hints(NamedTuple):
    """What an oracle reveals at each sample of a block (§10.1). An empty array reveals nothing."""

    coefficients: Array = np.zeros((0, 0))  # (samples, order)
    variance: Array = np.zeros(0)  # σg²
    excitation: Array = np.zeros(0)  # σg g(k)


class _State(NamedTuple):
    layout: Layout
    cloud: pf.Cloud
    past: Array  # (lanes, Mn)
    level: Array  # (lanes, 3): the level's two numbers, and the recent peak
    work: Array


class _Settings(NamedTuple):
    order: int
    lag: int
    drift: float
    level_step: float
    noise_step: float
    floor: float
    least_ess: float
    headroom: float


@inline
def _move(particle: Strip, settings: _Settings, steps: Strip, noise_range: tuple) -> None:
    """The random walks of eq. 91. The walks on ln σ are products, so that they know nothing of level."""
    noise = particle[NOISE]
    if settings.noise_step:
        noise *= exp(2 * settings.noise_step * steps[NOISE])
    particle[NOISE] = min(max(noise, noise_range[0]), noise_range[1])
    excitation = particle[EXCITATION] * exp(2 * settings.level_step * steps[EXCITATION])
    particle[EXCITATION] = max(excitation, settings.floor * particle[NOISE])
    for m in range(REFLECTION, REFLECTION + settings.order):
        particle[m] = min(max(particle[m] + settings.drift * steps[m], -REFLECTION_BOUND), REFLECTION_BOUND)


@inline
def _noise_range(level: Array, z: float) -> tuple:
    """Bounds on σv² for a filter that tracks it, so that neither silence nor the start can strand it."""
    follow_level(level, z, 0.0)
    power = max(level[0], LEAST_VARIANCE)
    return power * (0.3 if level[1] < WARM_UP else 1e-4), power * 4


@inline
def _restart(state: _State, lane: int, first: int) -> None:
    """Every particle forgets its model and its speech, and takes the past for noise."""
    cloud, layout = state.cloud, state.layout
    for p in range(cloud.packs):
        particle = pf.pack(cloud, lane, p)
        for field in range(cloud.fields):
            particle[field] = 0
        if layout.augmented:
            for m in range(layout.noise_order):
                particle[first + layout.samples + m] = state.past[lane, m]
    pf.equalise(cloud, lane)


@tight_kernel
def _rbpf(
    state: _State, settings: _Settings, hints: Hints, z: Array, b: Array, r: Array, out: Array, ess: Array
) -> None:
    layout, cloud, order = state.layout, state.cloud, settings.order
    frame, first = z.shape[1] // max(len(r), 1), REFLECTION + order
    steps = narrow(state.work)
    a, work = below(steps, first + 1), below(steps, first + 1 + order)
    mean_field = first + settings.lag
    variance_field = first + bank.row_start(layout, settings.lag + 1) - 1
    for lane in range(len(z)):
        for k in range(z.shape[1]):
            t = k // frame
            given = max(r[t, lane], LEAST_VARIANCE)
            noise_range = (
                _noise_range(state.level[lane], z[lane, k]) if settings.noise_step else (given, given)
            )
            drive = hints.excitation[k] if len(hints.excitation) else 0.0

            for p in range(cloud.packs):
                particle = pf.pack(cloud, lane, p)
                normals(cloud.generator[lane], steps, first)
                _move(particle, settings, steps, noise_range)
                if len(hints.variance):
                    particle[EXCITATION] = max(hints.variance[k], LEAST_VARIANCE)
                for m in range(order):
                    if len(hints.coefficients):
                        a[m] = hints.coefficients[k, m]
                    else:
                        raise_order(a, m, particle[REFLECTION + m])
                noise = b[t, lane], particle[NOISE], state.past[lane]
                f, q = below(particle, first), particle[EXCITATION]
                innovation, variance = bank.advance(f, layout, a, order, drive, q, noise, z[lane, k], work)
                pf.reweight(cloud, lane, p, pf.log_likelihood(innovation, variance, noise_range[1]))
            push(state.past[lane], 0, layout.noise_order, z[lane, k])

            ess[lane, k] = pf.normalise(cloud, lane)
            out[0, lane, k] = mean = pf.average(cloud, lane, mean_field)
            disagreement = pf.scatter(cloud, lane, mean_field, mean)
            out[1, lane, k] = pf.average(cloud, lane, variance_field) + disagreement
            peak = state.level[lane, 2] = follow_peak(state.level[lane, 2], z[lane, k], settings.lag)
            if is_lost(mean, out[1, lane, k], peak, noise_range[1], settings.headroom):
                _restart(state, lane, first)
                out[0, lane, k] = out[1, lane, k] = 0.0
            elif ess[lane, k] <= settings.least_ess:
                pf.resample(cloud, lane)


@dataclass(frozen=True, kw_only=True)
class RBPF(ParticleCore):
    """The Rao-Blackwellised particle filter on reflection coefficients.

    Parameters
    ----------
    drift : the standard deviation of each reflection coefficient's random walk, a sample.
    noise_step : the same for ln σv. Above 0, the filter tracks white noise by itself (§8.3).
    augmented : give each Kalman filter the state of eq. 23 instead of eq. 24.
    """

    order: int = 12
    drift: float = 0.01
    noise_step: float = 0.0
    augmented: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.noise_step <= 1, "noise_step must be from 0 to 1")

    @property
    def label(self) -> str:
        return "RBPF" + ("(Standalone)" if self.tracks_noise else "-R" if self.augmented else "")

    @property
    def tracks_noise(self) -> bool:
        return self.noise_step > 0

    def start(self, lanes: int, seed: int, noise_order: int = 0) -> _State:
        layout = Layout.of(self.order, noise_order, self.delay, self.augmented)
        fields = REFLECTION + self.order + bank.filter_fields(layout)
        cloud = pf.Cloud.of(lanes, self.particles, fields, np.random.default_rng(seed))
        work = aligned_zeros((REFLECTION + 2 * self.order + 1 + 3 * layout.length, WIDTH), np.float32)
        return _State(layout, cloud, np.zeros((lanes, noise_order)), np.zeros((lanes, 3)), work)

    def process(
        self, state: _State, block: Array, noise: NoiseModel | None, hints: Hints | None = None
    ) -> Estimate:
        lanes, noise_order = state.past.shape
        if self.tracks_noise:
            noise = NoiseModel(np.zeros((1, lanes, noise_order)), np.ones((1, lanes)))
        z, b, r, out = kernel_inputs(block, noise, lanes, noise_order)
        walks = self.drift, self.level_step, self.noise_step, self.floor, self.least_ess, self.ceiling
        ess = np.zeros(z.shape)
        _rbpf(
            state, _Settings(self.order, self.delay, *map(float, walks)), hints or Hints(), z, b, r, out, ess
        )
        return Estimate(out[0], out[1], {"ess": ess})
