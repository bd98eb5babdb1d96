"""The learned filters: speed, clean speech, noise alone, error bars, and what a second channel adds."""

from functools import partial

import numpy as np
from quality import NOISES, RATE, clips
from timing import report, seconds, size

import ssmlib
from ssmlib._types import Array
from ssmlib.lab import Mixture, corpus, peers
from ssmlib.lab.corpora import downloads
from ssmlib.lab.corpora.editing import loop, read

LEAST_SPEED = {"learned-smoother": 3, "learned": 13, "learned-live": 5}  # against DeepFilterNet3


def pesq(clean: Array, test: Array) -> float:
    return ssmlib.score(clean, test, RATE, ["wpesq"])["wpesq"]


def speed() -> None:
    mixture = corpus().conditions(["CAF"], ["M"], size(30, 1))[0]
    theirs = seconds(partial(peers.installed()["DeepFilterNet3"], mixture.noisy, mixture.rate))
    report("DeepFilterNet3, against real time", mixture.seconds / theirs)
    for name, least in LEAST_SPEED.items():
        ours = seconds(partial(ssmlib.enhance, mixture.noisy, mixture.rate, name))
        report(f"{name}, against real time", mixture.seconds / ours)
        report(f"{name}, against DeepFilterNet3", theirs / ours, least=least)


def harm_and_honesty(name: str, mixtures: list[Mixture]) -> None:
    untouched = [pesq(m.clean, ssmlib.enhance(m.clean, RATE, name)) for m in mixtures]
    report(f"{name}, clean speech, mean PESQ", float(np.mean(untouched)), "")
    report(f"{name}, clean speech, lowest PESQ", min(untouched), "")
    noises = (loop(read(downloads.fetch(f"noisex/{n}.wav"), RATE), size(30, 1) * RATE, RATE) for n in NOISES)
    removed = [20 * np.log10(noise.std() / ssmlib.enhance(noise, RATE, name).std()) for noise in noises]
    report(f"{name}, noise alone, median removed", float(np.median(removed)), "dB")
    report(f"{name}, noise alone, least removed ({NOISES[np.argmin(removed)]})", min(removed), "dB")
    results = ((m, ssmlib.enhance(m.noisy, RATE, name, details=True)) for m in mixtures)
    excess = [10 * np.log10(np.mean((r.speech - m.clean) ** 2) / r.variance.mean()) for m, r in results]
    report(f"{name}, real error over the variance, mean", float(np.mean(excess)), "dB")
    report(f"{name}, real error over the variance, spread between clips", float(np.std(excess)), "dB")


def two_channels(mixtures: list[Mixture]) -> None:
    """A centred talker. The right channel's noise is the left's, half a clip later."""
    rows = []
    for m in mixtures:
        both = m.clean[:, None] + np.c_[m.noise, np.roll(m.noise, len(m.noise) // 2)]
        outputs = {
            "the left channel alone": ssmlib.enhance(both[:, 0], RATE),
            "both channels": ssmlib.enhance(both, RATE)[:, 0],
            "a downmix": ssmlib.enhance(both.mean(axis=1), RATE),
            "both channels, by binaural": ssmlib.enhance(both, RATE, "binaural")[:, 0],
        }
        rows.append([pesq(m.clean, output) for output in outputs.values()])
    for name, mean in zip(outputs, np.mean(rows, axis=0), strict=True):
        report(f"a centred talker, PESQ from {name}", mean, "")


if __name__ == "__main__":
    speed()
    material = list(clips())
    for method in LEAST_SPEED:
        harm_and_honesty(method, material)
    two_channels(material)
