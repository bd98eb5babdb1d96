"""Every method on every mixture, as a tidy frame. All the book's experiments go through here."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from ssmlib.adapter.choice import resolve, settings_of
from ssmlib.enhancers.named import named
from ssmlib.lab.corpora.mixtures import Mixture
from ssmlib.lab.experiments.evaluation import evaluate
from ssmlib.lab.experiments.identity import identity
from ssmlib.lab.experiments.jobs import Job, Runner
from ssmlib.lab.experiments.results import NOISY
from ssmlib.metrics.scoring import THESIS_MEASURES, check_measures

DEFAULT_MEASURES = (*THESIS_MEASURES, "stoi", "si_sdr")

Methods = Mapping[str, Any] | Iterable[Any]
"""Names, enhancers, oracles or functions of (samples, rate): in a list, or in a dict by label."""


def configured(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The named methods that settings such as `{"lmmse.frame_ms": 20}` change, by name."""
    changes: dict[str, dict[str, Any]] = {}
    for key, value in settings.items():
        name, _, setting = key.partition(".")
        changes.setdefault(name, {})[setting] = value
    return {name: resolve(name, changed) for name, changed in changes.items()}


def labelled(methods: Methods, overrides: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """By label, with each name replaced by its enhancer, or by its entry in `overrides`."""
    if not isinstance(methods, Mapping):
        listed = [methods] if isinstance(methods, str) else list(methods)
        methods = {m if isinstance(m, str) else getattr(m, "label", None) or m.__name__: m for m in listed}
        if len(methods) < len(listed):
            raise ValueError("two methods have the same label: give them in a dict, by label")
    overrides = overrides or {}
    return {label: overrides.get(m, named(m)) if isinstance(m, str) else m for label, m in methods.items()}


def method_key(method: Any, rate: int) -> str:
    """Above its own top rate, a method leaves the high band to `lmmse`, and so depends on that too."""
    splits = rate > (getattr(method, "max_rate", None) or rate) or hasattr(method, "reveal")
    return identity((method, named("lmmse") if splits else None))


def job(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Job:
    """Any call, keyed on its code and its arguments."""
    return Job(identity((function, args, kwargs)), partial(function, *args, **kwargs))


def _sizes(methods: Iterable[Any], mixtures: Sequence[Mixture], seeds: int) -> str:
    lengths = sorted({round(mixture.seconds, 1) for mixture in mixtures})
    span = f"{lengths[0]:g}" if len(lengths) == 1 else f"{lengths[0]:g} to {lengths[-1]:g}"
    parts = [f"{len(mixtures)} × {span} s at {mixtures[0].rate / 1000:g} kHz"]
    settings = (item for method in methods for item in settings_of(method).items())
    listed = {
        "noise": list(dict.fromkeys(m.tags.get("noise_name", m.tags.get("noise")) for m in mixtures)),
        "level": list(dict.fromkeys(m.tags.get("level") for m in mixtures)),
        "particles per filter": sorted({value for key, value in settings if key.endswith("particles")}),
    }
    parts += [f"{name} {', '.join(map(str, values))}" for name, values in listed.items() if any(values)]
    return "; ".join(parts + [f"{seeds} seeds"] * (seeds > 1))


def run(
    methods: Methods,
    mixtures: Iterable[Mixture],
    *,
    seeds: int | Iterable[int] = 1,
    measures: Iterable[str] = DEFAULT_MEASURES,
    runner: Runner | None = None,
) -> pd.DataFrame:
    """Enhance and score, or fetch from the cache. The unprocessed input is scored too, as "Noisy".

    Returns one row for each method, mixture and seed, with the columns `method`, `mixture`, the
    mixture's tags, `seed`, the measures, `missing` (why a score is NaN) and `cpu_seconds`.
    """
    chosen, mixtures, names = {NOISY: None, **labelled(methods)}, list(mixtures), check_measures(measures)
    seeds = list(range(seeds) if isinstance(seeds, int) else seeds)
    if not (mixtures and seeds):
        raise ValueError("the grid needs at least one mixture and one seed")
    rates = {mixture.rate for mixture in mixtures}
    keys = {(label, rate): method_key(chosen[label], rate) for label in chosen for rate in rates}
    scoring = identity((evaluate, names))
    jobs, rows = [], []
    for mixture, (label, method), seed in itertools.product(mixtures, chosen.items(), seeds):
        key = identity((scoring, keys[label, mixture.rate], mixture.digest, 0 if method is None else seed))
        jobs.append(Job(key, partial(evaluate, method, mixture, seed, names)))
        rows.append({"method": label, "mixture": mixture.label, **mixture.tags, "seed": seed})
    outcomes = (runner or Runner()).run(jobs)
    frame = pd.DataFrame(
        row | done.result | {"cpu_seconds": done.cpu_seconds}
        for row, done in zip(rows, outcomes, strict=True)
    )
    frame.attrs["sizes"] = _sizes(chosen.values(), mixtures, len(seeds))
    return frame
