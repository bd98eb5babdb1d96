"""Recordings in and out, a block at a time, with what a file carries besides its samples."""

from ssmlib.media.errors import AudioError
from ssmlib.media.files import PIPE, replacing
from ssmlib.media.folders import find
from ssmlib.media.source import Source, read
from ssmlib.media.writing import write

__all__ = ["PIPE", "AudioError", "Source", "find", "read", "replacing", "write"]
