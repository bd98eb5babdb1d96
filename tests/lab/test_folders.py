"""A report removes and replaces only the files that it wrote."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from ssmlib.cli import main
from ssmlib.lab import Book, summary
from ssmlib.lab.book import folders

MINE = [
    "out/README.md",
    "out/executed/notes.txt",
    "out/figures/diagram.svg",
    "out/figures/01_toy/retouched.png",
    "out/html/CNAME",
    "out/html/about.html",
    "out/html/_static/extra.css",
    "out/records/notes.json",
    "out/sphinx/notes.txt",
    "out/tables/listening.csv",
    "out/tables/01_toy/listening.csv",
    "kept/notes.md",
    "kept/figures/01_toy/poster.png",
    "kept/records/notes.json",
    "kept/tables/01_toy/notes.csv",
]


@pytest.fixture(autouse=True)
def old_report(tmp_path, monkeypatch):
    """Two chapters (mine/), and their report (out/) and export (kept/) in format 1, less the theme."""
    monkeypatch.chdir(tmp_path)
    shutil.unpack_archive(Path(__file__).with_name("report-format-1.zip"), tmp_path)


def report(*options, notebooks="mine", out="out"):
    return CliRunner().invoke(main, ["report", "-j1", "--notebooks", notebooks, "--out", out, *options])


def add(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("mine")


def name_the_table(name):
    file = Path("mine/01_toy.ipynb")
    file.write_text(file.read_text("utf-8").replace('taken.\\")', f'taken.\\", name=\\"{name}\\")'), "utf-8")


def contents(*roots):
    return {f: f.read_bytes() for root in roots for f in Path(root).rglob("[!.]*") if f.is_file()}


def test_a_report_of_format_1_opens_whole_and_is_updated_around_the_users_files():
    add(*MINE)
    name_the_table("surplus")
    other = {file: content for file, content in contents("out", "kept").items() if "02_other" in str(file)}
    for _ in range(2):  # the second finds format 2
        assert report("--only", "1", "--export", "kept").exit_code == 0
        assert [Path(name).read_text() for name in MINE] == ["mine"] * len(MINE)
    for folder in ("out/tables", "out/html/tables", "kept/tables"):
        tables = {file.stem for file in Path(folder, "01_toy").iterdir()}
        assert tables - {"listening", "notes"} == {"surplus", "table-37"}
    kept = {file for file in other if file.suffix != ".html" and "sphinx" not in file.parts}
    assert len(kept) > 8 and all(file.read_bytes() == other[file] for file in kept)
    assert "Too little" in Path("out/html/02_other.html").read_text("utf-8")
    assert "02_other.md" in Path("kept/README.md").read_text("utf-8")
    assert set(summary.claims(Path("out")).chapter) >= {"01_toy", "02_other"}
    assert not list(Path().rglob("*.kept"))

    Path("mine/02_other.ipynb").unlink()
    assert report().exit_code == 0
    assert [file for file in contents("out") if "02_other" in str(file)] == []
    assert [Path(name).read_text() for name in MINE] == ["mine"] * len(MINE)


def test_a_file_that_format_1_leaves_in_doubt_is_set_aside(monkeypatch):
    add("out/tables/01_toy/scores.csv")
    monkeypatch.setenv("SSMLIB_OUT", "out")
    Book("01_toy").table(pd.Series([2.0], name="snr"), "Scores.")
    assert Path("out/tables/01_toy/scores.csv.kept").read_text() == "mine"
    assert pd.read_csv("out/tables/01_toy/scores.csv").snr.item() == 2


@pytest.mark.parametrize(
    ("mine", "options", "where"),
    [
        (["out/README.md"], ["--export", "out"], {}),
        (["paper/README.md"], ["--export", "paper"], {}),
        (["paper/01_toy.md"], ["--export", "paper"], {}),
        (["out/01_toy.md"], ["--export", "out"], {}),
        ([], [], {"notebooks": "out/executed"}),
        ([], [], {"notebooks": "out/sphinx/source"}),
    ],
)
def test_a_run_that_would_replace_the_users_work_is_refused_before_it_starts(mine, options, where):
    add(*mine)
    before = contents(".")
    result = report(*options, **where)
    assert (result.exit_code, contents(".")) == (1, before)
    assert "choose another" in result.stderr


@pytest.mark.parametrize(
    "edited",
    ["out/executed/01_toy.ipynb", "out/tables/01_toy/table-37.csv", "out/html/index.html", "kept/README.md"],
)
def test_a_file_that_the_user_has_edited_is_the_users(edited):
    for folder in ("out", "kept"):
        folders.claim_folder(Path(folder))
    add(edited)
    result = report("--only", "1", "--export", "kept")
    assert (result.exit_code, Path(edited).read_text()) == (1, "mine")
    assert f"{Path(edited)} is not a report's, or has been edited" in result.stderr


def test_a_report_can_be_its_own_export():
    assert report("--only", "1", "--export", "both", out="both").exit_code == 0
    assert all(Path("both", name).is_file() for name in ("README.md", "tables/01_toy/table-37.csv"))


def test_notebooks_are_not_copied_through_a_link():
    Path("course").mkdir()
    Path("course/01_methodology.ipynb").symlink_to("../elsewhere.ipynb")
    assert "already exists" in CliRunner().invoke(main, ["notebooks", "course"]).stderr


STEP = st.tuples(
    st.sampled_from(["user", "write", "remove", "tidy"]), st.sampled_from(["a", "b c/é[1]", "?d"])
)


@given(steps=st.lists(STEP, min_size=5, max_size=25))
def test_whatever_the_order_the_users_files_stay_and_ours_do_not(tmp_path_factory, steps):
    root, expected = folders.claim_folder(tmp_path_factory.mktemp("report")), {}
    for count, (action, name) in enumerate(steps):
        file, content = root / "tables" / name, f"{action} {count}".encode()
        if action == "user":
            add(file)
            expected[file] = b"mine"
        elif action == "remove":
            folders.remove(root / "tables")
            expected = {file: content for file, content in expected.items() if content == b"mine"}
        elif action == "tidy":
            folders.tidy(root)
        elif expected.get(file) == b"mine":
            with pytest.raises(ValueError, match="not a report's"):
                folders.write(file, content)
        else:
            folders.write(file, content)
            expected[file] = content
        assert contents(root) == expected
