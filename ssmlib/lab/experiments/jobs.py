"""Runs cached jobs in this process, on local workers or on a Dask cluster."""

import dataclasses
import importlib.util
import sys
import time
import uuid
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import cloudpickle
import joblib
from tqdm import tqdm

from ssmlib.lab.experiments import cache
from ssmlib.lab.experiments.identity import identity, library_fingerprint

PROGRESS_FORMAT = "{n_fmt}/{total_fmt} jobs, {remaining} left"
_LOADED_AT = time.time()
_PROMISED: weakref.WeakSet[Any] = weakref.WeakSet()
Code = TypeVar("Code", bound=Callable[..., Any])


def cacheable(code: Code) -> Code:
    """Promise that a function or class of your own reads no file or other state, so its results are kept."""
    _PROMISED.add(code)
    return code


def _is_cacheable(value: Any) -> bool:
    """Whether all the code in a value is the library's or is marked `cacheable`."""
    if isinstance(value, partial):
        return _is_cacheable((value.func, value.args, value.keywords))
    if isinstance(value, tuple | list | dict):
        return all(map(_is_cacheable, value.values() if isinstance(value, dict) else value))
    code = value if callable(value) and hasattr(value, "__qualname__") else type(value)
    known = ("ssmlib",) if callable(value) else ("ssmlib", "builtins", "numpy", "pandas", "pathlib")
    fields = dataclasses.fields(value) if code is not value and dataclasses.is_dataclass(value) else ()
    trusted = str(getattr(code, "__module__", "")).partition(".")[0] in known or code in _PROMISED
    return trusted and _is_cacheable([getattr(value, part.name) for part in fields])


def key_of(value: Any) -> str | None:
    """The cache key of what is computed from `value`; None if it must be computed afresh."""
    return identity(value) if _is_cacheable(value) and _can_travel(value) else None


def _can_travel(value: Any) -> bool:
    try:
        cloudpickle.dumps(value, protocol=5, buffer_callback=lambda array: None)  # copies no array
    except Exception:  # each package refuses in its own way
        return False
    return True


class Job:
    """A call, and the key of its result. A job without one is never cached."""

    def __init__(self, key: str | None, call: Callable[[], Any]) -> None:
        self.key, self.call, self.cached = key or uuid.uuid4().hex, call, key is not None


def job(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Job:
    """Any call, keyed on its code and its arguments."""
    return Job(key_of((function, args, kwargs)), partial(function, *args, **kwargs))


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
        kept = {job.key for job in jobs if job.cached and not edited}
        done = {key: Done(*stored) for key in kept if (stored := cache.load(key))}
        missing = list({job.key: job for job in jobs if job.key not in done}.values())
        if missing:
            with self.progress_file.open("w") if self.progress_file else nullcontext(sys.stderr) as file:
                options: dict[str, Any] = {"file": file, "bar_format": PROGRESS_FORMAT, "leave": False}
                outcomes = tqdm(self._compute(missing), total=len(missing), smoothing=0, delay=2, **options)
                for key, outcome in outcomes:
                    if key in kept:
                        cache.store(key, tuple(outcome))
                    done[key] = outcome
        self.costs.update({key: outcome.cpu_seconds for key, outcome in done.items()})
        return [done[job.key] for job in jobs]

    def _compute(self, jobs: list[Job]) -> Iterator[tuple[str, Done]]:
        """A job that cannot be pickled, such as one that holds an ONNX session, stays in this process."""
        library, elsewhere = library_fingerprint(), self.scheduler or min(self.workers, len(jobs)) > 1
        sent = dict.fromkeys(job for job in jobs if elsewhere and (job.cached or _can_travel(job)))
        yield from (_timed(job, library) for job in jobs if job not in sent)
        if self.scheduler:
            yield from _on_cluster(self.scheduler, list(sent), library)
        elif sent:
            with joblib.parallel_config("loky", inner_max_num_threads=1, max_nbytes=None):
                parallel = joblib.Parallel(self.workers, return_as="generator_unordered", batch_size=1)
                yield from parallel(joblib.delayed(_timed)(job, library) for job in sent)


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
                running.add(client.submit(_timed, job, library, key=f"ssmlib-{job.key}"))
            yield next(running).result()
