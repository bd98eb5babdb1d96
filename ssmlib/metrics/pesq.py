"""PESQ (ITU-T P.862), wideband and narrowband, as a mean opinion score."""

from itertools import pairwise

import numpy as np
import pesq as p862

from ssmlib.metrics.blocks import PAUSE_SECONDS
from ssmlib.metrics.signal import SILENCE, NoSpeech, Signal, Unscorable

# The ITU code overruns its table of 50 utterances. It counts at most one in 0.39 s, so this fits.
MAX_SECONDS = 19


def _segments(clean: Signal) -> list[slice]:
    """The whole signal if it fits, or else pieces of 5 s or more, cut where it is quietest."""
    step = round(PAUSE_SECONDS * clean.rate)
    longest, shortest = round(MAX_SECONDS / PAUSE_SECONDS), round(5 / PAUSE_SECONDS)
    energy = np.add.reduceat(clean.samples**2, np.arange(0, len(clean.samples), step))
    cuts = [0]
    while len(energy) - cuts[-1] > longest:
        last = min(cuts[-1] + longest, len(energy) - shortest) - 1
        cuts.append(last - int(np.argmin(energy[last : cuts[-1] + 2 * shortest : -1])))
    bounds = [0, *(cut * step + step // 2 for cut in cuts[1:]), len(clean.samples)]
    return [slice(start, stop) for start, stop in pairwise(bounds)]


def _pesq(test: Signal, clean: Signal) -> float:
    if len(clean.samples) < clean.rate / 4:
        raise Unscorable("PESQ needs at least 0.25 s")
    mode = "wb" if clean.rate == 16_000 else "nb"
    silence = SILENCE * np.mean(clean.samples**2)
    scores, lengths = [], []
    for segment in clean.analysis(_segments):
        x, y = clean.samples[segment], test.samples[segment]
        if np.mean(x**2) <= silence:
            continue
        if not y.any():
            raise Unscorable("the test signal is silent where the reference is not")
        try:
            scores.append(p862.pesq(clean.rate, x / np.abs(x).max(), y / np.abs(y).max(), mode))
            lengths.append(len(x))
        except p862.NoUtterancesError:
            continue
        except ValueError as error:  # how the package reports a NaN from the ITU code
            raise Unscorable("PESQ could not align the two signals") from error
    if not scores:
        raise NoSpeech("PESQ finds no speech in the reference")
    return float(np.average(scores, weights=lengths))


def wpesq(clean: Signal, test: Signal) -> float:
    """Wideband PESQ (P.862.2) at 16 kHz, from 1.0 to 4.64."""
    return test.at(16_000).analysis(_pesq, clean.at(16_000))


def pesq_nb(clean: Signal, test: Signal) -> float:
    """Narrowband PESQ (P.862.1) at 8 kHz, from 1.0 to 4.55."""
    return test.at(8_000).analysis(_pesq, clean.at(8_000))
