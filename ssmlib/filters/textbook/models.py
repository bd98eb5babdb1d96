"""State-space models. The noises w and v are white and of unit variance; G and H scale them.

A vector lies along the last axis and a matrix along the last two, so leading axes can hold particles.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ssmlib._types import Array

Belief = TypeVar("Belief")


def times(matrix: Array, vector: Array) -> Array:
    return (matrix @ vector[..., None])[..., 0]


class Linear(NamedTuple):
    """Eq. 8: x(k) = A x(k-1) + Bu + G w(k), and z(k) = C x(k) + Du + H v(k)."""

    A: Array
    G: Array
    C: Array
    H: Array
    Bu: Array | float = 0.0
    Du: Array | float = 0.0

    def f(self, x: Array) -> Array:
        return times(self.A, x) + self.Bu

    def h(self, x: Array) -> Array:
        return times(self.C, x) + self.Du


class Nonlinear(NamedTuple):
    """Eq. 9: x(k) = f(x(k-1)) + G w(k), and z(k) = h(x(k)) + H v(k). Known inputs are part of f and h."""

    f: Callable[[Array], Array]
    G: Array
    h: Callable[[Array], Array]
    H: Array


Model = Linear | Nonlinear


def draw_next(model: Model, x: Array, rng: np.random.Generator) -> Array:
    """A sample of x(k) given x(k-1)."""
    return model.f(x) + times(model.G, rng.standard_normal((*x.shape[:-1], model.G.shape[-1])))


def simulate(model: Model, x: Array, steps: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The states that follow x, and their measurements, each with one row a step."""
    states = np.array([x := draw_next(model, x, rng) for _ in range(steps)])
    return states, model.h(states) + times(model.H, rng.standard_normal((steps, model.H.shape[-1])))


def track(
    step: Callable[..., tuple[Belief, Any]], belief: Belief, measurements: Iterable[Array], *args: Any
) -> tuple[list[Belief], float]:
    """Call `step(belief, z, *args)` for each z. Returns every belief, and the log-likelihood of all the z."""
    beliefs, total = [], 0.0
    for z in measurements:
        belief, log_likelihood = step(belief, z, *args)
        beliefs.append(belief)
        total += log_likelihood
    return beliefs, total
