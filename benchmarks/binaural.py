"""What `binaural` and the codebook search gain: python benchmarks/binaural.py [thesis|DIR]"""

import sys

import numpy as np
from timing import report, size

import ssmlib
from ssmlib.enhancers import Binaural, CodebookSearch
from ssmlib.lab import COLOURED, LEVELS, WHITE, Mixture, corpus, difference, run
from ssmlib.lab.corpora.spatial import binaural_mixture
from ssmlib.metrics.interaural import interaural_errors

SECONDS, AT = size(30, 1), size(LEVELS, ("H",))
RIVALS: dict[str, Binaural | str] = {
    "two independent filters": Binaural(coupling="independent"),
    "a mono filter on the average": Binaural(coupling="average"),
    "subband-dkf on each ear": "subband-dkf",
    "learned": "learned",
}


def measure(method: Binaural | str, mixtures: list[Mixture]) -> np.ndarray:
    """The mean SNR, level error and time error."""
    rows = []
    for mixture in mixtures:
        out = ssmlib.enhance(mixture.noisy, mixture.rate, method)
        snr = ssmlib.score(mixture.clean, out, mixture.rate, ["snr"])["snr"]
        rows.append([snr, *interaural_errors(mixture.clean, out, mixture.rate)])
    return np.mean(rows, axis=0)


if __name__ == "__main__":
    material = corpus(*sys.argv[1:])
    for azimuth, field in ((0, "independent"), (-60, "independent"), (60, "independent"), (60, "diffuse")):
        white = field == "independent"
        conditions = material.conditions(WHITE if white else COLOURED, AT, SECONDS)
        mixtures = [binaural_mixture(mono, azimuth, field) for mono in conditions]
        snr, level, delay = measure("binaural", mixtures)
        print(f"talker at {azimuth} degrees, {field} {'white' if white else 'coloured'} noise")
        targets = ([0, 0] if azimuth else [1]) if white else []
        for (name, rival), least in zip(RIVALS.items(), [*targets, *[None] * 4], strict=False):
            report(f"  SNR over {name}", snr - measure(rival, mixtures)[0], "dB", least=least)
        report("  interaural level error", level, "dB", most=1)
        report("  interaural time error", delay, "us", most=50)

    searches = {"white": CodebookSearch(pitches=0), "searched": CodebookSearch()}
    results = run(searches, material.conditions(levels=AT, seconds=SECONDS), measures=["snr", "wpesq"])
    for name, unit in (("snr", "dB"), ("wpesq", "")):
        gain = difference(results, "searched", "white", name).mean()
        report(f"codebook search over white excitation, {name}", gain, unit)
