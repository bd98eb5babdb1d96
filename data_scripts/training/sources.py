"""Which recordings are trained on, which are held out for development, and how each is tidied."""

import csv
import itertools
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from scipy import fft, ndimage, signal

from ssmlib.dsp.stft import Stft, power_of
from ssmlib.lab.corpora import downloads
from ssmlib.lab.corpora.development_set import NOISES, talkers
from training.pools import FULL_RATE, RATE, Clip, Signal

LISTED = Path(__file__).with_name("sources.csv")
SPLITS = ("training", "development")
_VOICES = ("baby_cry", "person_sneeze")  # in ESC-10; a voice is never trained on as noise
_NOISIEST_DB = -34  # pauses against loud frames: a target with a background would teach keeping noise
_PASSAGE_S, _LONGEST_S = 15, 150


class Source(NamedTuple):
    """Files of one kind, under their talkers' names. Where nobody is named, the key is empty."""

    name: str
    kind: str
    weight: float
    files: dict[str, list[Path]]
    held_out: set[str]

    def part(self, split: str) -> list[list[Path]]:
        return [paths for key, paths in self.files.items() if (key in self.held_out) == (split == SPLITS[1])]


def _reader(path: str | Path) -> str:
    return Path(path).name.split("-")[0]


def registered() -> list[Source]:
    """The recordings that ssmlib downloads by itself, less those of `ssmlib.lab.development`."""

    def source(name: str, kind: str, weight: float, paths: list[str], held_out: list[str]) -> Source:
        return Source(name, kind, weight, {path: [downloads.fetch(path)] for path in paths}, set(held_out))

    ambience = downloads.listing("ambience")
    events = [path for path in downloads.listing("esc10") if path.split("/")[1] not in _VOICES]
    return [
        source("librispeech", "speech", 16, downloads.listing("librispeech"), talkers()),
        source("blanket", "ambience", 3, ambience, [path for path in ambience if Path(path).stem in NOISES]),
        source("esc10", "ambience", 7, events, [path for path in events if "/5-" in path]),
    ]


def listed(table: Path, root: Path) -> list[Source]:
    """A source for each row of `table`, whose folders are under `root`. A tenth of each is held out."""
    with table.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    sources, readers = [], set(map(_reader, talkers()))
    for row in rows:
        folder, files = root / row["folder"], dict[str, list[Path]]()
        paths = sorted({path for pattern in row["patterns"].split("|") for path in folder.glob(pattern)})
        if not paths:
            raise SystemExit(f"{folder} has no {row['patterns']}: get it from {row['origin']}")
        for path in paths:
            keys = {"": "", "folder": path.parent.name, "prefix": _reader(path), "file": path.name}
            files.setdefault(keys[row["group"]], []).append(path)
        held_out = {key for key in files if key and zlib.crc32(key.encode()) % 10 == 0}
        if row["group"] == "prefix":  # LibriSpeech's readers are held out as in the development set
            held_out = readers
        sources.append(Source(row["name"], row["kind"], float(row["weight"]), files, held_out))
    return sources


def _read(path: Path) -> tuple[Signal, int]:
    with soundfile.SoundFile(path) as file:
        samples = file.read(_LONGEST_S * file.samplerate, "float32", always_2d=True)[:, 0]
        rate = FULL_RATE if file.samplerate > 20_000 else RATE
        return (samples if rate == file.samplerate else soxr.resample(samples, file.samplerate, rate)), rate


def tidy_speech(x: Signal, rate: int) -> Signal:
    """At unit level, without rumble, steady background or long pauses. Empty if it is too noisy."""
    stft = Stft.at(rate)
    spectra = stft.analyse(
        np.pad(signal.sosfilt(signal.butter(2, 30, "high", fs=rate, output="sos"), x), (0, 1))
    )
    power = power_of(spectra).astype(np.float32)
    level = power[:, 4:240].mean(axis=1)
    heard = level > 1e-8 * level.max(initial=0)
    if heard.sum() < 20:
        return x[:0]
    quiet, loud = np.percentile(level[heard], [8, 95])
    if quiet > loud * 10 ** (_NOISIEST_DB / 10):
        return x[:0]
    background = power[heard & (level <= quiet)].mean(axis=0)
    gain = np.maximum(1 - 1.5 * background / (ndimage.uniform_filter(power, 3) + 1e-20), 0.15)
    kept = ndimage.maximum_filter1d(level > 1e-3 * loud, 21)
    speech = Stft.at(rate).synthesise((gain * spectra)[kept]).astype(np.float32)
    return speech / speech.std()


def _passages(paths: list[Path]) -> Iterator[Clip]:
    """A talker's files, tidied and joined."""
    for rate, group in itertools.groupby(map(_read, paths), lambda pair: pair[1]):
        held = np.zeros(0, np.float32)
        for samples, _ in group:
            if len(held := np.r_[held, tidy_speech(samples, rate)]) > _PASSAGE_S * rate:
                yield _narrowest(held, rate)
                held = held[:0]
        if len(held) > rate:
            yield _narrowest(held, rate)


def _narrowest(x: Signal, rate: int) -> Clip:
    """At 16 kHz unless it really has a band above 8 kHz; scenes synthesise what is missing."""
    if rate > RATE:
        power = power_of(fft.rfft(x[: 10 * rate], fft.next_fast_len(min(len(x), 10 * rate), True)))
        top, below = (
            power[len(power) * low // 24 : len(power) * high // 24].sum() for low, high in ((12, 14), (5, 7))
        )
        if top < 1e-3 * below:
            return Clip.of(soxr.resample(x, rate, RATE))
    return Clip.of(x, rate)


def clips(source: Source, split: str) -> Iterator[Clip]:
    for paths in source.part(split):
        if source.kind == "speech":
            yield from _passages(paths)
            continue
        for samples, rate in map(_read, paths):
            sounding = np.flatnonzero(abs(samples) > 1e-3 * abs(samples).max(initial=0))
            if len(sounding) > 200:
                yield _narrowest(samples[sounding[0] : sounding[-1]], rate)
