"""The first, rough enhancement that the modulation-domain filter takes its models from."""

from collections.abc import Callable

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.stft import Stft
from ssmlib.dsp.trackers import Tracker
from ssmlib.enhancers.baselines.mmse import LogMMSE

PIECE = 512  # frames at a time, so that no temporary is as long as the recording
FORWARDS, BACKWARDS = 1, -1


def log_mmse(power: Array, tracker: Tracker, stft: Stft, rate: int) -> tuple[Array, Array]:
    """The paper's pre-cleaner. Returns the gain and the noise power; all are (frames, bins)."""
    noise = _sweep(tracker.start(stft, rate).update, FORWARDS, power)
    return _sweep(LogMMSE().rule(stft, rate), FORWARDS, power, noise), noise


def two_sided(power: Array, tracker: Tracker, stft: Stft, rate: int) -> tuple[Array, Array]:
    """Geometric means of estimates made forwards and backwards in time, with both a-priori SNR rules.

    A causal estimate is late at each onset, and its mirror image at each ending. The decision-directed
    rule leaves isolated noise peaks, which cepstral smoothing removes at the price of some blur.
    """
    update = tracker.start(stft, rate).update
    _sweep(update, FORWARDS, power)  # so that both estimates begin settled
    noise = np.sqrt(_sweep(update, BACKWARDS, power))
    noise *= np.sqrt(_sweep(update, FORWARDS, power))
    gain = np.ones_like(power)
    for snr in ("decision-directed", "cepstral"):
        for direction in (FORWARDS, BACKWARDS):
            gain *= _sweep(LogMMSE(snr=snr).rule(stft, rate), direction, power, noise)
    return gain**0.25, noise


PRECLEANERS = {"lmmse": log_mmse, "two-sided": two_sided}


def _sweep(step: Callable[..., Array], direction: int, *inputs: Array) -> Array:
    out = np.empty_like(inputs[0])
    for start in range(0, len(out), PIECE):
        pieces = (np.ascontiguousarray(array[::direction][start : start + PIECE]) for array in inputs)
        out[::direction][start : start + PIECE] = step(*pieces)
    return out
