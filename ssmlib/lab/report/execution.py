"""Executes the chapters and builds the HTML book."""

import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from multiprocessing import TimeoutError as StillRunning
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any
from unittest.mock import patch

import joblib
import nbformat
import papermill
from tqdm import tqdm

from ssmlib.enhancers.base import require
from ssmlib.lab.book import folders
from ssmlib.lab.book.ledger import read_records
from ssmlib.lab.corpora.recordings import corpus
from ssmlib.lab.experiments.jobs import connect
from ssmlib.lab.experiments.methods import configured
from ssmlib.lab.report import notebooks as book
from ssmlib.lab.report.estimate import announcement
from ssmlib.lab.report.export import export_chapter
from ssmlib.lab.report.pages import embed_pictures, title
from ssmlib.lab.report.provenance import ONE_THREAD, provenance
from ssmlib.lab.report.site import build_site


class ChapterError(RuntimeError):
    """A cell failed. The message names the chapter."""


def _accepted(file: Path, parameters: dict[str, str]) -> dict[str, str]:
    """None of them if a notebook has no `parameters` cell. One that lacks ours would ignore the options."""
    declared = "\n".join(cell.source for cell in book.read(file).cells if "parameters" in book.tags(cell))
    names = re.findall(r"^(\w+)\s*[:=]", declared, re.MULTILINE)
    require(
        not declared or set(parameters) <= set(names),
        f"the parameters cell of {file.name} must set {' and '.join(parameters)}; it sets {', '.join(names)}",
    )
    return parameters if declared else {}


def _execute(file: Path, parameters: dict[str, str], out: Path, export: Path | None) -> str | None:
    """Run one chapter; return what went wrong, if anything did."""
    record_file, executed = out / "records" / f"{file.stem}.json", out / "executed" / file.name
    failed, start, circumstances = executed.with_suffix(".failed"), time.perf_counter(), provenance()
    folders.remove(record_file, executed, failed, out / "tables" / file.stem, out / "figures" / file.stem)
    naming = f"--IPKernelApp.exec_lines=__import__('os').environ['SSMLIB_CHAPTER'] = {file.stem!r}"
    try:
        notebook = papermill.execute_notebook(
            book.read(file),
            None,
            parameters,
            kernel_name="python3",
            language="python",
            progress_bar=False,
            request_save_on_cell_execute=False,
            resources={"metadata": {"path": str(file.parent)}},
            extra_arguments=["--log-level=CRITICAL", "--HistoryManager.enabled=False", naming],
        )
    except papermill.PapermillExecutionError as error:
        folders.write(failed, re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback)).encode())
        return f"{file.stem} failed in cell {error.exec_count}: {error.ename}: {error.evalue} (see {failed})"
    except RuntimeError as error:  # the kernel died
        return f"{file.stem} failed: {error}"
    embed_pictures(notebook, file.parent)
    folders.write(executed, nbformat.writes(notebook).encode())
    if record := read_records(record_file.parent).get(file.stem):
        record.title = title(notebook) or file.stem
        record.provenance = circumstances | {"wall_seconds": round(time.perf_counter() - start)}
        record.save(record_file.parent)
        if export:
            export_chapter(notebook, record, out, export)
    return None


def _execute_all(files: list[Path], threads: int, run: Callable[[Path], str | None], progress: Path) -> None:
    """Run the chapters, then raise any failures. Each chapter's grid writes to its file in `progress`.

    Side by side, neighbours would each compile and compute the same things, so the threads take from the
    book's two ends in turn. A chapter whose metadata has `"ssmlib": {"last": true}` waits for the others.
    """
    last = [file for file in files if book.read(file).metadata.get("ssmlib", {}).get("last")]
    first = [file for file in files if file not in last]
    if threads > 1:
        first = [first[~(i // 2) if i % 2 else i // 2] for i in range(len(first))]
    failures, layout = [], "{n_fmt}/{total_fmt} chapters, {elapsed} gone, {remaining} left{postfix}"
    with ThreadPool(threads) as pool, tqdm(total=len(files), bar_format=layout, smoothing=0) as bar:
        for group, goal in ((first, len(first)), (last, len(files))):
            outcomes = pool.imap_unordered(run, group)
            while bar.n < goal:
                try:
                    failures.append(outcomes.next(timeout=1 if sys.stderr.isatty() else 30))
                    bar.set_postfix_str("", refresh=False)
                    bar.update()
                except StillRunning:
                    lines = {f.name[:2]: f.read_text().split("\n")[-1].strip() for f in progress.iterdir()}
                    bar.set_postfix_str("; ".join(f"{name}: {text}" for name, text in lines.items() if text))
    if any(failures):
        raise ChapterError("\n".join(filter(None, failures)))


def report(
    profile: str,
    data: str,
    only: Sequence[str],
    notebooks: Path | None,
    out: Path,
    jobs: int | None,
    scheduler: str | None,
    settings: dict[str, Any],
    export: Path | None,
) -> Path:
    """Execute the chapters and build the book; return its front page. The options are the command's.

    Bad options raise ValueError before any work. A failing cell raises ChapterError, once the other
    chapters have finished.
    """
    files = book.chapters((notebooks or folders.NOTEBOOKS).resolve(), only)
    configured(settings)
    if profile == "published":
        print(announcement(file.stem for file in files), flush=True)
    if scheduler:
        connect(scheduler).close()
    corpus(data).verify()
    own_data = data not in ("bundled", "thesis")
    parameters = {"profile": profile, "data": str(Path(data).resolve() if own_data else data)}
    accepted = {file: _accepted(file, parameters) for file in files}
    require(
        not any(files[0].is_relative_to((out / name).resolve()) for name in folders.OUTPUTS),
        f"a report writes to {files[0].parent}: copy the notebooks elsewhere, or choose another --out",
    )
    out = folders.claim_folder(out)
    folders.require_free(*(out / "executed" / file.name for file in files))
    if export:
        export = folders.claim_folder(export, ("figures", "records", "tables"))
        folders.require_free(export / "README.md", *(export / f"{file.stem}.md" for file in files))
    if not only:
        folders.remove(*(out / name for name in ("executed", "records", "tables", "figures")))

    # Starting workers would cost more than quick jobs save, so there the chapters share the cores.
    jobs = jobs or joblib.cpu_count()
    side_by_side = min(jobs, len(files)) if profile == "quick" else 1
    workers = 1 if profile == "quick" and not own_data else jobs // side_by_side
    variables = {"SSMLIB_OUT": str(out), "SSMLIB_JOBS": str(workers), "SSMLIB_SCHEDULER": scheduler or ""}
    variables |= {"SSMLIB_SET": repr(settings), "JUPYTER_PREFER_ENV_PATH": "1"}
    # The kernels inherit these. They start in the notebooks' folder, so paths are made absolute.
    variables |= {n: os.path.abspath(p) for n in ("SSMLIB_DATA", "SSMLIB_CACHE") if (p := os.environ.get(n))}
    with tempfile.TemporaryDirectory() as progress, patch.dict(os.environ, variables | ONE_THREAD):
        os.environ["SSMLIB_PROGRESS"] = progress
        _execute_all(files, side_by_side, lambda f: _execute(f, accepted[f], out, export), Path(progress))
    front_page = build_site(out)
    for folder in {out, export or out}:
        folders.tidy(folder)
    return front_page
