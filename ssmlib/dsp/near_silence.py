"""Tracking the noise across near-silence: dither, a codec's residue, a mute, a gate or a fade.

A tracker takes these for the noise, and then takes the returning noise for speech, for seconds. No level
marks them out, since a recording may have any gain. What does is a *step*: most of the spectrum moves at
once, by more than noise does. Clean speech makes steps too, but unlike noise it has no *steady* floor.
The thresholds were chosen on the development set, and on the other LibriSpeech clips without noise.
"""

from dataclasses import dataclass
from math import ceil, inf

import numpy as np

from ssmlib._jit import inline, kernel
from ssmlib._types import Array
from ssmlib.dsp.stft import Stft
from ssmlib.dsp.tracking import NO_NOISE, Start, Tracking, memory, recent_minimum

BANDS, TOP_HZ = 16, 4000  # even a telephone fills most of these
STEP_DB = 15  # in half the bands
TOTAL_STEP_DB = 30  # or in the total power, for rumble that leaves the other bands near silence
STEADY_DB = 9  # half the bands spend half the time this near their floor
RUMBLE_HZ, RUMBLE_SHARE = 50, 0.03  # few voices have this share of their power below this
# The mean band spends a third of the time this near its floor, in steady noise and in rumble. A level voice
# can hold half the bands steady, and a close one can rumble, but the other bands then show it.
SPREAD_DB, RUMBLE_SPREAD_DB = 5.5, 10
PART_SECONDS = 0.125
RECENT_PARTS, EARLIER_PARTS = 4, 20  # the stretches whose floors are compared
DROPOUT_SECONDS = 0.02  # smooths the earlier floor: so short a gap misleads only a tracker that is starting
QUANTILE = 0.1  # of each bin's recent power, which the speech leaves to the noise
DEPTH, CHANCE = 0.5, 1.5  # in noise alone, that spectrum's valleys, and how far its mean stands above them
CAUTION = 0.5  # a bound that is too high costs more than one that is too low
LOOK_BACK_SECONDS = 0.2  # a gate takes time to close, and drags the estimate down with it
PRESENT_DB, PRESENT_SHARE = 8, 0.75  # a noise is present if this share of the bands is no further below it
BACK_SECONDS, GONE_SECONDS = 0.3, 0.25  # of net evidence for each
HOLD_SECONDS = 30
PIECE = 256  # frames at a time, which bounds the work that a step discards
RUMBLE, TOTAL = -2, -1  # the last columns of `_levels`


@inline
def _sum(spectra: Array, t: int, start: int, stop: int) -> float:
    total, bins = 0.0, spectra[t, start:stop]
    for k in range(len(bins)):
        total += bins[k]
    return total


@kernel
def _levels(spectra: Array, widths: tuple[int, int]) -> Array:
    """Each frame's power in each band, in the rumble and in total. `widths` are the first two's, in bins."""
    bands, (width, rumble) = min(BANDS, spectra.shape[1]), widths
    out = np.empty((len(spectra), bands + 2))
    for t in range(len(spectra)):
        for band in range(bands):
            out[t, band] = _sum(spectra, t, band * width, (band + 1) * width)
        out[t, RUMBLE] = _sum(spectra, t, 0, rumble)
        out[t, TOTAL] = _sum(spectra, t, 0, spectra.shape[1])
    return out


@kernel
def _is_step(low: Array, high: Array) -> Array:
    """For each frame of two `_levels`, whether `low` is a step below `high`. Digital silence is not."""
    out, bands = np.empty(len(low), np.bool_), low.shape[1] - 2
    for t in range(len(low)):
        votes = 0
        for band in range(bands):
            votes += low[t, band] * 10 ** (STEP_DB / 10) < high[t, band]
        in_total = low[t, TOTAL] * 10 ** (TOTAL_STEP_DB / 10) < high[t, TOTAL]
        out[t] = (2 * votes >= bands or in_total) and low[t, TOTAL] > 0
    return out


@kernel
def _end_of_run(flags: Array, run: Array, length: int) -> int:
    """Where `length` flags in a row are first complete, or `len(flags)`. `run[0]` counts across calls."""
    for t in range(len(flags)):
        run[0] = run[0] + 1 if flags[t] else 0
        if run[0] == length:
            return t
    return len(flags)


