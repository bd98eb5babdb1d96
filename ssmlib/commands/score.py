"""Scoring files and folders against their clean references."""

import csv
import io
import json
import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import joblib
from tqdm import tqdm

from ssmlib import media
from ssmlib._csv import inert
from ssmlib._types import Array
from ssmlib.adapter.checks import checked_rate, require_finite
from ssmlib.enhancers.base import require
from ssmlib.media import AudioError
from ssmlib.metrics.alignment import align
from ssmlib.metrics.blocks import Blocks
from ssmlib.metrics.scoring import Scores, check_measures, score_blocks

SLACK_SECONDS, SLACK_SHARE = 0.25, 0.1  # lengths may differ by the delay and the lesser of these


class Row(NamedTuple):
    """One file's scores. A missing one is None, with its reason; `error` says why there are none.

    `delay` is the samples by which the file was late, and `extra` how many more it has than its reference.
    """

    file: str
    scores: dict[str, float | None]
    reasons: dict[str, str]
    error: str | None = None
    delay: int | None = None
    extra: int | None = None


def _pairs(clean: Path, test: Path) -> list[tuple[str, list[Path], list[Path]]]:
    """Each name with its references and its test files. In folders, names match whatever their extension."""
    for path in (clean, test):
        if not path.exists():
            raise AudioError(path, "No such file or directory")
    require(clean.is_dir() == test.is_dir(), "give two files or two folders")
    if not clean.is_dir():
        return [(test.name, [clean], [test])]
    found: dict[Path, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
    for side, folder in enumerate((clean, test)):
        for name in media.find(folder):
            found[name.with_suffix("")][side].append(folder / name)
    return [
        (str(tests[0].relative_to(test) if tests else stem), references, tests)
        for stem, (references, tests) in sorted(found.items())
    ]


def _finite_pieces(source: media.Source) -> Iterator[Array]:
    count = 0
    for piece in source.pieces():
        try:
            require_finite(piece, count, "audio must be finite, but")
        except ValueError as error:
            raise AudioError(source.path, error) from None
        count += len(piece)
        yield piece


@contextmanager
def _opened(reference: Path, path: Path) -> Iterator[tuple[Blocks, Blocks, int]]:
    require(reference.is_file() and path.is_file(), "scoring reads each file twice, so it cannot take a pipe")
    with media.Source(reference) as clean, media.Source(path) as test:
        rate, channels = checked_rate(clean.samplerate), clean.channels
        require(
            test.samplerate == rate,
            f"the sample rate is {test.samplerate} Hz, but the reference's is {rate} Hz",
        )
        require(
            test.channels == channels, f"it has {test.channels} channels, but the reference has {channels}"
        )
        yield Blocks(_finite_pieces(clean), channels), Blocks(_finite_pieces(test), channels), rate


def _aligned_scores(reference: Path, path: Path, measures: Sequence[str]) -> tuple[Scores, int, int]:
    """The scores of what the two files have in common, the delay, and the difference in length."""
    with _opened(reference, path) as (clean, test, rate):
        delay, expected, length = align(clean, test, rate)
    require(
        abs(length - expected) <= abs(delay) + min(SLACK_SECONDS * rate, SLACK_SHARE * expected),
        f"the length is {length / rate:.3f} s, but the reference's is {expected / rate:.3f} s",
    )
    with _opened(reference, path) as (clean, test, rate):
        (test if delay > 0 else clean).take(abs(delay))
        return score_blocks(clean, test, rate, measures), delay, length - expected


def _row(name: str, references: list[Path], tests: list[Path], measures: Sequence[str]) -> Row:
    path = (tests or references)[0]
    try:
        require(bool(references), "no reference has this name")
        require(bool(tests), "no test file has this name")
        require(len(references) == len(tests) == 1, "several files have this name, with other extensions")
        scores, delay, extra = _aligned_scores(references[0], path, measures)
    except ValueError as error:
        message = str(error if isinstance(error, AudioError) else AudioError(path, error))
        return Row(name, dict.fromkeys(measures), dict.fromkeys(measures, message), message)
    infinite = {key: f"the value is {value}" for key, value in scores.items() if not math.isfinite(value)}
    reasons = infinite | scores.reasons
    # The last digits of a matrix product can depend on how many threads shared it.
    values = {key: None if key in reasons else round(v, 8) for key, v in scores.items()}
    return Row(name, values, reasons, None, delay, extra)


def run(clean: Path, test: Path, measures: Sequence[str], workers: int | None) -> list[Row]:
    """Score two files, or two folders file by file."""
    names, pairs = check_measures(measures), _pairs(clean, test)
    parallel = joblib.Parallel(min(workers or joblib.cpu_count(), len(pairs)), return_as="generator")
    rows = parallel(joblib.delayed(_row)(*pair, names) for pair in pairs)
    return list(tqdm(rows, total=len(pairs), unit="file", disable=None, leave=False))


def _summary(rows: Sequence[Row]) -> tuple[dict[str, float | None], dict[str, int]]:
    """Each measure's mean over the files that have it, and their number."""
    present = {
        key: [value for row in rows if (value := row.scores[key]) is not None] for key in rows[0].scores
    }
    means = {key: statistics.fmean(values) if values else None for key, values in present.items()}
    return means, {key: len(values) for key, values in present.items()}


def _missing(row: Row) -> str:
    measures = defaultdict(list)
    for measure, reason in row.reasons.items():
        measures[reason].append(measure)
    return row.error or "; ".join(f"{', '.join(names)}: {reason}" for reason, names in measures.items())


def _shifts(rows: Sequence[Row]) -> list[str]:
    """A line for each delay that was removed."""
    files = defaultdict(list)
    for row in rows:
        if row.delay or row.extra:
            files[row.delay or 0].append(row.file)
    notes = []
    for delay, names in sorted(files.items()):
        what = f"{abs(delay)} samples {'late' if delay > 0 else 'early'}" if delay else "of another length"
        others = f"and {len(names) - 1} more: " if len(names) > 1 else ""
        notes.append(str(AudioError(Path(names[0]), f"{others}{what}; aligned and trimmed before scoring")))
    return notes


def as_table(rows: Sequence[Row]) -> str:
    """The means and counts, then the delays, and why each missing value is missing."""
    means, counts = _summary(rows)
    lines = [f"{'measure':<10}{'mean':>9}  files"]
    for key, mean in means.items():
        lines.append(
            f"{key:<10}{'missing' if mean is None else f'{mean:.3f}':>9}  {counts[key]} of {len(rows)}"
        )
    notes = _shifts(rows)
    notes += [str(AudioError(Path(row.file), _missing(row))) for row in rows if row.reasons and not row.error]
    return "\n".join(lines + ["", *notes] * bool(notes))


def as_json(rows: Sequence[Row]) -> str:
    """The means, the counts and every file's row."""
    means, counts = _summary(rows)
    return json.dumps({"mean": means, "count": counts, "files": [row._asdict() for row in rows]}, indent=2)


def as_csv(rows: Sequence[Row]) -> str:
    """A line for each file, then the means and the counts."""
    means, counts = _summary(rows)
    lines = [
        [inert(row.file), *row.scores.values(), inert(_missing(row)), row.delay, row.extra] for row in rows
    ]
    totals = [[name, *values.values(), "", "", ""] for name, values in (("mean", means), ("count", counts))]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [["file", *means, "missing", "delay", "extra"], *lines, *totals]
    )
    return text.getvalue().rstrip("\n")
