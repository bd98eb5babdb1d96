"""The neural particle filters of chapter VI: joint (Algorithm 6) and dual (Algorithm 7)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ssmlib._jit import inline, tight_kernel
from ssmlib._types import Array
from ssmlib.enhancers.base import require, require_choice
from ssmlib.enhancers.cores.autoregressive import kernel_inputs
from ssmlib.enhancers.cores.base import Estimate, NoiseModel
from ssmlib.enhancers.cores.particle import LEAST_VARIANCE, ParticleCore
from ssmlib.filters import particles as pf
from ssmlib.filters.elementary import exp
from ssmlib.filters.headroom import follow_peak
from ssmlib.filters.history import push
from ssmlib.filters.predictor import Model, follow_level, network, neuron
from ssmlib.filters.random import normals
from ssmlib.filters.simd import (
    WIDTH,
    Strip,
    Vector,
    aligned_zeros,
    below,
    full,
    largest,
    narrow,
    sqrt,
    total,
    where,
)

# Algorithm 8: a particle below POOR is drawn again, up to TRIES times, with its model reset at RESET.
POOR, TRIES, RESET = -20.0, 40, 20
JOINT_TILT = 0.8
CALM_SAMPLES, CALM_POWER = 256, 1e-4  # this long so far below the level, and that level was a shock


class _State(NamedTuple):
    """A particle of `models` is [θ, σg², …]. In the joint filter the rest is its speech samples, and `speech`
    is `models`. In the dual filter the rest is the covariance of c, and `speech` is a cloud of its own."""

    model: Model
    models: pf.Cloud
    speech: pf.Cloud
    samples: int
    steps: Array  # the walk's standard deviation for each of θ and ln σg²
    initial: Array  # the θ that Algorithm 8 resets to
    past: Array  # (lanes, Mn)
    level: Array  # (lanes, 4): the level's two numbers, the recent peak, and the calm samples in a row
    consensus: Array  # (lanes, fields, WIDTH): the dual filter's mean [θ, σg², x], the same in every column
    draws: Array


class _Settings(NamedTuple):
    lag: int
    dual: bool
    redraw: bool
    output_drift: float
    leak: float
    tilt: float
    floor: float
    least_ess: float
    headroom: float


class _Sample(NamedTuple):
    """What the filter is told at one instant."""

    z: float
    b: Array
    r: float
    past: Array
    scale: float
    peak: float
    tilt: float


@inline
def _speech_part(x: Strip, now: _Sample) -> Vector:
    """z(k) − s(k), the measurement less the predicted noise (eq. 29)."""
    result = full(x, now.z)
    for m in range(len(now.b)):
        result -= now.b[m] * (now.past[m] - x[m])
    return result


@inline
def _tilted(x: Strip, now: _Sample) -> Vector:
    """The noise's own predictor, with its poles drawn in, applied to the speech."""
    result, weight = full(x, 0), 1.0
    for m in range(len(now.b)):
        weight *= now.tilt
        result += weight * now.b[m] * x[m]
    return result


@inline
def _walk(theta: Strip, state: _State, draws: Strip, leak: float, least: float) -> None:
    size = state.model.size
    for i in range(size):
        theta[i] += state.steps[i] * draws[i] + leak * (state.initial[i] - theta[i])
    theta[size] = max(theta[size] * exp(state.steps[size] * draws[size]), least)


@inline
def _output_spread(model: Model, theta: Strip, x: Strip, scale: float, drift: float, work: Strip) -> tuple:
    """Algorithm 7's Kalman prediction for c. Leaves K h in `work`, h being the neurons' outputs."""
    count, cov, outputs = model.neurons, below(theta, model.size + 1), below(work, model.neurons)
    predicted = spread = full(x, 0)
    for p in range(count):
        outputs[p] = scale * neuron(model, p, theta, x, scale)
        predicted += outputs[p] * theta[model.outputs + p]
    for p in range(count):
        work[p] = drift**2 * outputs[p]
        for j in range(count):
            work[p] += cov[p * count + j] * outputs[j]
        spread += work[p] * outputs[p]
    return predicted, max(spread, 0)


@inline
def _correct_outputs(
    model: Model, theta: Strip, drift: float, cross: Strip, error: Vector, variance: Vector
) -> None:
    count, cov = model.neurons, below(theta, model.size + 1)
    for p in range(count):
        gain = cross[p] / variance
        theta[model.outputs + p] += gain * error
        cov[p * count + p] += drift**2
        for j in range(count):
            cov[p * count + j] -= gain * cross[j]


