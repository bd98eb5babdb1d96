"""The short-time spectral methods: log-MMSE against the logmmse package, the others against the clock."""

from functools import partial

from timing import compare, report, seconds, size

import ssmlib
from ssmlib.enhancers.modulation.enhancer import CONFIGURATIONS
from ssmlib.lab import corpus, peers


def main() -> None:
    (mixture,) = corpus().conditions(["WGN"], ["M"], seconds=size(10, 1))
    enhance = partial(ssmlib.enhance, mixture.noisy, mixture.rate)
    if package := peers.installed().get("logmmse"):
        theirs = partial(package, mixture.noisy, mixture.rate)
        compare("lmmse against the logmmse package", partial(enhance, "lmmse"), theirs, least=10)
    for name in ("specsub", "mssub", "mmse", "lmmse", "klt", "wpt", "mdkf"):
        report(name, mixture.seconds / seconds(partial(enhance, name), 0.2), "× real time")
    for label, target in (("ST", 5), ("NTSMEEST", 1.5)):
        speed = mixture.seconds / seconds(partial(enhance, CONFIGURATIONS[label]), 0.2)
        report(f"modulation-domain filter, {label}", speed, "× real time", least=target)


if __name__ == "__main__":
    main()
