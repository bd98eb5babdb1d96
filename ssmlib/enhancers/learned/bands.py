"""How bins, 31.25 Hz apart at any rate, are grouped for the network."""

import numpy as np

FINE_BINS = 96  # below 3 kHz, where harmonics are resolved, each bin is a band of its own
LOW_BINS = 257  # up to 8 kHz. Higher bins have no transition

EDGES = np.r_[:FINE_BINS, FINE_BINS:128:4, 128:256:8, LOW_BINS, 288:384:32, 384, 448, 512, 640, 769]
"""Band b holds the bins from `EDGES[b]` to before `EDGES[b + 1]`. The last ends at 24 kHz."""

BANDS = len(EDGES) - 1
LOW_BANDS = int(np.searchsorted(EDGES, LOW_BINS))


def band_of_bin(bins: int) -> np.ndarray:
    """Bins above 24 kHz go with the top band."""
    return np.minimum(np.searchsorted(EDGES, np.arange(bins), "right"), BANDS) - 1
