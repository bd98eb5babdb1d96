"""Writes a run to a folder fit to commit: Markdown, figures, CSV and provenance, with no audio."""

import re
import threading
from pathlib import Path
from typing import Any

from ssmlib.lab.book import folders, tables
from ssmlib.lab.book.ledger import Record, finished_records
from ssmlib.lab.report.notebooks import tags
from ssmlib.lab.report.pages import filled, is_parameters

_lock = threading.Lock()  # chapters finish side by side, and share the front page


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
            if "remove-input" not in tags(cell):
                code = f"```python\n{cell.source.strip()}\n```"
                blocks.append(f"<details><summary>Code</summary>\n\n{code}\n\n</details>")
            blocks += [_output(output, chapter) for output in cell.outputs]
    return "\n\n".join(filter(None, blocks)) + "\n"


def export_chapter(notebook: Any, record: Record, out: Path, folder: Path) -> None:
    """Replace one chapter's files in `folder`, and bring the front page up to date."""
    with _lock:
        folders.write(folder / f"{record.chapter}.md", to_markdown(notebook, record.chapter).encode())
        for kind in ("figures", "tables") if folder != out else ():
            folders.mirror(out / kind / record.chapter, folder / kind / record.chapter)
        record.save(folder / "records")
        front = filled("export.md", contents=contents(finished_records(folder)))
        folders.write(folder / "README.md", front.encode())


def contents(records: dict[str, Record], suffix: str = ".md") -> str:
    """A table of the chapters and the circumstances in which each ran."""
    rows = []
    for r in records.values():
        facts = map(tables.plain, (r.profile, r.data, r.provenance["date"], r.provenance["commit"]))
        rows.append([f"[{r.title}]({r.chapter}{suffix})", *facts, f"{r.cpu_seconds / 60:.1f}"])
    table = tables.markdown_table(["Chapter", "Profile", "Data", "Date", "Commit", "Core-minutes"], rows)
    machines = sorted({record.provenance["hardware"] for record in records.values()})
    hardware = tables.plain("; ".join(machines))
    return f"{table}\n\nCore-minutes count the experiments alone. Hardware: {hardware}.\n"
