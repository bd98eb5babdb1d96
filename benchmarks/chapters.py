"""The quick book from an empty cache, then again: each chapter's time, and whether the tables repeat."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from timing import report, size

from ssmlib.lab.book.ledger import read_records

COMMAND = [sys.executable, "-m", "ssmlib", "report", *size([], ["--only=1"])]


def build(folder: Path, jobs: int) -> float:
    """Minutes on the clock, with nothing compiled and nothing cached."""
    start, environment = time.perf_counter(), os.environ | {"SSMLIB_CACHE": str(folder / "cache")}
    subprocess.run(
        [*COMMAND, f"--jobs={jobs}", "--out", folder], env=environment, check=True, capture_output=True
    )
    return (time.perf_counter() - start) / 60


def differing_columns(first: Path, second: Path) -> list[str]:
    a, b = pd.read_csv(first), pd.read_csv(second)
    return [column for column in a if not a[column].equals(b.get(column))]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        first, second = Path(scratch, "first"), Path(scratch, "second")
        report("the whole quick book on two cores", build(first, jobs=2), "min", most=8)
        for chapter, record in read_records(first / "records").items():
            report(chapter, record.provenance["wall_seconds"], "s")
        build(second, jobs=1)
        files = sorted(file.relative_to(first) for file in first.glob("tables/*/*.csv"))
        changed = {
            file: columns for file in files if (columns := differing_columns(first / file, second / file))
        }
        print(f"{len(files) - len(changed)} of {len(files)} tables repeat exactly. Only timings may differ:")
        for file, columns in changed.items():
            print(f"  {file}: {', '.join(columns)}")


if __name__ == "__main__":
    main()
