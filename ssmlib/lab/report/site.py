"""Builds the offline HTML book from executed notebooks and the manual."""

import shutil
import tempfile
import tomllib
from pathlib import Path

import nbformat
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace, patch_docutils

from ssmlib.lab.book.folders import SOURCES, mirror
from ssmlib.lab.book.ledger import finished_records
from ssmlib.lab.report import notebooks, pages
from ssmlib.lab.report.export import contents
from ssmlib.lab.report.pages import TEMPLATE, filled


def build_site(out: Path) -> Path:
    """Write `out`/html from every chapter that has been executed there."""
    with tempfile.TemporaryDirectory() as scratch:
        _build(out, Path(scratch, "source"), Path(scratch, "html"), Path(scratch, "sphinx", "warnings.txt"))
        for name in ("html", "sphinx"):
            mirror(Path(scratch, name), out / name)
    return out / "html" / "index.html"


def _build(out: Path, root: Path, html: Path, log: Path) -> None:
    for folder in (root / "docs", html / "tables", log.parent):
        folder.mkdir(parents=True)
    for file in notebooks.chapters(out / "executed"):
        tables = sorted((out / "tables" / file.stem).glob("*.csv"))
        if tables:
            shutil.copytree(tables[0].parent, html / "tables" / file.stem)
        nbformat.write(pages.for_readers(notebooks.read(file), tables), root / file.name)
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
    with log.open("w") as warnings, patch_docutils(root), docutils_namespace():
        Sphinx(root, None, html, root.with_name("doctrees"), "html", settings, None, warnings).build()
