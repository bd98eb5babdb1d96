"""Random mixtures of the recordings that the development set does not hold."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import fft, signal

from ssmlib._types import Array
from ssmlib.lab.corpora import downloads, mixtures
from ssmlib.lab.corpora.development_set import NOISES, talkers
from training.noises import RATE, SYNTHETIC, Signal, log_uniform, random_response, room, unit

_NOISE_SAMPLES = 2**17
_BLOCK = 512


def read(path: Path) -> Signal:
    return unit(mixtures.read(path, RATE))


def training_files() -> tuple[list[str], list[str], list[str]]:
    """The LibriSpeech, ambience and ESC-10 files that are not held out."""
    return (
        [path for path in downloads.listing("librispeech") if path not in talkers()],
        [path for path in downloads.listing("ambience") if Path(path).stem not in NOISES],
        [path for path in downloads.listing("esc10") if "/5-" not in path],
    )


def block_levels_db(x: Signal) -> Signal:
    """The level of each 32 ms, against the loud ones."""
    power = x[: len(x) // _BLOCK * _BLOCK].reshape(-1, _BLOCK).var(axis=1) + 1e-12
    return 10 * np.log10(power / np.percentile(power, 95))


def without_long_pauses(x: Signal) -> Signal:
    keep = np.convolve(block_levels_db(x) > -28, np.ones(13), "same") > 0
    return unit(x[: len(keep) * _BLOCK][keep.repeat(_BLOCK)])


def crop(rng: Generator, x: Signal, n: int) -> Signal:
    """`n` samples from anywhere in `x`, which repeats if need be."""
    start = rng.integers(len(x))
    head = x[start : start + n]
    return np.concatenate([head, np.resize(x[:n], n - len(head))])


def babble(rng: Generator, pool: Sequence[Signal], n: int) -> Signal:
    voices = (pool[i] for i in rng.integers(len(pool), size=int(log_uniform(rng, 5, 60))))
    crowd = np.sum([np.float32(rng.lognormal(0, 0.35)) * crop(rng, v, n) for v in voices], axis=0)
    return unit(signal.fftconvolve(crowd, room(rng, rng.uniform(-10, 10)))[:n])


class Mixtures:
    """Endless training examples, each a function of its number and the seed alone."""

    def __init__(self, more_speech: Sequence[Path], samples: int, seed: int) -> None:
        self.samples, self.seed = samples, seed
        rng = np.random.default_rng(seed)
        speech, ambience, events = ([read(downloads.fetch(p)) for p in paths] for paths in training_files())
        # A target with an audible background would teach the network to keep noise.
        readers = [x for x in speech if np.percentile(block_levels_db(x), 5) < -29]
        self.corpora = [readers] + [
            [without_long_pauses(read(p)) for p in sorted(folder.glob("*.wav"))] for folder in more_speech
        ]
        # Variety counts for more than length: weigh each corpus by its number of recordings.
        weights = np.sqrt([6 * len(readers), *(len(c) + 10 for c in self.corpora[1:])])
        self.corpus_odds = weights / weights.sum()
        crowd = readers + [x for corpus in self.corpora[1:] for x in corpus[3::4]]
        self.noises = [
            [SYNTHETIC[i % len(SYNTHETIC)](rng, _NOISE_SAMPLES) for i in range(840)],
            [babble(rng, crowd, _NOISE_SAMPLES) for _ in range(300)],
            ambience,
            events,
        ]
        self.rooms = [fft.rfft(room(rng, rng.uniform(0, 18)), samples) for _ in range(64)]

    def __getitem__(self, number: int) -> tuple[Signal, Signal]:
        """Speech of unit power, and the noise to add to it."""
        rng = np.random.default_rng([self.seed, number])
        corpus = self.corpora[rng.choice(len(self.corpora), p=self.corpus_odds)]
        speech = self._varied(rng, corpus, 0.17, 3, rng.normal(0, 1.2))
        if rng.random() < 0.12:
            speech *= self.rooms[rng.integers(len(self.rooms))]
        if rng.random() < 0.5:  # microphones differ most in the bass
            corner = int(rng.uniform(30, 200) / RATE * self.samples)
            speech[:corner] *= np.linspace(0, 1, corner, dtype=np.float32) ** 2
        noise = self._noise(rng)
        if rng.random() < 0.35:
            noise += log_uniform(rng, 0.15, 1) * self._noise(rng)
        if rng.random() < 0.08:
            edge = int(rng.uniform(3400, 7800) / RATE * self.samples)
            speech[edge:] = 0
            if rng.random() < 0.7:
                noise[edge:] = 0
        clean = unit(fft.irfft(speech)) * self._pauses(rng)
        draw = rng.random()
        snr_db = rng.uniform(-7, 19) if draw < 0.86 else rng.uniform(19, 40) if draw < 0.94 else 90
        background = unit(fft.irfft(noise)) * np.float32(10 ** (-snr_db / 20))
        if rng.random() < 0.08:  # the noise starts, or steps, partway
            background[: rng.integers(self.samples)] *= log_uniform(rng, 0.02, 2)
        if rng.random() < 0.03:
            background += np.float32(rng.normal(0, 3))  # a DC offset
        if rng.random() < 0.03:  # an overloaded microphone
            noisy = clean + background
            limit = np.float32(rng.uniform(0.7, 3)) * noisy.std()
            clipped = noisy.clip(-limit, limit)
            background = clipped * (noisy @ noisy) / (clipped @ noisy) - clean
        return clean, background

    def _noise(self, rng: Generator) -> Array:
        kind = self.noises[rng.choice(4, p=[0.5, 0.24, 0.11, 0.15])]
        spectrum = self._varied(rng, kind, 0.22, rng.uniform(0, 5), rng.normal(-0.3, 1.2))
        return spectrum / (np.linalg.norm(spectrum) + np.float32(1e-9))

    def _varied(
        self, rng: Generator, pool: Sequence[Signal], speed: float, ripple_db: float, tilt_db: float
    ) -> Array:
        """The spectrum of an excerpt, played faster or slower and equalised."""
        length = fft.next_fast_len(int(self.samples * np.exp(rng.uniform(-speed, speed))), True)
        excerpt = fft.rfft(crop(rng, pool[rng.integers(len(pool))], length))
        bins = self.samples // 2 + 1
        # Slowing down empties the top of the band; its mirror image fills that again.
        spectrum = np.concatenate([excerpt, excerpt[: -bins // 3 : -1]])[:bins]
        return spectrum * random_response(rng, bins, ripple_db, tilt_db)

    def _pauses(self, rng: Generator) -> Signal:
        """A gain that silences up to two stretches, often the very start."""
        gain = np.ones(self.samples, np.float32)
        for start in (0, rng.integers(self.samples)):
            if rng.random() < 0.5:
                length = RATE * log_uniform(rng, 0.2, 1.5)
                distance = np.abs(np.arange(self.samples, dtype=np.float32) - int(start + length / 2))
                gain *= np.clip((distance - length / 2) / 400, 0, 1)
        return gain
