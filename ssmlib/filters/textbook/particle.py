"""Filters whose belief is a weighted sample. Each step returns the new belief and ln p(z | the earlier z).

A step resamples first and returns weighted particles, so an estimate is free of the resampling's noise.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ssmlib._types import Array
from ssmlib.filters.textbook.gaussian import Gaussian, kalman_step, log_density
from ssmlib.filters.textbook.models import Linear, Model, draw_next

Proposal = Callable[[Array, Array, np.random.Generator], tuple[Array, Array | float]]
"""From the particles' states and z: new states, and the log of the factor that each weight gains."""


class Particles(NamedTuple):
    """States (particles, n) with weights that sum to 1. In an RBPF each also carries a Kalman filter."""

    states: Array
    weights: Array
    filters: Gaussian | None = None

    @property
    def mean(self) -> Array:
        return self.weights @ self.states

    @property
    def effective_size(self) -> float:
        """How many equally weighted particles these are worth."""
        return float(1 / np.sum(self.weights**2))


def resample(weights: Array, rng: np.random.Generator) -> Array:
    """Systematic resampling: the particles under the teeth of one evenly spaced comb."""
    teeth = (rng.random() + np.arange(len(weights))) / len(weights)
    return np.searchsorted(np.cumsum(weights)[:-1], teeth, side="right")


def normalise(log_weights: Array) -> tuple[Array, float]:
    """Weights that sum to 1, and the log of their mean before. The largest goes first, against underflow."""
    largest = log_weights.max()
    weights = np.exp(log_weights - largest)
    return weights / weights.sum(), float(largest + np.log(weights.mean()))


def bootstrap(model: Model) -> Proposal:
    """The simplest proposal: draw from the model itself, and weight by p(z | x)."""

    def propose(states: Array, z: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        moved = draw_next(model, states, rng)
        return moved, log_density(z - model.h(moved), model.H @ model.H.mT)

    return propose


def particle_step(
    belief: Particles, z: Array, propose: Proposal, rng: np.random.Generator
) -> tuple[Particles, float]:
    """Algorithm 4. The proposal q's weight factor is p(z | x) p(x | x_before) / q(x | x_before, z)."""
    survivors = resample(belief.weights, rng)
    states, log_weights = propose(belief.states[survivors], z, rng)
    weights, log_likelihood = normalise(np.asarray(log_weights))
    return Particles(states, weights), log_likelihood


def rao_blackwellised_step(
    belief: Particles,
    z: Array,
    propose: Proposal,
    model_given: Callable[[Array], Linear],
    rng: np.random.Generator,
) -> tuple[Particles, float]:
    """Algorithm 5: sample only what makes the model nonlinear, and let Kalman filters solve the rest.

    The filters supply the likelihood, so the proposal's weight factor is only p(x | x_before) / q.
    """
    if belief.filters is None:
        raise ValueError("every particle of an RBPF needs a Kalman filter")
    survivors = resample(belief.weights, rng)
    states, log_ratios = propose(belief.states[survivors], z, rng)
    filters = Gaussian(belief.filters.mean[survivors], belief.filters.covariance[survivors])
    filters, log_likelihoods = kalman_step(filters, z, model_given(states))
    weights, log_likelihood = normalise(log_likelihoods + log_ratios)
    return Particles(states, weights, filters), log_likelihood
