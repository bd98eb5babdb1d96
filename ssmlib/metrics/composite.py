"""Hu and Loizou's (2008) regressions for signal distortion, background and overall quality."""

import numpy as np

from ssmlib._types import Array
from ssmlib.metrics.asnr import asnr
from ssmlib.metrics.llr import llr
from ssmlib.metrics.pesq import pesq_nb, wpesq
from ssmlib.metrics.signal import Signal
from ssmlib.metrics.wss import wss

REGRESSIONS = {  # constant, PESQ, LLR, WSS, ASNR
    "csig": (3.093, 0.603, -1.029, -0.009, 0.0),
    "cbak": (1.634, 0.478, 0.0, -0.007, 0.063),
    "covl": (1.594, 0.805, -0.512, -0.007, 0.0),
}


def _predictors(test: Signal, clean: Signal) -> Array:
    pesq = wpesq if clean.rate == 16_000 else pesq_nb
    distances = llr(clean, test, cap=np.inf), wss(clean, test)
    return np.array([1, pesq(clean, test), *distances, asnr(clean, test)])


def _rating(name: str, clean: Signal, test: Signal, rate: int) -> float:
    return float(test.at(rate).analysis(_predictors, clean.at(rate)) @ REGRESSIONS[name])


def composite(name: str, clean: Signal, test: Signal) -> float:
    """As the field reports it: at 16 kHz, on wideband PESQ, clipped to 1-5."""
    return float(np.clip(_rating(name, clean, test, 16_000), 1, 5))


def composite_8k(name: str, clean: Signal, test: Signal) -> float:
    """As the thesis reports it: at 8 kHz, on narrowband PESQ, unclipped."""
    return _rating(name, clean, test, 8_000)
