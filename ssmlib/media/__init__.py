"""Audio files in and out, a block at a time."""

import io
import os
import shlex
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import numpy as np
import soundfile

from ssmlib._types import Array

PIPE = Path("-")
"""Standard input or output, as WAV."""

CONTAINERS = {
    **{".wav": "WAV", ".flac": "FLAC", ".ogg": "OGG", ".oga": "OGG", ".opus": "OGG", ".mp3": "MP3"},
    **{".aiff": "AIFF", ".aif": "AIFF", ".aifc": "AIFF", ".sph": "NIST", ".nist": "NIST"},
    **{".caf": "CAF", ".au": "AU", ".w64": "W64", ".rf64": "RF64"},
}
_NEEDS_FFMPEG = {".m4a", ".m4b", ".aac", ".wma", ".amr", ".3gp", ".mp4", ".mov", ".mkv", ".webm", ".avi"}
_BYTES = {"PCM_U8": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
_STAND_INS = {  # for a container that lacks a sample format, the nearest ones
    "PCM_S8": ["PCM_U8"],
    "PCM_U8": ["PCM_S8"],
    **{wide: ["PCM_32", "PCM_24"] for wide in ("PCM_32", "FLOAT", "DOUBLE", "ALAC_32")},
    **{wide: ["PCM_24"] for wide in ("ALAC_20", "ALAC_24")},
}
_TAG_BYTES = 8192  # what a file may hold besides its samples
_WAV_LIMIT = 2**32 - 2**16  # bytes of samples, leaving room for the header


class AudioError(ValueError):
    """A file that cannot be used. The message is one line, with the file and the cause."""

    def __init__(self, path: Path, cause: object) -> None:
        text = getattr(cause, "error_string", None) or getattr(cause, "strerror", None) or cause
        super().__init__(path, str(text).removeprefix("Error : ").rstrip("."))

    def __str__(self) -> str:
        path, cause = self.args
        return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in f"{path}: {cause}")


class Source(soundfile.SoundFile):
    """An audio file, or `PIPE`, open for reading from start to end."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with nullcontext(sys.stdin) if path == PIPE else path.open("rb") as file:
                self._descriptor = os.dup(file.fileno())  # libsndfile closes it
            super().__init__(self._descriptor)
        except OSError as error:
            raise AudioError(path, error) from error
        except soundfile.LibsndfileError as error:
            raise AudioError(path, _why_unreadable(path)) from error
        if not self.frames and self.format.startswith("WAV") and _holds_samples(path):
            self.close()
            repair = _ffmpeg(path, "-ignore_length", "1")
            raise AudioError(path, f"the header says that there are no samples; repair it with {repair}")

    @property
    def length(self) -> int:
        """The samples in each channel, or 0 if the header was written before they were counted."""
        return 0 if self.path == PIPE or self.frames > 1 << 40 else self.frames

    def seekable(self) -> bool:
        return False  # or soundfile seeks after every read, and each seek puts a glitch in an MP3

    def pieces(self, size: int = 1 << 16) -> Iterator[Array]:
        """float64 blocks of shape (samples, channels), with full scale at 1."""
        try:
            while len(block := self.read(size, always_2d=True)):
                yield block
        except soundfile.LibsndfileError as error:
            raise AudioError(self.path, f"the file is damaged ({error.error_string.rstrip('.')})") from error
        if self.format in ("MP3", "OGG") and self.path != PIPE and self.path.is_file():
            # libsndfile stops where it guesses that an MP3 ends, and after the first part of a joined file.
            unread = self.path.stat().st_size - os.lseek(self._descriptor, 0, os.SEEK_CUR)
            if unread > _TAG_BYTES:
                raise AudioError(
                    self.path, f"only a part can be decoded; convert it first: {_ffmpeg(self.path)}"
                )


def _holds_samples(path: Path) -> bool:
    """Whether there is more than a header, as when a recorder stopped before it could write the length."""
    return bool(sys.stdin.buffer.read(1)) if path == PIPE else path.stat().st_size > _TAG_BYTES


def _ffmpeg(path: Path, *options: str) -> str:
    """The command that makes a readable copy."""
    if path == PIPE:
        return shlex.join(["ffmpeg", *options, "-i", "-", "-f", "wav", "-"])
    source = path.absolute()  # so that ffmpeg takes no name for an option or a protocol
    target = source.with_suffix(".flac" if path.suffix.lower() == ".wav" else ".wav")
    return shlex.join(["ffmpeg", *options, "-i", str(source), "-vn", str(target)])


def _why_unreadable(path: Path) -> object:
    if path == PIPE or not path.is_file():
        return "not a WAV stream"
    with path.open("rb") as file:
        start = file.read(8)
    if not start:
        return "the file is empty"
    if path.suffix.lower() in _NEEDS_FFMPEG or start[4:] == b"ftyp":
        return f"convert this format first: {_ffmpeg(path)}"
    if start.startswith((b"OggS", b"RIFF", b"NIST", b"ID3", b"caff")) or path.suffix.lower() == ".mp3":
        return f"damaged, or in an encoding that must be converted first: {_ffmpeg(path)}"
    return "not an audio file, or its header is damaged"


def read(path: str | Path) -> tuple[Array, int]:
    """A whole file as float64, shape (samples,) or (samples, channels), and its rate in Hz."""
    with Source(Path(path)) as source:
        samples = np.concatenate([np.zeros((0, source.channels)), *source.pieces()])
        return samples[:, 0] if source.channels == 1 else samples, source.samplerate


def find(folder: Path) -> list[Path]:
    """The recordings in and below a folder, in order, relative to it. Hidden files are left out."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    found = sorted(
        path
        for path in paths
        if path.suffix.lower() in {*CONTAINERS, *_NEEDS_FFMPEG}
        and not any(part.startswith(".") for part in path.parts)
    )
    if not found:
        raise AudioError(folder, "no audio files in this folder")
    return found


