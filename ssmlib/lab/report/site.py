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


def build_site(out: Path) -> Path:
    """Write `out`/html from every chapter that has been executed there."""
    with tempfile.TemporaryDirectory() as scratch:
        root, html, log = (Path(scratch, name) for name in ("source", "html", "sphinx/warnings.txt"))
        log.parent.mkdir()
        shutil.copytree(SOURCES / "docs", root / "docs")
        for file in notebooks.chapters(out / "executed"):
            if tables := sorted((out / "tables" / file.stem).glob("*.csv")):
                shutil.copytree(tables[0].parent, html / "tables" / file.stem)
            nbformat.write(pages.for_readers(notebooks.read(file), tables), root / file.name)

        front = pages.filled(
            "index.md",
            contents=contents(records, ".ipynb") if (records := finished_records(out)) else "",
            chapters="\n".join(sorted(file.name for file in root.glob("*.ipynb"))),
            manual="\n".join(sorted(f"docs/{file.name}" for file in root.glob("docs/*.md"))),
        )
        (root / "index.md").write_text(front, encoding="utf-8")
        settings = tomllib.loads(pages.filled("sphinx.toml"))
        settings["html_static_path"] = [str(pages.TEMPLATE / "_static")]
        with log.open("w") as warnings, patch_docutils(root), docutils_namespace():
            Sphinx(root, None, html, Path(scratch, "doctrees"), "html", settings, None, warnings).build()
        for folder in (html, log.parent):
            mirror(folder, out / folder.name)
    return out / "html" / "index.html"