def _has_floor(levels: Array) -> bool:
    """Whether a stretch of frames shows a noise floor: steady bands, or rumble under all the speech."""
    ranked, count = 10 * np.log10(np.sort(levels, axis=0) + NO_NOISE), len(levels)
    floor, usual = ranked[:2].max(axis=0), ranked[count // 2]  # one frame may be a dropout
    steady = np.mean((usual - floor)[:RUMBLE] < STEADY_DB) >= 0.5
    rumbles = ranked[count // 4, RUMBLE] > usual[TOTAL] + 10 * np.log10(RUMBLE_SHARE)
    spread = np.mean((ranked[count // 3] - floor)[:RUMBLE])
    return bool((steady and spread < SPREAD_DB) or (rumbles and spread < RUMBLE_SPREAD_DB))


def _is_present(levels: Array, noise: Array) -> Array:
    """For each frame, whether it is loud enough to hold a noise of these levels."""
    near = levels * 10 ** (PRESENT_DB / 10) > noise
    present = near[:, :RUMBLE].mean(axis=1) >= PRESENT_SHARE
    if noise[RUMBLE] > noise[TOTAL] / 2:  # its other bands may be speech
        present |= near[:, RUMBLE]
    return present & near[:, TOTAL]


def _widths(stft: Stft, rate: int) -> tuple[int, int]:
    top = min(round(TOP_HZ * stft.size / rate), stft.bins)
    return max(1, top // BANDS), ceil(RUMBLE_HZ * stft.size / rate)


class _Rising(Tracking):
    """Follows a step up: while the recent floor is steady and a step above an earlier one, it is noise."""

    def __init__(self, start: Start, stft: Stft, rate: int, noise: Array | None = None) -> None:
        self._widths = _widths(stft, rate)
        self.part = max(1, round(PART_SECONDS * rate / stft.hop))
        super().__init__(start, stft, rate, noise)

    def _restart(self) -> None:
        super()._restart()
        self._recent = np.zeros((0, len(self._noise)))
        columns = _levels(self._recent, self._widths).shape[1]
        self._floors = [
            np.vstack([np.full((parts + 1, columns), inf), np.zeros(columns)])
            for parts in (EARLIER_PARTS, RECENT_PARTS)
        ]

    def _warm_up(self, power: Array) -> Array:
        if self._frames + 1 >= self._overlap:  # the frames before reach into silence
            self._has_risen(power[None], 0.0)
        return super()._warm_up(power)

    def _has_risen(self, power: Array, smoothing: float) -> Array:
        levels, (earlier, recent) = _levels(power, self._widths), self._floors
        return _is_step(
            recent_minimum(levels, earlier, self._frames, self.part, smoothing),
            recent_minimum(levels, recent, self._frames, self.part, 0.0),
        )

    def _lower_bound(self, power: Array) -> Array:
        risen = self._has_risen(power, memory(self._hop_seconds, DROPOUT_SECONDS))
        span = RECENT_PARTS * self.part
        bound, frames = super()._lower_bound(power), np.concatenate([self._recent, power])
        for t in np.flatnonzero(risen):
            stretch = frames[: len(self._recent) + t + 1][-span:]
            if _has_floor(_levels(stretch, self._widths)):
                bound[t] = np.maximum(bound[t], self._floor(stretch))
        self._recent = frames[-span:]
        return bound

    def _floor(self, stretch: Array) -> Array:
        """A lower bound on the noise in these frames."""
        rank = int(QUANTILE * len(stretch))
        mean = np.partition(stretch, rank, axis=0)[rank] * len(stretch) / (rank + 1)  # of an exponential
        floor = self._under_the_speech(mean, DEPTH, CHANCE)
        _, rumble = self._widths
        floor[:rumble] = mean[:rumble]  # a peak here is no harmonic
        return CAUTION * floor


@dataclass
class _Held:
    """The noise from before a step down, and what has been seen since."""

    levels: Array
    tracking: _Rising  # hears only the frames in which that noise is present
    evidence: int = 0  # frames in which it is, less those between the two levels
    frames: int = 0


class AcrossNearSilence:
    """`Tracking` that follows a step in either direction.

    After a step down it starts afresh, and holds on to the noise that it knew. Frames in which that noise
    is present again get it back at once. Sound between the two levels shows that the noise has really gone.
    """

    def __init__(self, start: Start, stft: Stft, rate: int) -> None:
        self._arguments, self._bins, self._overlap = (start, stft, rate), stft.bins, stft.size // stft.hop
        self._widths, self._hop_seconds = _widths(stft, rate), stft.hop / rate
        self._held: _Held | None = None
        self._adopt(_Rising(start, stft, rate))

    def _adopt(self, tracking: _Rising, noise: Array | None = None) -> None:
        """`noise` is the estimate of a `tracking` that has proved itself."""
        self._tracking, self._is_proven = tracking, noise is not None
        self._estimates = np.zeros((ceil(LOOK_BACK_SECONDS / self._hop_seconds), self._bins))
        self._estimates[:] = 0 if noise is None else noise
        self._heard, self._fallen = _levels(self._estimates[:0], self._widths), np.zeros(1, int)

    def update(self, power: Array) -> Array:
        power = np.ascontiguousarray(power, float)
        pieces, done = [power[:0]], 0
        while done < len(power):
            piece = power[done : done + PIECE]
            pieces.append(self._wait(piece, self._held) if self._held else self._follow(piece))
            done += len(pieces[-1])
        return np.concatenate(pieces)

    def _follow(self, power: Array) -> Array:
        """The noise of the frames before the first step down."""
        noise, levels = self._tracking.update(power), _levels(power, self._widths)
        earlier = np.concatenate([self._estimates, noise])
        self._estimates, expected = earlier[len(power) :], _levels(earlier[: len(power)], self._widths)
        # Frames that only reach into a dropout, or into digital silence, make no step.
        count = _end_of_run(_is_step(levels, expected), self._fallen, self._overlap + 1)
        self._heard = np.concatenate([self._heard, levels[:count]])[-EARLIER_PARTS * self._tracking.part :]
        if count < len(power):
            if self._is_noise(expected[count]):
                self._held = _Held(expected[count], _Rising(*self._arguments, earlier[count]))
            quiet = Tracking(*self._arguments).update(power[count : count + 1])[0]
            self._adopt(_Rising(*self._arguments, np.minimum(quiet, earlier[count])))
        return noise[:count]

    def _is_noise(self, estimate: Array) -> bool:
        """Whether a floor was heard at these levels. If not they are speech, and the step is its pause."""
        part, span = self._tracking.part, RECENT_PARTS * self._tracking.part
        stretches = (self._heard[i : i + span] for i in range(len(self._heard) - span, -1, -part))
        return self._is_proven or any(
            _has_floor(one) and _is_present(one, estimate).mean() >= PRESENT_SHARE for one in stretches
        )

    def _wait(self, power: Array, held: _Held) -> Array:
        """The noise of the frames until it is clear whether the held noise is back, or gone."""
        levels = _levels(power, self._widths)
        present = _is_present(levels, held.levels)
        below = _is_step(levels, np.tile(held.levels, (len(levels), 1))) | (levels[:, TOTAL] == 0)
        evidence = held.evidence + np.cumsum(np.where(present, 1, below - 1))
        frames = held.frames + np.arange(1, len(power) + 1)
        back = evidence * self._hop_seconds >= BACK_SECONDS
        gone = (evidence * self._hop_seconds <= -GONE_SECONDS) | (frames * self._hop_seconds >= HOLD_SECONDS)
        last = np.append(np.flatnonzero(back | gone), len(power) - 1)[0]
        held.evidence, held.frames = evidence[last], frames[last]

        noise = np.empty_like(power[: last + 1])
        for tracking, own in ((held.tracking, present), (self._tracking, ~present)):
            if len(rows := np.flatnonzero(own[: last + 1])):
                noise[rows] = tracking.update(power[rows])
        if back[last]:
            self._adopt(held.tracking, noise[-1])
        if back[last] or gone[last]:
            self._held = None
        return noise
