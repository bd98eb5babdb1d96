"""Enhancing audio: block by block with `Stream`, or all at once with `enhance`."""

import copy
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from ssmlib._types import Array
from ssmlib.adapter.bands import SplitBands
from ssmlib.adapter.checks import as_float, checked_audio, checked_rate, require_finite, require_upright
from ssmlib.adapter.choice import Function, MethodLike, resolve
from ssmlib.adapter.offset import WithoutOffset
from ssmlib.adapter.silence import SkipSilence
from ssmlib.dsp.buffers import Queue
from ssmlib.enhancers.base import SPEECH, Processor, require
from ssmlib.enhancers.baselines.mmse import LMMSE
from ssmlib.enhancers.named import DEFAULT, STREAM_DEFAULT

BLOCK = 1 << 14
"""Samples that a whole signal is fed in: enough to hide Python's overhead, few enough to stay in cache."""

_LOW_RATE = 16_000  # of a band that is split off, at most: settings are chosen at this rate
_SILENCE_SECONDS = 0.002  # a longer run of exact zeros is digital silence


class Enhanced(NamedTuple):
    """The speech estimate, its posterior variance, and the noise variance that the method assumed.

    Each has the input's shape. A variance is NaN where the method has none, and 0 in digital silence.
    """

    speech: Array
    variance: Array
    noise: Array


