"""The containers that a file's name stands for, and what each can hold."""

from typing import NamedTuple


class Format(NamedTuple):
    """`muxer` and the codecs have FFmpeg's names, except that `pcm` stands for every sample format."""

    muxer: str
    codecs: tuple[str, ...]
    """The first is the usual one. The others are kept when the input has them."""
    lossless: str = ""
    """The codec for a lossless input, if not the usual one."""
    video: bool = False
    """Whether it takes the input's other streams: pictures, subtitles and further tracks."""


_IN_VIDEO = ("aac", "ac3", "eac3", "mp3", "mp2")
_FORMATS = {
    ".wav .wave .bwf .rf64 .amb": Format("wav", ("pcm",)),
    ".w64": Format("w64", ("pcm",)),
    ".aiff .aif .aifc": Format("aiff", ("pcm",)),
    ".caf": Format("caf", ("pcm", "alac")),
    ".au": Format("au", ("pcm",)),
    ".sph .nist": Format("nistsphere", ("pcm",)),
    ".flac": Format("flac", ("flac",)),
    ".wv": Format("wv", ("wavpack",)),
    ".ogg .oga": Format("ogg", ("vorbis", "opus", "flac")),
    ".opus": Format("ogg", ("opus",)),
    ".mp3": Format("mp3", ("mp3",)),
    ".mp2": Format("mp2", ("mp2",)),
    ".m4a .m4b": Format("mp4", ("aac", "alac")),
    ".aac": Format("adts", ("aac",)),
    ".ac3": Format("ac3", ("ac3",)),
    ".eac3": Format("eac3", ("eac3",)),
    ".mp4 .m4v": Format("mp4", (*_IN_VIDEO, "alac", "flac", "opus", "pcm"), video=True),
    ".mov": Format("mov", (*_IN_VIDEO, "alac", "pcm"), "pcm", video=True),
    ".3gp": Format("3gp", ("aac",), video=True),
    ".mkv .mka": Format("matroska", ("opus", *_IN_VIDEO, "vorbis", "flac", "pcm"), "flac", video=True),
    ".webm .weba": Format("webm", ("opus", "vorbis"), video=True),
    ".ogv": Format("ogg", ("vorbis", "opus", "flac"), video=True),
    ".avi": Format("avi", ("pcm", "mp3", "ac3"), video=True),
    ".ts .mts .m2ts": Format("mpegts", _IN_VIDEO, video=True),
    ".mxf": Format("mxf", ("pcm",), video=True),
    ".flv": Format("flv", ("aac", "mp3"), video=True),
}
FORMATS = {suffix: one for suffixes, one in _FORMATS.items() for suffix in suffixes.split()}

_ONLY_READ = """
.3g2 .3ga .amr .ape .asf .awb .dff .dsf .dts .dv .gsm .mp1 .mpa .mpc .mpeg .mpg .shn .spx .tta .vob .wma .wmv
"""
SUFFIXES = {*FORMATS, *_ONLY_READ.split()}
"""Of files that are taken for recordings without a look inside."""

MP4_FAMILY = {"mp4", "mov", "3gp"}
MATROSKA_FAMILY = {"matroska", "webm"}
