"""Scores a signal against its clean reference, by any of the measures."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ssmlib.adapter.checks import as_float, checked_audio, checked_rate, require_upright
from ssmlib.metrics.asnr import asnr
from ssmlib.metrics.bsd import bsd
from ssmlib.metrics.cd import cepstral_distance
from ssmlib.metrics.composite import REGRESSIONS, composite, composite_8k
from ssmlib.metrics.csii import csii
from ssmlib.metrics.llr import llr
from ssmlib.metrics.pesq import pesq_nb, wpesq
from ssmlib.metrics.si_sdr import si_sdr
from ssmlib.metrics.signal import Signal, Unscorable
from ssmlib.metrics.snr import snr
from ssmlib.metrics.stoi import stoi
from ssmlib.metrics.wss import wss

Measure = Callable[[Signal, Signal], float]


def _wideband(measure: Measure) -> Measure:
    """Bring higher rates down to 16 kHz, the widest band that the measure was designed for."""
    return lambda clean, test: measure(*(s.at(min(s.rate, 16_000)) for s in (clean, test)))


MEASURES: dict[str, Measure] = {
    "snr": snr,
    "asnr": asnr,
    "csii": csii,
    "wpesq": wpesq,
    **{name: partial(composite, name) for name in REGRESSIONS},
    "stoi": stoi,
    "si_sdr": si_sdr,
    "pesq_nb": pesq_nb,
    **{f"{name}_8k": partial(composite_8k, name) for name in REGRESSIONS},
    "llr": _wideband(llr),
    "wss": _wideband(wss),
    "bsd": bsd,
    "cd": _wideband(cepstral_distance),
}
LOWER_IS_BETTER = frozenset({"llr", "wss", "bsd", "cd"})
THESIS_MEASURES = ("snr", "asnr", "csii", "wpesq", "csig_8k", "cbak_8k", "covl_8k")


class Scores(dict[str, float]):
    """Measure name to value. A missing value is NaN, and `reasons[name]` says why."""

    def __init__(self) -> None:
        super().__init__()
        self.reasons: dict[str, str] = {}


def _channels(audio: ArrayLike, rate: int, role: str) -> list[Signal]:
    try:
        samples = as_float(checked_audio(audio))
        require_upright(samples.shape)
    except ValueError as error:
        raise ValueError(f"{role}: {error}") from None
    return [Signal(channel, rate) for channel in np.atleast_2d(samples.T)]


def check_measures(measures: Iterable[str] | None) -> tuple[str, ...]:
    """The chosen measures' names, or all of them for None."""
    names = (measures,) if isinstance(measures, str) else tuple(measures or MEASURES)
    if unknown := [name for name in names if name not in MEASURES]:
        raise ValueError(f"unknown measure {unknown[0]!r}; choose from {', '.join(MEASURES)}")
    return names


class Reference:
    """Clean speech that keeps its analyses, for scoring many signals against it."""

    def __init__(self, clean: ArrayLike, rate: int) -> None:
        self.rate = checked_rate(rate)
        self._clean = _channels(clean, self.rate, "the reference")

    def score(self, test: ArrayLike, measures: Iterable[str] | None = None) -> Scores:
        """See `score`."""
        names = check_measures(measures)
        tests = _channels(test, self.rate, "the test signal")
        shapes = [(len(channels[0].samples), len(channels)) for channels in (self._clean, tests)]
        if shapes[0] != shapes[1]:
            raise ValueError(
                "the reference and the test signal differ in length or channels: "
                f"(samples, channels) is {shapes[0]} against {shapes[1]}"
            )
        pairs = [pair for pair in zip(self._clean, tests, strict=True) if pair[0].samples.any()]
        scores = Scores()
        for name in names:
            try:
                if not pairs:
                    raise Unscorable("the reference is silent")
                scores[name] = float(np.mean([MEASURES[name](*pair) for pair in pairs]))
            except Unscorable as reason:
                scores[name], scores.reasons[name] = float("nan"), str(reason)
        return scores


def score(clean: ArrayLike, test: ArrayLike, rate: int, measures: Iterable[str] | None = None) -> Scores:
    """Measure how close `test` is to `clean`.

    Parameters
    ----------
    clean, test : array_like, shape (samples,) or (samples, channels)
        Sample-aligned and of one shape. The channels whose reference is not silent are scored
        one by one and averaged.
    rate : int
        Sample rate of both, in Hz.
    measures : iterable of str, optional
        Names from `MEASURES`; all of them by default.

    Returns
    -------
    Scores
        A dict of floats. A value that cannot be measured is NaN, and `.reasons[name]` says why.

    Examples
    --------
    >>> clean = np.sin(np.arange(16_000))
    >>> round(score(clean, 0.9 * clean, 16_000, ["snr"])["snr"])
    20
    """
    return Reference(clean, rate).score(test, measures)