def _encoding(path: Path, like: Source) -> tuple[str, str]:
    """The container that `path` names, and the sample format in it that is nearest to the source's."""
    suffix = path.suffix.lower()
    container = "WAV" if path == PIPE else CONTAINERS.get(suffix)
    if container is None:
        raise AudioError(path, f"an output file's name must end in one of {' '.join(CONTAINERS)}")
    if container == "OGG":
        return container, "OPUS" if suffix == ".opus" or like.format + like.subtype == "OGGOPUS" else "VORBIS"
    exact = [*_BYTES] if path == PIPE else [*_BYTES, "PCM_S8", "ULAW", "ALAW"]
    nearest = (like.subtype, *_STAND_INS.get(like.subtype, []))
    usable = (one for one in nearest if one in exact and soundfile.check_format(container, one))
    subtype = next(usable, soundfile.default_subtype(container))
    if container == "WAV" and like.format == "WAVEX":
        container = "WAVEX"
    size = like.length * like.channels * _BYTES.get(subtype, 1)
    return "RF64" if container[:3] == "WAV" and size > _WAV_LIMIT else container, subtype


def _wav_header(like: Source, subtype: str) -> bytes:
    """libsndfile writes no WAV to a pipe, because it fills in the length last."""
    width = _BYTES[subtype]
    frame, kind = width * like.channels, 1 if subtype.startswith("PCM") else 3
    known = like.length if like.format != "MP3" else 0
    size = min(known * frame or 2**32, 2**32 - 1)  # the greatest means "until the pipe closes"
    layout = struct.pack(
        "<HHIIHH", kind, like.channels, like.samplerate, like.samplerate * frame, frame, 8 * width
    )
    return struct.pack(
        "<4sI8sI16s4sI", b"RIFF", min(size + 36, 2**32 - 1), b"WAVEfmt ", 16, layout, b"data", size
    )


def _require_room(path: Path) -> None:
    """Raise the system's error if a file cannot grow: libsndfile's encoders hide a full disk."""
    with path.open("ab") as file:
        size = file.tell()
        file.write(bytes(1 << 16))
        file.flush()
        file.truncate(size)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden file to write, which takes `path`'s name only if all goes well."""
    final = path.resolve()
    partial = final.with_name(f".{os.urandom(8).hex()}.part")
    try:
        if final.exists() and not final.is_file():
            raise AudioError(path, "exists, and is not an ordinary file")
        final.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
        try:
            yield partial
            _require_room(partial)
            partial.replace(final)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise AudioError(path, error) from error


def _clipped(block: Array, subtype: str) -> Array:
    return block if subtype in ("FLOAT", "DOUBLE") else np.clip(block, -1, 1)


@contextmanager
def _writing_to_pipe(like: Source, subtype: str) -> Iterator[Callable[[Array], None]]:
    def write(block: Array) -> None:
        raw = io.BytesIO()
        soundfile.write(raw, _clipped(block, subtype), like.samplerate, subtype, "LITTLE", "RAW")
        sys.stdout.buffer.write(raw.getvalue())
        sys.stdout.buffer.flush()

    sys.stdout.buffer.write(_wav_header(like, subtype))
    yield write


@contextmanager
def _writing_to_file(
    path: Path, like: Source, container: str, subtype: str
) -> Iterator[Callable[[Array], None]]:
    def write(block: Array) -> None:
        for start in range(0, len(block), 1 << 16):  # the Vorbis encoder holds a whole block on its stack
            file.write(_clipped(block[start : start + (1 << 16)], subtype))

    with replacing(path) as partial, partial.open("wb") as raw:
        try:
            with soundfile.SoundFile(
                os.dup(raw.fileno()), "w", like.samplerate, like.channels, subtype, format=container
            ) as file:
                if container in ("WAV", "WAVEX", "FLAC", "OGG", "MP3", "AIFF"):
                    for tag, text in like.copy_metadata().items():
                        setattr(file, tag, text)
                yield write
        except (soundfile.LibsndfileError, AssertionError) as error:  # soundfile asserts a whole write
            _require_room(partial)
            raise AudioError(path, error) from error


def writing(path: Path, like: Source) -> AbstractContextManager[Callable[[Array], None]]:
    """Gives a function that appends blocks to `path`, which gets the rate, channels and tags of `like`."""
    container, subtype = _encoding(path, like)
    return (
        _writing_to_pipe(like, subtype) if path == PIPE else _writing_to_file(path, like, container, subtype)
    )
