"""Writing a recording again with new samples, and with all else that the output can hold."""

import itertools
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from ssmlib._types import Array
from ssmlib.media import muxing, sndfile, speakers, tags, wave_writer
from ssmlib.media.damage import PLAIN_SAMPLES
from ssmlib.media.encoding import Encoding, choose
from ssmlib.media.errors import AudioError, blaming
from ssmlib.media.files import PIPE, demuxer, replacing
from ssmlib.media.formats import FORMATS, MATROSKA_FAMILY, MP4_FAMILY, Format
from ssmlib.media.muxing import Track
from ssmlib.media.samples import resampled, silence
from ssmlib.media.source import Source

_TIMED = {*MP4_FAMILY, *MATROSKA_FAMILY, "mpegts", "flv"}
"""Containers in which a track can start after the picture."""

_HOLD_NOTHING = {*PLAIN_SAMPLES, "flac"}
_TOO_FEW = 2304  # samples: a format of bare frames needs two of them to be recognised
_BLOCK = 1 << 16  # at most: the Vorbis encoder holds a whole block on its stack


def format_of(path: Path) -> Format:
    """The format that an output's name asks for."""
    if format := FORMATS.get(".wav" if path == PIPE else path.suffix.lower()):
        return format
    raise AudioError(path, f"an output file's name must end in one of {' '.join(FORMATS)}")


def _checked(blocks: Iterable[Array], path: Path, format: Format, encoding: Encoding) -> Iterator[Array]:
    """Every sample passes here, so none that is not finite, or that would be clipped, reaches a file."""
    done = 0
    for block in blocks:
        if not (fits := np.abs(block) <= encoding.ceiling).all():
            where = f"at {(done + np.argmin(fits.all(axis=1))) / encoding.rate:.2f} s"
            if not (np.abs(block) <= np.finfo(np.float32).max).all():
                raise AudioError(path, f"the method's output is not finite {where}: try another method")
            over, wide = 20 * np.log10(np.abs(block).max()), ".mov or .mkv" if format.video else ".wav"
            raise AudioError(
                path, f"would clip by {over:.2g} dB {where}: a floating-point {wide} holds it, with --float"
            )
        done += len(block)
        yield from (block[start : start + _BLOCK] for start in range(0, len(block), _BLOCK))
    bare = format.muxer in ("adts", "ac3", "eac3", "mp2", "mpegts", "flv")
    if done < (_TOO_FEW if bare else 1) and not (format.muxer in _HOLD_NOTHING or encoding.codec == "vorbis"):
        raise AudioError(path, f"this format cannot hold a recording of only {done} samples: use .wav")


def _track(path: Path, format: Format, source: Source, blocks: Iterable[Array], encoding: Encoding) -> Track:
    start = source.start
    if format.muxer not in _TIMED:  # silence keeps a late track in step with the picture, even without it
        late = round(start * source.samplerate) * (source.has_picture or format.video)
        blocks, start = itertools.chain(silence(late, source.channels), blocks), 0.0
    blocks = resampled(blocks, source.channels, source.samplerate, encoding.rate)
    return Track(source, encoding, _checked(blocks, path, format, encoding), start)


def _fill(path: Path, partial: Path, format: Format, tracks: Sequence[Track]) -> list[str]:
    source, encoding, blocks, _ = tracks[0]
    if format.muxer == "wav":
        with partial.open("wb") as file:
            wave_writer.write(file, path, source, encoding, blocks, piped=False)
    elif format.muxer == "nistsphere" or (format.muxer == "w64" and source.channels <= 2):
        kind, shape = "W64" if format.muxer == "w64" else "NIST", (encoding.rate, source.channels)
        sndfile.write(partial, path, kind, blocks, shape, encoding.depth, 0)
    else:
        return muxing.write(path, partial, format, tracks)
    return []


def _left_out(partial: Path, format: Format, track: Track) -> list[str]:
    source = track.source
    if source.wave and format.muxer == "wav":
        return []
    chunks = (*source.wave.before, *source.wave.after) if source.wave else ()
    lost = [f"the {chunk.name.decode()} chunk" for chunk in chunks if chunk.name in (b"iXML", b"axml")]
    # A file with no samples may not open.
    with suppress(av.FFmpegError, IndexError), demuxer(partial) as written:
        lost += tags.missing(source, tags.of_source(source, track.encoding.rate), written)
        if source.channels > 2 and speakers.names(source.layout):
            codec = written.streams.audio[source.track * format.video].codec_context
            lost += ["the speakers' names"] * (not (codec and speakers.names(codec.layout.name)))
    return lost


def write(
    path: Path,
    audio: Sequence[tuple[Source, Iterable[Array]]],
    *,
    kbps: float | None = None,
    as_float: bool = False,
    overwrite: bool = False,
) -> list[str]:
    """Write the file that these sources are tracks of, with the blocks in place of their samples.

    The blocks are read as they are needed. Returns what the user should know about the output.
    """
    format = format_of(path)
    if len(audio) > 1 and not format.video:
        raise AudioError(path, "this format holds one audio track: choose one with --track, or use .mka")
    with blaming(path):
        tracks = [_track(path, format, *one, choose(path, format, one[0], kbps, as_float)) for one in audio]
        source, encoding, blocks, _ = tracks[0]
        if path == PIPE:
            wave_writer.write(sys.stdout.buffer, path, source, encoding, blocks, piped=True)
            lost = []
        else:
            with replacing(path, overwrite) as partial:
                lost = _fill(path, partial, format, tracks) + _left_out(partial, format, tracks[0])
    notes = [f"has no place for {'; '.join(lost)}"] * bool(lost)
    if encoding.rate != source.samplerate and encoding.codec != "opus":
        notes.append(f"is at {encoding.rate} Hz, since this format has no {source.samplerate} Hz")
    if kbps and not encoding.bit_rate:
        notes.append("is lossless, so --bitrate does not apply")
    return notes
