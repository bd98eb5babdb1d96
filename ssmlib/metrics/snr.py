"""Signal-to-noise ratio over the whole signal."""

from ssmlib.metrics.signal import Signal, decibels


def snr(clean: Signal, test: Signal) -> float:
    """Power of the clean speech over that of the error, in dB."""
    return decibels(clean.samples, test.samples - clean.samples)
