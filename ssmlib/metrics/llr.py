"""Log-likelihood ratio between all-pole envelopes (Quackenbush et al., 1988)."""

import numpy as np

from ssmlib._types import Array
from ssmlib.metrics.lpc import autocorrelations, whitening_filters
from ssmlib.metrics.signal import Signal, audible, trimmed_mean


def _residual_power(filters: Array, r: Array) -> Array:
    """The quadratic form a' Toeplitz(r) a of each frame."""
    size = r.shape[1]
    total: Array = r[:, 0] * np.einsum("fn,fn->f", filters, filters)
    for lag in range(1, size):
        total += 2 * r[:, lag] * np.einsum("fn,fn->f", filters[:, lag:], filters[:, : size - lag])
    return np.maximum(total, 1e-13 * r[:, 0])


def llr(clean: Signal, test: Signal, cap: float = 2.0) -> float:
    """How much worse the test's predictor whitens the clean frame than its own; 0 is best."""
    frames = audible(clean)
    r = clean.analysis(autocorrelations)[frames]
    theirs, own = (_residual_power(s.analysis(whitening_filters)[frames], r) for s in (test, clean))
    return trimmed_mean(np.minimum(np.log(theirs / own), cap))
