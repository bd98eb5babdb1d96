"""Leaving stretches of a recording as they are."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ssmlib._types import Array
from ssmlib.dsp.buffers import Queue
from ssmlib.enhancers.base import require

FADE_SECONDS = 0.05
_TIME = r"(?:\d+:){0,2}(?:\d+\.?\d*|\.\d+)"


class Stretch(NamedTuple):
    """In seconds from the start of the file."""

    start: float
    end: float


def _seconds(time: str) -> float:
    return sum(float(part) * 60**place for place, part in enumerate(reversed(time.split(":"))))


def parse_stretch(text: str) -> Stretch:
    """`START-END`, each as seconds, M:S or H:M:S. One that is left out is that end of the recording."""
    match = re.fullmatch(rf"\s*({_TIME})?\s*[-–]\s*({_TIME})?\s*", text)
    if not match or not any(match.groups()):
        raise ValueError(f"--keep takes START-END, such as 0-12.5, 1:30-2:00 or 58:00-, not {text!r}")
    stretch = Stretch(_seconds(match[1] or "0"), _seconds(match[2]) if match[2] else math.inf)
    require(stretch.start < stretch.end, f"--keep {text} must end after it starts")
    return stretch


class Keeper:
    """Puts the input back within the stretches, exactly. The fades lie outside them."""

    def __init__(self, stretches: Sequence[Stretch], rate: int, channels: int, start: float) -> None:
        self._stretches, self._rate, self._start = stretches, rate, start
        self._inputs, self._done = Queue(channels), 0

    def remember(self, block: Array) -> None:
        """Take the next input, which the method may give back much later."""
        if self._stretches:
            self._inputs.push(block.T)

    def restore(self, enhanced: Array) -> Array:
        if not self._stretches:
            return enhanced
        times = self._start + (self._done + np.arange(len(enhanced))) / self._rate
        self._done += len(enhanced)
        outside = np.min([np.maximum(start - times, times - end) for start, end in self._stretches], axis=0)
        share = (0.5 + 0.5 * np.cos(np.pi * np.clip(outside / FADE_SECONDS, 0, 1)))[:, None]
        return share * self._inputs.pop(len(enhanced)).T + (1 - share) * enhanced

    def unused(self) -> list[Stretch]:
        """Those that start after all that was restored."""
        return [one for one in self._stretches if one.start >= self._start + self._done / self._rate]
