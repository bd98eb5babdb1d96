"""Where each recording goes, and the guards that keep the user's files."""

import os
import stat
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TextIO

from ssmlib.enhancers.base import require
from ssmlib.media import PIPE, AudioError, Source
from ssmlib.media.errors import about
from ssmlib.media.files import require_new
from ssmlib.media.folders import walk
from ssmlib.media.formats import FORMATS, SUFFIXES
from ssmlib.media.writing import format_of

_NAMED = 10  # files in a line about those left out
_GUESS = 25  # of 100: FFmpeg's confidence in a format, up to which any bytes may pass for it


class Job(NamedTuple):
    source: Path
    target: Path
    picture: Path | None


class Plan(NamedTuple):
    jobs: list[Job]
    notes: list[str]


def _identity(path: Path, pipe: TextIO) -> object:
    """Equal for two names of one file, of which the shell's `<` or `>` may be one."""
    with suppress(OSError, ValueError):
        status = os.fstat(pipe.fileno()) if path == PIPE else path.stat()
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return object() if path == PIPE else os.path.realpath(path)


def _stand_in(path: Path) -> str | None:
    """The suffix of a format that holds this recording without loss, or None if it is not one."""
    with suppress(AudioError):
        if path.is_file():
            with Source(path) as source:
                if source.container.probe_score > _GUESS or path.suffix.lower() in SUFFIXES or source.wave:
                    return ".mkv" if source.has_picture or source.tracks > 1 else ".wav"
    return None


def _output_name(source: Path, name: Path, stems: Counter[Path]) -> Path:
    """The same name, unless its format cannot be written. The old suffix stays where it tells files apart."""
    if name.suffix.lower() in FORMATS:
        return name
    plain = name.suffix.lower() in SUFFIXES and stems[name.parent / name.stem] == 1
    return name.parent / ((name.stem if plain else name.name) + (_stand_in(source) or ".wav"))


def _recordings(folder: Path, output: Path, notes: list[str]) -> list[Path]:
    found, left_out = [], defaultdict(list)
    for path, reason in walk(folder, output):
        if not reason and (path.suffix.lower() in SUFFIXES or _stand_in(path)):
            found.append(path)
        else:
            left_out[reason or "not audio"].append(str(path.relative_to(folder)))
    if not found:
        raise AudioError(folder, "no audio files in this folder")
    for reason, names in left_out.items():
        more = f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)
        notes.append(about(folder, f"left out ({reason}): {', '.join(names[:_NAMED])}{more}"))
    return found


def _into_folder(inputs: Sequence[Path], target: Path, notes: list[str]) -> list[tuple[Path, Path]]:
    pairs = []
    for path in inputs:
        if not path.is_dir():
            pairs.append((path, Path(path.name)))
        elif len(inputs) > 1 and path.resolve() == target.resolve():  # `* -o out`, a second time
            notes.append(about(path, "left out (output)"))
        else:
            pairs += [(found, found.relative_to(path)) for found in _recordings(path, target, notes)]
    stems = Counter(name.parent / name.stem for _, name in pairs)
    return [(path, target / _output_name(path, name, stems)) for path, name in pairs]


def _guard(jobs: Sequence[Job], overwrite: bool) -> None:
    sources = {_identity(job.source, sys.stdin) for job in jobs}
    outputs = [(path, job.source) for job in jobs for path in (job.target, job.picture) if path]
    taken: dict[str, Path] = {}
    for path, source in outputs:
        if _identity(path, sys.stdout) in sources:
            raise AudioError(path, "this output is also an input: choose another")
        name = unicodedata.normalize("NFC", os.path.realpath(path)).casefold()  # as many file systems do
        if name in taken:
            raise AudioError(path, f"both {taken[name]} and {source} would be written here")
        taken[name] = source
    for path, _ in outputs:
        if path == PIPE:
            require(not sys.stdout.isatty(), "-o - writes audio, which a terminal cannot show: redirect it")
        elif path.exists() and not path.is_file():
            raise AudioError(path, "exists, and is not an ordinary file")
        elif not overwrite:
            require_new(path)


def plan(inputs: Sequence[Path], output: str, plot: bool = False, overwrite: bool = False) -> Plan:
    """A plan that would lose an input, an output or an existing file is refused."""
    require(bool(output), "the output's name is empty")
    target, notes = Path(output), list[str]()
    named_as_folder = target != PIPE and (target.is_dir() or output.endswith(("/", os.sep)))
    if named_as_folder or len(inputs) > 1 or (inputs[0] != PIPE and inputs[0].is_dir()):
        require(PIPE not in (*inputs, target), "a pipe carries one recording, to or from one file or pipe")
        if not target.is_dir() and (
            target.exists() or (not named_as_folder and target.suffix.lower() in SUFFIXES)
        ):
            raise AudioError(target, "several recordings need a folder as output")
        pairs = _into_folder(inputs, target, notes)
    else:
        require(not plot or target != PIPE, "--plot needs an output file to put the picture beside")
        format_of(target)
        pairs = [(inputs[0], target)]
    jobs = [Job(source, target, target.with_suffix(".png") if plot else None) for source, target in pairs]
    _guard(jobs, overwrite)
    return Plan(jobs, notes)