class Adapter:
    """One signal on its way through an enhancer. It takes the arguments of `enhance`."""

    def __init__(
        self,
        rate: int,
        method: MethodLike = DEFAULT,
        seed: int = 0,
        *,
        max_attenuation: float | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.rate, self.enhancer, self._seed = checked_rate(rate), resolve(method, settings), seed
        self._name = method if isinstance(method, str) else self.enhancer.label
        require(isinstance(seed, int | np.integer) and seed >= 0, f"seed must be 0, 1, 2, ..., not {seed!r}")
        limit = math.inf if max_attenuation is None else max_attenuation
        require(limit >= 0, f"max_attenuation must be 0 dB or more, not {limit}")
        self._dry_gain = 10 ** (-limit / 20)
        self._processors = [self._start()]
        self.delay: int = self._processors[0].delay
        self._layout: tuple[int, ...] | None = None
        self._dtype: type = float
        self._count = self._returned = 0

    def _start(self) -> Processor:
        enhancer, rate, limit = self.enhancer, self.rate, self.enhancer.max_rate or self.rate
        factor = math.ceil(rate / min(limit, _LOW_RATE)) if rate > limit else 1
        processor = enhancer.start(round(rate / factor), self._seed)
        if isinstance(enhancer, Function):
            return processor
        if factor > 1:
            processor = SplitBands(processor, LMMSE.start(rate, self._seed), factor)
        return self._guarded(processor, enhancer.channels)

    def _guarded(self, processor: Processor, channels: int) -> Processor:
        centred = WithoutOffset(processor, self.rate, channels)
        return SkipSilence(centred, round(_SILENCE_SECONDS * self.rate), (channels,) if channels > 1 else ())

    def _open(self, first: Array) -> None:
        """The first block fixes the channels and the type of the output."""
        require_upright(first.shape)
        channels, together = math.prod(first.shape[1:]), self.enhancer.channels
        require(
            together in (1, channels),
            f"{self._name} needs {together} channels, left and right, and this audio has {channels}: "
            "choose another method",
        )
        if channels > 1 and (joint := self.enhancer.start_together(self.rate, self._seed, channels)):
            self._processors = [self._guarded(joint, channels)]
        else:
            self._processors += [self._start() for _ in range(channels // together - 1)]
        self._layout, self._dtype = first.shape[1:], np.float32 if first.dtype == np.float32 else float
        self._dry = Queue(channels)

    def _advance(self, block: ArrayLike) -> Array:
        """The tracks that this block makes due, shape (3, samples, ...): `n - delay` in all, for n."""
        samples = checked_audio(block, self._count)
        rows = np.atleast_2d(as_float(samples).T)
        if self._layout is None:
            self._open(samples)
        layout = samples.shape[1:]
        if layout != self._layout:
            raise ValueError(f"a block of shape {samples.shape} has other channels than the first block")
        self._count += len(samples)
        if len(self._processors) < len(rows):
            tracks = self._processors[0].process(rows)
        else:
            tracks = np.stack([one.process(row) for one, row in zip(self._processors, rows, strict=True)], 1)
        if self._dry_gain:
            self._dry.push(rows)
            tracks[SPEECH] += self._dry_gain * (self._dry.pop(tracks.shape[-1]) - tracks[SPEECH])
        count = tracks.shape[-1]
        out = tracks.transpose(0, 2, 1).reshape(3, count, *layout)
        with np.errstate(over="ignore"):  # refused in the next line
            out = out.astype(self._dtype, copy=False)
        require_finite(out[SPEECH], self._returned, f"{self._name} failed on this audio: its output")
        self._returned += count
        return out

    def _padding(self) -> Array:
        return np.zeros((self.delay, *(self._layout or ())))

    def require_length(self, samples: int) -> None:
        """Refuse a signal that is too long for a method that holds it all in memory."""
        limit = self.enhancer.max_seconds or math.inf
        require(
            samples <= limit * self.rate,
            f"{self._name} takes at most {limit:g} s, and this audio is longer: split it, or use {DEFAULT}",
        )

    def run(self, blocks: Iterable[Array]) -> Iterator[Array]:
        """The tracks of a whole signal in pieces, each (3, samples, ...), with no delay."""
        if self.enhancer.max_seconds is None:
            yield from map(self._advance, blocks)
            if self._layout is not None:
                yield self._advance(self._padding())
            return
        held: list[Array] = []
        length = 0
        for block in blocks:
            if not held:
                self._open(block)
            self.require_length(length := length + len(block))
            held.append(as_float(block))
        if held:
            yield self._advance(np.concatenate([*held, self._padding()]))


class Stream(Adapter):
    """Enhance live audio: each block in gives a block of the same shape out, `delay` samples late.

    It takes the arguments of `enhance`, but its default method is `learned`, which does not look ahead. A
    method gives the same samples here as there, however the signal is cut. A copy, shallow, deep or
    pickled, carries on from the same point and shares nothing with its original.

    Attributes
    ----------
    delay : in samples. The first `delay` samples out are zeros.
    variance, noise : as in `Enhanced`, for the block returned last.

    Examples
    --------
    >>> stream = Stream(16000, "lmmse")
    >>> stream.process(np.zeros(160)).shape
    (160,)
    >>> len(stream.flush()) == stream.delay
    True
    """

    def __init__(self, rate: int, method: MethodLike = STREAM_DEFAULT, seed: int = 0, **options: Any) -> None:
        super().__init__(rate, method, seed, **options)
        require(
            self.enhancer.max_seconds is None,
            f"{self._name} needs the whole signal and cannot stream: use ssmlib.enhance, or another method",
        )
        self.variance: Array = np.zeros(0)
        self.noise: Array = np.zeros(0)
        self._flushed = False

    def __copy__(self) -> "Stream":
        return copy.deepcopy(self)

    def process(self, block: ArrayLike) -> Array:
        """Take any number of samples, shape (samples,) or (samples, channels); return as many."""
        require(not self._flushed, "this stream has been flushed: start a new one")
        before = self._count
        tracks = self._advance(block)
        if lead_in := self._count - before - tracks.shape[1]:
            tracks = np.concatenate([np.zeros((3, lead_in, *tracks.shape[2:]), tracks.dtype), tracks], axis=1)
        speech, self.variance, self.noise = tracks
        return np.ascontiguousarray(speech)

    def flush(self) -> Array:
        """End the stream, and return its last `delay` samples."""
        last = self._padding() if self._layout is None else self.process(self._padding())
        self._flushed = True
        return last


@overload
def enhance(
    audio: ArrayLike,
    rate: int,
    method: MethodLike = ...,
    seed: int = ...,
    *,
    details: Literal[True],
    max_attenuation: float | None = ...,
    settings: Mapping[str, Any] | None = ...,
) -> Enhanced: ...
@overload
def enhance(
    audio: ArrayLike,
    rate: int,
    method: MethodLike = ...,
    seed: int = ...,
    *,
    details: Literal[False] = ...,
    max_attenuation: float | None = ...,
    settings: Mapping[str, Any] | None = ...,
) -> Array: ...
def enhance(
    audio: ArrayLike,
    rate: int,
    method: MethodLike = DEFAULT,
    seed: int = 0,
    *,
    details: bool = False,
    max_attenuation: float | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Array | Enhanced:
    """Reduce the noise in a recording of speech.

    Parameters
    ----------
    audio : shape (samples,) or (samples, channels). Integers of up to 32 bits are taken as PCM.
        Python's own integers and int64 have no full scale, and are refused.
    rate : in Hz.
    method : a name from `methods()`, a composed enhancer, or a `function(samples, rate)`.
    seed : for the particle filters. Every channel gets the same one.
    details : return an `Enhanced`, with the posterior variance and the noise estimate.
    max_attenuation : in dB. The input is mixed back in at this level, so nothing is lowered by more.
    settings : changes to the method by dotted key, such as `{"core.order": 12}`.

    Returns
    -------
    The speech, aligned with `audio` and of its shape: float32 for float32, and otherwise float64.
    It is finite: a method that fails raises `ValueError`.

    Examples
    --------
    >>> noisy = np.random.default_rng(0).normal(size=16000)
    >>> enhance(noisy, 16000, "lmmse", max_attenuation=12).shape
    (16000,)
    """
    adapter = Adapter(rate, method, seed, max_attenuation=max_attenuation, settings=settings)
    samples = checked_audio(audio)
    require_upright(samples.shape)
    adapter.require_length(len(samples))
    rows = 3 if details else 1
    out = np.empty((rows, *samples.shape), np.float32 if samples.dtype == np.float32 else float)
    done = 0
    for tracks in adapter.run(samples[start : start + BLOCK] for start in range(0, len(samples) or 1, BLOCK)):
        out[:, done : done + tracks.shape[1]] = tracks[:rows]
        done += tracks.shape[1]
    if done != len(samples):
        raise RuntimeError(f"{adapter.enhancer.label} is later than the delay that it states")
    return Enhanced(*out) if details else out[SPEECH]
