"""The frames of the learned filter: 32 ms long whatever the delay."""

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.stft import Stft, root_hann

FRAME_MS = 32


def window_pair(size: int, hop: int) -> tuple[Array, Array]:
    """An analysis window of `size` samples, and a synthesis window for its last two hops.

    Their product is a Hann window, so overlap-add is exact and the delay is two hops. The analysis window
    rises slowly over all that comes before the last hop, which keeps the frequency resolution. With
    `hop = size / 2` both are the root-Hann window.
    """
    short = root_hann(2 * hop)
    analysis = np.concatenate([root_hann(2 * (size - hop))[: size - hop], short[hop:]])
    return analysis, short**2 / analysis[-2 * hop :]


def learned_stft(rate: int, hop_ms: float) -> Stft:
    """Lengths are rounded down, so the delay stays under two hops at every rate."""
    hop = int(rate * hop_ms / 1000)
    analysis, synthesis = window_pair(2 * (rate * FRAME_MS // 2000), hop)
    return Stft(analysis, hop, synthesis)
