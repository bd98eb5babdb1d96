"""Finding the recordings in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from ssmlib.media.errors import AudioError
from ssmlib.media.formats import SUFFIXES


def walk(folder: Path, output: Path | None = None) -> Iterator[tuple[Path, str]]:
    """Each file in and below a folder, in order, with the reason to leave it out, or "".

    Links are followed, except into `output`. A folder that is not entered is given like a file.
    """
    barred = output and Path(os.path.realpath(output))
    if barred and folder.resolve().is_relative_to(barred):
        barred = None

    def below(parent: Path, above: set[Path]) -> Iterator[tuple[Path, str]]:
        for path in sorted(parent.iterdir()):
            real = Path(os.path.realpath(path))
            if path.name.startswith("."):
                yield path, "hidden"
            elif barred and real.is_relative_to(barred):
                yield path, "output"
            elif real in above:
                yield path, "a link to a folder above it"
            elif os.path.isdir(path) and os.access(path, os.R_OK | os.X_OK):
                yield from below(path, above | {real})
            elif os.path.isdir(path):
                yield path, "no permission to open"
            else:
                yield path, "" if os.path.isfile(path) or not os.path.exists(path) else "not an ordinary file"

    return below(folder, {folder.resolve()})


def find(folder: Path) -> list[Path]:
    """The files named as recordings in and below a folder, in order, relative to it. None is hidden."""
    found = [path for path, reason in walk(folder) if not reason and path.suffix.lower() in SUFFIXES]
    if not found:
        raise AudioError(folder, "no audio files in this folder")
    return [path.relative_to(folder) for path in found]
