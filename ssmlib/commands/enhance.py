"""Enhancing files and folders."""

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from numba.core import event
from tqdm import tqdm

from ssmlib import media
from ssmlib._types import Array
from ssmlib.commands.spectrogram import Spectrogram, save_comparison
from ssmlib.enhancers.base import SPEECH, require
from ssmlib.media import PIPE, AudioError
from ssmlib.stream import BLOCK, Adapter

_PIPE_BLOCK = 1024  # short, as the other end may be live


class Job(NamedTuple):
    source: Path
    target: Path
    picture: Path | None


def _identity(path: Path) -> object:
    """Equal for two names of one file."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()


def plan(inputs: Sequence[Path], output: str, plot: bool = False) -> list[Job]:
    """Where each recording goes. A plan that would lose an input or an output is refused."""
    target, folders = Path(output), [path for path in inputs if path != PIPE and path.is_dir()]
    into_folder = target != PIPE and (target.is_dir() or output.endswith(("/", os.sep)))
    if into_folder or folders or len(inputs) > 1:
        require(PIPE not in (*inputs, target), "a pipe carries one recording, to or from one file or pipe")
        if not into_folder and (target.exists() or target.suffix.lower() in media.CONTAINERS):
            raise AudioError(target, "several recordings need a folder as output")
        pairs = [(path, target / path.name) for path in inputs if path not in folders]
        pairs += [(folder / name, target / name) for folder in folders for name in media.find(folder)]
    else:
        require(not plot or target != PIPE, "--plot needs an output file to put the picture beside")
        pairs = [(inputs[0], target)]
    jobs = [Job(source, target, target.with_suffix(".png") if plot else None) for source, target in pairs]

    sources = {_identity(job.source) for job in jobs if job.source != PIPE}
    taken: dict[str, Path] = {}
    for job in jobs:
        for path in filter(None, (job.target, job.picture)):
            if path != PIPE and _identity(path) in sources:
                raise AudioError(path, "this output is also an input: choose another")
            name = str(path.resolve()).casefold()  # many file systems ignore case
            if name in taken:
                raise AudioError(path, f"both {taken[name]} and {job.source} would be written here")
            taken[name] = job.source
    return jobs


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
            with media.Source(path) as source:
                return source.length / source.samplerate
    return 0


def _enhance_file(job: Job, options: dict[str, Any], bar: tqdm, stop: threading.Event) -> None:
    with media.Source(job.source) as source:
        rate = source.samplerate
        before, after = Spectrogram(rate), Spectrogram(rate)

        def blocks() -> Iterator[Array]:
            for block in source.pieces(_PIPE_BLOCK if job.source == PIPE else BLOCK):
                if stop.is_set():
                    raise CancelledError
                if job.picture:
                    before.add(block)
                yield block

        adapter = Adapter(rate, **options)
        adapter.require_length(source.length)
        with media.writing(job.target, source) as write:
            for tracks in adapter.run(blocks()):
                write(tracks[SPEECH])
                if job.picture:
                    after.add(tracks[SPEECH])
                with bar.get_lock():
                    bar.update(tracks.shape[1] / rate if source.length or not bar.total else 0)
    if job.picture:
        with media.replacing(job.picture) as partial:
            save_comparison(before, after, job.source.name, partial)


def run(jobs: Sequence[Job], workers: int | None, **options: Any) -> int:
    """Do the jobs with the `options` of `ssmlib.enhance`. Name those that fail, and return their number.

    Threads suffice, because the kernels release the interpreter's lock; they also share one compilation.
    """
    Adapter(16_000, **options)  # bad options are refused once, before any file
    stop = threading.Event()

    def fails(job: Job) -> bool:
        try:
            _enhance_file(job, options, bar, stop)
        except ValueError as error:
            tqdm.write(
                str(error if isinstance(error, AudioError) else AudioError(job.source, error)), sys.stderr
            )
            return True
        return False

    total = sum(_seconds(job.source) for job in jobs) * (1 + 1e-9)  # rounding must not pass it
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
