"""Builds the offline HTML book from executed notebooks and the manual."""

import io
import shutil
from pathlib import Path
from typing import Any

import nbformat
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace, patch_docutils

from ssmlib.lab.book.folders import SOURCES
from ssmlib.lab.book.ledger import finished_records
from ssmlib.lab.report import notebooks, pages
from ssmlib.lab.report.export import contents

TITLE = "State-Space Speech Enhancement"
FRONT_PAGE = f"""\
# {TITLE}

A Kalman filter can pull speech out of noise, sample by sample, given a model of how speech is produced. This
book teaches how, from the first filter to one whose model is learned, and tests what has been claimed for
these methods. It assumes basic signal processing and probability. Its results, figures and sounds were
computed by the run described below.

It follows two sources, whose tables and figures it regenerates under their original numbers:

- **The thesis.** F. Mustière, *Speech Enhancement in Real-World Environments Using State-Space Based
  Algorithms*, PhD thesis, University of Ottawa, 2010.
- **The paper.** N. Dionelis and M. Brookes, *Speech Enhancement Using Modulation-Domain Kalman Filtering with
  Active Speech Level Normalized Log-Spectrum Global Priors*.

Numbers such as "eq. 24", "§4.1" and "Algorithm 6" point into the thesis, or in chapter 11 into the paper, but
you need neither to follow the book. The [glossary](docs/glossary.md) has its symbols and abbreviations.

The `quick` profile uses a few seconds of speech, so read its tables as illustrations. Its verdicts on the
sources' claims are those of the committed run on the thesis data.

"""
CSS = """\
html { --pst-sidebar-secondary: 11rem }
.bd-header { display: none }
@media (min-width: 992px) { .bd-sidebar-primary { flex-basis: 15rem; max-width: 15rem } }
.bd-main .bd-content .bd-article-container { max-width: 58rem }
mjx-container[display] { font-size: 118% !important }
div.cell_output .output { margin: .4em 0 }
.scores { overflow-x: auto; margin-bottom: 1.2em }
div.cell_output .scores table { font-size: .85em; table-layout: auto; margin: 0 }
div.cell_output .scores td, div.cell_output .scores th {
  padding: .25em .6em; vertical-align: top; text-align: right; white-space: nowrap
}
div.cell_output .scores :is(td, th):is(.words, .sentence) { text-align: left }
div.cell_output .scores :is(th, td.sentence) { white-space: normal }
.scores small { font-size: .88em }
.scores thead, .scores tr.block { border-top: 1px solid var(--pst-color-border) }
.scores tbody { border-block: 1px solid var(--pst-color-border) }
.book-caption { font-size: .88em; color: var(--pst-color-text-muted); margin: .5em 0 0; padding: 0 }
div.cell_output blockquote p { margin-bottom: .3em }
details:not(.hide) { margin-bottom: 1em }
table.table { font-size: .87em }
div.cell_output img { display: block; margin: auto }
div.cell div.highlight pre { font-size: .72em; white-space: pre-wrap }
div.cell details.hide summary { font-size: .8em; padding: .2em 1em }
"""
CONFIGURATION: dict[str, Any] = {
    "project": TITLE,
    "html_title": TITLE,
    "extensions": ["myst_nb", "sphinx-mathjax-offline"],
    "html_theme": "sphinx_book_theme",
    "html_theme_options": {"use_download_button": False, "footer_content_items": ""},
    "html_context": {"default_mode": "light"},
    "html_static_path": ["_static"],
    "html_css_files": ["book.css"],
    "html_copy_source": False,
    "exclude_patterns": ["_build"],
    "myst_enable_extensions": ["dollarmath", "amsmath"],
    "myst_heading_anchors": 3,
    "nb_execution_mode": "off",
    "nb_render_markdown_format": "myst",
    "nb_output_stderr": "remove",
    "nb_merge_streams": True,
}


def _toctree(caption: str, files: list[Path], root: Path) -> str:
    entries = "\n".join(file.relative_to(root).as_posix() for file in files)
    return f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}\n```\n"


def build_site(out: Path) -> Path:
    """Write `out`/html from every chapter that has been executed there."""
    for folder in ("sphinx", "html"):
        shutil.rmtree(out / folder, ignore_errors=True)
    root = out / "sphinx" / "source"
    (root / "_static").mkdir(parents=True)
    (root / "_static" / "book.css").write_text(CSS)
    shutil.copytree(out / "tables", out / "html" / "tables")
    for file in notebooks.chapters(out / "executed"):
        page = pages.for_readers(notebooks.read(file), sorted((out / "tables" / file.stem).glob("*.csv")))
        nbformat.write(page, root / file.name)
    (root / "docs").mkdir()
    for file in (SOURCES / "docs").rglob("*.*"):
        copy = root / file.relative_to(SOURCES)
        copy.parent.mkdir(exist_ok=True)
        copy.write_bytes(file.read_bytes())

    records = finished_records(out)
    front = FRONT_PAGE + (contents(records).replace(".md)", ".ipynb)") if records else "")
    front += _toctree("Chapters", sorted(root.glob("*.ipynb")), root)
    front += _toctree("Manual", sorted(root.glob("docs/*.md")), root)
    (root / "index.md").write_text(front, encoding="utf-8")
    (root / "conf.py").write_text("\n".join(f"{name} = {value!r}" for name, value in CONFIGURATION.items()))
    with (out / "sphinx" / "warnings.txt").open("w") as warnings, patch_docutils(root), docutils_namespace():
        Sphinx(
            root, root, out / "html", out / "sphinx" / "doctrees", "html", None, io.StringIO(), warnings
        ).build()
    return out / "html" / "index.html"
