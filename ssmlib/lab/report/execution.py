"""Executes the chapters and builds the HTML book."""

import contextlib
import itertools
import os
import re
import shutil
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from multiprocessing import TimeoutError as StillRunning
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

import joblib
import nbformat
import papermill
from tqdm import tqdm

from ssmlib.enhancers.base import require, require_choice
from ssmlib.lab.book.folders import DEFAULT_OUT, NOTEBOOKS, claim_folder
from ssmlib.lab.book.ledger import read_record
from ssmlib.lab.book.profiles import PROFILES
from ssmlib.lab.corpora.recordings import corpus
from ssmlib.lab.experiments.grid import configured
from ssmlib.lab.experiments.jobs import connect
from ssmlib.lab.report import notebooks as book
from ssmlib.lab.report.estimate import announcement
from ssmlib.lab.report.export import EXPORTED, export_chapter
from ssmlib.lab.report.pages import title
from ssmlib.lab.report.provenance import ONE_THREAD, provenance
from ssmlib.lab.report.site import build_site


class ChapterError(RuntimeError):
    """A cell failed. The message names the chapter."""


@contextlib.contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    """The kernels inherit these. They start in the notebooks' folder, so paths are made absolute."""
    before = dict(os.environ)
    paths = {
        name: os.path.abspath(before[name]) for name in ("SSMLIB_DATA", "SSMLIB_CACHE") if before.get(name)
    }
    os.environ.update(values | paths)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _takes_parameters(file: Path, parameters: dict[str, str]) -> bool:
    """Whether a notebook has a `parameters` cell. One that lacks ours would ignore the options."""
    declared = "\n".join(cell.source for cell in book.read(file).cells if "parameters" in book.tags(cell))
    names = re.findall(r"^(\w+)\s*[:=]", declared, re.MULTILINE)
    require(
        not declared or set(parameters) <= set(names),
        f"the parameters cell of {file.name} must set {' and '.join(parameters)}; it sets {', '.join(names)}",
    )
    return bool(declared)


def _execute(file: Path, parameters: dict[str, str], out: Path, export: Path | None) -> str | None:
    """Run one chapter; return what went wrong, if anything did."""
    for stale in (out / "tables" / file.stem, out / "figures" / file.stem):
        shutil.rmtree(stale, ignore_errors=True)
    record_file, executed = out / "records" / f"{file.stem}.json", out / "executed" / file.name
    start, circumstances = time.perf_counter(), provenance()
    failed = executed.with_suffix(".failed")
    executed.unlink(missing_ok=True)
    record_file.unlink(missing_ok=True)
    try:
        notebook = papermill.execute_notebook(
            book.read(file),
            None,
            parameters if _takes_parameters(file, parameters) else None,
            kernel_name="python3",
            language="python",
            progress_bar=False,
            request_save_on_cell_execute=False,
            resources={"metadata": {"path": str(file.parent)}},
            extra_arguments=["--log-level=CRITICAL", "--HistoryManager.enabled=False"],
        )
    except papermill.PapermillExecutionError as error:
        record_file.unlink(missing_ok=True)
        traceback = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback))
        failed.write_text(traceback, encoding="utf-8")
        return f"{file.stem} failed in cell {error.exec_count}: {error.ename}: {error.evalue} (see {failed})"
    except RuntimeError as error:  # the kernel died
        record_file.unlink(missing_ok=True)
        return f"{file.stem} failed: {error}"
    finally:
        record_file.with_suffix(".progress").unlink(missing_ok=True)
    failed.unlink(missing_ok=True)
    nbformat.write(notebook, executed)
    if record := read_record(record_file.parent, file.stem):
        record.title = title(notebook) or file.stem
        record.provenance = circumstances | {"wall_seconds": round(time.perf_counter() - start)}
        record.save(record_file.parent)
        if export:
            export_chapter(notebook, record, out, export)
    return None


