"""One cell of the grid: enhance a mixture and score the result."""

from typing import Any

import numpy as np

from ssmlib._types import Array
from ssmlib.lab.corpora.mixtures import Mixture
from ssmlib.lab.experiments.methods import Method, Oracle
from ssmlib.metrics.scoring import Reference
from ssmlib.stream import enhance

_latest: list[tuple[Array, Reference]] = []  # most mixtures share their clean speech with the one before


def output(method: Method | None, mixture: Mixture, seed: int = 0) -> Array:
    """What a method makes of a mixture. None stands for no enhancement. Only an oracle sees the parts."""
    if method is None:
        return mixture.noisy
    if isinstance(method, Oracle):
        method = method.reveal(mixture.clean, mixture.noise, mixture.rate)
    return enhance(mixture.noisy, mixture.rate, method, seed)


def evaluate(method: Method | None, mixture: Mixture, seed: int, measures: tuple[str, ...]) -> dict[str, Any]:
    return score_output(output(method, mixture, seed), mixture, measures)


def score_output(enhanced: Array, mixture: Mixture, measures: tuple[str, ...]) -> dict[str, Any]:
    """The scores, and under `missing` the reason for any that is NaN."""
    clean, reference = _latest[0] if _latest else (np.empty(0), None)
    if reference is None or reference.rate != mixture.rate or not np.array_equal(clean, mixture.clean):
        clean = mixture.clean.copy()
        reference = Reference(clean, mixture.rate)
        _latest[:] = [(clean, reference)]
    scores = reference.score(enhanced, measures)
    return {**scores, "missing": "; ".join(dict.fromkeys(scores.reasons.values()))}
