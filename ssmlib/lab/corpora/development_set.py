"""The material on which every setting and default is chosen. None of it is trained on or reported on."""

import functools
from collections.abc import Sequence

import numpy as np

from ssmlib._types import Array
from ssmlib.lab.corpora import downloads, synthetic
from ssmlib.lab.corpora.editing import faded, loop, read, take_turns, trimmed
from ssmlib.lab.corpora.mixtures import Mixture, mix

NOISES = (
    "white",
    "babble",
    "car",
    "city",
    "factory",
    "coffee-shop",
    "engine",
    "train",
    "esc10-steady",
    "boat",
    "esc10-events",
)
STEADY_CLASSES = ("chainsaw", "fire_crackling", "helicopter", "rain", "sea_waves")


def talkers() -> list[str]:
    """Every tenth LibriSpeech file."""
    return downloads.listing("librispeech")[::10]


@functools.lru_cache(64)
def _load(path: str, rate: int) -> Array:
    return read(downloads.fetch(path), rate)


def _noise(name: str, talker: str, samples: int, rate: int, rng: np.random.Generator) -> Array:
    if name == "babble":
        others = rng.choice([path for path in talkers() if path != talker], 10, replace=False)
        return synthetic.babble([_load(path, rate) for path in others], samples, rng)
    if name.startswith("esc10"):
        clips = [path for path in downloads.listing("esc10") if "/5-" in path]
        clips = [path for path in clips if (path.split("/")[1] in STEADY_CLASSES) == (name == "esc10-steady")]
        count = 1 if name == "esc10-steady" else 3
        return np.sum([loop(_load(path, rate), samples, rate) for path in rng.choice(clips, count)], axis=0)
    if name in ("white", "car", "factory", "engine"):
        return getattr(synthetic, name)(samples, rate, rng)
    recording = _load(f"ambience/{name}.ogg", rate)
    start = int(rng.integers(len(recording)))
    return loop(recording, start + samples, rate)[start:]


def development(
    count: int = 11,
    seconds: float = 5.0,
    rate: int = 16_000,
    snrs: Sequence[float] = (0, 10, -5, 5, 15),
    noises: Sequence[str] = NOISES,
) -> list[Mixture]:
    """`count` mixtures that take the talkers, the noises and the SNRs in turn.

    Each has two stretches of one talker, with pauses before, between and after them. A larger `count` only
    adds mixtures, and every noise meets every SNR once in `len(noises) * len(snrs)`.
    """
    if unknown := set(noises) - set(NOISES):
        raise ValueError(f"unknown noise {unknown.pop()!r}; choose from {', '.join(NOISES)}")
    samples, mixtures = round(seconds * rate), []
    for index, snr in enumerate(take_turns(snrs, count, alongside=len(noises))):
        talker, name = talkers()[index % len(talkers())], noises[index % len(noises)]
        speech = np.resize(trimmed(_load(talker, rate), rate), round(0.75 * samples))
        halves = [np.pad(faded(half, rate), (samples // 10, 0)) for half in np.array_split(speech, 2)]
        clean = np.pad(np.concatenate(halves), (0, samples))[:samples]
        noise = _noise(name, talker, samples, rate, np.random.default_rng(index))
        mixtures.append(mix(clean, noise, rate, snr, f"{index}: {name} at {snr:g} dB", noise=name))
    return mixtures
