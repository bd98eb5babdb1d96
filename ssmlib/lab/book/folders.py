"""Where the book's sources are, and where a run writes."""

from pathlib import Path

from ssmlib._sources import PACKAGE

SOURCES = PACKAGE / "_book" if (PACKAGE / "_book").is_dir() else PACKAGE.parent
"""Holds notebooks/, docs/ and reports/: inside an installed package, or beside it in a clone."""

NOTEBOOKS = SOURCES / "notebooks"
COMMITTED = SOURCES / "reports" / "records"
DEFAULT_OUT = Path("ssmlib-report")
OUTPUTS = ("executed", "figures", "html", "records", "sphinx", "tables")


def claim_folder(folder: Path, names: tuple[str, ...] = OUTPUTS) -> Path:
    """Mark a folder as a report's, unless it has files of the user's that a report would replace."""
    mark = folder / ".ssmlib"
    if not mark.exists():
        if taken := [name for name in names if (folder / name).exists()]:
            raise ValueError(
                f"{folder / taken[0]} is not a report's, and would be replaced: choose another folder"
            )
        folder.mkdir(parents=True, exist_ok=True)
        mark.touch()
    return folder.resolve()