def _progress(out: Path) -> str:
    """The last line that each running chapter's grid has written."""
    lines = []
    for file in sorted((out / "records").glob("*.progress")):
        with contextlib.suppress(FileNotFoundError):
            if text := file.read_text().rpartition("\n")[2].strip():
                lines.append(f"{file.stem[:2]}: {text}")
    return "; ".join(lines)


def _execute_all(files: list[Path], side_by_side: int, out: Path, execute: partial[str | None]) -> list[str]:
    """Run the chapters, and return the failures.

    Neighbouring chapters share kernels and results, so the threads work inwards from the book's two ends:
    side by side, neighbours would each compile and compute the same things. A chapter whose metadata has
    `"ssmlib": {"last": true}` waits for the others, to read their records.
    """
    last = [file for file in files if book.read(file).metadata.get("ssmlib", {}).get("last")]
    ends, thread = itertools.cycle([deque.popleft, deque.pop]), threading.local()

    def next_chapter(waiting: deque[Path]) -> str | None:
        return execute(thread.take(waiting))

    failures = []
    layout = "{n_fmt}/{total_fmt} chapters, {elapsed} gone, {remaining} left{postfix}"
    with (
        ThreadPool(side_by_side, lambda: setattr(thread, "take", next(ends))) as pool,
        tqdm(total=len(files), bar_format=layout, smoothing=0) as bar,
    ):
        for group in (deque(file for file in files if file not in last), deque(last)):
            goal = bar.n + len(group)
            outcomes = pool.imap_unordered(next_chapter, [group] * len(group))
            while bar.n < goal:
                try:
                    failures.append(outcomes.next(timeout=1 if sys.stderr.isatty() else 30))
                    bar.set_postfix_str("", refresh=False)
                    bar.update()
                except StillRunning:
                    bar.set_postfix_str(_progress(out))
    return [failure for failure in failures if failure]


def report(
    profile: str = "quick",
    data: str | Path = "bundled",
    *,
    only: Sequence[str] = (),
    notebooks: Path | None = None,
    out: Path = DEFAULT_OUT,
    jobs: int | None = None,
    scheduler: str | None = None,
    settings: Mapping[str, Any] | None = None,
    export: Path | None = None,
) -> Path:
    """Execute the chapters and build the book; return its front page. The options are the command's.

    Bad options raise ValueError before any work. A failing cell raises ChapterError, once the other
    chapters have finished.
    """
    require_choice("profile", profile, PROFILES)
    require(jobs is None or jobs > 0, f"jobs must be 1 or more, not {jobs}")
    files = book.chapters((notebooks or NOTEBOOKS).resolve(), only)
    configured(settings or {})
    if profile == "published":
        print(announcement(file.stem for file in files), flush=True)
    if scheduler:
        connect(scheduler).close()
    corpus(data).verify()
    parameters = {
        "profile": profile,
        "data": str(data if data in ("bundled", "thesis") else Path(data).resolve()),
    }
    for file in files:
        _takes_parameters(file, parameters)
    out, export = claim_folder(out), export and claim_folder(export, EXPORTED)
    for name in ("executed", "records", "tables", "figures"):
        if not only:
            shutil.rmtree(out / name, ignore_errors=True)
        (out / name).mkdir(exist_ok=True)

    # Starting workers would cost more than quick jobs save, so there the chapters share the cores.
    jobs = jobs or joblib.cpu_count()
    side_by_side = min(jobs, len(files)) if profile == "quick" else 1
    workers = 1 if profile == "quick" and data in ("bundled", "thesis") else jobs // side_by_side
    variables = {"SSMLIB_OUT": str(out), "SSMLIB_JOBS": str(workers), "SSMLIB_SCHEDULER": scheduler or ""}
    variables |= {"SSMLIB_SET": repr(dict(settings or {})), "JUPYTER_PREFER_ENV_PATH": "1"}
    with _environment(variables | ONE_THREAD):
        execute = partial(_execute, parameters=parameters, out=out, export=export)
        if failures := _execute_all(files, side_by_side, out, execute):
            raise ChapterError("\n".join(failures))
    return build_site(out)
