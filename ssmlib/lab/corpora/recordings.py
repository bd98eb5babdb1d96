"""The speech and noise that results are reported on: bundled, the thesis's, or the user's own."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ssmlib import media
from ssmlib._sources import DATA
from ssmlib._types import Array
from ssmlib.enhancers.base import require, require_choice
from ssmlib.lab.corpora import downloads, synthetic
from ssmlib.lab.corpora.editing import faded, loop, passage, read, take_turns, trimmed
from ssmlib.lab.corpora.mixtures import Mixture, mix

LEVELS = ("VL", "L", "M", "H")
INPUT_SNRS = {  # dB at each level, from §2.2 of the thesis
    "WGN": (-4.14, 0.07, 6.09, 12.11),
    "CAF": (-5.56, 0.46, 6.48, 10.91),
    "FAC": (-8.61, -0.65, 3.43, 7.86),
    "MIL": (-8.28, -0.32, 5.69, 11.71),
    "CAR": (-9.33, -3.31, 4.64, 10.66),
}
WHITE, COLOURED = ("WGN",), ("CAF", "FAC", "MIL", "CAR")
ROLES = (*WHITE, *COLOURED, "F16", "FAC1")  # the thesis's noises, then the paper's
PASSAGE_SECONDS = 30.0
PAIR_SLACK_SECONDS = 0.1
CLIP_SNRS = (5, 0, 10, -5, 15)
THESIS_SENTENCES = (
    "dr1-fvmh0/sa1",
    "dr1-mcpm0/si564",
    "dr2-faem0/sx402",
    "dr2-marc0/si558",
    "dr3-falk0/sx96",
    "dr3-madc0/sx377",
)

Source = Callable[[int], Array]
"""Gives a recording at the rate asked for."""


@dataclass(frozen=True, eq=False)
class Corpus:
    """Sentences and named noises. `roles` says which noise plays each of ROLES."""

    name: str
    rate: int
    speech: Sequence[Source] = field(repr=False)
    noises: dict[str, Source] = field(repr=False)
    roles: dict[str, str]
    pairs: Sequence[tuple[Path, Path]] = field(default=(), repr=False)

    def verify(self) -> None:
        """Fetch or read the passage and the noises now, so that a fault shows before any experiment."""
        self.passage()
        for name in self.noises:
            self.noise(name, 1)
        for files in self.pairs:
            _pair(*files, self.rate)

    def sentence(self, index: int, rate: int | None = None) -> Array:
        """One sentence, trimmed and at the standard level. Neighbours differ in talker where they can."""
        return trimmed(self.speech[index % len(self.speech)](rate or self.rate), rate or self.rate)

    def passage(self, seconds: float = PASSAGE_SECONDS, rate: int | None = None) -> Array:
        """The 30 s of clean speech that all conditions share, or an excerpt from its first sentence on."""
        rate = rate or self.rate
        sentences = (self.sentence(index, rate) for index in itertools.count())
        whole = passage(sentences, max(seconds, PASSAGE_SECONDS), rate)
        samples = round(seconds * rate)
        start = min(max(0, np.flatnonzero(whole)[0] - samples // 6), len(whole) - samples)
        return faded(whole[start : start + samples], rate)

    def noise(self, noise: str, samples: int, rate: int | None = None, start: int = 0) -> Array:
        """A stretch of a noise, chosen by role or by name."""
        require_choice("noise", noise, self.roles | self.noises)
        rate = rate or self.rate
        return loop(self.noises[self.roles.get(noise, noise)](rate), start + samples, rate)[start:]

    def conditions(
        self,
        noises: Iterable[str] = WHITE + COLOURED,
        levels: Sequence[str] = LEVELS,
        seconds: float = PASSAGE_SECONDS,
        rate: int | None = None,
    ) -> list[Mixture]:
        """The passage in each noise at §2.2's levels; tags: `noise`, `level`, `condition` and `range`."""
        clean, mixtures = self.passage(seconds, rate), []
        for role, level in itertools.product(noises, levels):
            if role not in INPUT_SNRS or level not in LEVELS:
                raise ValueError(f"no condition {level}-{role}; combine {LEVELS} with {tuple(INPUT_SNRS)}")
            noise, snr = self.noise(role, len(clean), rate), INPUT_SNRS[role][LEVELS.index(level)]
            tags = {"noise": role, "noise_name": self.roles[role], "level": level}
            tags |= {"condition": f"{level}-{role}", "range": "VL/L" if level in LEVELS[:2] else "M/H"}
            mixtures.append(mix(clean, noise, rate or self.rate, snr, f"{level}-{self.roles[role]}", **tags))
        return mixtures

    def sentence_conditions(
        self, noises: Sequence[str], snrs: Sequence[float], count: int, rate: int = 16_000
    ) -> list[Mixture]:
        """`count` sentences, each in every noise at every SNR, tagged with `sentence`.

        A sentence has 0.5 s of pause before it and 0.25 s after, which the SNR does not count.
        """
        return [self._sentence_in(*case, rate) for case in itertools.product(range(count), noises, snrs)]

    def _sentence_in(self, index: int, role: str, snr: float, rate: int) -> Mixture:
        speech, name = faded(self.sentence(index, rate), rate), self.roles.get(role, role)
        clean = np.pad(speech, (rate // 2, rate // 4))
        pauses_db = 10 * np.log10(len(clean) / len(speech))
        noise = self.noise(role, len(clean), rate, start=index % 100 * 7 * rate // 5)
        mixture = mix(clean, noise, rate, snr - pauses_db, f"{name} at {snr:g} dB, sentence {index + 1}")
        mixture.tags.update(input_snr=snr, noise=role, noise_name=name, sentence=index)
        return mixture

    @property
    def clip_count(self) -> int:
        """How many of `clips` it takes to use every recording."""
        return len(self.pairs) or max(len(self.speech), len(self.noises))

    def clips(self, count: int, rate: int = 16_000) -> list[Mixture]:
        """Test clips that each have a sentence of their own, and take the noises and the SNRs in turn.

        A folder of pairs gives its own, evenly spread over the folder if `count` is less than all.
        """
        if self.pairs:
            chosen = np.unique(np.linspace(0, len(self.pairs) - 1, count).round().astype(int))
            return [_pair(*self.pairs[index], rate, sentence=int(index)) for index in chosen]
        names = list(self.noises)
        snrs = take_turns(CLIP_SNRS, count, alongside=len(names))
        return [self._sentence_in(i, names[i % len(names)], snr, rate) for i, snr in enumerate(snrs)]


def _pair(clean_file: Path, noisy_file: Path, rate: int, **tags: object) -> Mixture:
    clean, noisy = read(clean_file, rate), read(noisy_file, rate)
    shorter, longer = sorted((clean, noisy), key=len)
    if len(longer) - len(shorter) > PAIR_SLACK_SECONDS * rate:
        raise ValueError(f"{clean_file} and {noisy_file} differ in length by over {PAIR_SLACK_SECONDS} s")
    start = np.correlate(longer, shorter).argmax()  # the extra samples may be at either end
    clean, noisy = (x if x is shorter else x[start : start + len(shorter)] for x in (clean, noisy))
    return Mixture(clean, noisy - clean, rate, noisy_file.name, tags)


def _recording(file: Path | str) -> Source:
    """A local file, or a registered one that is fetched when first needed."""

    @functools.cache
    def source(rate: int) -> Array:
        path = file if isinstance(file, Path) else downloads.fetch(file)
        samples = read(path, rate)
        require(bool(samples.any()), f"{path} is silent")
        return samples

    return source


def _generated(noise: Callable[[int, int, np.random.Generator], Array]) -> Source:
    return functools.cache(lambda hz: noise(round(PASSAGE_SECONDS * hz), hz, np.random.default_rng(2010)))


def _roles(white: str, *others: str) -> dict[str, str]:
    """A noise that is named after a role plays it. The rest take the other roles in turn."""
    names = {name.upper(): name for name in sorted(others, reverse=True)}  # CAR before car
    named = {role: names[role] for role in ROLES if role in names}
    rest = itertools.cycle([name for name in others if name not in named.values()] or others)
    cast = {role: named.get(role) or next(rest) for role in COLOURED}
    return {"WGN": white, **cast, "F16": cast["MIL"], "FAC1": cast["FAC"]} | named


def _bundled() -> Corpus:
    noises = {
        "white": _generated(synthetic.white),
        "summed babble": _recording(DATA / "noise" / "babble.flac"),
        "synthetic factory": _generated(synthetic.factory),
        "synthetic engine": _generated(synthetic.engine),
        "synthetic car": _generated(synthetic.car),
    }
    speech = [_recording(file) for file in sorted((DATA / "speech").glob("*.flac"))]
    return Corpus("bundled", 16_000, speech, noises, _roles(*noises))


def _thesis() -> Corpus:
    noisex = ("babble", "factory2", "leopard", "volvo", "f16", "factory1")
    played = [_generated(synthetic.white), *(_recording(f"noisex/{name}.wav") for name in noisex)]
    noises = dict(zip(ROLES, played, strict=True))
    first = [f"timit/{name}.wav" for name in THESIS_SENTENCES]
    timit = downloads.listing("timit")
    # Ten sentences a talker: go round the talkers, and leave out the two that all of them read.
    rest = [timit[(6 + i) % 10 * 10 + 2 + i // 10] for i in range(80)]
    speech = [_recording(path) for path in dict.fromkeys(first + rest)]
    return Corpus("thesis", 20_000, speech, noises, {role: role for role in noises})


def _audio_files(folder: Path) -> dict[str, Path]:
    """By path within the folder, without the suffix."""
    files: dict[str, Path] = {}
    for path in media.find(folder) if folder.is_dir() else ():
        media.Source(folder / path).close()  # refuses a damaged file before any work
        name = path.with_suffix("").as_posix()
        require(name not in files, f"{files.get(name)} and {folder / path} have the same name")
        files[name] = folder / path
    return files


def _pairs(clean: dict[str, Path], noisy: dict[str, Path]) -> list[tuple[Path, Path]]:
    """By name, or else by the `fileid_N` that ends a name in the DNS Challenge's sets."""
    by_id: dict[str, list[Path]] = {}
    ids = {name: re.sub(r"[^/]*(fileid_\d+)$", r"\1", name) for name in clean | noisy}
    for name, file in clean.items():
        by_id.setdefault(ids[name], []).append(file)
    partners = {file: [clean[n]] if n in clean else by_id.get(ids[n], []) for n, file in noisy.items()}
    pairs = [(found[0], file) for file, found in partners.items() if len(found) == 1]
    if unpaired := {*clean.values(), *noisy.values()}.difference(*pairs):
        raise ValueError(f"{min(unpaired)} has no partner in clean/ and noisy/, or more than one")
    return pairs


def _own(folder: Path) -> Corpus:
    speech, noise, clean, noisy = (_audio_files(folder / n) for n in ("speech", "noise", "clean", "noisy"))
    pairs = _pairs(clean, noisy)
    if not (pairs or (speech and noise)):
        raise ValueError(
            "data must be bundled, thesis, or a folder with audio in speech/ and noise/, or in clean/ and "
            f"noisy/; {folder} is none of these"
        )
    sentences = [_recording(file) for file in (speech or clean).values()]
    noises = {"generated white": _generated(synthetic.white)} if noise else _bundled().noises
    noises |= {name: _recording(file) for name, file in noise.items()}
    return Corpus(folder.resolve().name, 16_000, sentences, noises, _roles(*noises), pairs)


def corpus(data: str | Path = "bundled") -> Corpus:
    """`bundled`, `thesis`, or a folder that holds `speech/` and `noise/`, or paired `clean/` and `noisy/`."""
    if data == "bundled":
        return _bundled()
    return _thesis() if data == "thesis" else _own(Path(data))
