"""The Kalman step and the particle filters, against filterpy, statsmodels and a plain numba loop."""

from functools import partial

import numpy as np
from filterpy.kalman import KalmanFilter
from plain_rbpf import plain_rbpf
from statsmodels.tsa.statespace.kalman_filter import MEMORY_CONSERVE
from statsmodels.tsa.statespace.kalman_filter import KalmanFilter as CythonKalmanFilter
from timing import report, seconds, size

from ssmlib._types import Array
from ssmlib.dsp import ar
from ssmlib.enhancers import DKF, KEM, NPF, RBPF, Core, NoiseModel
from ssmlib.filters.companion import ar_kalman
from ssmlib.lab import corpus

FRAME = 250


def kalman(clean: Array, noisy: Array) -> None:
    a, q = ar.fit(clean, 15)
    r, first = clean.var(), np.eye(15)[:1]
    transition = np.vstack([a, np.eye(15)[:-1]])

    def with_filterpy(z: Array) -> None:
        peer = KalmanFilter(15, 1)
        peer.F, peer.H, peer.Q, peer.R = transition, first, q * first.T @ first, np.array([[r]])
        for sample in z:
            peer.predict()
            peer.update(sample)

    # tolerance=0, or it stops updating the covariance, which a changing speech model never allows
    peer = CythonKalmanFilter(1, 15, 1, tolerance=0, conserve_memory=MEMORY_CONSERVE)
    peer.bind(noisy.copy())
    peer["transition"], peer["design"], peer["selection"] = transition, first, first.T
    peer["state_cov"], peer["obs_cov"] = [[q]], [[r]]
    peer.initialize_known(np.zeros(15), q * first.T @ first)

    ours = seconds(lambda: ar_kalman(noisy, a, q, r, lag=14)) / len(noisy)
    report("Order-15 Kalman step", ours * 1e9, "ns")
    report("  against filterpy", seconds(lambda: with_filterpy(noisy[:2000])) / 2000 / ours, least=200)
    report("  against statsmodels", seconds(peer.filter) / len(noisy) / ours, least=30)


def run(core: Core, noisy: Array, variance: float, b: Array | tuple[()] = ()) -> Array:
    frames = len(noisy) // FRAME
    noise = NoiseModel(np.tile(b, (frames, 1, 1)), np.full((frames, 1), variance))
    return core.process(core.start(1, 0, len(b)), noisy[None], noise).speech[0]


def particles(clean: Array, noisy: Array) -> None:
    def snr(estimate: Array, lag: int = 11) -> float:
        return 10 * np.log10(clean.var() / np.mean((estimate[lag:] - clean[:-lag]) ** 2))

    steps = len(noisy) * 512
    rbpf = partial(run, RBPF(order=12, particles=512, level_step=0.05), noisy, clean.var())
    ours = seconds(rbpf) / steps
    neural = seconds(partial(run, NPF(order=13, neurons=5, particles=512), noisy, clean.var())) / steps
    report("RBPF, order 12, a particle-step", ours * 1e9, "ns")
    report("Joint NPF, order 13, 5 neurons, a particle-step", neural * 1e9, "ns")
    theirs = seconds(lambda: plain_rbpf(noisy[:2000], clean.std())) / 2000 / 512
    report("  RBPF against the plain loop", theirs / ours, least=10)
    report("  NPF against the plain loop", theirs / neural, least=10)
    report("  output SNR of the plain loop", snr(plain_rbpf(noisy, clean.std())), "dB")
    report("  output SNR of the RBPF", snr(rbpf()), "dB")


def coloured(clean: Array, noisy: Array) -> None:
    b = 0.1 * 0.5 ** np.arange(6)
    for core in (DKF, partial(KEM, fit="burg"), partial(RBPF, particles=128)):
        reduced, augmented = (
            seconds(partial(run, core(order=12, augmented=form), noisy, clean.var(), b))
            for form in (False, True)
        )
        report(
            f"{core().label}, orders 12 and 6: reduced against augmented state", augmented / reduced, least=1
        )


if __name__ == "__main__":
    speech = corpus().sentence(0)[: size(24_000, 2000)]
    speech = speech[: len(speech) // FRAME * FRAME] / abs(speech).max()
    mixture = speech + speech.std() * np.random.default_rng(0).standard_normal(len(speech))
    for benchmark in (kalman, particles, coloured):
        benchmark(speech, mixture)
