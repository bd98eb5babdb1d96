"""Writes a run to a folder fit to commit: Markdown, figures, CSV and provenance, with no audio."""

import re
import shutil
import threading
from pathlib import Path
from typing import Any

import pandas as pd

from ssmlib.lab.book import tables
from ssmlib.lab.book.ledger import Record, read_records
from ssmlib.lab.report.pages import is_parameters, is_prose

EXPORTED = ("README.md", "figures", "records", "tables")
_lock = threading.Lock()  # chapters finish side by side, and share the front page

FRONT_PAGE = """\
# Results

Each chapter of the book as it last ran, without the audio. `tables/` holds its tables as CSV, and
`records/` its verdicts, sizes, package versions and the cost of each experiment. Seeds count from 0.
This folder is generated; `make results` refreshes it. A + after a commit marks uncommitted edits.

"""


def _links_to_markdown(text: str) -> str:
    return re.sub(r"\.ipynb(?=[#)])", ".md", text)


def _output(output: Any, chapter: str) -> str:
    data = output.get("data", {})
    if file := output.get("metadata", {}).get("ssmlib", {}).get("figure"):
        return f"![{Path(file).stem}](figures/{chapter}/{file})"
    if "text/markdown" in data:
        return _links_to_markdown(data["text/markdown"])
    text = data.get("text/plain") or (output.text if output.get("name") == "stdout" else "")
    return f"```text\n{text.rstrip()}\n```" if text else ""


def to_markdown(notebook: Any, chapter: str) -> str:
    blocks = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            blocks.append(_links_to_markdown(cell.source))
        elif cell.cell_type == "code" and not is_parameters(cell):
            if not is_prose(cell):
                code = f"```python\n{cell.source.strip()}\n```"
                blocks.append(f"<details><summary>Code</summary>\n\n{code}\n\n</details>")
            blocks += [_output(output, chapter) for output in cell.outputs]
    return "\n\n".join(filter(None, blocks)) + "\n"


def export_chapter(notebook: Any, record: Record, out: Path, folder: Path) -> None:
    """Replace one chapter's files in `folder`, and bring the front page up to date."""
    with _lock:
        (folder / f"{record.chapter}.md").write_text(to_markdown(notebook, record.chapter), encoding="utf-8")
        for kind in ("figures", "tables"):
            shutil.rmtree(folder / kind / record.chapter, ignore_errors=True)
            if (out / kind / record.chapter).is_dir():
                shutil.copytree(out / kind / record.chapter, folder / kind / record.chapter)
        record.save(folder / "records")
        (folder / "README.md").write_text(
            FRONT_PAGE + contents(read_records(folder / "records")), encoding="utf-8"
        )


def contents(records: dict[str, Record]) -> str:
    """A table of the chapters and the circumstances in which each ran."""
    rows = [
        {
            "Chapter": record.chapter,
            "Profile": record.profile,
            "Data": record.data,
            "Date": record.provenance["date"],
            "Commit": record.provenance["commit"],
            "Core-minutes": record.cpu_seconds / 60,
        }
        for record in records.values()
    ]
    table = tables.to_markdown(pd.DataFrame(rows), digits=1)
    for record in records.values():
        table = table.replace(
            f"| {tables.plain(record.chapter)} |", f"| [{record.title}]({record.chapter}.md) |"
        )
    machines = sorted({record.provenance["hardware"] for record in records.values()})
    hardware = tables.plain("; ".join(machines))
    return f"{table}\n\nCore-minutes count the experiments alone. Hardware: {hardware}.\n"
