"""Putting decoded audio at the times that its container gives it."""

import statistics
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from ssmlib._types import Array
from ssmlib.media.errors import AudioError
from ssmlib.media.samples import silence

_TOLERANCE = 0.015  # seconds: under one frame of the usual codecs, and well under what an eye notices
_LONGEST_GAP = 3600
_LONGEST_OVERLAP = 0.5
_WITNESSES = 16  # frames that must agree on a jump, since a live recorder's times jitter


def _with_followers(
    frames: Iterable[tuple[float | None, Array]], rate: int
) -> Iterator[tuple[Array, list[int]]]:
    """Each block, with how many samples later than end to end it and the next ones are timed."""
    blocks: deque[Array] = deque()
    delays: list[int] = []
    count = delay = 0
    for time, block in frames:
        delay = delay if time is None else round(time * rate) - count
        count, delays = count + len(block), [*delays, delay]
        blocks.append(block)
        if len(blocks) == _WITNESSES:
            yield blocks.popleft(), delays
            delays = delays[1:]
    yield from ((block, delays[done:]) for done, block in enumerate(blocks))


def placed(
    frames: Iterable[tuple[float | None, Array]], rate: int, in_sync: bool, path: Path, notes: list[str]
) -> Iterator[Array]:
    """Blocks timed in seconds from the first, with silence in the gaps.

    Overlapping audio is all kept, as in joined files, unless it must stay `in_sync` with a picture.
    """
    shift = done = excess = filled = dropped = 0
    for block, delays in _with_followers(frames, rate):
        agreed = min(delays) - shift > _TOLERANCE * rate or shift - max(delays) > _TOLERANCE * rate
        # The last frames' times allow for padding.
        gap = statistics.median_low(delays[:5]) - shift if agreed and len(delays) >= 3 else 0
        overlap = -gap
        if gap > _LONGEST_GAP * rate or (in_sync and overlap > _LONGEST_OVERLAP * rate):
            raise AudioError(path, f"the file's clock jumps by {gap / rate:+.1f} s at {done / rate:.1f} s")
        if gap > 0:
            yield from silence(gap, block.shape[1])
            shift, done, filled = shift + gap, done + gap, filled + gap
        elif overlap:
            shift, excess = shift - overlap, excess + overlap * in_sync
        cut = min(excess, len(block))
        excess, dropped, done = excess - cut, dropped + cut, done + len(block) - cut
        yield block[cut:]
    if filled:
        notes.append(f"silence fills {filled / rate:.2f} s of gaps in the audio")
    if dropped:
        notes.append(f"{dropped / rate:.2f} s of overlapping audio was dropped, to keep up with the picture")
