"""Scale-invariant signal-to-distortion ratio (Le Roux et al., 2019)."""

from ssmlib.metrics.signal import Signal, Unscorable, decibels, inner


def si_sdr(clean: Signal, test: Signal) -> float:
    """The SNR against the best-fitting multiple of the clean speech, in dB."""
    if not test.samples.any():
        raise Unscorable("the test signal is silent")
    target = clean.samples * inner(clean.samples, test.samples) / inner(clean.samples, clean.samples)
    return decibels(target, test.samples - target)