@inline
def _propose_model(
    state: _State, settings: _Settings, lane: int, theta: Strip, x: Strip, now: _Sample, desperate: bool
) -> tuple:
    """Draw a pack's models. Returns their predictions r(k) and their log-weights (eq. 35, 40)."""
    model, count = state.model, state.model.size + 1
    draws = narrow(state.draws)
    change, work = below(draws, count + 1), below(draws, 2 * count + 2)
    marginal, target = settings.dual and model.neurons > 1, _speech_part(x, now)
    normals(state.models.generator[lane], draws, count)
    _walk(theta, state, draws, settings.leak, settings.floor * now.r)
    attempt = 0
    while True:
        if marginal:
            predicted, spread = _output_spread(model, theta, x, now.scale, settings.output_drift, work)
        else:
            predicted, spread = network(model, theta, x, now.scale), full(x, 0)
        predicted, variance = predicted + _tilted(x, now), spread + theta[model.size] + now.r
        log_weight = pf.log_likelihood(target - predicted, variance, now.scale**2)
        attempt += 1
        if not desperate or attempt == TRIES or largest(-log_weight) < -POOR:
            break
        poor = log_weight < POOR
        normals(state.models.generator[lane], change, count)
        for i in range(count):  # take back the last step and make another
            change[i] = where(poor, change[i] - draws[i], 0)
            draws[i] += change[i]
        _walk(theta, state, change, 0.0, settings.floor * now.r)
        if attempt == RESET:
            for i in range(model.size):
                theta[i] = where(poor, full(x, state.initial[i]), theta[i])
            theta[model.size] = where(poor, target * target, theta[model.size])
    if marginal:
        _correct_outputs(model, theta, settings.output_drift, work, target - predicted, variance)
    return predicted, log_weight


@inline
def _draw_sample(state: _State, lane: int, x: Strip, predicted: Vector, q: Vector, now: _Sample) -> None:
    """Push a draw from the optimal importance density (eq. 34, 38) onto a pack's speech."""
    draws, gain = narrow(state.draws), q / (q + now.r)
    normals(state.speech.generator[lane], draws, 1)
    sample = predicted + gain * (_speech_part(x, now) - predicted) + sqrt(gain * now.r) * draws[0]
    for j in range(state.samples - 1, 0, -1):
        x[j] = x[j - 1]
    x[0] = min(max(sample, -now.peak), now.peak)


@inline
def _forget_shock(state: _State, lane: int, z: float, r: float) -> None:
    """Biases count in units of the level, so for seconds after a shock their drift would drown the speech."""
    level = state.level[lane]
    level[3] = level[3] + 1 if max(z * z, r) < CALM_POWER * level[0] else 0
    if level[3] == CALM_SAMPLES:
        level[0] = level[1] = level[2] = 0.0
        for p in range(state.models.packs):
            pf.pack(state.models, lane, p)[state.model.size] = r


@tight_kernel
def _npf(state: _State, settings: _Settings, z: Array, b: Array, r: Array, out: Array, ess: Array) -> None:
    model, models, speech = state.model, state.models, state.speech
    frame, after = z.shape[1] // max(len(r), 1), model.size + 1
    first = 0 if settings.dual else after  # where a particle of `speech` keeps its samples
    for lane in range(len(z)):
        mean = narrow(state.consensus[lane])
        for k in range(z.shape[1]):
            t = k // frame
            noise = max(r[t, lane], LEAST_VARIANCE)
            _forget_shock(state, lane, z[lane, k], noise)
            scale = follow_level(state.level[lane], z[lane, k], noise)
            state.level[lane, 2] = follow_peak(state.level[lane, 2], z[lane, k], 0)
            peak = settings.headroom * state.level[lane, 2]
            now = _Sample(z[lane, k], b[t, lane], noise, state.past[lane], scale, peak, settings.tilt)

            mass = 0.0
            for p in range(models.packs):
                theta = pf.pack(models, lane, p)
                x = below(mean if settings.dual else theta, after)
                desperate = settings.redraw and mass < models.size / 100
                predicted, log_weight = _propose_model(state, settings, lane, theta, x, now, desperate)
                if desperate:
                    mass += total(exp(log_weight))
                pf.reweight(models, lane, p, log_weight)
                if not settings.dual:
                    _draw_sample(state, lane, x, predicted, theta[model.size], now)

            if settings.dual:  # PF-B hands its mean model to PF-A
                effective = pf.normalise(models, lane)
                for i in range(after):
                    mean[i] = pf.average(models, lane, i)
                if effective <= settings.least_ess:
                    pf.resample(models, lane)
                for p in range(speech.packs):
                    x, q = pf.pack(speech, lane, p), mean[model.size]
                    predicted = network(model, mean, x, scale) + _tilted(x, now)
                    pf.reweight(
                        speech, lane, p, pf.log_likelihood(_speech_part(x, now) - predicted, q + noise, noise)
                    )
                    _draw_sample(state, lane, x, predicted, q, now)
            push(now.past, 0, len(now.past), now.z)

            ess[lane, k] = pf.normalise(speech, lane)
            out[0, lane, k] = estimate = pf.average(speech, lane, first + settings.lag)
            out[1, lane, k] = pf.scatter(speech, lane, first + settings.lag, estimate)
            if settings.dual:
                for j in range(max(model.order, len(now.b))):
                    mean[after + j] = pf.average(speech, lane, j)
            if ess[lane, k] <= settings.least_ess:
                pf.resample(speech, lane)


