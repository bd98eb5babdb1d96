"""Average segmental signal-to-noise ratio (Hansen and Pellom, 1998)."""

import numpy as np

from ssmlib.metrics.signal import SILENCE, Signal, frame_energies

RANGE_DB = (-10.0, 35.0)


def asnr(clean: Signal, test: Signal) -> float:
    """Mean of the frames' SNRs in dB, each limited to RANGE_DB. A pause counts as the floor."""
    speech = clean.analysis(frame_energies)
    error = frame_energies(Signal(test.samples - clean.samples, clean.rate))
    ratio = speech / (error + SILENCE * speech.mean() + np.finfo(float).tiny)
    return float(np.clip(10 * np.log10(ratio + SILENCE), *RANGE_DB).mean())
