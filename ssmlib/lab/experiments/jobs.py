"""Runs cached jobs in this process, on local workers or on a Dask cluster."""

import importlib.util
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import joblib
from tqdm import tqdm

from ssmlib.lab.experiments import cache
from ssmlib.lab.experiments.identity import library_fingerprint

PROGRESS_FORMAT = "{n_fmt}/{total_fmt} jobs, {remaining} left"
_LOADED_AT = time.time()


class Job(NamedTuple):
    key: str
    call: Callable[[], Any]


class Done(NamedTuple):
    result: Any
    cpu_seconds: float


def _timed(job: Job, library: str) -> tuple[str, Done]:
    if library != library_fingerprint():
        raise RuntimeError("a worker has other ssmlib code than this process: install the same on both")
    start = time.process_time()
    result = job.call()
    return job.key, Done(result, time.process_time() - start)


def _edited_since_loading() -> bool:
    """Then the code in memory is not the code on disk that the keys describe."""
    loaded = [module for name, module in sys.modules.copy().items() if name.startswith("ssmlib.")]
    return any(Path(module.__file__).stat().st_mtime > _LOADED_AT for module in loaded if module.__file__)


@dataclass(frozen=True)
class Runner:
    """Where jobs run. Only the calling process touches the cache, so workers need no shared folder.

    Progress goes to standard error, or to `progress_file`. `costs` holds the core-seconds of each distinct
    job so far, whenever it was computed.
    """

    workers: int = 1
    scheduler: str | None = None
    progress_file: Path | None = None
    costs: dict[str, float] = field(default_factory=dict, init=False, repr=False, compare=False)

    def run(self, jobs: Sequence[Job]) -> list[Done]:
        """Each job's outcome, in order. Those not yet in the cache are stored there as they finish."""
        if edited := _edited_since_loading():
            warnings.warn("ssmlib has been edited: nothing is cached until Python restarts", stacklevel=1)
        done: dict[str, Any] = {job.key: None if edited else cache.load(job.key) for job in jobs}
        missing = list({job.key: job for job in jobs if done[job.key] is None}.values())
        if missing:
            with self.progress_file.open("w") if self.progress_file else nullcontext(sys.stderr) as file:
                options: dict[str, Any] = {"file": file, "bar_format": PROGRESS_FORMAT, "leave": False}
                outcomes = tqdm(self._compute(missing), total=len(missing), smoothing=0, delay=2, **options)
                for key, outcome in outcomes:
                    if not edited:
                        cache.store(key, tuple(outcome))
                    done[key] = outcome
        self.costs.update({key: Done(*outcome).cpu_seconds for key, outcome in done.items()})
        return [Done(*done[job.key]) for job in jobs]

    def _compute(self, jobs: list[Job]) -> Iterator[tuple[str, Done]]:
        library = library_fingerprint()
        if self.scheduler:
            yield from _on_cluster(self.scheduler, jobs, library)
            return
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            workers = self.workers if len(jobs) > 1 else 1
            parallel = joblib.Parallel(
                workers, return_as="generator_unordered", batch_size=1, max_nbytes=None
            )
            yield from parallel(joblib.delayed(_timed)(job, library) for job in jobs)


def connect(address: str) -> Any:
    """A Dask client."""
    if not importlib.util.find_spec("distributed"):
        raise ValueError("a scheduler needs the cluster extra: pip install distributed")
    from distributed import Client

    return Client(address)


def _on_cluster(address: str, jobs: list[Job], library: str) -> Iterator[tuple[str, Done]]:
    """A few jobs a worker at a time: each carries its audio, which the scheduler holds until it is done."""
    with connect(address) as client:
        from distributed import as_completed

        waiting, running = jobs[::-1], as_completed()
        while waiting or running.count():
            room = 4 * max(1, sum(client.nthreads().values())) - running.count()
            for _ in range(min(room, len(waiting))):
                job = waiting.pop()
                running.add(client.submit(_Sealed(job, library), key=f"ssmlib-{job.key}"))
            yield next(running).result()


@dataclass
class _Sealed:
    """Hides a job's arguments from Dask, which would search and rebuild the containers among them."""

    job: Job
    library: str

    def __call__(self) -> tuple[str, Done]:
        return _timed(self.job, self.library)
