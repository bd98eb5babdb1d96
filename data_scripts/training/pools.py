"""Recordings ready for mixing: 16-bit, one channel, at 16 or 48 kHz, a file for each source."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from numpy.random import Generator
from numpy.typing import NDArray

Signal = NDArray[np.float32]
RATE, FULL_RATE = 16_000, 48_000


class Clip(NamedTuple):
    samples: NDArray[np.int16]
    rate: int

    @classmethod
    def of(cls, samples: NDArray[np.floating], rate: int = RATE) -> "Clip":
        return cls(np.round(samples * (32767 / (abs(samples).max() + 1e-12))).astype(np.int16), rate)

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


def save(path: Path, clips: Iterable[Clip], weight: float) -> None:
    """`weight` is how often this source is drawn, against the others in its folder."""
    held = list(clips)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".partial").open("wb") as file:
        np.savez(
            file,
            samples=np.concatenate([np.zeros(0, np.int16), *(clip.samples for clip in held)]),
            lengths=[len(clip.samples) for clip in held],
            rates=[clip.rate for clip in held],
            weight=weight,
        )
    path.with_suffix(".partial").replace(path)


class Pool:
    """All the sources of one kind. Within a source, a clip is drawn by the root of its length."""

    def __init__(self, files: Sequence[Path]) -> None:
        self.clips: list[Clip] = []
        odds: list[float] = []
        for path in sorted(files):
            with np.load(path) as file:
                if len(lengths := file["lengths"]):
                    pieces = np.split(file["samples"], np.cumsum(lengths)[:-1])
                    self.clips += map(Clip, pieces, file["rates"].tolist())
                    roots = np.sqrt(lengths / file["rates"])
                    odds += list(file["weight"] * roots / roots.sum())
        self._narrow: dict[int, Clip] = {}
        self._cumulative = np.cumsum(odds)

    def __len__(self) -> int:
        return len(self.clips)

    def draw(self, rng: Generator, rate: int = FULL_RATE) -> Clip:
        """A clip at no more than `rate`, since a band that will be cut off only costs time."""
        index = int(np.searchsorted(self._cumulative, rng.random() * self._cumulative[-1]))
        if (clip := self.clips[index]).rate <= rate:
            return clip
        if index not in self._narrow:
            self._narrow[index] = Clip.of(soxr.resample(clip.samples.astype(np.float32), clip.rate, RATE))
        return self._narrow[index]


def load(folder: Path) -> dict[str, Pool]:
    """The pools that are not empty, by kind."""
    pools = {kind.name: Pool(list(kind.glob("*.npz"))) for kind in sorted(folder.iterdir())}
    return {kind: pool for kind, pool in pools.items() if pool}
