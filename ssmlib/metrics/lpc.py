"""Frame-wise linear prediction, shared by the measures that compare all-pole envelopes."""

import numpy as np

from ssmlib._types import Array
from ssmlib.metrics.signal import Signal


def autocorrelations(signal: Signal) -> Array:
    """Lags 0 to 10 (narrowband) or 16 (wideband) of each frame."""
    lags = range(11 if signal.rate < 10_000 else 17)
    end = signal.frame_length
    blocks = [
        [np.einsum("fn,fn->f", block[:, lag:], block[:, : end - lag]) for lag in lags]
        for block in signal.frames()
    ]
    return np.concatenate(blocks, axis=1).T


def toeplitz(rows: Array) -> Array:
    """The symmetric Toeplitz matrix of each row."""
    index = np.arange(rows.shape[1])
    return rows[:, np.abs(index[:, None] - index)]


def whitening_filters(signal: Signal) -> Array:
    """[1, -a1, ..., -aM] for each frame. A silent frame gets a flat envelope."""
    r = signal.analysis(autocorrelations)
    r = r / np.where(r[:, :1] > 0, r[:, :1], 1)
    r[:, 0] = 1 + 1e-13  # keeps band-limited frames solvable
    parts = np.array_split(r, len(r) // 1024 + 1)
    a = np.concatenate([np.linalg.solve(toeplitz(p[:, :-1]), p[:, 1:, None]) for p in parts])
    return np.column_stack([np.ones(len(r)), -a[..., 0]])
