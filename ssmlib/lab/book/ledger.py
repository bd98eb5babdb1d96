"""What a chapter leaves behind: its claims with their verdicts, and the items that it regenerates."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ssmlib.lab.book.folders import COMMITTED, write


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
        text = json.dumps(asdict(self), indent=1, ensure_ascii=False)
        write(folder / f"{self.chapter}.json", f"{text}\n".encode())


def read_records(folder: Path) -> dict[str, Record]:
    """By chapter."""
    records = {}
    for file in sorted(folder.glob("*.json")):
        with suppress(OSError, ValueError, TypeError):  # the user's, or its chapter has just started again
            records[file.stem] = Record(**json.loads(file.read_bytes()))
    return {name: record for name, record in records.items() if record.chapter == name}


def finished_records(out: Path) -> dict[str, Record]:
    """Of the chapters that have run to their end in the report at `out`."""
    return {chapter: record for chapter, record in read_records(out / "records").items() if record.provenance}


def committed_records() -> dict[str, Record]:
    """The runs whose verdicts ship with the book."""
    return {chapter: record for chapter, record in read_records(COMMITTED).items() if record.decisive}