@dataclass(frozen=True, kw_only=True)
class NPF(ParticleCore):
    """A particle filter whose speech model is a small network (eq. 25).

    Parameters
    ----------
    neurons, bias : the network's shape.
    dual : split the particles between a filter for the model and a filter for the speech.
    drift, output_drift, bias_drift : the random walks' standard deviations for W, c and d.
    leak : the share of the way back to its start that each weight moves a sample. The thesis has none;
        without it the dual filter strays in strongly coloured noise.
    tilt : in coloured noise the network corrects the noise's own predictor, with its poles scaled by this.
        At the thesis's 0, a small joint cloud can stay stuck taking all low-pitched speech for noise. The
        default is 0.8 for the joint filter, and 0 for the dual one, which would take noise for speech.
    activation : "tanh", or "linear", which with one neuron is an AR model.
    redraw : use Algorithm 8, which draws hopeless particles again.
    headroom : here it limits each draw, so the filter never has to start afresh.
    """

    order: int = 13
    particles: int = 1024
    neurons: int = 5
    bias: bool = False
    dual: bool = False
    drift: float = 5e-3
    output_drift: float = 1e-2
    bias_drift: float = 5e-4
    leak: float = 1e-3
    tilt: float | None = None
    level_step: float = 0.15
    activation: str = "tanh"
    redraw: bool = True
    headroom: float | None = 1.2

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1 <= self.neurons <= 16, "neurons must be from 1 to 16")
        require(self.particles > self.dual, "a dual filter needs at least two particles")
        require(0 <= self.leak <= 1 and 0 <= (self.tilt or 0) <= 1, "leak and tilt must be from 0 to 1")
        require_choice("activation", self.activation, ("tanh", "linear"))

    @property
    def label(self) -> str:
        return f"NPF({'dual' if self.dual else 'joint'}, {self.neurons}{', bias' if self.bias else ''})"

    def start(self, lanes: int, seed: int, noise_order: int = 0) -> _State:
        rng = np.random.default_rng(seed)
        model = Model.of(self.order, self.neurons, self.bias, self.activation == "tanh")
        samples, size = max(self.order, noise_order, self.delay + 1), self.particles // (1 + self.dual)
        models = pf.Cloud.of(lanes, size, model.size + 1 + (self.neurons**2 if self.dual else samples), rng)
        speech = pf.Cloud.of(lanes, size, samples, rng) if self.dual else models
        initial = model.initial(rng)
        models.by_field()[..., : model.size] = initial

        steps = np.full(model.size + 1, 2 * self.level_step, np.float32)
        steps[: model.outputs] = self.drift
        steps[model.outputs : model.biases] = 0 if self.dual else self.output_drift  # a Kalman filter moves c
        steps[model.biases : model.size] = self.bias_drift
        consensus = aligned_zeros((lanes, model.size + 1 + samples, WIDTH), np.float32)
        draws = aligned_zeros((2 * (model.size + 2 + self.neurons), WIDTH), np.float32)
        past, level = np.zeros((lanes, noise_order)), np.zeros((lanes, 4))
        return _State(
            model, models, speech, samples, steps, initial.astype(np.float32), past, level, consensus, draws
        )

    def process(self, state: _State, block: Array, noise: NoiseModel | None) -> Estimate:
        z, b, r, out = kernel_inputs(block, noise, *state.past.shape)
        least_ess, ess = self.least_ess / (1 + self.dual), np.zeros(z.shape)
        tilt = (0 if self.dual else JOINT_TILT) if self.tilt is None else self.tilt
        shares = map(float, (self.output_drift, self.leak, tilt, self.floor, least_ess, self.ceiling))
        _npf(state, _Settings(self.delay, self.dual, self.redraw, *shares), z, b, r, out, ess)
        return Estimate(out[0], out[1], {"ess": ess})
