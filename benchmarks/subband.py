"""The named subband methods against noisereduce and against real time."""

from functools import partial

import noisereduce
from timing import compare, report, seconds, size

import ssmlib
from ssmlib.lab import corpus


def main() -> None:
    (mixture,) = corpus().conditions(["FAC"], ["L"], seconds=size(10, 1))
    ours = partial(ssmlib.enhance, mixture.noisy, mixture.rate)
    theirs = partial(noisereduce.reduce_noise, y=mixture.noisy, sr=mixture.rate)
    compare("subband-dkf against noisereduce, 10 s at 16 kHz", partial(ours, "subband-dkf"), theirs, least=2)
    report("final against real time", mixture.seconds / seconds(partial(ours, "final")), least=5)


if __name__ == "__main__":
    main()
