"""Short-time objective intelligibility (Taal et al., 2011)."""

import warnings

from ssmlib.metrics.signal import NoSpeech, Signal

TOO_SHORT = "STOI needs at least 0.4 s of speech"


def stoi(clean: Signal, test: Signal) -> float:
    """Correlation of the third-octave envelopes, from about 0 to 1."""
    import pystoi  # loads scipy.signal, which takes longer than most measures

    if len(clean.samples) < 0.4 * clean.rate:
        raise NoSpeech(TOO_SHORT)
    scale = 1 / abs(clean.samples).max()
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Not enough STFT frames")  # it would return 1e-5
        try:
            return float(pystoi.stoi(clean.samples * scale, test.samples * scale, clean.rate))
        except RuntimeWarning:
            raise NoSpeech(TOO_SHORT) from None
