"""The two fullband binaural models of §10.2 in a Rao-Blackwellised particle filter.

Both are one state-space form. The state holds the last samples of one source (eq. 96) or, interleaved, of
two (eq. 97); each source follows the same AR model; and each ear hears a fixed mix of the state.
"""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from ssmlib._jit import inline, tight_kernel
from ssmlib._types import Array
from ssmlib.dsp.ar import raise_order
from ssmlib.dsp.buffers import Queue
from ssmlib.enhancers.base import Enhancer, Processor, require, require_choice
from ssmlib.enhancers.cores.rbpf import RBPF
from ssmlib.filters import particles as pf
from ssmlib.filters.elementary import exp
from ssmlib.filters.predictor import REFLECTION_BOUND
from ssmlib.filters.random import normals
from ssmlib.filters.simd import WIDTH, Strip, Vector, aligned_zeros, below, full, narrow

MODELS = ("one source", "two sources")


class Model(NamedTuple):
    """The fixed part of the state-space model, in units where the noise has variance 1."""

    order: int
    length: int  # of the state
    excitation: Array  # (sources, sources): eq. 99's matrix, which α scales
    ears: Array  # (2, taps): what each ear hears of the newest entries of the state


@inline
def _entry(i: int, j: int) -> int:
    """Where the covariance of entries i and j lies in the stored triangle."""
    return max(i, j) * (max(i, j) + 1) // 2 + min(i, j)


@inline
def _predict(mean: Strip, cov: Strip, model: Model, a: Strip, alpha: Vector, work: Strip) -> None:
    """Shift the state by one sample of each source, and fill in the new ones."""
    sources, length = len(model.excitation), model.length
    for s in range(sources):  # work: each new sample's covariances with the old state, then its mean
        new = below(work, s * (length + 1))
        for j in range(length + 1):
            total = full(mean, 0)
            for m in range(model.order):
                total += a[m] * (cov[_entry(sources * m + s, j)] if j < length else mean[sources * m + s])
            new[j] = total
    for i in range(length - 1, sources - 1, -1):
        row, old = below(cov, _entry(i, 0)), below(cov, _entry(i - sources, 0))
        mean[i] = mean[i - sources]
        for j in range(sources):
            row[j] = work[j * (length + 1) + i - sources]
        for j in range(sources, i + 1):
            row[j] = old[j - sources]
    for s in range(sources):
        new = below(work, s * (length + 1))
        mean[s] = new[length]
        for other in range(s + 1):
            total = alpha * model.excitation[s, other]
            for m in range(model.order):
                total += a[m] * new[sources * m + other]
            cov[_entry(s, other)] = total


@inline
def _heard(values: Strip, ear: Array) -> Vector:
    total = full(values, 0)
    for j in range(len(ear)):
        total += ear[j] * values[j]
    return total


@inline
def _update(mean: Strip, cov: Strip, length: int, ear: Array, z: float, cross: Strip) -> Vector:
    """Take in one ear's sample, and return its log-likelihood. The ears' noises are independent."""
    for i in range(length):
        total = full(mean, 0)
        for j in range(len(ear)):
            total += ear[j] * cov[_entry(i, j)]
        cross[i] = total
    innovation, variance = z - _heard(mean, ear), max(_heard(cross, ear), 0) + 1
    precision = 1 / variance
    for i in range(length):
        row, gain = below(cov, _entry(i, 0)), cross[i] * precision
        mean[i] += gain * innovation
        for j in range(i + 1):
            row[j] -= gain * cross[j]
    return pf.log_likelihood(innovation, variance, 1.0)


