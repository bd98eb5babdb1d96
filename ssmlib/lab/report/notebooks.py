"""Finding the chapters, and copying them out to work in."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nbformat

from ssmlib.enhancers.base import require
from ssmlib.lab.book.folders import NOTEBOOKS


def read(file: Path) -> Any:
    try:
        return nbformat.read(file, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise ValueError(f"{file} is not a notebook") from error


def tags(cell: Any) -> list[str]:
    return cell.metadata.get("tags", [])


def chapters(folder: Path = NOTEBOOKS, only: Sequence[str] = ()) -> list[Path]:
    """The notebooks in a folder. Each of `only` is a chapter's number, its name, or both."""
    files = sorted(file for file in folder.glob("*.ipynb") if not file.name.startswith("."))
    require(bool(files), f"{folder} holds no notebooks")
    called = {file: (file.name, file.stem, *file.stem.split("_", 1)) for file in files}
    for name in only:
        known = any(name.zfill(2) in names for names in called.values())
        require(known, f"there is no chapter {name!r}; choose from {', '.join(f.stem for f in files)}")
    return [file for file in files if not only or any(name.zfill(2) in called[file] for name in only)]


def copy_notebooks(folder: Path, solutions: bool = True) -> list[Path]:
    """Copy the book into `folder`, with or without the cells tagged `solution`. Nothing is overwritten."""
    copies = {folder / file.name: read(file) for file in chapters()}
    if taken := [file for file in copies if file.exists() or file.is_symlink()]:
        raise ValueError(f"{taken[0]} already exists: choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for file, notebook in copies.items():
        notebook.cells = [cell for cell in notebook.cells if solutions or "solution" not in tags(cell)]
        nbformat.write(notebook, file)
    return list(copies)
