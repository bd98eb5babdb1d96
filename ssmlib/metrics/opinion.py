"""Two networks that predict listeners' opinions from 1 to 5, with no reference. They need the `judges` extra.

Each is its makers' own package, and takes one channel at 16 kHz with full scale 1.
"""

import contextlib
import functools
import io
import sys
import types
from typing import Any

import numpy as np

from ssmlib._types import Array

RATE = 16_000


def dnsmos_ovrl(speech: Array) -> float:
    """The overall score of DNSMOS P.835 (Reddy, Gopal and Cutler, 2022). It depends on the level."""
    from speechmos import dnsmos

    return float(dnsmos.run(speech.clip(-1, 1), RATE)["ovrl_mos"])


@functools.cache
def _distilled_model() -> Any:
    # Only its command line uses torchaudio, whose wheels fail to load beside PyTorch's CPU build.
    stand_in = types.ModuleType("torchaudio")
    sys.modules.setdefault("torchaudio", stand_in)
    try:
        import distillmos
    finally:
        if sys.modules["torchaudio"] is stand_in:
            del sys.modules["torchaudio"]
    with contextlib.redirect_stdout(io.StringIO()):
        return distillmos.ConvTransformerSQAModel().eval()


def distillmos(speech: Array) -> float:
    """Distill-MOS (Stahl and Gamper, 2025)."""
    import torch

    with torch.no_grad():
        return float(_distilled_model()(torch.from_numpy(speech.astype(np.float32))[None]))