@tight_kernel
def _filter(
    cloud: pf.Cloud, model: Model, walks: tuple, lag: int, z: Array, scratch: Array, out: Array
) -> None:
    """A particle is α, the reflection coefficients, the state's mean, and a triangle of its covariance."""
    drift, level_step, floor, least_ess = walks
    order, steps = model.order, narrow(scratch)
    a, work = below(steps, order + 2), below(steps, 2 * order + 2)
    for k in range(z.shape[1]):
        for p in range(cloud.packs):
            particle = pf.pack(cloud, 0, p)
            mean, cov = below(particle, order + 1), below(particle, order + 1 + model.length)
            normals(cloud.generator[0], steps, order + 1)
            particle[0] = max(particle[0] * exp(2 * level_step * steps[0]), floor)
            for m in range(1, order + 1):
                particle[m] = max(min(particle[m] + drift * steps[m], REFLECTION_BOUND), -REFLECTION_BOUND)
                raise_order(a, m - 1, particle[m])
            _predict(mean, cov, model, a, particle[0], work)
            for ear in range(2):
                pf.reweight(cloud, 0, p, _update(mean, cov, model.length, model.ears[ear], z[ear, k], work))
        ess = pf.normalise(cloud, 0)
        for j in range(model.ears.shape[1]):
            value = pf.average(cloud, 0, order + 1 + len(model.excitation) * lag + j)
            for ear in range(2):
                out[ear, k] += model.ears[ear, j] * value
        if ess <= least_ess:
            pf.resample(cloud, 0)


@dataclass(frozen=True)
class BinauralRBPF(Enhancer):
    """An oracle: the head responses are given, and so is the variance of each ear's white noise.

    Parameters
    ----------
    left, right : the head responses. Their scale does not matter.
    model : "one source" is eq. 96; "two sources" is eq. 97 with eq. 99.
    core : the monaural filter whose settings are used.
    """

    left: tuple[float, ...] = field(repr=False)
    right: tuple[float, ...] = field(repr=False)
    noise_variance: float
    model: str = "two sources"
    core: RBPF = field(default_factory=RBPF)

    channels: ClassVar[int] = 2

    def __post_init__(self) -> None:
        require_choice("model", self.model, MODELS)
        require(len(self.left) == len(self.right) <= 512, "left and right must have one length, 512 at most")
        require(any(self.left + self.right), "the head responses are all zero")
        require(self.noise_variance > 0, "noise_variance must be above zero")

    @property
    def label(self) -> str:
        return f"Binaural RBPF, {self.model}"

    def state_space(self) -> Model:
        """The matrices of eq. 96, or of eq. 97 and 99."""
        h = np.array([self.left, self.right], float)
        h /= np.sqrt((h**2).sum() / 2)  # their scale is confounded with α
        excitation, ears = (np.ones((1, 1)), h) if self.model == "one source" else (h @ h.T, np.eye(2))
        sources, order = len(excitation), self.core.order
        length = max(sources * order, sources * self.core.delay + ears.shape[1])
        return Model(order, length, excitation.astype(np.float32), ears.astype(np.float32))

    def start(self, rate: int, seed: int) -> Processor:
        return _Filtering(self, seed)


class _Filtering:
    def __init__(self, method: BinauralRBPF, seed: int) -> None:
        core, self._model, self._noise = method.core, method.state_space(), method.noise_variance
        order, length = core.order, self._model.length
        fields = 1 + order + length + length * (length + 1) // 2
        self._cloud = pf.Cloud.of(1, core.particles, fields, np.random.default_rng(seed))
        self._scratch = aligned_zeros((2 * (order + 1) + 2 * (length + 1), WIDTH), np.float32)
        self._walks = tuple(map(float, (core.drift, core.level_step, core.floor, core.least_ess)))
        self.delay, self._output = core.delay, Queue(3, 2, skip=core.delay)

    def process(self, block: Array) -> Array:
        sigma, speech = np.sqrt(self._noise), np.zeros(block.shape)
        _filter(self._cloud, self._model, self._walks, self.delay, block / sigma, self._scratch, speech)
        self._output.push(np.array([sigma * speech, np.nan * speech, np.full(block.shape, self._noise)]))
        return self._output.pop()
