"""Choosing how a track is stored: as like its input as the output's container allows."""

from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from ssmlib.media import sndfile
from ssmlib.media.errors import AudioError
from ssmlib.media.formats import MATROSKA_FAMILY, Format
from ssmlib.media.samples import BITS
from ssmlib.media.source import Source

_LOSSLESS_DEPTHS = {"flac": ("16", "24"), "alac": ("16", "24"), "wavpack": ("8", "16", "24", "32", "float")}
_PCM_DEPTHS = {
    **dict.fromkeys(("wav", "w64", "aiff", "caf", "au"), tuple(BITS)),
    **dict.fromkeys(("mov", "mp4", "matroska", "avi"), ("16", "24", "32", "float", "double")),
    "nistsphere": ("8", "16", "24", "32", "mulaw", "alaw"),
    "mxf": ("16", "24"),
}
_STAND_INS = {"double": ("float", "32", "24"), "float": ("32", "24"), "32": ("24",)}
_ENCODERS = {"mp3": "libmp3lame", "opus": "libopus"}
_MPEG_KBPS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 192, 224, 256, 320, 384)
_USUAL_BIT_RATE = 96_000  # for each channel of a lossless input
_LOSSY_CEILING = 2.0  # these codecs hold floats, and a loud master decodes to a few dB over full scale


@dataclass(frozen=True)
class Encoding:
    muxer: str
    codec: str
    depth: str
    rate: int
    bit_rate: int = 0
    """0 for a lossless codec."""

    @property
    def encoder(self) -> str:
        """FFmpeg's name for it."""
        if self.codec != "pcm":
            return _ENCODERS.get(self.codec, self.codec)
        if self.depth in ("mulaw", "alaw"):
            return f"pcm_{self.depth}"
        big = self.muxer in ("aiff", "au", "caf", "mp4")
        if self.depth == "8":
            return "pcm_s8" if big else "pcm_u8"
        return f"pcm_{'s' if self.depth.isdigit() else 'f'}{BITS[self.depth]}{'be' if big else 'le'}"

    @property
    def is_constant(self) -> bool:
        """Whether MP3 has this bit rate. Any other is reached on average."""
        return self.bit_rate / 1000 in _MPEG_KBPS

    @property
    def ceiling(self) -> float:
        """The largest sample that is stored as it is, to within rounding."""
        if self.depth in ("float", "double"):
            return _LOSSY_CEILING if self.bit_rate else float(np.finfo(f"f{BITS[self.depth] // 8}").max)
        return 1 + 2.0**-15


def _codec(source: Source, format: Format, as_float: bool) -> str:
    own = source.codec.codec.canonical_name.partition("_")[0]
    if as_float and "pcm" in format.codecs:
        return "pcm"
    family = format.muxer in source.format.split(",")
    if own in format.codecs and (family or format.muxer in MATROSKA_FAMILY or format.muxer == "mpegts"):
        return own
    return (source.codec.codec.lossless and format.lossless) or format.codecs[0]


def _rate(codec: str, muxer: str, own: int) -> int:
    """The input's rate, or else the next higher that the codec has, or its highest."""
    if muxer == "mxf":
        return 48_000
    if codec == "vorbis":
        return min(max(own, 8000), 192_000)
    rates = av.Codec(_ENCODERS.get(codec, codec), "w").audio_rates if codec != "pcm" else None
    return min((rate for rate in rates if rate >= own), default=max(rates)) if rates else own


def _bit_rates(codec: str, rate: int, channels: int) -> tuple[int, int]:
    """The least and the most that an encoder reaches."""
    if codec == "vorbis":
        return sndfile.vorbis_bit_rate(0, rate, channels), sndfile.vorbis_bit_rate(1, rate, channels)
    mpeg = (32, 320 if codec == "mp3" else 384) if rate >= 32_000 else (8, 160 if rate >= 16_000 else 64)
    least, most = {
        "mp3": mpeg,
        "mp2": mpeg,
        "aac": (8 * channels, 6 * rate * channels // 1000),
        "opus": (6 * channels, 256 * channels),
        "ac3": (32 * channels, 640),
        "eac3": (32 * channels, 3000),
    }[codec]
    return 1000 * least, 1000 * most


def choose(path: Path, format: Format, source: Source, kbps: float | None, as_float: bool) -> Encoding:
    codec = _codec(source, format, as_float)
    rate = _rate(codec, format.muxer, source.samplerate)
    depths = _PCM_DEPTHS[format.muxer] if codec == "pcm" else _LOSSLESS_DEPTHS.get(codec, ())
    if as_float and "float" not in depths:
        raise AudioError(
            path, "this format has no floating-point samples: use .wav, or for video .mov or .mkv"
        )
    if depths:
        depths += ("8",) * (format.muxer == "flac")
        own = "float" if as_float and source.depth != "double" else source.depth
        depth = next(one for one in (own, *_STAND_INS.get(own, ()), "16") if one in depths)
        return Encoding(format.muxer, codec, depth, rate)

    least, most = _bit_rates(codec, rate, source.channels)
    if kbps and not least <= 1000 * kbps <= most:
        span = f"{least / 1000:.0f} to {most / 1000:.0f} kb/s"
        raise AudioError(
            path, f"--bitrate must be {span} for {codec} with this sample rate and these channels"
        )
    kept = 0 if kbps or source.codec.codec.lossless or source.wave else source.bit_rate()
    bit_rate = min(max(round(1000 * (kbps or 0)) or kept or _USUAL_BIT_RATE * source.channels, least), most)
    if codec == "mp2":
        steps = [1000 * step for step in _MPEG_KBPS if rate < 32_000 or step not in (40, 144)]
        bit_rate = min(steps, key=lambda step: abs(step - bit_rate))
    return Encoding(format.muxer, codec, "16" if codec == "mp2" else "float", rate, bit_rate)
