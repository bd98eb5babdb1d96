"""Two-ear material: a talker and noise around the KEMAR dummy head."""

import numpy as np
import soxr

from ssmlib._sources import DATA
from ssmlib._types import Array
from ssmlib.enhancers.base import require, require_choice
from ssmlib.lab.corpora.mixtures import Mixture, mix

KEMAR, KEMAR_RATE, STEP = DATA / "kemar" / "horizontal.npy", 44_100, 15


def head_response(azimuth: int, rate: int, taps: int | None = None) -> Array:
    """Shape (2, taps), left ear first, for a source `azimuth` degrees to the right of the front.

    The two ears have a mean energy of 1. With `taps`, the stretch that holds the most energy is kept.
    """
    require(azimuth % STEP == 0, f"azimuth must be a multiple of {STEP} degrees, not {azimuth}")
    response = soxr.resample(np.load(KEMAR)[azimuth % 360 // STEP].T.astype(float), KEMAR_RATE, rate).T
    if taps:
        start = np.argmax(np.convolve((response**2).sum(axis=0), np.ones(taps), "valid"))
        response = response[:, start : start + taps]
    return response / np.sqrt((response**2).sum() / 2)


def at_ears(source: Array, response: Array) -> Array:
    """A source as the two ears get it, shape (samples, 2)."""
    return np.column_stack([np.convolve(source, ear)[: len(source)] for ear in response])


def _diffuse(noise: Array, rate: int) -> Array:
    copies = [np.roll(noise, len(noise) * index // 12) for index in range(12)]
    return np.sum([at_ears(copy, head_response(15 + 30 * i, rate)) for i, copy in enumerate(copies)], axis=0)


def binaural_mixture(
    mono: Mixture, azimuth: int, field: str = "independent", taps: int | None = None
) -> Mixture:
    """A mixture's talker at `azimuth`, in its noise, at its SNR over both ears together.

    In an "independent" field the right ear's noise is the left's reversed in time, as in Table 35. In a
    "diffuse" one, twelve shifted copies of the noise surround the head.
    """
    require_choice("field", field, ("independent", "diffuse"))
    clean = at_ears(mono.clean, head_response(azimuth, mono.rate, taps))
    noise = _diffuse(mono.noise, mono.rate) if field == "diffuse" else np.c_[mono.noise, mono.noise[::-1]]
    snr = 10 * np.log10(np.sum(mono.clean**2) / np.sum(mono.noise**2))
    tags = {**mono.tags, "azimuth": azimuth, "field": field}
    return mix(clean, noise, mono.rate, snr, f"{mono.label}, {field}, talker at {azimuth}°", **tags)
