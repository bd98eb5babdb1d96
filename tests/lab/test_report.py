import ast
import base64
import json
import re
import subprocess
import sys
import zipfile

import nbformat
import papermill
import pytest
from click.testing import CliRunner
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from PIL import Image

from ssmlib._sources import DATA, PACKAGE
from ssmlib.cli import main
from ssmlib.lab import plots, published
from ssmlib.lab.book.folders import SOURCES
from ssmlib.lab.book.ledger import read_records
from ssmlib.lab.report import estimate, export, notebooks, pages

EMPTY = ast.Constant(None)
CHAPTER = """
from ssmlib.lab import Book, average
book = Book("01_toy", profile, data)
example = book.example(seconds=1)
book.table(average(book.run([], [example], measures=["snr"])), "Scores.", "Table 8")
book.spectrograms({"noisy": example.noisy}, "A picture.", "Figure 2")
book.listen({"noisy": example.noisy})
book.claim("It sounds good.", "§1")
"""


def ssmlib(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def write_chapter(file, code, parameters='profile = "quick"\ndata = "bundled"'):
    cells = [new_markdown_cell("# Toy\n$x^2$"), new_code_cell(parameters, metadata={"tags": ["parameters"]})]
    file.parent.mkdir(exist_ok=True)
    nbformat.write(new_notebook(cells=[*cells, new_code_cell(code)]), file)
    return file.parent


def check_offline(html):
    assert (html / "index.html").is_file()
    for page in html.rglob("*.html"):
        assert not re.findall(
            r'<(?:script|link|img|audio)[^>]*(?:src|href)="(?:https?:)?//', page.read_text()
        ), page


def test_a_folder_of_notebooks_becomes_a_book_and_an_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_chapter(tmp_path / "mine" / "01_toy.ipynb", CHAPTER)
    write_chapter(tmp_path / "mine" / "02_broken.ipynb", "1 / 0")
    result = ssmlib("report", "--notebooks", "mine", "--only", "1", "--export", "kept")
    assert result.stdout.strip() == str(tmp_path / "ssmlib-report/html/index.html")
    page = (tmp_path / "ssmlib-report/html/01_toy.html").read_text()
    assert all(
        part in page for part in ("<audio", "<img", "<table", "mathjax", "not testable", "table-8.csv")
    )
    assert "book.css" in page and (tmp_path / "ssmlib-report/html/_static/book.css").is_file()
    check_offline(tmp_path / "ssmlib-report/html")

    markdown = (tmp_path / "kept/01_toy.md").read_text()
    assert "base64" not in markdown
    assert (tmp_path / "kept" / re.search(r"!\[.*?\]\((.*?)\)", markdown)[1]).is_file()
    assert (tmp_path / "kept/tables/01_toy/table-8.csv").is_file()
    assert json.loads((tmp_path / "kept/records/01_toy.json").read_text())["provenance"]["versions"]["numpy"]


def test_a_renamed_chapter_keeps_its_own_files_its_pictures_and_tables_of_one_name(tmp_path):
    code = """
import pandas as pd
from ssmlib.lab import Book
book = Book("01_toy")
for name in ("", "", "twice", "twice"):
    book.table(pd.Series([len(book.record.grids)], name="count"), "Counts.", name=name)
    book.compute(abs, 1)
"""
    file, out = tmp_path / "mine" / "14_Zoë's copy.ipynb", tmp_path / "out"
    notebook = notebooks.read(write_chapter(file, code) / file.name)
    notebook.cells.append(new_markdown_cell("![A room](my%20room.PNG) ![Gone](gone.png)"))
    nbformat.write(notebook, file)
    Image.new("RGB", (2, 2)).save(file.with_name("my room.PNG"))
    result = ssmlib("report", "-j1", "--notebooks", file.parent, "--out", out, "--export", out)
    assert result.exit_code == 0, result.stderr
    assert list(read_records(out / "records")) == [file.stem]
    counts = {table.stem: table.read_text().split()[-1] for table in (out / "tables" / file.stem).iterdir()}
    assert counts == {"counts": "0", "counts-2": "1", "twice": "2", "twice-2": "3"}
    picture = f"data:image/png;base64,{base64.b64encode(file.with_name('my room.PNG').read_bytes()).decode()}"
    assert picture in (out / "html" / f"{file.stem}.html").read_text("utf-8")
    assert f"![A room]({picture}) ![Gone](gone.png)" in (out / f"{file.stem}.md").read_text("utf-8")


def test_side_by_side_every_chapter_runs_and_the_last_one_waits_for_the_rest(tmp_path):
    count = "\nassert len(finished_records(book.out)) == 3"
    for name in ("01_last", "02_a", "03_b", "04_c"):
        code = f"from ssmlib.lab import Book\nfrom ssmlib.lab.book.ledger import *\nbook = Book({name!r})"
        folder = write_chapter(tmp_path / "mine" / f"{name}.ipynb", code + count * (name == "01_last"))
    last = notebooks.read(folder / "01_last.ipynb")
    last.metadata["ssmlib"] = {"last": True}
    nbformat.write(last, folder / "01_last.ipynb")
    result = ssmlib("report", "--jobs", 2, "--notebooks", folder, "--out", tmp_path / "out")
    assert result.exit_code == 0, result.stderr
    assert len(list(tmp_path.glob("out/html/0*.html"))) == 4


@pytest.mark.parametrize(
    ("code", "cause"), [("1 / 0", "ZeroDivisionError"), ("import os; os._exit(1)", "died")]
)
def test_a_failing_cell_names_its_chapter(tmp_path, code, cause):
    folder = write_chapter(tmp_path / "mine" / "02_broken.ipynb", code)
    result = ssmlib("report", "--notebooks", folder, "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert re.search(f"02_broken failed.*{cause}", result.stderr)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--only", "metodology"], "choose from .*01_methodology"),
        (["--data", "tesis"], "bundled, thesis, or a folder"),
        (["--set", "lmsse.overlap=4"], "must be one of .*lmmse"),
        (["--set", "lmmse.overlp=4"], "must be one of .*overlap"),
        (["--notebooks", "misspelt"], "must set profile and data; it sets profil"),
        (["--notebooks", "tables"], "holds no notebooks"),
        (["--out", "."], "tables is not a report's"),
    ],
)
def test_mistakes_are_refused_before_any_work(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tables").mkdir()
    write_chapter(tmp_path / "misspelt" / "01_toy.ipynb", "", parameters="profil = 1")
    result = ssmlib("report", *options)
    assert result.exit_code == 1
    assert re.search(message, result.stderr)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["misspelt", "tables"]


def test_the_published_profile_states_its_cost_before_it_starts(tmp_path):
    folder = write_chapter(tmp_path / "mine" / "02_kalman_to_particles.ipynb", "1 / 0")
    result = ssmlib("report", "--profile", "published", "--notebooks", folder, "--out", tmp_path / "out")
    assert f"about {estimate.core_hours('02_kalman_to_particles'):.2f} core-hours" in result.stdout


def test_every_chapter_has_an_estimate_that_grows_with_the_profile():
    for file in notebooks.chapters():
        assert estimate.core_hours(file.stem, "published") >= estimate.core_hours(file.stem, "full") > 0
    ratio = estimate.core_hours("11_modulation_domain") / estimate.core_hours("11_modulation_domain", "full")
    assert 2 < ratio < 2 * 11 / 6  # twice the sentences, most of them at 11 SNRs for 6


def test_a_parameter_misspelt_to_papermill_is_refused(tmp_path):
    write_chapter(tmp_path / "01_toy.ipynb", CHAPTER)
    with pytest.raises(papermill.PapermillExecutionError, match="one of profile, data, not 'profil'"):
        papermill.execute_notebook(
            tmp_path / "01_toy.ipynb",
            None,
            {"profil": "full"},
            kernel_name="python3",
            language="python",
            cwd=tmp_path,
        )


def test_the_book_is_copied_with_or_without_solutions_and_never_over_ones_work(tmp_path):
    def solutions(folder):
        return sum(
            "solution" in notebooks.tags(c)
            for f in notebooks.chapters(folder)
            for c in notebooks.read(f).cells
        )

    ssmlib("notebooks", tmp_path / "teacher")
    ssmlib("notebooks", tmp_path / "student", "--no-solutions")
    assert solutions(tmp_path / "teacher") > solutions(tmp_path / "student") == 0
    assert "already exists" in ssmlib("notebooks", tmp_path / "student").stderr
    assert solutions(tmp_path / "student") == 0


@pytest.mark.parametrize("file", notebooks.chapters(), ids=lambda file: file.stem)
def test_a_chapter_has_the_parts_that_teach_and_no_outputs(file):
    cells = notebooks.read(file).cells
    code = [cell for cell in cells if cell.cell_type == "code"]
    assert "will learn" in cells[0].source
    assert all(any(call in cell.source for cell in code) for call in ("book.diagram(", "book.listen("))
    assert sum("solution" in notebooks.tags(cell) for cell in code) >= 3
    assert not any(cell.outputs for cell in code)


@pytest.mark.parametrize("file", notebooks.chapters(), ids=lambda file: file.stem)
def test_a_chapter_names_each_table_and_figure_or_gives_its_number_in_the_sources(file):
    code = "\n".join(cell.source for cell in notebooks.read(file).cells if cell.cell_type == "code")
    names = []
    for call in ast.walk(ast.parse(code)):
        if re.fullmatch(
            r"book\.(table|figure|diagram|spectrograms)", ast.unparse(getattr(call, "func", EMPTY))
        ):
            given = {keyword.arg: keyword.value for keyword in call.keywords}
            names.append(given.get("name") or given.get("source") or call.args[2])
    literal = [name.value for name in names if isinstance(name, ast.Constant)]
    assert literal and all(literal) and len(set(literal)) == len(literal)


def test_tags_alone_say_what_a_reader_sees():
    def notebook():
        tagged = [[], ["remove-input"], ["hide-input"], ["solution", "remove-input"], ["parameters"]]
        cells = [new_code_cell(f"book.say({i})", metadata={"tags": tags}) for i, tags in enumerate(tagged)]
        return new_notebook(cells=cells)

    shown = [notebooks.tags(cell) for cell in pages.for_readers(notebook(), []).cells]
    assert shown == [[], ["remove-input"], ["hide-input"], ["hide-cell"]]
    assert re.findall(r"say\((.)\)", export.to_markdown(notebook(), "toy")) == ["0", "2"]


def test_the_wheel_holds_the_book_and_the_data(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=SOURCES, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = set(wheel.namelist())
    book = [*notebooks.chapters(), *SOURCES.glob("docs/*.md"), *SOURCES.glob("reports/records/*.json")]
    packaged = [
        *DATA.rglob("*.*"),
        *pages.TEMPLATE.rglob("*.*"),
        *PACKAGE.rglob("*.pyi"),
        PACKAGE / "py.typed",
        plots.STYLE,
    ]
    assert {f"ssmlib/_book/{file.relative_to(SOURCES).as_posix()}" for file in book} <= names
    assert {file.relative_to(SOURCES).as_posix() for file in packaged} <= names


@pytest.mark.book
def test_the_whole_book_runs_and_regenerates_every_table_and_figure(tmp_path):
    result = ssmlib("report", "--out", tmp_path)
    assert result.exit_code == 0, result.output
    check_offline(tmp_path / "html")
    regenerated = {
        item for record in read_records(tmp_path / "records").values() for item in record.regenerates
    }
    assert not set(published.ITEMS) - regenerated
