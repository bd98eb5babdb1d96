"""Every kind of core through 30 s of each coloured condition, and each fullband method blind at 0 dB."""

import numpy as np
from timing import report, size

import ssmlib
from ssmlib.enhancers import DEKF, DKF, DUKF, JUKF, KEM, KGD, NPF, RBPF, Fullband
from ssmlib.enhancers.named import METHODS
from ssmlib.lab import COLOURED, average, corpus, gains, mix, run

# Small clouds and few passes: this looks for divergence, which small clouds are the most prone to.
CORES = [
    *(kind(passes=passes) for kind in (DKF, DEKF) for passes in (0, 2)),
    DEKF(neurons=4),
    DUKF(),
    JUKF(),
    JUKF(neurons=1),
    *(KEM(fit=fit) for fit in ("gannot", "burg", "covariance", "modified")),
    KGD(),
    RBPF(particles=16),
    *(
        NPF(particles=32, dual=d, neurons=n, bias=b)
        for d in (False, True)
        for n in (1, 5)
        for b in (False, True)
    ),
]

if __name__ == "__main__":
    thesis = corpus(size("thesis", "bundled"))
    speech = thesis.passage(size(10, 1))
    at_zero = [mix(speech, thesis.noise(n, len(speech)), thesis.rate, 0, n, noise=n) for n in ("WGN", "CAR")]
    names = [name for name, method in METHODS.items() if method.recipe.startswith("recipes:")]
    gained = gains(average(run(names, at_zero, measures=["si_sdr"]), "noise")).si_sdr
    for (noise, name), gain in gained.items():
        report(f"{name}, blind SI-SDR gain in {noise} at 0 dB", gain, "dB", least=3)

    conditions = thesis.conditions(size(COLOURED, ("CAR",)), seconds=size(30, 0.25))
    for core in CORES:
        outputs = (ssmlib.enhance(m.noisy, m.rate, Fullband(core)) for m in conditions)
        report(
            f"{core.label}, conditions with finite output",
            sum(bool(np.isfinite(y).all()) for y in outputs),
            "",
            least=len(conditions),
        )
