"""The scenes on which checkpoints are chosen. Their talkers, recordings and rooms are never trained on."""

from pathlib import Path

import numpy as np
import soxr

from ssmlib import enhance, score
from ssmlib._types import Array
from ssmlib.adapter.choice import MethodLike
from ssmlib.metrics.opinion import distillmos, dnsmos_ovrl
from training import pools
from training.pools import RATE
from training.scenes import Scene, scene

WORTH = {"wpesq": 1, "stoi": 4, "dnsmos_ovrl": 1, "distillmos": 1}  # of each measure, in a checkpoint's merit
_SECONDS = 9.2  # DNSMOS takes 9.01 s at a time


def development_scenes(folder: Path, count: int) -> list[Scene]:
    held_out = pools.load(folder / "development")
    return [scene(held_out, np.random.default_rng(number), seconds=_SECONDS) for number in range(count)]


def _levelled(x: Array, of: Scene) -> Array:
    """At 16 kHz with every talker at −26 dBFS, so that a quiet one counts as much as a loud one."""
    level = np.convolve(np.pad(of.level, 3, "edge"), np.ones(7) / 7, "valid")
    levelled = 0.05 * x / np.sqrt(level).repeat(len(x) // len(level))
    return levelled if of.rate == RATE else soxr.resample(levelled, of.rate, RATE)


def evaluate(method: MethodLike, scenes: list[Scene]) -> dict[str, float]:
    """The mean of each measure in WORTH, through the library itself."""
    rows = []
    for one in scenes:
        speech = _levelled(enhance(one.noisy, one.rate, method), one)
        row = score(_levelled(one.clean, one), speech, RATE, ["wpesq", "stoi"])
        rows.append([row["wpesq"], row["stoi"], dnsmos_ovrl(speech), distillmos(speech)])
    return dict(zip(WORTH, np.nanmean(rows, axis=0).tolist(), strict=True))


def error_share(method: MethodLike, scenes: list[Scene]) -> float:
    """The real squared error of the samples over the variance claimed, with every scene at unit power."""
    real = claimed = 0.0
    for one in scenes:
        out = enhance(one.noisy, one.rate, method, details=True)
        real += np.mean((out.speech - one.clean) ** 2) / one.noisy.var()
        claimed += out.variance.mean() / one.noisy.var()
    return float(real / claimed)


def merit(scores: dict[str, float]) -> float:
    return sum(worth * scores[name] for name, worth in WORTH.items())
