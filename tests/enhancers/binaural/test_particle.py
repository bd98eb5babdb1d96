import numpy as np
import pytest
from scipy.signal import lfilter

import ssmlib
from ssmlib.dsp.trackers import KnownWhite
from ssmlib.enhancers import RBPF, BinauralRBPF, Fullband
from ssmlib.filters.companion import ar_kalman
from ssmlib.lab import corpus
from ssmlib.lab.spatial import binaural_mixture, head_response

REFLECTIONS, A, ALPHA, LAG = (0.8, -0.5), np.array([1.2, -0.5]), 2.0, 3
Z = np.random.default_rng(0).normal(size=(2, 30))


def with_known_speech_model(left, right, model):
    """Particles that never move are all one Kalman filter."""
    core = RBPF(order=2, lag=LAG, particles=16, drift=0, level_step=0)
    processor = BinauralRBPF(left, right, 1.0, model, core).start(16_000, 0)
    processor._cloud.by_field()[..., :3] = ALPHA, *REFLECTIONS
    return processor.process(Z)[0]


@pytest.mark.parametrize("model", ["one source", "two sources"])
def test_each_model_equals_the_dense_gaussian_answer(model):
    h = np.array([[1, 0.5, -0.2], [0.1, 0.7, 0.4]])
    out = with_known_speech_model(*map(tuple, h), model)
    h /= np.sqrt((h**2).sum() / 2)
    tract = lfilter([1], np.r_[1, -A], np.eye(30), axis=0)
    heard = np.vstack([lfilter(ear, 1, tract, axis=0) for ear in h])
    speech = ALPHA * (heard @ heard.T if model == "one source" else np.kron(h @ h.T, tract @ tract.T))
    estimate = speech @ np.linalg.solve(speech + np.eye(60), Z.ravel())
    assert out[:, -1] == pytest.approx(estimate.reshape(2, 30)[:, -1 - LAG], abs=1e-4)


def test_a_frontal_talker_needs_only_one_filter_on_the_mean_with_half_the_noise():
    mono = ar_kalman(Z.mean(axis=0), A, ALPHA, 0.5, lag=LAG).mean[LAG:]
    assert np.allclose(with_known_speech_model((1, 2), (1, 2), "two sources"), mono, atol=1e-4)


@pytest.mark.parametrize(("model", "azimuth"), [("two sources", 0), ("one source", 60)])
def test_joint_filtering_beats_two_particle_filters(model, azimuth):
    mixture = binaural_mixture(corpus().conditions(["WGN"], ["L"], seconds=1)[0], azimuth, taps=24)
    core, variance = RBPF(particles=64), mixture.noise.var()
    joint = BinauralRBPF(*map(tuple, head_response(azimuth, 16_000, 24)), variance, model, core)
    errors = [
        np.std(ssmlib.enhance(mixture.noisy, 16_000, method) - mixture.clean, axis=0).prod()
        for method in (joint, Fullband(core, KnownWhite(variance), noise_order=0))
    ]
    assert errors[0] < 0.85 * errors[1]
