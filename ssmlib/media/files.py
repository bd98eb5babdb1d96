"""Opening local files only, and writing them whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
from av.container import InputContainer, OutputContainer

from ssmlib.media.errors import AudioError, blaming

PIPE = Path("-")
"""Standard input or output, as WAV."""

# They name other files, which the guards against overwriting an input would not see.
_PLAYLISTS = {"concat", "dash", "hls", "imf"}


def _url(path: Path) -> str:
    return f"file:{path.absolute()}"  # or FFmpeg takes the start of `take:1.mp3` for a protocol


def demuxer(path: Path) -> InputContainer:
    """The streams of a file. Nothing that the file names is fetched."""
    container = av.open(_url(path), "r", container_options={"protocol_whitelist": "file"})
    if container.format.name in _PLAYLISTS:
        container.close()
        raise AudioError(path, "a playlist, not a recording")
    return container


@contextmanager
def muxer(path: Path, name: str, **options: str) -> Iterator[OutputContainer]:
    """A file to put streams in, in the format that FFmpeg calls `name`."""
    container = av.open(_url(path), "w", name, container_options=options)
    try:
        yield container
    except BaseException:
        with suppress(av.FFmpegError):  # it would hide the first error
            container.close()
        raise
    container.close()


def require_room(path: Path) -> None:
    """Raise the system's error if a file cannot grow: some encoders hide a full disk."""
    with path.open("ab") as file:
        size = file.tell()
        file.write(bytes(1 << 16))
        file.flush()
        file.truncate(size)
        os.fsync(file.fileno())


def require_new(path: Path) -> None:
    if path.exists():
        raise AudioError(path, "already exists: choose another name, or pass --overwrite")


@contextmanager
def scratch(beside: Path) -> Iterator[Path]:
    """A hidden file, which is removed afterwards."""
    path = beside.with_name(f".{os.urandom(8).hex()}.part")
    try:
        path.touch()
        yield path
    finally:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path, overwrite: bool = True) -> Iterator[Path]:
    """A hidden file to write, which takes `path`'s name only if all goes well."""
    with blaming(path):
        final = Path(os.path.realpath(path))
        if final.exists() and not final.is_file():
            raise AudioError(path, "exists, and is not an ordinary file")
        final.parent.mkdir(parents=True, exist_ok=True)
        with scratch(final) as partial:
            yield partial
            require_room(partial)
            if not overwrite:
                require_new(path)  # it may have appeared during the work
            with suppress(OSError):  # a private file stays private, where the disk has permissions
                shutil.copymode(final, partial)
            partial.replace(final)
