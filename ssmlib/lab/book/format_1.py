"""Which files in a folder of format 1 are the report's. That format kept no list of them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

_BY_NAME = (
    r"sphinx/((doctrees|jupyter_execute|source)/.*|warnings\.txt)|executed/.*\.failed"
    r"|html/(_images/.*\.png|\.buildinfo|objects\.inv|searchindex\.js)"
    r"|(html/)?tables/(\d\d_[^/]+/(paper-)?table-[-\di]+(-ranking)?|13_scoreboard/ledger)\.csv"
)


def _holds(file: Path, text: str) -> bool:
    return file.is_file() and text.encode() in file.read_bytes()


def files(root: Path, folders: Iterable[str]) -> Iterator[tuple[Path, bool]]:
    """Each file that may be the report's, and whether it surely is."""
    chapters = [f.stem for f in root.glob("records/*.json") if _holds(f, f'"chapter": "{f.stem}"')]
    if _holds(root / "README.md", "This folder is generated; `make results` refreshes it."):
        yield from ((root / f"{name}.md", True) for name in ("README", *chapters))
    for file in (file for folder in folders for file in (root / folder).rglob("*") if file.is_file()):
        name, chapter = file.relative_to(root).as_posix(), file.parent.name
        if re.fullmatch(r"(html/)?tables/[^/]+/[^/]+\.csv|figures/[^/]+/[^/]+\.png", name):
            sure = _holds(root / "executed" / f"{chapter}.ipynb", f'<a id=\\"{file.stem}\\">')
            sure = sure or _holds(root / f"{chapter}.md", f'<a id="{file.stem}">')
        elif re.fullmatch(r"records/[^/]+\.json|executed/[^/]+\.ipynb", name):
            sure = file.stem in chapters
        else:
            sure = file.suffix == ".html" and _holds(file, "_static/book.css")
        yield file, sure or bool(re.fullmatch(_BY_NAME, name))
