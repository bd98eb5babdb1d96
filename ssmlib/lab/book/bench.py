"""A chapter's experiments, each entered in its record with what it cost."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from ssmlib._types import Array
from ssmlib.lab.book.ledger import Record
from ssmlib.lab.corpora.mixtures import Mixture
from ssmlib.lab.experiments import grid, timing
from ssmlib.lab.experiments.evaluation import output
from ssmlib.lab.experiments.jobs import Runner, job
from ssmlib.lab.experiments.methods import Methods, Oracle, configured, labelled
from ssmlib.lab.experiments.results import NOISY


class Bench:
    """Results are cached, unless they come from code of your own that is not marked `cacheable`."""

    def __init__(self, record: Record, runner: Runner, out: Path) -> None:
        self._record, self._runner, self._out = record, runner, out
        self._overrides = configured(record.settings)

    def run(self, methods: Methods, mixtures: Iterable[Mixture], **options: Any) -> pd.DataFrame:
        """`ssmlib.lab.run`, whose options are `seeds` and `measures`."""
        results = grid.run(labelled(methods, self._overrides), mixtures, runner=self._runner, **options)
        self._log(results.attrs["sizes"], seeds=results["seed"].nunique())
        return results

    def map(self, function: Callable[..., Any], *arguments: Iterable[Any], **shared: Any) -> list[Any]:
        """Like the built-in `map`, in parallel. Every call also gets the keywords in `shared`."""
        rows = zip(*arguments, strict=True) if arguments else [()]
        outcomes = self._runner.run([job(function, *row, **shared) for row in rows])
        self._log(f"{len(outcomes)} × {getattr(function, '__name__', 'job')}")
        return [done.result for done in outcomes]

    def compute(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """One call."""
        return self.map(function, *([argument] for argument in args), **kwargs)[0]

    def outputs(self, methods: Methods, mixture: Mixture, seed: int = 0) -> dict[str, Array]:
        """The clean speech, the noisy input and each method's output, by label."""
        chosen = labelled(methods, self._overrides)
        enhanced = self.map(output, chosen.values(), mixture=mixture, seed=seed)
        return {"Clean": mixture.clean, NOISY: mixture.noisy, **dict(zip(chosen, enhanced, strict=True))}

    def speed(self, methods: Methods, mixture: Mixture) -> pd.Series:
        """Seconds of audio for each second of one core, once compiled.

        The methods take turns in this process: side by side on workers, they would slow each other.
        """
        chosen = labelled(methods, self._overrides)
        jobs = [job(timing.real_time_factor, m, mixture, timing.processor()) for m in chosen.values()]
        timed = Runner(progress_file=self._runner.progress_file).run(jobs)
        return pd.Series([done.result for done in timed], list(chosen), name="× real time")

    def delays(self, methods: Methods, rate: int = 16_000) -> pd.Series:
        """Milliseconds from input to output; NaN for a method that needs the whole signal."""
        chosen = labelled(methods, self._overrides).items()
        delays = {label: None if isinstance(m, Oracle) else timing.delay_ms(m, rate) for label, m in chosen}
        return pd.Series(delays, dtype=float, name="delay (ms)")

    def _log(self, sizes: str, seeds: int = 1) -> None:
        """A job that two experiments share is charged to the first."""
        cost = max(0.0, sum(self._runner.costs.values()) - self._record.cpu_seconds)
        self._record.grids.append({"sizes": sizes, "seeds": seeds, "cpu_seconds": round(cost, 2)})
        self._record.save(self._out / "records")
