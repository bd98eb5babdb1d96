"""Turns an executed notebook into a page for readers."""

import base64
import mimetypes
import re
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import quote, unquote

from nbformat.v4 import new_markdown_cell

from ssmlib.lab.report.notebooks import tags

CAPTION = "````{{container}} book-caption\n{}\n````"
TEMPLATE = Path(__file__).with_name("template")


def filled(name: str, **values: str) -> str:
    return Template((TEMPLATE / name).read_text(encoding="utf-8")).substitute(values)


def title(notebook: Any) -> str:
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    heading = re.search(r"^# (.*)", prose, re.MULTILINE)
    return heading[1] if heading else ""


def is_parameters(cell: Any) -> bool:
    return any(tag.endswith("parameters") for tag in tags(cell))


def embed_pictures(notebook: Any, folder: Path) -> None:
    """Put the pictures that the prose shows from files into its text, since pages are built elsewhere."""

    def embedded(link: re.Match[str]) -> str:
        file = folder / unquote(link[2])
        data = file.is_file() and base64.b64encode(file.read_bytes()).decode()
        return f"{link[1]}data:{mimetypes.guess_type(file)[0]};base64,{data}" if data else link[0]

    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = re.sub(r"(?i)(!\[[^]]*]\()([^\s)]+\.(?:png|jpe?g|gif))", embedded, cell.source)


def _fold(cell: Any, tag: str, what: str) -> None:
    cell.metadata["tags"] = [tag]
    cell.metadata["mystnb"] = {"code_prompt_show": f"Show {what}", "code_prompt_hide": f"Hide {what}"}


def for_readers(notebook: Any, tables: list[Path]) -> Any:
    """Show each cell as its tags say, and link to the tables' files."""
    notebook.cells = [cell for cell in notebook.cells if not is_parameters(cell)]
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and "solution" in tags(cell):
            cell.source = f"<details><summary>Show the reasoning</summary>\n\n{cell.source}\n\n</details>"
        if cell.cell_type != "code":
            continue
        for output in cell.outputs:
            if output.get("metadata", {}).get("ssmlib", {}).get("caption"):
                output.data["text/markdown"] = CAPTION.format(output.data["text/markdown"])
        if "solution" in tags(cell):
            _fold(cell, "hide-cell", "the solution")
        elif "hide-input" in tags(cell):
            _fold(cell, "hide-input", "the imports" if "imports" in tags(cell) else "the code")
    links = [f'<a href="{quote("/".join(file.parts[-3:]))}">{file.stem}</a>' for file in tables]
    if links:
        files = f"<details><summary>This chapter's tables as CSV</summary>{', '.join(links)}</details>"
        notebook.cells.append(new_markdown_cell(files))
    return notebook
