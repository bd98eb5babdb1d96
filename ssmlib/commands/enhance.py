"""Enhancing files and folders."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numba.core import event
from tqdm import tqdm

from ssmlib import media
from ssmlib._types import Array
from ssmlib.commands.keep import Keeper, Stretch
from ssmlib.commands.plan import Job
from ssmlib.commands.spectrogram import Spectrogram, save_comparison
from ssmlib.enhancers.base import SPEECH
from ssmlib.media import PIPE, AudioError, Source
from ssmlib.media.errors import about
from ssmlib.media.writing import format_of
from ssmlib.stream import BLOCK, Adapter

_PIPE_BLOCK = 1024  # short, as the other end may be live


@dataclass(frozen=True)
class Choices:
    """What to do with each file. `method` holds the options of `ssmlib.enhance`."""

    method: dict[str, Any]
    keep: Sequence[Stretch] = ()
    track: str | None = None
    kbps: float | None = None
    as_float: bool = False
    overwrite: bool = False


class _CompileNotice(event.Listener):
    """Says, once, why a first run is slow."""

    said = False

    def on_start(self, event: event.Event) -> None:
        if not self.said:
            self.said = True
            tqdm.write(
                "Compiling this method for your processor. Only the first run takes this long.", sys.stderr
            )

    def on_end(self, event: event.Event) -> None:
        pass


def _seconds(path: Path) -> float:
    with suppress(AudioError):
        if path != PIPE and path.is_file():
            with Source(path) as source:
                return source.length / source.samplerate
    return 0


def _sources(path: Path, track: str | None, stack: ExitStack) -> list[Source]:
    first = stack.enter_context(
        Source(path, None if track is None else 0 if track == "all" else int(track) - 1)
    )
    others = range(1, first.tracks) if track == "all" else ()
    return [first, *(stack.enter_context(Source(path, other)) for other in others)]


def _enhanced(
    source: Source, choices: Choices, pictures: Sequence[Spectrogram], advance: Callable[[Source, int], None]
) -> Iterator[Array]:
    """The new samples of a track. What the method cannot take is refused before the first is asked for."""
    adapter = Adapter(source.samplerate, **choices.method)
    adapter.require_length(source.length)
    keeper = Keeper(choices.keep, source.samplerate, source.channels, source.start)

    def inputs() -> Iterator[Array]:
        for block in source.pieces(_PIPE_BLOCK if source.path == PIPE else BLOCK):
            advance(source, len(block))
            keeper.remember(block)
            if pictures:
                pictures[0].add(block)
            yield block

    def outputs() -> Iterator[Array]:
        for tracks in adapter.run(inputs()):
            block = keeper.restore(tracks[SPEECH])
            yield block
            if pictures:
                pictures[1].add(block)
        source.notes += [f"ends before the stretch to keep from {one.start:g} s" for one in keeper.unused()]

    return outputs()


def _enhance_file(job: Job, choices: Choices, advance: Callable[[Source, int], None]) -> list[str]:
    """Returns the lines that the user should see."""
    with ExitStack() as stack:
        first, *others = sources = _sources(job.source, choices.track, stack)
        pictures = [Spectrogram(first.samplerate) for _ in ("before", "after") if job.picture]
        audio = [(first, _enhanced(first, choices, pictures, advance))]
        audio += [
            (other, _enhanced(other, choices, (), lambda source, _: advance(source, 0))) for other in others
        ]
        on_output = media.write(
            job.target, audio, kbps=choices.kbps, as_float=choices.as_float, overwrite=choices.overwrite
        )
    if job.picture:
        with media.replacing(job.picture, choices.overwrite) as partial:
            save_comparison(pictures[0], pictures[1], job.source.name, partial)
    on_input = [note for source in sources for note in source.notes]
    if first.tracks > 1 and choices.track is None:
        rest = "copied as they are" if format_of(job.target).video else "left out"
        on_input.append(
            f"cleaned audio track {first.track + 1} of {first.tracks}; others are {rest}: see --track"
        )
    return [about(job.source, note) for note in on_input] + [about(job.target, note) for note in on_output]


def run(jobs: Sequence[Job], workers: int | None, choices: Choices) -> int:
    """Do the jobs. Name those that fail, and return their number.

    Threads suffice, because the kernels release the interpreter's lock; they also share one compilation.
    """
    Adapter(16_000, **choices.method)  # bad options are refused once, before any file
    stop = threading.Event()

    def advance(source: Source, samples: int) -> None:
        if stop.is_set():
            raise CancelledError
        with bar.get_lock():
            seconds = samples / source.samplerate
            bar.update(min(seconds * bool(source.length), bar.total - bar.n) if bar.total else seconds)

    def fails(job: Job) -> bool:
        try:
            lines, failed = _enhance_file(job, choices, advance), False
        except (ValueError, ArithmeticError) as error:
            lines, failed = (
                [str(error if isinstance(error, AudioError) else AudioError(job.source, error))],
                True,
            )
        for line in lines:
            tqdm.write(line, sys.stderr)
        return failed

    total = sum(_seconds(job.source) for job in jobs)
    layout = (
        "{l_bar}{bar}| {n:.0f}/{total:.0f} s of audio, {remaining} left" if total else "{n:.0f} s of audio"
    )
    tqdm.set_lock(threading.RLock())  # its default lock imports multiprocessing
    with (
        event.install_listener("numba:compile", _CompileNotice()),
        tqdm(total=total or None, bar_format=layout, disable=None, leave=False) as bar,
        ThreadPoolExecutor(workers or os.cpu_count()) as pool,
    ):
        try:
            return sum(map(fails, jobs) if len(jobs) == 1 else pool.map(fails, jobs))
        finally:
            stop.set()
