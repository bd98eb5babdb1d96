"""The thesis's Algorithms 1 to 5 for any model, written to be read."""

from ssmlib.filters.textbook.gaussian import Gaussian, extended_step, kalman_step, unscented_step
from ssmlib.filters.textbook.models import Linear, Nonlinear, simulate, track
from ssmlib.filters.textbook.particle import Particles, bootstrap, particle_step, rao_blackwellised_step

__all__ = [
    "Gaussian",
    "Linear",
    "Nonlinear",
    "Particles",
    "bootstrap",
    "extended_step",
    "kalman_step",
    "particle_step",
    "rao_blackwellised_step",
    "simulate",
    "track",
    "unscented_step",
]
