"""Every method on every mixture, as a tidy frame. All the book's experiments go through here."""

import itertools
from collections.abc import Iterable, Sequence
from functools import partial

import pandas as pd

from ssmlib.adapter.choice import settings_of
from ssmlib.enhancers.base import require
from ssmlib.lab.corpora.mixtures import Mixture
from ssmlib.lab.experiments.evaluation import evaluate, output, score_output
from ssmlib.lab.experiments.identity import identity
from ssmlib.lab.experiments.jobs import Done, Job, Runner, key_of
from ssmlib.lab.experiments.methods import Method, Methods, labelled
from ssmlib.lab.experiments.results import NOISY
from ssmlib.metrics.scoring import THESIS_MEASURES, check_measures

DEFAULT_MEASURES = (*THESIS_MEASURES, "stoi", "si_sdr")
_OUTPUTS_HELD = 128  # of the methods that run afresh: enough to keep the workers busy


def _sizes(methods: Iterable[Method | None], mixtures: Sequence[Mixture], seeds: int) -> str:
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

    A method with code of your own runs afresh, unless that is marked `cacheable`; only its scoring is cached.
    Returns one row for each method, mixture and seed, with the columns `method`, `mixture`, the
    mixture's tags, `seed`, the measures, `missing` (why a score is NaN) and `cpu_seconds`.
    """
    chosen, mixtures, names = {NOISY: None, **labelled(methods)}, list(mixtures), check_measures(measures)
    seeds = list(range(seeds) if isinstance(seeds, int) else seeds)
    require(bool(mixtures and seeds), "the grid needs at least one mixture and one seed")
    require(chosen[NOISY] is None, f"{NOISY!r} labels the unprocessed input: give your method another label")
    runner, scoring = runner or Runner(), identity((evaluate, names))
    keys = {label: key_of(method) for label, method in chosen.items()}
    cells = list(itertools.product(mixtures, chosen, seeds))

    def scored(mixture: Mixture, label: str, seed: int) -> Job:
        key = identity((scoring, keys[label], mixture.digest, 0 if chosen[label] is None else seed))
        return Job(key, partial(evaluate, chosen[label], mixture, seed, names))

    kept, fresh = [cell for cell in cells if keys[cell[1]]], [cell for cell in cells if not keys[cell[1]]]
    outcomes = dict(zip(kept, runner.run([scored(*cell) for cell in kept]), strict=True))
    for batch in (fresh[start : start + _OUTPUTS_HELD] for start in range(0, len(fresh), _OUTPUTS_HELD)):
        made = runner.run([Job(None, partial(output, chosen[label], m, seed)) for m, label, seed in batch])
        jobs = [
            Job(identity((scoring, audio, m.digest)), partial(score_output, audio, m, names))
            for (m, _, _), (audio, _) in zip(batch, made, strict=True)
        ]
        for cell, making, done in zip(batch, made, runner.run(jobs), strict=True):
            outcomes[cell] = Done(done.result, making.cpu_seconds + done.cpu_seconds)
    frame = pd.DataFrame(
        {"method": label, "mixture": m.label, **m.tags, "seed": seed, **scores, "cpu_seconds": cost}
        for m, label, seed in cells
        for scores, cost in [outcomes[m, label, seed]]
    )
    frame.attrs["sizes"] = _sizes(chosen.values(), mixtures, len(seeds))
    return frame
