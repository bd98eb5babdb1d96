"""Scores a signal against its clean reference, by any of the measures."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ssmlib._types import Array
from ssmlib.adapter.checks import as_float, checked_audio, checked_rate, lacks_full_scale, require_upright
from ssmlib.metrics.asnr import asnr
from ssmlib.metrics.blocks import Blocks, sections
from ssmlib.metrics.bsd import bsd
from ssmlib.metrics.cd import cepstral_distance
from ssmlib.metrics.composite import REGRESSIONS, composite, composite_8k
from ssmlib.metrics.csii import csii
from ssmlib.metrics.llr import llr
from ssmlib.metrics.pesq import pesq_nb, wpesq
from ssmlib.metrics.pooling import Measure, Pool
from ssmlib.metrics.si_sdr import si_sdr
from ssmlib.metrics.signal import Signal, Unscorable
from ssmlib.metrics.snr import snr
from ssmlib.metrics.stoi import stoi
from ssmlib.metrics.wss import wss

SECTION_SECONDS = 60  # a longer signal is scored in sections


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


def _checked(audio: ArrayLike, role: str) -> Array:
    """Shape (samples, channels), not copied."""
    try:
        samples = checked_audio(audio)
        require_upright(samples.shape)
    except ValueError as error:
        raise ValueError(f"{role}: {error}") from None
    return samples if samples.ndim == 2 else samples[:, None]


def _floats(samples: Array) -> Array:
    return samples.astype(float) if lacks_full_scale(samples) else as_float(samples)


def _signals(samples: Array, rate: int) -> Iterator[Signal]:
    return (Signal(channel, rate) for channel in samples.T)


def _averaged(names: Sequence[str], by_channel: Callable[[str], list[float]]) -> Scores:
    scores = Scores()
    for name in names:
        try:
            if not (values := by_channel(name)):
                raise Unscorable("the reference is silent")
            scores[name] = float(np.mean(values))
        except Unscorable as reason:
            scores[name], scores.reasons[name] = float("nan"), str(reason)
    return scores


def score_blocks(clean: Blocks, test: Blocks, rate: int, measures: Iterable[str] | None = None) -> Scores:
    """`score` for two aligned signals that are read as they are needed, up to the end of the shorter."""
    names, longest = check_measures(measures), SECTION_SECONDS * rate
    if (count := min(len(side.peek(longest + 1)) for side in (clean, test))) <= longest:
        return score(clean.take(count), test.take(count), rate, names)
    pools = [Pool({name: MEASURES[name] for name in names}) for _ in clean.peek(0).T]
    for pair in sections(clean, test, rate, SECTION_SECONDS):
        for channel, pool in enumerate(pools):
            pool.add(*(Signal(side[:, channel], rate) for side in pair))
        del pair  # before the next is read
    return _averaged(names, lambda name: [pool.value(name) for pool in pools if not pool.is_silent])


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
        self._samples = _checked(clean, "the reference")
        self._is_long = len(self._samples) > SECTION_SECONDS * self.rate
        self._clean = [] if self._is_long else list(_signals(_floats(self._samples), self.rate))

    def score(self, test: ArrayLike, measures: Iterable[str] | None = None) -> Scores:
        """See `score`."""
        names, clean, test = check_measures(measures), self._samples, _checked(test, "the test signal")
        if clean.shape != test.shape:
            raise ValueError(
                "the reference and the test signal differ in length or channels: "
                f"(samples, channels) is {clean.shape} against {test.shape}"
            )
        if lacks_full_scale(clean) != lacks_full_scale(test):
            raise ValueError("a list of integers or an int64 array has no full scale: give both one type")
        if self._is_long:
            return score_blocks(self._blocks(clean), self._blocks(test), self.rate, names)
        tests = _signals(_floats(test), self.rate)
        pairs = [pair for pair in zip(self._clean, tests, strict=True) if pair[0].samples.any()]
        return _averaged(names, lambda name: [MEASURES[name](*pair) for pair in pairs])

    def _blocks(self, samples: Array) -> Blocks:
        return Blocks(map(_floats, np.array_split(samples, len(samples) // self.rate)), samples.shape[1])


def score(clean: ArrayLike, test: ArrayLike, rate: int, measures: Iterable[str] | None = None) -> Scores:
    """Measure how close `test` is to `clean`.

    Parameters
    ----------
    clean, test : array_like, shape (samples,) or (samples, channels)
        Sample-aligned and of one shape. The channels whose reference is not silent are scored
        one by one and averaged. Beyond 60 s, they are scored in sections.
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
