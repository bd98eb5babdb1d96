"""What a chapter leaves behind: its claims with their verdicts, and the items that it regenerates."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ssmlib.lab.book.folders import COMMITTED
from ssmlib.lab.experiments.results import half_width

HOLDS, FAILS, INCONCLUSIVE, UNTESTABLE = "holds", "does not hold", "inconclusive", "not testable"


def judge(advantage: Any, threshold: float = 0.0, equal: bool = False) -> str:
    """The verdict on a claim that a quantity is positive or, with `equal`, that it is negligible.

    `advantage` holds one value for each seed or sentence. A mean within their 95% interval of zero, or
    smaller than `threshold`, shows no difference.
    """
    mean, spread = float(np.mean(np.asarray(advantage, dtype=float))), half_width(advantage)
    if equal and abs(mean) + spread <= threshold:
        return HOLDS
    if not abs(mean) > spread or abs(mean) < threshold:
        return INCONCLUSIVE
    return HOLDS if mean > 0 and not equal else FAILS


def describe(advantage: Any, unit: str, threshold: float = 0.0) -> str:
    """The mean and its interval in words, with the threshold if the mean falls short of it."""
    mean, spread = float(np.mean(np.asarray(advantage, dtype=float))), half_width(advantage)
    size = max(abs(mean), spread)
    digits = 0 if size >= 10 else 2 if size >= 0.1 or unit.startswith("dB") else 3
    text = f"{mean:+z.{digits}f}{f' ± {spread:.{digits}f}' * (spread > 0)} {unit}".strip()
    return text + f", within the threshold of {threshold:.2g}" * bool(abs(mean) < threshold)


@dataclass
class Record:
    """One run of one chapter."""

    chapter: str
    profile: str
    data: str
    title: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # changes to the named methods
    claims: dict[str, dict[str, str]] = field(default_factory=dict)  # where, published, ours and verdict
    regenerates: dict[str, str] = field(default_factory=dict)  # the anchor of each table and figure
    sizes: dict[str, Any] = field(default_factory=dict)
    grids: list[dict[str, Any]] = field(default_factory=list)  # the sizes, seeds and cost of each experiment
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def decisive(self) -> bool:
        """Whether this run is large enough, and on the right data, to give verdicts."""
        return self.profile != "quick" and self.data == "thesis" and not self.settings

    @property
    def cpu_seconds(self) -> float:
        """What the experiments cost when they were computed, whether in this run or for the cache."""
        return sum(grid["cpu_seconds"] for grid in self.grids)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        text = json.dumps(asdict(self), indent=1, ensure_ascii=False)
        (folder / f"{self.chapter}.json").write_text(text + "\n", encoding="utf-8")


def read_record(folder: Path, chapter: str) -> Record | None:
    file = folder / f"{chapter}.json"
    return Record(**json.loads(file.read_text(encoding="utf-8"))) if file.is_file() else None


def read_records(folder: Path) -> dict[str, Record]:
    """By chapter."""
    found = (read_record(folder, file.stem) for file in sorted(folder.glob("*.json")))
    return {record.chapter: record for record in found if record}


def finished_records(out: Path) -> dict[str, Record]:
    """Of the chapters that have run to their end in the report at `out`."""
    return {chapter: record for chapter, record in read_records(out / "records").items() if record.provenance}


def committed_records() -> dict[str, Record]:
    """The runs whose verdicts ship with the book."""
    return {chapter: record for chapter, record in read_records(COMMITTED).items() if record.decisive}
