"""Every named method, peer and measure on 1 s and 60 s of speech in noise, as multiples of real time."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pesq
import pystoi
from timing import seconds, size

import ssmlib
from ssmlib.enhancers.named import named
from ssmlib.lab import Mixture, corpus, peers
from ssmlib.metrics import MEASURES

LENGTHS = size((1, 60), (1,))


def row(name: str, call: Callable[[Mixture], object], mixtures: list[Mixture]) -> None:
    call(mixtures[0])  # compiles
    speeds = [m.seconds / seconds(partial(call, m), warm_up=False) for m in mixtures]
    print(f"{name:<24}" + "".join(f"{speed:12.1f}" for speed in speeds), flush=True)


def enhance(name: str, mixture: Mixture) -> object:
    return ssmlib.enhance(np.tile(mixture.noisy[:, None], named(name).channels), mixture.rate, name)


def run_peer(peer: peers.Peer, mixture: Mixture) -> object:
    return peer(mixture.noisy, mixture.rate)


def score(measures: list[str], mixture: Mixture) -> object:
    return ssmlib.score(mixture.clean, mixture.noisy, mixture.rate, measures)


def main() -> None:
    mixtures = [corpus().conditions(["CAF"], ["M"], length)[0] for length in LENGTHS]
    print(f"{'× real time':<24}" + "".join(f"{length:10} s" for length in LENGTHS))
    for name in ssmlib.methods():
        row(name, partial(enhance, name), mixtures)
    for name, peer in peers.installed().items():
        row(f"{name} (peer)", partial(run_peer, peer), mixtures)
    for name in MEASURES:
        row(name, partial(score, [name]), mixtures)
    row("all measures", lambda m: ssmlib.score(m.clean, m.noisy, m.rate), mixtures)
    row("pesq (peer)", lambda m: pesq.pesq(m.rate, m.clean, m.noisy), mixtures)
    row("pystoi (peer)", lambda m: pystoi.stoi(m.clean, m.noisy, m.rate), mixtures)


if __name__ == "__main__":
    main()
