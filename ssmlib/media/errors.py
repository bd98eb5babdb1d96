"""What goes wrong with a file, in one line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av


def about(path: Path, text: object) -> str:
    """One line, in which no name or tag can act on the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in f"{path}: {text}")


class AudioError(ValueError):
    """A file that cannot be used. The message is one line, with the file and the cause."""

    def __init__(self, path: Path, cause: object) -> None:
        text = getattr(cause, "error_string", None) or getattr(cause, "strerror", None) or cause
        super().__init__(path, str(text).removeprefix("Error : ").rstrip("."))

    def __str__(self) -> str:
        return about(*self.args)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turns the system's and FFmpeg's errors into an `AudioError` about `path`."""
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has gone, which is no fault of a file
    except (OSError, av.FFmpegError) as error:
        raise AudioError(path, error) from error
