"""Builds the offline HTML book from executed notebooks and the manual."""

import shutil
import tomllib
from pathlib import Path

import nbformat
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace, patch_docutils

from ssmlib.lab.book.folders import SOURCES
from ssmlib.lab.book.ledger import finished_records
from ssmlib.lab.report import notebooks, pages
from ssmlib.lab.report.export import contents
from ssmlib.lab.report.pages import TEMPLATE, filled


def build_site(out: Path) -> Path:
    """Write `out`/html from every chapter that has been executed there."""
    for folder in ("sphinx", "html"):
        shutil.rmtree(out / folder, ignore_errors=True)
    root = out / "sphinx" / "source"
    (root / "docs").mkdir(parents=True)
    shutil.copytree(out / "tables", out / "html" / "tables")
    for file in notebooks.chapters(out / "executed"):
        page = pages.for_readers(notebooks.read(file), sorted((out / "tables" / file.stem).glob("*.csv")))
        nbformat.write(page, root / file.name)
    for file in (SOURCES / "docs").glob("*.*"):
        shutil.copyfile(file, root / "docs" / file.name)

    records = finished_records(out)
    front = filled(
        "index.md",
        contents=contents(records, ".ipynb") if records else "",
        chapters="\n".join(sorted(file.name for file in root.glob("*.ipynb"))),
        manual="\n".join(sorted(f"docs/{file.name}" for file in root.glob("docs/*.md"))),
    )
    (root / "index.md").write_text(front, encoding="utf-8")
    settings = tomllib.loads((TEMPLATE / "sphinx.toml").read_text(encoding="utf-8"))
    settings["html_static_path"] = [str(TEMPLATE / "_static")]
    with (out / "sphinx" / "warnings.txt").open("w") as warnings, patch_docutils(root), docutils_namespace():
        Sphinx(root, None, out / "html", root.with_name("doctrees"), "html", settings, None, warnings).build()
    return out / "html" / "index.html"
