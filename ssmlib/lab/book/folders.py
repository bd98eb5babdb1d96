"""Where the book's sources are, and how a run writes without touching the user's files.

A report's folder lists in `.ssmlib` the hash and path of each file that was written there. Only a file that
still matches its line is ever removed or replaced. A line that starts with ? is of a file whose origin
format 1 left in doubt: that is never removed, and is renamed if it is in the way.
"""

import hashlib
import os
from pathlib import Path

from ssmlib._sources import PACKAGE
from ssmlib.enhancers.base import require
from ssmlib.lab.book import format_1
from ssmlib.lab.experiments.cache import write_at_once

SOURCES = PACKAGE / "_book" if (PACKAGE / "_book").is_dir() else PACKAGE.parent
"""Holds notebooks/, docs/ and reports/: inside an installed package, or beside it in a clone."""

NOTEBOOKS = SOURCES / "notebooks"
COMMITTED = SOURCES / "reports" / "records"
DEFAULT_OUT = Path("ssmlib-report")
OUTPUTS = ("executed", "figures", "html", "records", "sphinx", "tables")
_LIST, _HEADING = ".ssmlib", b"# ssmlib report, format 2"


def _root(path: Path) -> Path:
    return next((folder for folder in path.parents if (folder / _LIST).is_file()), path.parent)


def _lines(root: Path) -> set[bytes]:
    return set((root / _LIST).read_bytes().splitlines()) if (root / _LIST).is_file() else set()


def _line(root: Path, file: Path, content: bytes | None = None) -> bytes:
    if content is None:
        content = file.read_bytes() if file.is_file() else b"not a file"
    return os.fsencode(f"{hashlib.sha256(content).hexdigest()[:24]} {file.relative_to(root).as_posix()}")


def require_free(*files: Path) -> None:
    """Refuse to go on if a file of the user's stands in the place of one of these."""
    for file in filter(os.path.lexists, files):
        line = _line(_root(file), file)
        listed = bool({line, b"?" + line} & _lines(_root(file)))
        require(listed, f"{file} is not a report's, or has been edited: move it, or choose another folder")


def write(file: Path, content: bytes) -> None:
    root = _root(file)
    if not (root / _LIST).is_file():  # no report's folder
        return write_at_once(file, content)
    require_free(file)
    if file.is_file() and file.read_bytes() != content and _line(root, file) not in _lines(root):
        file.rename(f"{file}.kept")
    with (root / _LIST).open("ab") as listing:  # chapters append side by side
        listing.write(_line(root, file, content) + b"\n")
    write_at_once(file, content)


def remove(*paths: Path) -> None:
    """These files, and those in these folders, unless they are the user's."""
    for path in paths:
        root, listed = _root(path), _lines(_root(path))
        for file in [path, *path.rglob("*")]:
            if _line(root, file) in listed:
                file.unlink()


def mirror(source: Path, target: Path) -> None:
    """Put a copy of the folder `source` in the place of what a report has written in `target`."""
    copies = {target / file.relative_to(source): file for file in source.rglob("*") if file.is_file()}
    require_free(*copies)
    remove(target)
    for copy, file in copies.items():
        write(copy, file.read_bytes())


def tidy(root: Path) -> None:
    """Drop the lines of files that have gone or been replaced."""
    files = {line: root / os.fsdecode(line.partition(b" ")[2]) for line in _lines(root)}
    kept = [line for line in sorted(files, key=files.__getitem__) if line.endswith(_line(root, files[line]))]
    write_at_once(root / _LIST, b"\n".join([_HEADING, *kept, b""]))


def claim_folder(folder: Path, names: tuple[str, ...] = OUTPUTS) -> Path:
    """Make a folder a report's, or bring it up to date. One with the user's own tables/ is refused."""
    folder = folder.resolve()
    if not (folder / _LIST).exists():
        require_free(*(folder / name for name in names))
    if not _lines(folder):
        lines = [b"?" * (not sure) + _line(folder, file) for file, sure in format_1.files(folder, names)]
        write_at_once(folder / _LIST, b"\n".join([_HEADING, *lines, b""]))
    return folder
