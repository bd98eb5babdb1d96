import numpy as np
import pytest
import scipy.linalg

import ssmlib
from ssmlib.dsp.trackers import ThesisTracker
from ssmlib.enhancers.cores.base import NoiseModel
from ssmlib.enhancers.cores.guided import GuidedKF
from ssmlib.enhancers.subband.recipes import CORES_4, CORES_32, STANDALONE, thesis_final
from ssmlib.enhancers.subband.structure import Subband
from ssmlib.lab import corpus

METHODS = {
    **{f"32B-{name}": Subband(core, masking=True, post=True) for name, core in CORES_32.items()},
    **{f"4B-{name}": Subband(core, bands=4, noise_order=4) for name, core in CORES_4.items()},
    "standalone": Subband(STANDALONE),
    "thesis": thesis_final(ThesisTracker()),
}


def gain_db(method, noise, name="si_sdr"):
    (mixture,) = corpus().conditions([noise], ["L"], seconds=2)
    signals = mixture.noisy, ssmlib.enhance(mixture.noisy, mixture.rate, method)
    before, after = (ssmlib.score(mixture.clean, signal, mixture.rate, [name])[name] for signal in signals)
    return after - before


@pytest.mark.parametrize("name", METHODS)
def test_every_recipe_removes_white_noise(name):
    assert gain_db(METHODS[name], "WGN") > 4


@pytest.mark.parametrize("noise", ["WGN", "CAR"])
def test_final_improves_on_the_thesiss_recipe(noise):
    assert gain_db("final", noise, "snr") > gain_db(METHODS["thesis"], noise, "snr") + 1


def test_guided_smoother_is_the_dense_posterior_for_changing_models():
    rng, frames, frame, lag = np.random.default_rng(0), 4, 5, 3
    speech, noise = (
        NoiseModel(rng.uniform(-0.4, 0.4, (frames, 1, order)), rng.uniform(0.5, 2, (frames, 1)))
        for order in (2, 3)
    )

    def covariance(model):
        a, variance = (np.repeat(part[:, 0], frame, axis=0) for part in model)
        whitening = np.eye(len(a)) - sum(a[:, [m]] * np.eye(len(a), k=-1 - m) for m in range(a.shape[1]))
        return scipy.linalg.inv(whitening.T / variance @ whitening)

    z, core = rng.standard_normal(frames * frame), GuidedKF(order=2, lag=lag)
    estimate = core.process(core.start(1, 0, 3), z[None], noise, speech)
    prior = covariance(speech)
    for k in range(lag, len(z)):
        row = prior[k - lag, : k + 1]
        weights = np.linalg.solve((prior + covariance(noise))[: k + 1, : k + 1], row)
        assert estimate.speech[0, k] == pytest.approx(weights @ z[: k + 1])
        assert estimate.variance[0, k] == pytest.approx(row[k - lag] - weights @ row)
